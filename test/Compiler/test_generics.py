"""Random `linalg.generic` ops give what their loop nests give.

ACC_GENERICS says how many are drawn.
"""

import itertools
import math
import operator
import os
import random
import re
from dataclasses import dataclass

import numpy as np
import pytest

from Execute.expectations import assert_all_same
from Execute.text import commas, function, parameters, typed
from harness import NUMPY_TYPES, CompileError

COUNT = int(os.environ.get("ACC_GENERICS", "80"))
MAX_RANK = 8

PLAIN = {
    "addi": operator.add,
    "muli": operator.mul,
    "maxsi": max,
    "minsi": min,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
}
BINARY = {**PLAIN, "subi": operator.sub}
# Python's spelling of affine indices, in two loops.
AFFINE = ["{a} + {b}", "{a} * 2 + {b}", "{a} + 1", "{a} * 3", "{a} // 2", "{a} % 2", "{last} - {a}"]


def is_loop(index):
    return bool(re.fullmatch(r"d\d", index))


@dataclass
class Operand:
    name: str
    type: str
    indices: list[str]
    values: np.ndarray
    # The lines that define it, unless it is an argument.
    definition: tuple[str, ...] = ()

    @property
    def computes_indices(self):
        return not all(is_loop(index) or index.isdigit() for index in self.indices)


