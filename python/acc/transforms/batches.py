"""Applies a function to the slices of arrays: all at once, or in order."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import acc
from acc import _flow, dtypes, trees
from acc._trace import ir, paths, places
from acc._trace.tracer import Nest, Tracer
from acc._trace.values import (
    argument,
    as_axis,
    convert,
    define,
    emit,
    is_number,
    lift,
    require,
    type_of,
)
from acc.function import Function
from acc.locations import located
from acc.primitives.arrays import as_array
from acc.transforms.regions import (
    compiled,
    firm,
    in_place_of,
    trace_region,
)


def _axes_of(axes: Any, nest: Nest, what: str) -> list[int | None]:
    """An axis for each leaf, from a nest that may stop short of the leaves."""
    if not trees.is_container(axes):
        return [axes] * len(trees.flatten(nest)[0])
    is_dict = isinstance(axes, dict)
    fits = trees.is_container(nest) and len(axes) == len(nest) and is_dict == isinstance(nest, dict)
    if not fits or (is_dict and axes.keys() != nest.keys()):
        raise located(ValueError, f"{what} is {axes}, which does not fit {trees.flatten(nest)[1]}")
    pairs = ((axes[k], nest[k]) for k in (nest if is_dict else range(len(nest))))
    return [axis for part, child in pairs for axis in _axes_of(part, child, what)]


def _varying(region: ir.Region) -> list[bool]:
    """For each result, whether it may depend on the elements of the arguments."""
    values = set(region.arguments)
    for op in region.ops:
        used = [*op.operands, *(x for inner in op.regions for x in inner.outer_values())]
        if op.name != "tensor.dim" and not values.isdisjoint(used):
            values.update(op.results)
    return [x in values for x in region.ops[-1].inputs]


def vmap(fun: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Function:
    """A function that applies `fun` along an axis of its arguments, and stacks the results.

    An axis of None leaves an argument whole. Keyword arguments are mapped along their first axis.
    """

    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = trees.flatten((args, kwargs))
        axes = _axes_of((in_axes, 0), (args, kwargs), "in_axes")
        arrays = {
            k: as_array(acc.moveaxis(x, as_axis(axis, lift(x).ndim), 0))
            for k, (x, axis) in enumerate(zip(leaves, axes, strict=True))
            if axis is not None
        }
        if not arrays:
            raise located(ValueError, "vmap needs an argument to map over")
        size, *others = (x.shape[0] for x in arrays.values())
        for other in others:
            require(size == other, "the mapped axes have the extents {0} and {1}", size, other)
        found = []

        def body() -> list[Tracer]:
            for k, x in arrays.items():
                leaves[k] = argument(x.type, x.shape[1:] or None)
            positional, named = structure.build(leaves)
            found.append(_flow.entry(fun)(*positional, **named))
            return [*map(firm, trees.flatten(found[0])[0])]

        region, slots = trace_region(fun, body)
        to = _axes_of(out_axes, found[0], "out_axes")
        if any(varies and axis is None for varies, axis in zip(_varying(region), to, strict=True)):
            raise located(ValueError, "out_axes is None for a result that depends on the slice")
        slots = [slot._replace(extents=(size, *(slot.extents or ()))) for slot in slots]
        results = [slot.declare(define) for slot in slots]
        if results:
            emit("acc.vmap", arrays.values(), results, [region])
        wanted = zip(paths.measured(slots, results), to, strict=True)
        moved = (y[0] if axis is None else acc.moveaxis(y, 0, axis) for y, axis in wanted)
        return trees.flatten(found[0])[1].build(moved)

    return in_place_of(mapped, fun)


def _rehearse(f: Callable[[Nest, Nest], Any], init: Nest, x: Nest) -> tuple[Nest, Nest]:
    """`init` with the types that the carry comes to have, and the first result."""
    while True:
        both = f(trees.map_leaves(lambda c: c if is_number(c) else places.copy(lift(c)), init), x)
        if not isinstance(both, tuple | list) or len(both) != len(("carry", "y")):
            raise located(TypeError, "the function of map_accum must return a pair, (carry, y)")
        leaves, structure = paths.flatten(init)
        later = map(type_of, paths.flatten_like(structure, both[0], "the carry"))
        settled = [
            convert(c, to) if dtypes.gives_way(type_of(c), to) and type_of(c) is not to else c
            for c, to in zip(leaves, later, strict=True)
        ]
        if all(map(operator.is_, settled, leaves)):
            return init, both[1]
        init = structure.build(settled)


def map_accum(
    f: Callable[[Nest, Nest], tuple[Nest, Nest]],
    init: Nest,
    xs: Nest,
    axis: int = 0,
    reverse: bool = False,
) -> tuple[Nest, Nest]:
    """Steps `carry, y = f(carry, x)` through the slices of `xs`, in order. Gives `(carry, ys)`."""
    if ir.active.get() is None:
        carry, ys = compiled(lambda c, x: map_accum(f, c, x, axis, reverse), f)(init, xs)
        return carry, ys
    f, xs = _flow.entry(f), trees.map_leaves(lambda x: acc.moveaxis(x, axis, 0), xs)
    if not (arrays := trees.flatten(xs)[0]):
        raise located(ValueError, "map_accum needs an array to go through; else use fori_loop")
    count = arrays[0].shape[0]
    for x in arrays[1:]:
        require(x.shape[0] == count, "the arrays have the extents {0} and {1}", count, x.shape[0])

    def peek(x: Tracer) -> Tracer:
        first, zero = count - 1 if reverse else 0, convert(False, x.type)
        element = lambda *i: acc.cond(count > 0, lambda: x[(first, *i)], lambda: zero)  # noqa: E731
        return lift(acc.generate(x.shape[1:], element))

    init, model = _rehearse(f, init, trees.map_leaves(peek, xs))
    ys = trees.map_leaves(lambda y: acc.zeros((count, *lift(y).shape), lift(y).dtype), model)

    def step(turn: Tracer, state: Nest) -> Nest:
        position = count - 1 - turn if reverse else turn
        carry, y = f(state[0], trees.map_leaves(lambda x: x[position], xs))
        stacks, structure = trees.flatten(state[1])
        for stack, item in zip(stacks, paths.flatten_like(structure, y, "a result"), strict=True):
            for first, own in zip(stack.shape[1:], lift(item).shape, strict=True):
                require(first == own, "a result's extent changes from {0} to {1}", first, own)
            stack[position] = item
        return carry, state[1]

    carry, ys = acc.fori_loop(0, count, step, (init, ys))
    return carry, trees.map_leaves(
        lambda y: acc.moveaxis(y, 0, axis if abs(axis) < y.ndim else 0), ys
    )
