"""Emits ops, and evaluates the array-level ones as it goes.

Knowing every shape and value lets a step choose operands that fit. A step need
not be sure, though: if the model refuses what it made, the step is undone.
"""

import contextlib
import math
from collections.abc import Callable
from random import Random

import numpy as np

from . import sizes
from .ir import FLOATS, Op, Program, Region, Type, Value, elements_of
from .model import HOST, Model, narrow
from .primitives import ProgramError, UnsuitableError, widen

ELEMENT_WEIGHTS = {
    "i1": 4,
    "i8": 8,
    "i16": 7,
    "i32": 28,
    "i64": 16,
    "index": 7,
    "bf16": 4,
    "f16": 4,
    "f32": 14,
    "f64": 8,
}
ATTEMPTS = 8
LARGEST_CONSTANT = 100


class Builder:
    def __init__(self, seed: int, limit: int):
        self.rng = Random(seed)
        self.model = Model(limit)
        self.program = Program(Region([], [], []), [], limit)
        self.block = self.program.main.ops
        # The arrays and the scalars that later steps may use.
        self.scope: list[Value] = []

        # How many elements a new array may have.
        self.room = min(limit, self.pick((40, 300, 300, 2500, 2500, limit // 3, limit)))
        self.static_share = self.pick((0, 0, 0.5, 1))
        self.constant_share = 0.3
        self.depth = 0
        self.in_function = False
        # Inside a scalar body, where values are not known.
        self.in_body = False
        # Inside code that will run again on other shapes.
        self.shapes_vary = False

    # Choices.

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, options):
        """One of a sequence, or one key of a dictionary of weights."""
        if not options:
            raise UnsuitableError("nothing to choose from")
        if isinstance(options, dict):
            return self.rng.choices(list(options), list(options.values()))[0]
        return self.rng.choice(options)

    def element(self) -> str:
        return self.pick(ELEMENT_WEIGHTS)

    def elements(self) -> list[str]:
        return [self.element() for _ in range(self.pick((1, 1, 1, 1, 2, 2, 3)))]

    def new_shape(self, rank: int) -> tuple[int, ...]:
        return sizes.shape(self.rng, rank, self.room)

    def new_extent(self, beside: tuple[int, ...]) -> int:
        """An extent that can be added to a shape."""
        room = min(self.program.limit, 4 * self.room)
        return sizes.extent(self.rng, room // max(math.prod(beside), 1))

    # What is known.

    def contents(self, value: Value) -> np.ndarray:
        return self.model.values[value]

    def shape(self, array: Value) -> tuple[int, ...]:
        return self.contents(array).shape

    def arrays(self) -> list[Value]:
        return [value for value in self.scope if value.is_array]

    def scalars(self) -> list[Value]:
        return [value for value in self.scope if not value.is_array]

    def share(self, values: list[Value]) -> list[Value]:
        self.scope += values
        return list(values)

    # State.

    @contextlib.contextmanager
    def setting(self, **state):
        before = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        try:
            yield
        finally:
            vars(self).update(before)

    def attempt(self, step: Callable, *arguments):
        """Tries a step until the model accepts it, and returns what the step does."""
        program = self.program
        logs = [self.block, self.scope, program.main.arguments, program.main.yields, program.inputs]
        marks = [len(log) for log in logs]
        for _ in range(ATTEMPTS):
            try:
                return step(self, *arguments)
            except (UnsuitableError, ProgramError):
                for log, mark in zip(logs, marks, strict=True):
                    del log[mark:]
        raise UnsuitableError("the step does not fit here")

    # Ops.

    def emit(self, name: str, operands, results: list[Type], **parts) -> list[Value]:
        op = Op(name, list(operands), [Value(type_) for type_ in results], **parts)
        if not self.in_body:
            self.model.bind(op.results, self.model.execute(op, HOST))
        self.block.append(op)
        return list(op.results)

    def collective(self, name: str, operands, elements: list[str], **parts) -> list[Value]:
        """An array op, whose result types are made to fit what it computes."""
        op = Op(name, list(operands), [], **parts)
        results = self.model.execute(op, HOST)
        extents = {x.shape: self.declare(x.shape) for x in results}
        pairs = zip(elements, results, strict=True)
        op.results = [Value(Type(element, extents[x.shape])) for element, x in pairs]
        self.model.bind(op.results, results)
        self.block.append(op)
        return self.share(op.results)

    def declare(self, shape) -> tuple[int | None, ...]:
        return tuple(n if self.is_static() else None for n in shape)

    def is_static(self) -> bool:
        return not self.shapes_vary and self.chance(self.static_share)

    def constant(self, value, element: str) -> Value:
        value = float(value) if element in FLOATS else int(widen(value, element))
        return self.emit("arith.constant", [], [Type(element)], attributes={"value": value})[0]

    def op(self, name: str, *operands, to: str | None = None, **attributes) -> Value:
        """A scalar op. Numbers become constants of the type of the last other operand."""
        element = [x for x in operands if isinstance(x, Value)][-1].element
        values = [x if isinstance(x, Value) else self.constant(x, element) for x in operands]
        return self.emit(name, values, [Type(to or element)], attributes=attributes)[0]

    def compare(self, predicate: str, x: Value, y) -> Value:
        name = "arith.cmpf" if x.element in FLOATS else "arith.cmpi"
        return self.op(name, x, y, to="i1", predicate=predicate)

    def dim(self, array: Value, axis: int) -> Value:
        return self.emit("tensor.dim", [array, self.constant(axis, "index")], [Type("index")])[0]

    def dims(self, array: Value) -> list[Value]:
        return [self.dim(array, axis) for axis in range(array.rank)]

    def cast(self, array: Value, type_: Type) -> Value:
        return array if array.type == type_ else self.emit("tensor.cast", [array], [type_])[0]

    def extent(self, n: int) -> Value | int:
        """A bracketed entry: a literal, a constant or an argument."""
        return n if self.is_static() else self.known(n, "index")

    def extent_of(self, array: Value, axis: int) -> Value | int:
        return self.shape(array)[axis] if self.is_static() else self.dim(array, axis)

    def extents_of(self, array: Value) -> list[Value | int]:
        return [self.extent_of(array, axis) for axis in range(array.rank)]

    # Data.

    def argument(self, data, type_: Type) -> Value:
        if self.in_function:
            raise UnsuitableError("only the entry function has inputs")
        value = Value(type_)
        self.program.main.arguments.append(value)
        self.program.inputs.append(None)
        self.replace_input(value, data)
        return value

    def replace_input(self, argument: Value, data):
        self.model.bind([argument], [widen(data, argument.element)])
        position = self.program.main.arguments.index(argument)
        self.program.inputs[position] = narrow(self.contents(argument), argument)

    def known(self, number, element: str) -> Value:
        """A scalar with a given value, which the compiler may or may not be told."""
        if self.in_function or self.chance(self.constant_share):
            return self.constant(number, element)
        return self.argument(number, Type(element))

    def given(self, data: np.ndarray, element: str) -> Value:
        """An array with given contents: an argument or a constant."""
        is_small = data.size <= LARGEST_CONSTANT
        if not self.in_function and not (is_small and self.chance(0.15)):
            return self.argument(data, Type(element, self.declare(data.shape)))
        if not is_small:
            raise UnsuitableError("a constant is too large")
        value = widen(data, element)
        type_ = Type(element, data.shape)
        return self.emit("arith.constant", [], [type_], attributes={"value": value})[0]

    def input(self, shape, element: str | None = None) -> Value:
        element = element or self.element()
        self.model.admit(shape)
        return self.share([self.given(sizes.data(self.rng, shape, element), element)])[0]

    # Regions.

    def region(self, types: list[Type], build: Callable, contents=None, **state) -> Region:
        """`build` takes the arguments and returns what to yield.

        Given `contents` for its arguments the region is array-level code, and is
        evaluated; otherwise it is a scalar body.
        """
        region = Region([Value(type_) for type_ in types], [], [])
        if contents is not None:
            self.model.bind(region.arguments, contents)
        state = {"scope": list(self.scope), "in_body": contents is None, **state}
        with self.setting(block=region.ops, **state):
            region.yields = list(build(*region.arguments))
        return region

    def body(self, elements: list[str], build: Callable) -> Region:
        return self.region([Type(element) for element in elements], build)

    def function(self, elements: list[str], build: Callable) -> Region:
        """A scalar function, which sees nothing but its arguments."""
        with self.setting(scope=[], in_function=True):
            return self.body(elements, build)

    def if_(self, condition: Value, then: Callable, otherwise: Callable) -> list[Value]:
        regions = [self.body([], then), self.body([], otherwise)]
        types = [value.type for value in regions[0].yields]
        return self.emit("scf.if", [condition], types, regions=regions)

    def map(self, fields: list[Value], build: Callable, name: str = "acc.map") -> list[Value]:
        body = self.body(elements_of(fields), build)
        return self.collective(name, fields, elements_of(body.yields), regions=[body])

    def generate(self, extents: list, build: Callable) -> list[Value]:
        body = self.body(["index"] * len(extents), build)
        elements, clauses = elements_of(body.yields), {"brackets": extents}
        return self.collective("acc.generate", [], elements, clauses=clauses, regions=[body])

    def rearrange(self, name: str, fields: list[Value], entries: list, index=None) -> list[Value]:
        """A replicate, slice or reshape; or a backpermute by the function `index`."""
        regions = [self.body(["index"] * len(entries), index)] if index else []
        elements, clauses = elements_of(fields), {"brackets": list(entries)}
        return self.collective(name, fields, elements, clauses=clauses, regions=regions)
