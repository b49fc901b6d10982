"""Reverse and forward mode."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import acc
from acc import _flow, dtypes, trees
from acc._trace import ir, paths, places
from acc._trace.tracer import Nest, Operand, Tracer
from acc._trace.values import (
    argument,
    define,
    emit,
    lift,
)
from acc.function import Function
from acc.locations import located
from acc.transforms.regions import (
    compiled,
    firm,
    in_form_of,
    in_place_of,
    is_float,
    make_like,
    trace_region,
)


def _floats(nest: Nest) -> tuple[list[Tracer], trees.Structure]:
    leaves, structure = trees.flatten(nest)
    values = [*map(firm, leaves)]
    for x in values:
        if not is_float(x):
            message = f"only floats have derivatives, not {dtypes.name(x.type)}; use astype"
            raise located(TypeError, message)
    return values, structure


def pull_back(
    fun: Callable[[Nest], tuple[Nest, Nest]], primals: Nest, seed: Callable[[Nest], Nest]
) -> tuple[Nest, Nest, Nest]:
    """The two results of `fun`, and the cotangents of `primals` for `seed` of the first."""
    inputs, structure = _floats(primals)
    if not inputs:
        return *fun(primals), primals
    shapes: list[trees.Structure] = []
    order: list[int] = []

    def body() -> list[Tracer]:
        both = fun(structure.build([make_like(argument, x) for x in inputs]))
        leaves, shape = trees.flatten(both)
        values, count = [*map(firm, leaves)], len(trees.flatten(both[0])[0])
        shapes.append(shape)
        order.extend(
            sorted(range(len(values)), key=lambda k: k >= count or not is_float(values[k]))
        )
        return [values[k] for k in order]

    region, slots = trace_region(fun, body)
    results = [slot.declare(define) for slot in slots]
    value, extra = shapes[0].build(results[order.index(k)] for k in range(len(order)))
    leaves, shape = trees.flatten(value)
    given = paths.flatten_like(shape, seed(value), "from the result to its cotangent, a nest")
    seeds = [
        in_form_of(y, g, "a cotangent") for y, g in zip(leaves, given, strict=True) if is_float(y)
    ]
    cotangents = [make_like(define, x) for x in inputs]
    if not seeds:
        raise located(TypeError, "a differentiated function must return a float")
    emit("acc.vjp", inputs, [*results, *cotangents], [region], cotangents=seeds)
    paths.measured(slots, results)
    return value, extra, structure.build(cotangents)


def _with_extra(result: Any, has_aux: bool) -> tuple[Nest, Nest]:
    if not has_aux:
        return result, None
    if not isinstance(result, tuple | list) or len(result) != len(("value", "aux")):
        raise located(TypeError, "with has_aux, a function must return a pair")
    return result[0], result[1]


def _one(value: Nest) -> float:
    if not isinstance(value, Tracer) or value.ndim or dtypes.kind(value.type) != "f":
        raise located(TypeError, "grad needs a function that returns one float; sum it, or use vjp")
    return 1.0


def value_and_grad(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Function:
    """A function that gives `fun`'s value, and its gradient by the arguments at `argnums`.

    With `has_aux`, `fun` returns `(value, aux)`, and that pair stands for the value.
    """
    numbers = tuple(argnums) if isinstance(argnums, Sequence) else (argnums,)

    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if not all(-len(args) <= k < len(args) for k in numbers):
            raise located(TypeError, f"argnums is {argnums}, but there are {len(args)} arguments")

        def call(chosen: Nest) -> tuple[Nest, Nest]:
            changed = (chosen.get(k, x) for k, x in enumerate(args))
            return _with_extra(_flow.entry(fun)(*changed, **kwargs), has_aux)

        positions = [k % len(args) for k in numbers]
        value, extra, found = pull_back(call, {k: args[k] for k in positions}, _one)
        slopes = tuple(found[k] for k in positions)
        result = (value, extra) if has_aux else value
        return result, (slopes if isinstance(argnums, Sequence) else slopes[0])

    return in_place_of(both, fun)


def grad(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Function:
    """As `value_and_grad`, without the value. With `has_aux` it gives `(gradient, aux)`."""
    both = value_and_grad(fun, argnums, has_aux)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, slopes = both(*args, **kwargs)
        return (slopes, value[1]) if has_aux else slopes

    return in_place_of(gradient, fun)


def vjp(fun: Callable[..., Any], *primals: Nest, has_aux: bool = False) -> tuple[Any, ...]:
    """`fun(*primals)`, and a function from its cotangent to a tuple with those of the primals.

    With `has_aux`, `aux` comes third.
    """
    keep = compiled(lambda nest: trees.map_leaves(firm, nest), fun)
    kept = keep(primals)
    value, extra = compiled(lambda xs: _with_extra(_flow.entry(fun)(*xs), has_aux), fun)(kept)

    def pull(at: Nest, seed: Nest) -> Nest:
        f = _flow.entry(fun)
        return pull_back(lambda x: (_with_extra(f(*x), has_aux)[0], None), at, lambda _: seed)[2]

    pullback = functools.partial(compiled(pull, fun), kept)
    return (value, pullback, extra) if has_aux else (value, pullback)


def jvp(
    fun: Callable[..., Any],
    primals: Sequence[Nest],
    tangents: Sequence[Nest],
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """`fun(*primals)` and its tangent. With `has_aux`, `aux` comes third."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise located(TypeError, "jvp takes a tuple of primals and a tuple of tangents")
    if ir.active.get() is None:
        return tuple(compiled(lambda x, t: jvp(fun, x, t, has_aux), fun)(primals, tangents))
    inputs, structure = _floats(primals)
    given = paths.flatten_like(structure, tangents, "from the primals to the tangents, a nest")
    seeds = [in_form_of(x, t, "a tangent") for x, t in zip(inputs, given, strict=True)]
    shapes = []

    def body() -> list[Tracer]:
        result = _flow.entry(fun)(*structure.build([make_like(argument, x) for x in inputs]))
        leaves, shape = trees.flatten(_with_extra(result, has_aux))
        shapes.append(shape)
        return [*map(firm, leaves)]

    region, slots = trace_region(fun, body)
    slots += [slot for slot in slots if dtypes.kind(slot.type) in "fc"]
    results = [slot.declare(define) for slot in slots]
    emit("acc.jvp", inputs, results, [region], tangents=seeds)
    rest = iter(paths.measured(slots, results))
    value, extra = shapes[0].build(rest)
    tangent = trees.map_leaves(lambda y: next(rest) if is_float(y) else acc.zeros_like(y), value)
    return (value, tangent, extra) if has_aux else (value, tangent)


def stop_gradient(x: Nest) -> Nest:
    """The same values, which every derivative takes as constants."""

    def stop(leaf: Operand) -> Tracer:
        value = places.copy(lift(leaf))
        if not is_float(value):
            return value
        result = make_like(define, value)
        emit("acc.stop_gradient", [value], [result])
        return result

    return x if ir.active.get() is None else trees.map_leaves(stop, x)
