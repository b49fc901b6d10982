"""Functions of each element's neighbourhood."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from acc import dtypes, trees
from acc._trace import ir
from acc._trace.tracer import Extent, Nest, Operand, Tracer
from acc._trace.values import convert, emit, read, scalar_op
from acc.exports import export, public
from acc.locations import TraceError, located
from acc.numpy.elementwise import clip, minimum

from . import control
from .arrays import Body, as_fields, common_shape, define_like, emit_op, storable, trace_body
from .collectives import check_type

_MODES = ("clamp", "mirror", "wrap")

_Boundary: TypeAlias = tuple[str, ...] | Tracer | Body
"""That of one field: a mode for each axis, a constant, or a function."""


@dataclass(frozen=True, eq=False)
class Constant:
    value: Nest


@export
def constant(value: Nest) -> Constant:
    """The boundary at which every element outside the array is `value`."""
    return Constant(value)


def _is_constant(offset: Any) -> bool:
    return offset.number() is not None if isinstance(offset, Tracer) else type(offset) is not slice


@export
class Window:
    """The neighbours of an element: `w[0, 0]` is itself, and `w[-1, 0]` the one above."""

    def __init__(self, fields: Sequence[Tracer], structure: trees.Structure) -> None:
        self._fields, self._structure = fields, structure
        self._windows = [ir.Value(ir.Type(f"!acc.window<{dtypes.spell(x.type)}>")) for x in fields]
        ir.current().region.arguments += self._windows

    def __getitem__(self, key: int | tuple[int, ...]) -> Nest:
        offsets = key if isinstance(key, tuple) else (key,)
        rank = self._fields[0].ndim
        if len(offsets) != rank or not all(map(_is_constant, offsets)):
            message = f"this window takes {rank} constant offsets; loop over them in Python"
            raise located(TraceError, message)
        offsets = tuple(map(operator.index, offsets))
        return self._structure.build(
            scalar_op("acc.tap", [window], field.type, offsets=offsets)
            for window, field in zip(self._windows, self._fields, strict=True)
        )

    def __iter__(self) -> Any:
        raise located(TraceError, "a window has no end; read it at offsets, as in w[-1]")


def bring_inside(mode: str, i: Tracer, n: Extent) -> Tracer:
    """The index that a mode reads for any `i`."""
    if mode == "clamp":
        return clip(i, 0, n - 1)
    if mode == "wrap":
        return i % n
    period = clip(2 * n - 2, 1, None)
    phase = i % period
    return minimum(phase, period - phase)


def _per_axis(rules: Sequence[Any], fields: Sequence[Tracer], pick: Callable[[Nest], Any]) -> Any:
    """A boundary function for rules that are not all modes. The first axis that is out decides."""

    def outside(*raw: Tracer) -> list[Operand]:
        shape = fields[0].shape
        index = [
            bring_inside(rule, i, n) if isinstance(rule, str) else i
            for rule, i, n in zip(rules, raw, shape, strict=True)
        ]

        def from_axis(axis: int) -> list[Operand]:
            if axis == len(rules):
                return [read(field, index) for field in fields]
            rule, i = rules[axis], index[axis]
            if isinstance(rule, str):
                return from_axis(axis + 1)
            leaves: list[Operand] = control.cond(
                (i >= 0) & (i < shape[axis]),
                lambda: from_axis(axis + 1),
                lambda: pick(rule.value if isinstance(rule, Constant) else rule(*index)),
            )
            return leaves

        return from_axis(0)

    return outside


def _boundary_function(function: Callable[..., Operand], field: Tracer) -> Body:
    body = trace_body("stencil", [int] * field.ndim, function, end="return")
    # Floats that may change are computed outside, where they can become inputs of the program.
    for region in list(body.region.walk()):
        ops, region.ops = region.ops, []
        for op in ops:
            literal = ir.literal_of(op)
            (ir.current().region if literal and literal.is_varying_float else region).ops.append(op)
    return body


def _boundaries(
    boundary: Any, fields: Sequence[Tracer], structure: trees.Structure
) -> list[_Boundary]:
    """The boundary of each field of one input."""

    def pick(element: Nest) -> list[Operand]:
        given, found = trees.flatten(element)
        leaves = given * len(fields) if len(given) == 1 else trees.flatten_like(structure, element)
        if leaves is None:
            message = f"the boundary is like {found}, but the elements are like {structure}"
            raise located(TraceError, message)
        for leaf, field in zip(leaves, fields, strict=True):
            check_type(leaf, field.type, "the boundary")
        return [convert(leaf, field.type) for leaf, field in zip(leaves, fields, strict=True)]

    rank = fields[0].ndim
    rules = boundary if isinstance(boundary, tuple) else (boundary,) * rank
    if len(rules) != rank:
        raise located(ValueError, f"expected a boundary for each of {rank} axes, not {len(rules)}")
    for rule in rules:
        if not (
            rule in _MODES if isinstance(rule, str) else callable(rule) or type(rule) is Constant
        ):
            message = f"a boundary is one of {_MODES}, acc.constant(c) or a function, not {rule!r}"
            raise located(ValueError, message)

    if all(isinstance(rule, str) for rule in rules):
        return [rules] * len(fields)
    if isinstance(boundary, Constant):
        return pick(boundary.value)
    outside = _per_axis(rules, fields, pick) if boundary is rules else lambda *i: pick(boundary(*i))

    def field_of(position: int) -> Callable[..., Operand]:
        return lambda *index: outside(*index)[position]

    return [_boundary_function(field_of(k), field) for k, field in enumerate(fields)]


@public
def stencil(f: Callable[..., Nest], *xs: Nest, boundary: Any = "clamp") -> Nest:
    """Applies `f` to a `Window` on each array, at the indices that all the arrays have.

    `boundary` says what lies outside an array: "clamp", "mirror", "wrap", `constant(c)`, or a
    function of the index. A tuple gives one for each axis, and a list one for each array.
    """
    fields, _ = as_fields("stencil", xs)
    if not fields[0].ndim:
        raise located(ValueError, "a stencil needs an array with at least one axis")
    boundaries = boundary if isinstance(boundary, list) else [boundary] * len(xs)
    if len(boundaries) != len(xs):
        message = f"expected a boundary for each of {len(xs)} arrays, not {len(boundaries)}"
        raise located(ValueError, message)
    inputs = [as_fields("stencil", nest) for nest in xs]
    pairs = zip(boundaries, inputs, strict=True)
    rules = [rule for boundary, each in pairs for rule in _boundaries(boundary, *each)]
    trace = ir.current()
    region = trace.region_in_here("stencil")
    with trace.inside(region):
        elements, structure = trees.flatten(storable(f(*(Window(*each) for each in inputs))))
        if not elements:
            raise located(TraceError, "the function given to stencil must return a value")
        emit("acc.yield", elements)
    results = define_like(elements, common_shape(fields))
    bodies = [Body(region, elements, structure), *(x for x in rules if isinstance(x, Body))]
    constants = [x for x in rules if isinstance(x, Tracer)]
    kinds = [{Tracer: "constant", Body: "function"}.get(type(x), x) for x in rules]
    emit_op("acc.stencil", fields, results, bodies, {"boundaries": kinds}, constants=constants)
    return structure.build(results)
