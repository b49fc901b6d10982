"""The dialect's operations that make or rearrange arrays, and the tracing of scalar functions.

Wherever these take an array they take a nest of arrays too, as an array of nests.
"""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Sequence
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
    entries,
    lift,
    measure,
    names,
    natural,
    scalar_op,
    type_of,
    typed,
    types,
)
from acc.dtypes import Type
from acc.locations import TraceError, located


class Body(NamedTuple):
    """A traced scalar function."""

    region: ir.Region
    results: list[Tracer]
    structure: trees.Structure

    def parts(self, before: str) -> tuple[str, ir.Region, str]:
        """The end of an op: the rest of its line, and the function."""
        return f"{before} ({ir.current().declare(self.region.arguments)}) {{", self.region, "}"


def forbid_nesting(op: str) -> None:
    outer = ir.current().region.scalar_op
    if outer:
        raise located(
            TraceError,
            f"nested parallelism: {op} works on whole arrays, but this is the scalar function of"
            f" {outer}; read single elements, as xs[i, j], in an acc.fori_loop, or move the"
            " operation outside and give it one more axis",
        )


def trace_body(op: str, parameters: Sequence[Type], function: Callable[..., Nest]) -> Body:
    """Calls a function on scalars. Its weak results stay weak; see `storable`."""
    forbid_nesting(op)
    trace = ir.current()
    region = trace.region_in_here(op)
    with trace.inside(region):
        arguments = [argument(of) for of in parameters]
        leaves, structure = trees.flatten(function(*arguments))
        if not leaves:
            raise located(TraceError, f"the function given to {op} must return a value")
        results = [convert(leaf, type_of(leaf)) for leaf in leaves]
        trace.emit(f"acc.yield{typed(results)}")
    return Body(region, results, structure)


def trace_on_index(op: str, rank: int, function: Callable[..., Nest]) -> Body:
    return trace_body(op, [int] * rank, lambda *index: function(*builtins.map(natural, index)))


def storable(nest: Nest) -> Nest:
    """Scalars with the types that arrays of them have."""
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
    forbid_nesting(op)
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
    text: str, operands: Sequence[Tracer], results: Sequence[Tracer], body: Body | None = None
) -> None:
    inputs = f" : {types(operands)}" if operands else ""
    line = f"{names(results)} = acc.{text}{inputs} -> {types(results)}"
    ir.current().emit(*(body.parts(line) if body else [line]))
    for result in results:
        result.is_ordered = result.ndim < 2 or all(each.is_ordered for each in operands)


def define_like(elements: Sequence[Tracer], shape: Shape) -> list[Tracer]:
    return [define(element.type, shape) for element in elements]


def common_shape(arrays: Sequence[Tracer]) -> Shape:
    def least(first: Extent, second: Extent) -> Extent:
        if isinstance(first, int) and isinstance(second, int):
            return min(first, second)
        if same_extent(first, second):
            return first
        operands = names([convert(first, int), convert(second, int)])
        return natural(scalar_op(f"arith.minsi {operands} : index", int))

    shapes = (array.shape for array in arrays)
    return tuple(functools.reduce(least, extents) for extents in zip(*shapes, strict=True))


def generate(shape: Any, f: Callable[..., Nest]) -> Nest:
    """The array whose element at (i, j, ...) is `f(i, j, ...)`."""
    extents = as_shape(shape)
    body = trace_on_index("generate", len(extents), lambda *index: storable(f(*index)))
    results = define_like(body.results, extents)
    emit_op(f"generate {entries(extents)}", [], results, body)
    return body.structure.build(results)


def _zip(op: str, f: Callable[..., Nest], xs: Nest, shape_of: Callable[..., Shape]) -> Nest:
    fields, structure = as_fields(op, xs)
    parameters = [field.type for field in fields]
    body = trace_body(op, parameters, lambda *leaves: storable(f(*structure.build(leaves))))
    results = define_like(body.results, shape_of(fields))
    emit_op(f"{op} {names(fields)}", fields, results, body)
    return body.structure.build(results)


def map(f: Callable[..., Nest], *xs: Nest) -> Nest:
    """Applies `f` to the elements at each index. The arrays must have equal extents."""
    return _zip("map", f, xs, lambda fields: fields[0].shape)


def zip_with(f: Callable[..., Nest], *xs: Nest) -> Nest:
    """Like `map`, over the indices that all the arrays have."""
    return _zip("zip_with", f, xs, common_shape)


def as_full_index(op: str, index: Any, rank: int) -> list[Tracer]:
    items = index if isinstance(index, tuple | list) else [index]
    if len(items) != rank:
        raise located(ValueError, f"{op} needs {rank} indices, one for each axis, not {len(items)}")
    return [convert(as_index(item), int) for item in items]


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
    emit_op(f"backpermute {names(fields)} {entries(extents)}", fields, results, body)
    return structure.build(results)


def rearrange(op: str, array: Tracer, items: Sequence[Extent | None], shape: Shape) -> Tracer:
    forbid_nesting(op)
    result = define(array.type, shape)
    emit_op(f"{op} {array.name} {entries(items)}", [array], [result])
    return result


def replicate(array: Tracer, extents: Sequence[Extent | None]) -> Tracer:
    """Has an entry for each axis of the result: None for the array's next axis, or an extent."""
    old = iter(array.shape)
    return rearrange(
        "replicate", array, extents, tuple(next(old) if n is None else n for n in extents)
    )


def slice_at(array: Tracer, index: Sequence[Extent | None]) -> Tracer:
    """Has an entry for each axis of the array: None to keep it, or an index."""
    shape = tuple(n for n, i in zip(array.shape, index, strict=True) if i is None)
    return rearrange("slice", array, index, shape)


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
    emit_op(f"filter {names(fields)}", fields, results, body)
    measure(results[0], [None])
    for result in results:
        result.extents = results[0].shape
    return structure.build(results)


def compute(xs: Nest) -> Nest:
    """Stores the arrays: nothing is fused across this."""

    def store(operand: Operand) -> Tracer:
        forbid_nesting("compute")
        array = as_array(operand)
        result = define(array.type, array.shape)
        ir.current().emit(f"{result.name} = acc.compute{typed([array])}")
        return result

    return trees.map_leaves(store, xs)
