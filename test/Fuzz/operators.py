"""Associative operators, most of which notice a swapped, lost or repeated operand."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import sizes
from .builder import Builder
from .expressions import convert, mix, read
from .ir import FLOATS, INTEGERS, Region, Value, elements_of

BOOLEAN = ("xori", "xori", "andi", "ori")
INTEGER = ("addi",) * 8 + ("muli", "xori", "andi", "ori", "minsi", "maxsi", "minui", "maxui")
FLOAT = ("addf",) * 4 + ("minimumf", "maximumf", "minnumf", "maxnumf")


@dataclass
class Operator:
    """`combine` takes two tuples of scalars, and returns one.

    `enter` turns any scalars into a tuple on which the operator is associative and
    does not collapse to a constant. None means that the fields serve as they are.
    """

    name: str
    elements: list[str]
    combine: Callable
    enter: Callable | None = None
    is_commutative: bool = False
    init: list[Value] | None = None

    def operands(self, b: Builder, fields: list[Value]) -> list[Value]:
        return b.map(fields, self.enter) if self.enter else fields

    def seed(self, b: Builder) -> list[Value]:
        """The operator's `init`, or a random one that is neutral only by accident."""
        if self.init:
            return self.init
        if self.enter:
            return self.enter(*(scalar(b, element) for element in self.elements[:2]))
        return [scalar(b, element) for element in self.elements]

    def region(self, b: Builder) -> Region:
        count = len(self.elements)
        region = b.body(self.elements * 2, lambda *xs: self.combine(xs[:count], xs[count:]))
        region.operator = self.name
        return region


def scalar(b: Builder, element: str) -> Value:
    if b.scalars() and b.chance(0.3):
        return convert(b, b.pick(b.scalars()), element)
    return b.known(sizes.data(b.rng, (), element), element)


def choose(b: Builder, fields: list[Value], commutative: bool = False) -> Operator:
    """An operator for `fields`, or for what its `enter` makes of them."""
    makers = COMMUTATIVE if commutative or b.chance(0.45) else ORDERED
    return b.pick(makers)(b, elements_of(fields))


def integer_like(b: Builder, elements: list[str]) -> str:
    return elements[0] if elements[0] in INTEGERS else b.pick(INTEGERS)


def select(b: Builder, condition: Value, chosen, others) -> list[Value]:
    if b.chance(0.3):
        return b.if_(condition, lambda: chosen, lambda: others)
    return [b.op("arith.select", condition, x, y) for x, y in zip(chosen, others, strict=True)]


def add(b: Builder, x: Value, y: Value) -> Value:
    return b.op("arith.addf" if x.element in FLOATS else "arith.addi", x, y)


def multiply(b: Builder, x: Value, y: Value) -> Value:
    return b.op("arith.mulf" if x.element in FLOATS else "arith.muli", x, y)


def greater(b: Builder, x: Value, y: Value) -> Value:
    return b.compare("ogt" if x.element in FLOATS else "sgt", x, y)


# Commutative operators.


def fieldwise(b: Builder, elements) -> Operator:
    """One primitive for each field."""
    names = [b.pick(BOOLEAN if e == "i1" else FLOAT if e in FLOATS else INTEGER) for e in elements]

    def combine(left, right):
        sides = (left, right) if b.chance(0.8) else (right, left)
        return [b.op(f"arith.{name}", x, y) for name, x, y in zip(names, *sides, strict=True)]

    name = names[0] if len(names) == 1 else "fieldwise"
    return Operator(name, elements, combine, is_commutative=True)


def biased_sum(b: Builder, elements) -> Operator:
    """x + y + c counts its own uses, and captures c."""
    element = integer_like(b, elements)
    bias = scalar(b, element)
    return Operator(
        "biased_sum",
        [element],
        lambda left, right: [add(b, add(b, *left, *right), bias)],
        None if elements == [element] else lambda *xs: [mix(b, xs, element)],
        is_commutative=True,
    )


def complex_product(b: Builder, elements) -> Operator:
    """Each field depends on both, so a torn update shows. Odd + even·i never reaches 0."""
    element = integer_like(b, elements)

    def combine(left, right):
        (p, q), (r, s) = left, right
        real = b.op("arith.subi", multiply(b, p, r), multiply(b, q, s))
        return [real, add(b, multiply(b, p, s), multiply(b, q, r))]

    def enter(*xs):
        real, imaginary = mix(b, xs, element), convert(b, xs[-1], element)
        return [b.op("arith.ori", real, 1), add(b, imaginary, imaginary)]

    return Operator("complex_product", [element] * 2, combine, enter, is_commutative=True)


