"""Programs as plain data, close enough to MLIR that printing takes no decisions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

WIDTHS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}
# Bits of significand, the implicit one included.
PRECISIONS = {"bf16": 8, "f16": 11, "f32": 24, "f64": 53}

INTEGERS = ("i8", "i16", "i32", "i64", "index")
FLOATS = tuple(PRECISIONS)
ELEMENTS = ("i1", *INTEGERS, *FLOATS)

# NumPy has no bf16, so the harness takes and returns it as float32.
DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
    "bf16": np.float32,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
}


@dataclass(frozen=True)
class Type:
    """A scalar if `extents` is None, else a tensor, in which None stands for `?`."""

    element: str
    extents: tuple[int | None, ...] | None = None
    is_window: bool = False

    def __str__(self):
        if self.is_window:
            return f"!acc.window<{self.element}>"
        if self.extents is None:
            return self.element
        extents = "".join("?x" if n is None else f"{n}x" for n in self.extents)
        return f"tensor<{extents}{self.element}>"

    def dynamic(self) -> Type:
        return Type(self.element, (None,) * len(self.extents))


@dataclass(eq=False)
class Value:
    type: Type

    @property
    def element(self) -> str:
        return self.type.element

    @property
    def is_array(self) -> bool:
        return self.type.extents is not None

    @property
    def rank(self) -> int:
        return len(self.type.extents)


@dataclass(eq=False)
class Region:
    arguments: list[Value]
    ops: list[Op]
    yields: list[Value]
    # Set on combiners, whose bodies must stay associative.
    operator: str | None = None

    def walk(self) -> Iterator[Op]:
        """Every op at any depth, without entering callees."""
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()

    def uses(self) -> Iterator[Value]:
        for op in self.ops:
            yield from op.uses()
        yield from self.yields


@dataclass(eq=False)
class Boundary:
    """`mode` is a name, or a list with a name for each axis."""

    mode: str | list[str]
    operands: list[Value] = field(default_factory=list)
    callee: Region | None = None


@dataclass(eq=False)
class Op:
    """`clauses` maps a keyword, or "brackets", to values, literals and `all`."""

    name: str
    operands: list[Value]
    results: list[Value]
    clauses: dict[str, list] = field(default_factory=dict)
    attributes: dict[str, object] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    boundaries: list[Boundary] = field(default_factory=list)
    callee: Region | None = None

    def operand_lists(self) -> list[list]:
        captures = [boundary.operands for boundary in self.boundaries]
        return [self.operands, *self.clauses.values(), *captures]

    def uses(self) -> Iterator[Value]:
        """The operands, and all that the regions use."""
        for operands in self.operand_lists():
            yield from (x for x in operands if isinstance(x, Value))
        for region in self.regions:
            yield from region.uses()

    def callees(self) -> list[Region]:
        return [user.callee for user in (self, *self.boundaries) if user.callee]


@dataclass(eq=False)
class Program:
    main: Region
    inputs: list[np.ndarray]
    # No array of the program has more elements.
    limit: int
    motifs: list[str] = field(default_factory=list)
    fault: str | None = None

    def functions(self) -> list[Region]:
        """`main`, then whatever it can reach."""
        found = [self.main]
        for function in found:
            for op in function.walk():
                for callee in op.callees():
                    if callee not in found:
                        found.append(callee)
        return found

    def walk(self) -> Iterator[Op]:
        for function in self.functions():
            yield from function.walk()


def elements_of(values) -> list[str]:
    return [value.element for value in values]


def types_of(values) -> list[Type]:
    return [value.type for value in values]
