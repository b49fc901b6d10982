"""Branches and loops, in the shape of JAX's, on scalars and on arrays.

Where paths join, each value has a `_Slot`: the most that is known of it on every path. A loop
starts from what is known of its initial values, and is traced again if its body gives less.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from . import dtypes, ir, trees
from .dtypes import Type
from .locations import TraceError, located
from .primitives import as_array, as_predicate, forbid_nesting
from .tracer import Extent, Nest, Operand, Tracer, same_extent
from .values import (
    argument,
    as_index,
    convert,
    define,
    is_number,
    measure,
    names,
    settle,
    type_of,
    typed,
    types,
)


class _Slot(NamedTuple):
    type: Type
    extents: tuple[Extent | None, ...] | None
    """None for a scalar. An extent is None if it differs between paths."""

    @classmethod
    def of(cls, leaf: Operand) -> _Slot:
        in_kernel = ir.current().region.scalar_op
        if is_number(leaf) or not leaf.is_tensor or (in_kernel and not leaf.ndim):
            return cls(type_of(leaf), None)
        forbid_nesting("a branch or loop that gives an array")
        return cls(leaf.type, leaf.shape)

    def join(self, other: _Slot, what: str) -> _Slot:
        if dtypes.same(self.type, other.type) or dtypes.gives_way(other.type, self.type):
            of = self.type
        elif dtypes.gives_way(self.type, other.type):
            of = other.type
        else:
            found = f"{dtypes.name(self.type)} to {dtypes.name(other.type)}"
            raise located(TraceError, f"{what} changes from {found}; convert it with astype")
        if self.extents is None and other.extents is None:
            return _Slot(of, None)
        mine, theirs = self.extents or (), other.extents or ()
        if len(mine) != len(theirs):
            found = f"rank {len(mine)} to rank {len(theirs)}"
            raise located(TraceError, f"{what} changes from {found}; use acc.full or broadcast_to")
        shared = (
            m if m is not None and n is not None and same_extent(m, n) else None
            for m, n in zip(mine, theirs, strict=True)
        )
        return _Slot(dtypes.strengthen(of), tuple(shared))

    def outline(self) -> tuple[object, ...]:
        """What joining may change."""
        unknown = self.extents and tuple(n is None for n in self.extents)
        return dtypes.name(self.type), dtypes.is_weak(self.type), unknown

    def fill(self, leaf: Operand) -> Tracer:
        if self.extents is None:
            return convert(leaf, self.type)
        is_tensor = isinstance(leaf, Tracer) and leaf.is_tensor
        return leaf if is_tensor else as_array(convert(leaf, self.type))

    def declare(self, make: Callable[..., Tracer]) -> Tracer:
        return make(self.type, None if self.extents is None else (0,) * len(self.extents))


def _flatten(nest: Nest) -> tuple[list[Operand], trees.Structure]:
    leaves, structure = trees.flatten(nest)
    return [settle(leaf) for leaf in leaves], structure


def _join(
    slots: Sequence[_Slot], structure: trees.Structure, nest: Nest, what: str
) -> tuple[list[Operand], list[_Slot]]:
    """The leaves of one more path's nest, and the slots that hold them too."""
    leaves = trees.flatten_like(structure, nest)
    if leaves is None:
        raise located(TraceError, f"{what} changes from {structure} to {trees.flatten(nest)[1]}")
    leaves = [settle(leaf) for leaf in leaves]
    return leaves, [slot.join(_Slot.of(x), what) for slot, x in zip(slots, leaves, strict=True)]


def _fill(slots: Sequence[_Slot], leaves: Sequence[Operand]) -> list[Tracer]:
    return [slot.fill(leaf) for slot, leaf in zip(slots, leaves, strict=True)]


def _measure(slots: Sequence[_Slot], values: Sequence[Tracer]) -> Sequence[Tracer]:
    for slot, value in zip(slots, values, strict=True):
        measure(value, slot.extents or ())
    return values


def _arguments(slots: Sequence[_Slot]) -> Sequence[Tracer]:
    return _measure(slots, [slot.declare(argument) for slot in slots])


def _emit(slots: Sequence[_Slot], first: str, *rest: str | ir.Region) -> Sequence[Tracer]:
    results = [slot.declare(define) for slot in slots]
    ir.current().emit(f"{names(results)} = {first}" if results else first, *rest)
    return _measure(slots, results)