def argmin(b: Builder, elements) -> Operator:
    """The least key, and among equal keys the least label."""
    key, label = b.pick(INTEGERS) if elements[0] == "i1" else elements[0], b.pick(INTEGERS)

    def combine(left, right):
        tie = b.compare("oeq" if key in FLOATS else "eq", left[0], right[0])
        wins_tie = b.op("arith.andi", tie, greater(b, right[1], left[1]))
        return select(b, b.op("arith.ori", greater(b, right[0], left[0]), wins_tie), left, right)

    def enter(*xs):
        return [convert(b, xs[0], key), mix(b, xs[::-1], label)]

    fits = elements == [key, label]
    return Operator("argmin", [key, label], combine, None if fits else enter, is_commutative=True)


# Operators that depend on order.


def first(_: Builder, elements) -> Operator:
    return Operator("first", elements, lambda left, _: left)


def last(_: Builder, elements) -> Operator:
    return Operator("last", elements, lambda _, right: right)


def last_marked(b: Builder, elements) -> Operator:
    """The last tuple whose first field is odd, or positive."""

    def combine(left, right):
        return select(b, convert(b, right[0], "i1"), right, left)

    return Operator("last_marked", elements, combine)


def first_maximum(b: Builder, elements) -> Operator:
    """Commutative in its first field, but the other fields show which tie won."""

    def combine(left, right):
        return select(b, greater(b, right[0], left[0]), right, left)

    return Operator("first_maximum", elements, combine)


def affine(b: Builder, elements) -> Operator:
    """Composes maps x -> ax + b. Multipliers are odd, or ±1 for floats."""
    element = "i32" if elements[0] == "i1" else elements[0]

    def combine(left, right):
        scale = multiply(b, left[0], right[0])
        return [scale, add(b, multiply(b, right[0], left[1]), right[1])]

    def enter(*xs):
        if element in FLOATS:
            scale = b.op("arith.select", convert(b, xs[0], "i1"), b.constant(1, element), -1)
        else:
            scale = b.op("arith.ori", convert(b, xs[0], element), 1)
        return [scale, mix(b, xs[::-1], element)]

    return Operator("affine", [element] * 2, combine, enter)


def matrix(b: Builder, elements) -> Operator:
    """Multiplies 2x2 matrices of determinant 1."""
    element = integer_like(b, elements)

    def combine(left, right):
        return [
            add(b, multiply(b, left[row], right[k]), multiply(b, left[row + 1], right[k + 2]))
            for row in (0, 2)
            for k in (0, 1)
        ]

    def enter(*xs):
        x, y = mix(b, xs, element), b.op("arith.xori", convert(b, xs[-1], element), 5)
        one = b.constant(1, element)
        return [add(b, multiply(b, x, y), one), x, y, one]

    return Operator("matrix", [element] * 4, combine, enter)


def span(b: Builder, elements) -> Operator:
    """The two ends of a run, and a checksum of every pair of neighbours inside it."""
    end, checksum = integer_like(b, elements), b.pick(INTEGERS)

    def combine(left, right):
        seam = convert(b, b.op("arith.xori", b.op("arith.muli", left[1], 3), right[0]), checksum)
        return [left[0], right[1], add(b, add(b, left[2], right[2]), seam)]

    def enter(*xs):
        x = mix(b, xs, end)
        return [x, x, b.constant(1, checksum)]

    return Operator("span", [end, end, checksum], combine, enter)


def flagged_sum(b: Builder, elements) -> Operator:
    """A sum that restarts at each flag, as in a segmented scan written by hand."""
    element = "i32" if elements[-1] == "i1" else elements[-1]

    def combine(left, right):
        total = select(b, right[0], right[1:], [add(b, left[1], right[1])])
        return [b.op("arith.ori", left[0], right[0]), *total]

    def enter(*xs):
        remainder = b.op("arith.remui", mix(b, xs, "i32"), b.pick((3, 7, 50)))
        return [b.compare("eq", remainder, 1), mix(b, xs, element)]

    return Operator("flagged_sum", ["i1", element], combine, enter)


def shuffles(b: Builder, elements) -> Operator:
    """Composes permutations of three things by a table. They are numbered from 1, so
    calling this on padding or on scratch memory is likely to be an index error."""
    element = integer_like(b, elements)
    group = list(itertools.permutations(range(3)))
    products = [[group.index(tuple(p[i] for i in q)) + 1 for q in group] for p in group]
    table = b.given(np.array(products), element)

    def combine(left, right):
        index = [convert(b, b.op("arith.subi", x, 1), "index") for x in (*left, *right)]
        return [read(b, table, index)]

    def enter(*xs):
        return [b.op("arith.addi", b.op("arith.remui", mix(b, xs, element), 6), 1)]

    return Operator("shuffles", [element], combine, enter)


COMMUTATIVE = {fieldwise: 12, biased_sum: 1, complex_product: 2, argmin: 2}
ORDERED = {
    affine: 6,
    span: 4,
    matrix: 2,
    shuffles: 2,
    flagged_sum: 2,
    last_marked: 2,
    first_maximum: 2,
    first: 1,
    last: 1,
}