class Generic:
    """The body is a list of steps, each a name, an op and the names of its operands."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.element = self.random.choice(["i8", "i32", "i32", "i64"])
        self.extents = self.draw_extents(1 + seed % 9)
        self.arguments = {}
        self.inits = self.draw_inits()
        self.inputs = self.draw_inputs()
        self.steps = []
        self.yielded = [self.draw_update(k) for k in range(len(self.inits))]
        self.used = [k for k in range(len(self.inits)) if k == 0 or self.chance(0.75)]

    def chance(self, probability):
        return self.random.random() < probability

    def draw_extents(self, count):
        extents = [self.random.choice([1, 2, 2, 3, 4, 5]) for _ in range(count)]
        while math.prod(extents) > 200:
            extents[self.random.randrange(count)] = self.random.choice([1, 2])
        if self.chance(0.4):
            extents[self.random.randrange(count)] *= 1000 // math.prod(extents)
        if self.chance(0.15):
            extents[self.random.randrange(count)] = 0
        return {f"d{k}": extent for k, extent in enumerate(extents)}

    def draw_indices(self, oddness):
        loops = list(self.extents)
        indices = self.random.sample(loops, self.random.randint(0, min(len(loops), MAX_RANK)))
        if self.chance(0.5):
            indices.sort()
        while len(indices) < MAX_RANK and self.chance(oddness):
            a, b = self.random.choices(loops, k=2)
            affine = self.random.choice(AFFINE).format(a=a, b=b, last=self.extents[a])
            odd = self.random.choice(["0", "0", "2", self.random.choice(indices or loops), affine])
            if math.prod(map(self.reach, [*indices, odd])) < 20_000:
                indices.insert(self.random.randint(0, len(indices)), odd)
        return indices

    def reach(self, index):
        """The least extent of an axis with this index."""
        loops = sorted(set(re.findall(r"d\d", index)))
        ends = itertools.product(
            *({0, 1, n - 1} & set(range(n)) for n in map(self.extents.get, loops))
        )
        return 1 + max((eval(index, dict(zip(loops, at, strict=True))) for at in ends), default=-1)

    def draw_values(self, shape):
        return self.numbers.integers(-9, 10, shape).astype(NUMPY_TYPES[self.element])

    def pass_in(self, name, type_, indices, values):
        self.arguments[name] = Operand(name, type_, indices, values)
        return self.arguments[name]

    def draw_array(self, name, indices):
        shape = [self.reach(i) + (not is_loop(i) and self.chance(0.3)) for i in indices]
        dynamism = self.random.choice([0, 0.5, 1])
        # Upstream's verifier evaluates a computed index at -1 if its loop is empty.
        stated = [
            "?" if self.chance(dynamism) or (not is_loop(i) and not self.reach(i)) else extent
            for i, extent in zip(indices, shape, strict=True)
        ]
        type_ = f"tensor<{''.join(f'{extent}x' for extent in stated)}{self.element}>"
        return self.pass_in(name, type_, indices, self.draw_values(shape))

    def make_uniform(self, array):
        name, value = f"{array.name}_uniform", self.draw_values(())
        if "?" not in array.type and self.chance(0.5):
            line = f"{name} = arith.constant dense<{value}> : {array.type}"
        else:
            scalar = self.pass_in(f"{array.name}_value", self.element, [], value).name
            line = (
                f"{name} = linalg.fill ins({scalar} : {self.element})"
                f" outs({array.name} : {array.type}) -> {array.type}"
            )
        return Operand(name, array.type, array.indices, np.full_like(array.values, value), (line,))

    def draw_inits(self):
        inits = []
        uniformity = self.random.choice([0, 0.5, 1, 1])
        for k in range(self.random.choice([1, 1, 2, 2, 3])):
            indices = inits[-1].indices if inits and self.chance(0.6) else self.draw_indices(0.3)
            array = self.draw_array(f"%init{k}", indices)
            inits.append(self.make_uniform(array) if self.chance(uniformity) else array)
        return inits

    def draw_inputs(self):
        maps = [self.draw_indices(0.35) for _ in range(self.random.randint(0, 3))]
        # Each loop takes its extent from an axis.
        covered = {
            i for indices in [*maps, *(init.indices for init in self.inits)] for i in indices
        }
        rest = [loop for loop in self.extents if loop not in covered]
        maps += [part for part in (rest[:5], rest[5:]) if part]
        inputs = [self.draw_array(f"%input{k}", indices) for k, indices in enumerate(maps)]
        if self.chance(0.25):
            inputs.append(self.pass_in("%scalar", self.element, [], self.draw_values(())))
        return inputs

    def step(self, op, *operands):
        self.steps.append((f"%v{len(self.steps)}", op, operands))
        return self.steps[-1][0]

    def draw_counter(self):
        return self.step("index", self.random.randrange(len(self.extents)))

    def draw_element(self):
        leaves = [f"%x{k}" for k in range(len(self.inputs)) if self.chance(0.8)]
        if not leaves or self.chance(0.25):
            leaves.append(self.draw_counter() if self.chance(0.8) else self.step("constant", 5))
        element, *rest = leaves
        for leaf in rest:
            element = self.step(self.random.choice(["addi", "subi", "muli", "xori"]), element, leaf)
        return element

    def draw_update(self, k):
        """The next value of a total."""
        total, other = f"%t{k}", f"%t{self.random.randrange(len(self.inits))}"
        element = self.draw_element()
        either_way = self.random.sample([total, element], 2)
        if self.chance(0.5):
            return self.step(self.random.choice(["addi", "addi", *PLAIN]), *either_way)
        updates = [
            lambda: element,
            lambda: total,
            lambda: self.step("subi", *either_way),
            lambda: self.step("addi", self.step("muli", total, self.step("constant", 3)), element),
            lambda: self.step("addi", self.step("muli", total, element), self.draw_element()),
            lambda: self.step("addi", self.step("xori", other, element), total),
            lambda: self.step("greater", element, other, self.draw_counter(), total),
            lambda: self.step("greater", element, total, element, total),
        ]
        return self.random.choice(updates)()

    def spell(self, name, op, operands):
        type_ = self.element
        if op == "index":
            yield f"{name}_index = linalg.index {operands[0]} : index"
            yield f"{name} = arith.index_cast {name}_index : index to {type_}"
        elif op == "greater":
            yield f"{name}_test = arith.cmpi sgt, {commas(operands[:2])} : {type_}"
            yield f"{name} = arith.select {name}_test, {commas(operands[2:])} : {type_}"
        else:
            yield f"{name} = arith.{op} {commas(operands)} : {type_}"

    @property
    def names(self):
        """Those of the body's arguments."""
        totals = [f"%t{k}" for k in range(len(self.inits))]
        return [f"%x{k}" for k in range(len(self.inputs))] + totals

    @property
    def source(self):
        maps = commas(
            f"affine_map<({commas(self.extents)}) -> ({commas(operand.indices)})>"
            for operand in self.inputs + self.inits
        )
        iterators = commas(
            '"parallel"' if all(loop in init.indices for init in self.inits) else '"reduction"'
            for loop in self.extents
        )
        results = {f"%r{k}": init.type for k, init in enumerate(self.inits)}
        return function(
            {name: argument.type for name, argument in self.arguments.items()},
            {f"%r{k}": self.inits[k].type for k in self.used},
            *(line for init in self.inits for line in init.definition),
            f"{commas(results)} = linalg.generic {{iterator_types = [{iterators}],",
            f"indexing_maps = [{maps.replace('//', 'floordiv').replace('%', 'mod')}]}}",
            f"ins({typed({x.name: x.type for x in self.inputs})})" if self.inputs else "",
            f"outs({typed({init.name: init.type for init in self.inits})}) {{",
            f"^body{parameters(dict.fromkeys(self.names, self.element))}:",
            *(line for step in self.steps for line in self.spell(*step)),
            f"linalg.yield {commas(self.yielded)} : {commas([self.element] * len(self.yielded))}",
            f"}} -> ({commas(results.values())})",
        )

    def evaluate(self, values, point):
        half = 2 ** (int(self.element[1:]) - 1)
        for name, op, operands in self.steps:
            if op in ("constant", "index"):
                value = operands[0] if op == "constant" else point[operands[0]]
            elif op == "greater":
                a, b, yes, no = map(values.get, operands)
                value = yes if a > b else no
            else:
                value = BINARY[op](*map(values.get, operands))
            values[name] = (value + half) % (2 * half) - half
        return [values[name] for name in self.yielded]

    def model(self):
        results = [init.values.copy() for init in self.inits]
        arrays = [x.values for x in self.inputs] + results
        lists = commas(f"[{commas(operand.indices)}]" for operand in self.inputs + self.inits)
        locate = eval(f"lambda {commas(self.extents)}: [{lists}]")
        names = self.names
        for point in itertools.product(*map(range, self.extents.values())):
            places = list(map(tuple, locate(*point)))
            values = {n: int(a[at]) for n, a, at in zip(names, arrays, places, strict=True)}
            updates = self.evaluate(values, point)
            for result, at, value in zip(results, places[len(self.inputs) :], updates, strict=True):
                result[at] = value
        return [results[k] for k in self.used]

    def totals_in(self, name):
        """The numbers of the totals that a value of the body is made from."""
        if str(name).startswith("%t"):
            return {int(name[2:])}
        operands = next((operands for own, _, operands in self.steps if own == name), ())
        return set().union(*map(self.totals_in, operands))

    def is_plain(self, k):
        """Whether a total is updated by one commutative op."""
        return any(
            name == self.yielded[k]
            and op in PLAIN
            and f"%t{k}" in operands
            and not all(map(self.totals_in, operands))
            for name, op, operands in self.steps
        )

    def obstacles(self):
        """The reasons for which it may be refused."""
        needed = set(self.used)
        for _ in self.inits:
            needed = needed.union(*(self.totals_in(self.yielded[k]) for k in needed))
        for k in needed:
            init = self.inits[k]
            if any(self.inits[j].indices != init.indices for j in self.totals_in(self.yielded[k])):
                yield "a result depends on another that has other indices"
            if init.computes_indices and (len(self.extents) > MAX_RANK or not self.is_plain(k)):
                yield "it computes the index of a result"


@pytest.mark.parametrize("seed", range(COUNT))
def test_generic(target, seed):
    generic = Generic(seed)
    print(generic.source, generic.extents)
    try:
        program = target.compile(generic.source)
    except CompileError as error:
        if any(obstacle in str(error) for obstacle in generic.obstacles()):
            return
        raise
    found = program.run(*(argument.values for argument in generic.arguments.values()))
    assert_all_same(found, generic.model(), f"seed {seed}")


def test_few_may_be_refused():
    assert sum(any(Generic(seed).obstacles()) for seed in range(200)) < 40
