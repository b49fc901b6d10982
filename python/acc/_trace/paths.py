"""What is known of a value where the paths of a branch or a loop join."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from acc import dtypes, trees
from acc.dtypes import Type
from acc.locations import TraceError, located
from acc.primitives.arrays import as_array, as_predicate

from . import ir, places, ranges
from .ranges import Range
from .tracer import Extent, Nest, Operand, Tracer, same_extent
from .values import bounds_of, convert, define, emit, is_number, measure, settle, type_of


class Slot(NamedTuple):
    """The most that holds on every path."""

    type: Type
    extents: tuple[Extent | None, ...] | None
    """None for a scalar. An extent is None if it differs between paths."""
    bounds: Range | None = None

    @classmethod
    def of(cls, leaf: Operand) -> Slot:
        in_kernel = ir.current().region.scalar_op
        if is_number(leaf) or not leaf.is_tensor or (in_kernel and not leaf.ndim):
            return cls(type_of(leaf), None, bounds_of(leaf))
        return cls(leaf.type, leaf.shape)

    def join(self, other: Slot, what: str) -> Slot:
        if dtypes.same(self.type, other.type) or dtypes.gives_way(other.type, self.type):
            of = self.type
        elif dtypes.gives_way(self.type, other.type):
            of = other.type
        else:
            found = f"{dtypes.name(self.type)} to {dtypes.name(other.type)}"
            raise located(TraceError, f"{what} changes from {found}; convert it with astype")
        if self.extents is None and other.extents is None:
            return Slot(of, None, ranges.join(self.bounds, other.bounds))
        mine, theirs = self.extents or (), other.extents or ()
        if len(mine) != len(theirs):
            found = f"rank {len(mine)} to rank {len(theirs)}"
            raise located(TraceError, f"{what} changes from {found}; use acc.full or broadcast_to")
        shared = (
            m if m is not None and n is not None and same_extent(m, n) else None
            for m, n in zip(mine, theirs, strict=True)
        )
        return Slot(dtypes.strengthen(of), tuple(shared))

    def outline(self) -> tuple[object, ...]:
        """What joining may change."""
        unknown = self.extents and tuple(n is None for n in self.extents)
        return dtypes.name(self.type), dtypes.is_weak(self.type), unknown, self.bounds

    def fill(self, leaf: Operand) -> Tracer:
        if self.extents is None:
            return convert(leaf, self.type)
        is_tensor = isinstance(leaf, Tracer) and leaf.is_tensor
        return leaf if is_tensor else as_array(convert(leaf, self.type))

    def declare(self, make: Callable[..., Tracer]) -> Tracer:
        value = make(self.type, None if self.extents is None else (0,) * len(self.extents))
        value.bounds = self.bounds or value.bounds
        return value


def flatten(nest: Nest) -> tuple[list[Operand], trees.Structure]:
    leaves, structure = trees.flatten(nest)
    return [settle(leaf) for leaf in leaves], structure


def flatten_like(structure: trees.Structure, nest: Nest, what: str) -> list[Operand]:
    leaves = trees.flatten_like(structure, nest)
    if leaves is None:
        raise located(TraceError, f"{what} changes from {structure} to {trees.flatten(nest)[1]}")
    return [settle(leaf) for leaf in leaves]


def is_mutable(leaf: Operand) -> bool:
    return isinstance(leaf, Tracer) and places.place_of(leaf).access is places.Access.WRITABLE


def as_they_are(leaves: Sequence[Operand]) -> list[Operand]:
    """Copies, which later updates do not reach."""
    return [leaf if is_number(leaf) else places.copy(leaf) for leaf in leaves]


def fill(slots: Sequence[Slot], leaves: Sequence[Operand]) -> list[Tracer]:
    return [slot.fill(leaf) for slot, leaf in zip(slots, leaves, strict=True)]


def measured(slots: Sequence[Slot], values: list[Tracer]) -> list[Tracer]:
    for slot, value in zip(slots, values, strict=True):
        measure(value, slot.extents or ())
    return values


def emit_control(
    name: str,
    slots: Sequence[Slot],
    inputs: Sequence[Tracer],
    regions: Sequence[ir.Region],
    **groups: Sequence[Tracer],
) -> list[Tracer]:
    """Appends a branch or a loop, which has a result for each slot."""
    results = [slot.declare(define) for slot in slots]
    emit(name, inputs, results, regions, None, **groups)
    return measured(slots, results)


def rebind_last(arrays: Sequence[Tracer], values: Sequence[Tracer]) -> Sequence[Tracer]:
    """Gives the last values to the arrays that a branch or loop updates. Returns the others."""
    count = len(values) - len(arrays)
    for array, value in zip(arrays, values[count:], strict=True):
        places.rebind(array, value)
    return values[:count]


def condition(operand: Operand) -> Tracer:
    if getattr(settle(operand), "ndim", 0):
        message = "a condition must be a scalar; use acc.any or acc.all, or acc.where by element"
        raise located(TraceError, message)
    return places.copy(as_predicate(operand, "a condition"))