def _condition(operand: Operand) -> Tracer:
    if getattr(settle(operand), "ndim", 0):
        message = "a condition must be a scalar; use acc.any or acc.all, or acc.where by element"
        raise located(TraceError, message)
    return as_predicate(operand, "a condition")


def cond(
    pred: Operand, true_fun: Callable[..., Nest], false_fun: Callable[..., Nest], *operands: Nest
) -> Nest:
    """`true_fun(*operands) if pred else false_fun(*operands)`. Only one of them runs."""
    if not callable(true_fun) or not callable(false_fun):
        raise located(TypeError, "cond takes functions, as in `lambda: x`; acc.where takes values")
    if is_number(pred):
        return (true_fun if pred else false_fun)(*operands)
    trace, test = ir.current(), _condition(pred)
    then, otherwise = trace.region_in_here(), trace.region_in_here()
    with trace.inside(then):
        first, structure = _flatten(true_fun(*operands))
        slots = [_Slot.of(leaf) for leaf in first]
    with trace.inside(otherwise):
        second, slots = _join(
            slots, structure, false_fun(*operands), "between the branches, a result"
        )
        results = _fill(slots, second)
        trace.emit(f"scf.yield{typed(results)}")
    with trace.inside(then):
        trace.emit(f"scf.yield{typed(_fill(slots, first))}")
    header = f"scf.if {test.name} -> ({types(results)}) {{"
    return structure.build(_emit(slots, header, then, "} else {", otherwise, "}"))


class _Loop(NamedTuple):
    body: ir.Region
    slots: list[_Slot]
    initial: list[Tracer]
    structure: trees.Structure


def _trace_loop(init: Nest, begin: Callable[[], Callable[[Nest], Nest]]) -> _Loop:
    """`begin` declares what comes before the carries, and gives the function that steps them."""
    trace = ir.current()
    leaves, structure = _flatten(init)
    slots = [_Slot.of(leaf) for leaf in leaves]
    while True:
        body = trace.region_in_here()
        with trace.inside(body):
            step = begin()
            stepped = step(structure.build(_arguments(slots)))
            results, joined = _join(slots, structure, stepped, "in the loop's body, a carry")
            if [slot.outline() for slot in joined] == [slot.outline() for slot in slots]:
                trace.emit(f"scf.yield{typed(_fill(slots, results))}")
                break
        slots = joined
    return _Loop(body, slots, _fill(slots, leaves), structure)


def _bindings(arguments: Sequence[str], values: Sequence[Tracer]) -> str:
    return ", ".join(
        f"{name} = {value.name}" for name, value in zip(arguments, values, strict=True)
    )


def fori_loop(
    lower: Operand, upper: Operand, body_fun: Callable[[Tracer, Nest], Nest], init_val: Nest
) -> Nest:
    """Steps `init_val` to `body_fun(i, value)` for each i in `range(lower, upper)`."""
    start, stop, one = (convert(as_index(n, "a loop's bound"), int) for n in (lower, upper, 1))

    def begin() -> Callable[[Nest], Nest]:
        counter = argument(int)
        counter.is_natural = start.is_natural
        return lambda carry: body_fun(counter, carry)

    body, slots, initial, structure = _trace_loop(init_val, begin)
    counter, *carries = body.arguments
    header = f"scf.for {counter} = {start.name} to {stop.name} step {one.name}"
    if carries:
        header += f" iter_args({_bindings(carries, initial)}) -> ({types(initial)})"
    return structure.build(_emit(slots, f"{header} {{", body, "}"))


def while_loop(
    cond_fun: Callable[[Nest], Operand], body_fun: Callable[[Nest], Nest], init_val: Nest
) -> Nest:
    """Steps `init_val` to `body_fun(value)` while `cond_fun(value)` holds."""
    trace = ir.current()
    body, slots, initial, structure = _trace_loop(init_val, lambda: body_fun)
    test = trace.region_in_here()
    with trace.inside(test):
        carries = _arguments(slots)
        proceed = _condition(cond_fun(structure.build(carries)))
        trace.emit(f"scf.condition({proceed.name}){typed(carries)}")
    signature = f"({types(initial)}) -> ({types(initial)})"
    header = f"scf.while ({_bindings(test.arguments, initial)}) : {signature} {{"
    label = f"^body({trace.declare(body.arguments)}):"
    return structure.build(_emit(slots, header, test, "} do {", label, body, "}"))
