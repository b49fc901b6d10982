"""The dialect's operations that make or rearrange arrays, and the tracing of scalar functions.

Wherever these take an array they take a nest of arrays too, as an array of nests.
"""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from acc import dtypes, trees
from acc._trace import ir
from acc._trace.tracer import Extent, Nest, Operand, Shape, Tracer, same_extent
from acc._trace.values import (
    argument,
    as_index,
    as_shape,
    convert,
    define,
    emit,
    lift,
    measure,
    natural,
    scalar_op,
    type_of,
)
from acc.dtypes import Type
from acc.exports import public
from acc.locations import TraceError, located


class Body(NamedTuple):
    """A traced scalar function."""

    region: ir.Region
    results: list[Tracer]
    structure: trees.Structure


def trace_body(
    op: str, parameters: Sequence[Type], function: Callable[..., Nest], end: str = "acc.yield"
) -> Body:
    """Calls a function on scalars. Its weak results stay weak; see `storable`."""
    trace = ir.current()
    region = trace.region_in_here(op)
    with trace.inside(region):
        arguments = [argument(of) for of in parameters]
        leaves, structure = trees.flatten(function(*arguments))
        if not leaves:
            raise located(TraceError, f"the function given to {op} must return a value")
        results = [convert(leaf, type_of(leaf)) for leaf in leaves]
        emit(end, results)
    return Body(region, results, structure)


def trace_on_index(op: str, rank: int, function: Callable[..., Nest]) -> Body:
    return trace_body(op, [int] * rank, lambda *index: function(*builtins.map(natural, index)))


def storable(nest: Nest) -> Nest:
    """Scalars with the types that arrays of them have."""
    if any(getattr(leaf, "ndim", 0) for leaf in trees.flatten(nest)[0]):
        raise located(TraceError, "an element must be a scalar; to stack arrays, use acc.vmap")
    return trees.map_leaves(lambda x: convert(x, dtypes.strengthen(type_of(x))), nest)


def as_predicate(operand: Operand, what: str) -> Tracer:
    if dtypes.kind(type_of(operand)) != "b":
        found = dtypes.name(type_of(operand))
        raise located(TypeError, f"{what} must be a bool, not {found}; compare it, as in x != 0")
    return convert(operand, dtypes.bool_)


def as_array(operand: Operand) -> Tracer:
    value = lift(operand)
    array: Tracer = value if value.is_tensor else generate((), lambda: value)
    return array


def as_fields(op: str, nest: Nest) -> tuple[list[Tracer], trees.Structure]:
    """The arrays in a nest, which have one rank."""
    leaves, structure = trees.flatten(nest)
    if not leaves:
        raise located(TypeError, f"{op} needs an array")
    fields = [as_array(leaf) for leaf in leaves]
    ranks = sorted({field.ndim for field in fields})
    if len(ranks) > 1:
        raise located(
            ValueError,
            f"{op} needs arrays of one rank, not {ranks}; use acc.broadcast_arrays, or let the"
            " function capture the scalars",
        )
    return fields, structure


def emit_op(
    name: str,
    inputs: Sequence[Tracer],
    results: Sequence[Tracer],
    bodies: Sequence[Body] = (),
    attributes: Mapping[str, Any] | None = None,
    **groups: Iterable[Extent | None],
) -> None:
    """Appends an op on arrays."""
    emit(name, inputs, results, [body.region for body in bodies], attributes, **groups)
    for result in results:
        result.is_ordered = result.ndim < 2 or all(each.is_ordered for each in inputs)


def define_like(elements: Sequence[Tracer], shape: Shape) -> list[Tracer]:
    return [define(element.type, shape) for element in elements]


def common_shape(arrays: Sequence[Tracer]) -> Shape:
    def least(first: Extent, second: Extent) -> Extent:
        if isinstance(first, int) and isinstance(second, int):
            return min(first, second)
        if same_extent(first, second):
            return first
        return natural(scalar_op("arith.minsi", [convert(first, int), convert(second, int)], int))

    shapes = (array.shape for array in arrays)
    return tuple(functools.reduce(least, extents) for extents in zip(*shapes, strict=True))


@public
def generate(shape: Any, f: Callable[..., Nest]) -> Nest:
    """The array whose element at (i, j, ...) is `f(i, j, ...)`."""
    extents = as_shape(shape)
    body = trace_on_index("generate", len(extents), lambda *index: storable(f(*index)))
    results = define_like(body.results, extents)
    emit_op("acc.generate", [], results, [body], shape=extents)
    return body.structure.build(results)


def _zip(op: str, f: Callable[..., Nest], xs: Nest, shape_of: Callable[..., Shape]) -> Nest:
    fields, structure = as_fields(op, xs)
    parameters = [field.type for field in fields]
    body = trace_body(op, parameters, lambda *leaves: storable(f(*structure.build(leaves))))
    results = define_like(body.results, shape_of(fields))
    emit_op(f"acc.{op}", fields, results, [body])
    return body.structure.build(results)


@public
def map(f: Callable[..., Nest], *xs: Nest) -> Nest:
    """Applies `f` to the elements at each index. The arrays must have equal extents."""
    return _zip("map", f, xs, lambda fields: fields[0].shape)


@public
def zip_with(f: Callable[..., Nest], *xs: Nest) -> Nest:
    """Like `map`, over the indices that all the arrays have."""
    return _zip("zip_with", f, xs, common_shape)


def as_full_index(op: str, index: Any, rank: int) -> list[Tracer]:
    items = index if isinstance(index, tuple | list) else [index]
    if len(items) != rank:
        raise located(ValueError, f"{op} needs {rank} indices, one for each axis, not {len(items)}")
    return [convert(as_index(item), int) for item in items]


@public
def backpermute(xs: Nest, shape: Any, f: Callable[..., Any]) -> Nest:
    """The array whose element at (i, j, ...) is `xs[f(i, j, ...)]`, with no negative index."""
    fields, structure = as_fields("backpermute", xs)
    extents, rank = as_shape(shape), fields[0].ndim
    if rank == 0:
        return generate(extents, lambda *index: structure.build(fields))
    body = trace_on_index(
        "backpermute", len(extents), lambda *index: as_full_index("backpermute", f(*index), rank)
    )
    results = define_like(fields, extents)
    emit_op("acc.backpermute", fields, results, [body], shape=extents)
    return structure.build(results)


@public
def filter(f: Callable[..., Operand], xs: Nest) -> Nest:
    """The elements of a vector for which `f` holds, in their order."""
    fields, structure = as_fields("filter", xs)
    if fields[0].ndim != 1:
        raise located(ValueError, f"filter needs a vector, not rank {fields[0].ndim}; use ravel")
    body = trace_body(
        "filter",
        [field.type for field in fields],
        lambda *leaves: as_predicate(f(structure.build(leaves)), "filter's test"),
    )
    results = define_like(fields, (0,))
    emit_op("acc.filter", fields, results, [body])
    measure(results[0], [None])
    for result in results:
        result.extents = results[0].shape
    return structure.build(results)


@public
def compute(xs: Nest) -> Nest:
    """Stores the arrays: nothing is fused across this."""

    def store(operand: Operand) -> Tracer:
        array = as_array(operand)
        result = define(array.type, array.shape)
        emit("acc.compute", [array], [result])
        return result

    return trees.map_leaves(store, xs)
