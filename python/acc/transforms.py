"""Derivatives and batches of functions, with JAX's names. The compiler works them out."""

from __future__ import annotations

import functools
import inspect
import operator
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import acc
from acc import _flow, dtypes, trees
from acc._trace import bodies, ir, paths, places
from acc._trace.paths import Slot
from acc._trace.tracer import Nest, Operand, Tracer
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
from acc.function import Function, Options
from acc.locations import TraceError, located
from acc.primitives.arrays import as_array


def _compiled(wrapper: Callable[..., Any], like: Callable[..., Any]) -> Function:
    """It is part of any trace that calls it, and else runs as `like` would."""
    return Function(
        wrapper,
        replace(like.options, static_argnames=()) if isinstance(like, Function) else Options(),
    )


def _in_place_of(wrapper: Callable[..., Any], like: Callable[..., Any]) -> Function:
    """As `_compiled`, for a function that takes the same arguments. Static ones stay so."""
    if not isinstance(like, Function) or not like.options.static_argnames:
        return _compiled(wrapper, like)
    wrapper.__dict__["__signature__"] = inspect.signature(like)
    return Function(wrapper, like.options)


def _is_float(x: Tracer) -> bool:
    return dtypes.kind(x.type) in "fc"


def _firm(leaf: Operand) -> Tracer:
    """A copy with a type of its own. In a scalar function it is a scalar."""
    x = places.copy(lift(leaf))
    if x.is_tensor and (x.ndim or not ir.current().region.scalar_op):
        return x
    return convert(x, dtypes.strengthen(x.type))


def _floats(nest: Nest) -> tuple[list[Tracer], trees.Structure]:
    leaves, structure = trees.flatten(nest)
    values = [*map(_firm, leaves)]
    for x in values:
        if not _is_float(x):
            message = f"only floats have derivatives, not {dtypes.name(x.type)}; use astype"
            raise located(TypeError, message)
    return values, structure


def _like(model: Tracer, leaf: Operand, what: str) -> Tracer:
    """A tangent or a cotangent, in the form of its value."""
    x = acc.zeros_like(model) if leaf is None else acc.astype(leaf, model.type)
    if x.ndim != model.ndim:
        raise located(ValueError, f"{what} has rank {x.ndim}, but its value has rank {model.ndim}")
    return as_array(x) if model.is_tensor else convert(x, model.type)


def _make(make: Callable[..., Tracer], model: Tracer) -> Tracer:
    return make(model.type, model.shape if model.is_tensor else None)


def _trace(user: Any, body: Callable[[], Sequence[Tracer]]) -> tuple[ir.Region, list[Slot]]:
    """A region, and what is known outside it of its results."""
    trace = ir.current()
    region = trace.region_in_here()
    with trace.inside(region), bodies.watching(user):
        results = body()
        if places.undo(region):
            message = "a differentiated or mapped function cannot update an array that it captures"
            raise located(TraceError, message)
        emit("acc.yield", results)
    slots = []
    for x in results:
        known = (None if isinstance(n, Tracer) and not n.region.is_open else n for n in x.shape)
        slots.append(Slot(x.type, tuple(known) if x.is_tensor else None))
    return region, slots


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
        both = fun(structure.build([_make(argument, x) for x in inputs]))
        leaves, shape = trees.flatten(both)
        values, count = [*map(_firm, leaves)], len(trees.flatten(both[0])[0])
        shapes.append(shape)
        order.extend(
            sorted(range(len(values)), key=lambda k: k >= count or not _is_float(values[k]))
        )
        return [values[k] for k in order]

    region, slots = _trace(fun, body)
    results = [slot.declare(define) for slot in slots]
    value, extra = shapes[0].build(results[order.index(k)] for k in range(len(order)))
    leaves, shape = trees.flatten(value)
    given = paths.flatten_like(shape, seed(value), "from the result to its cotangent, a nest")
    seeds = [_like(y, g, "a cotangent") for y, g in zip(leaves, given, strict=True) if _is_float(y)]
    cotangents = [_make(define, x) for x in inputs]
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

    return _in_place_of(both, fun)


def grad(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Function:
    """As `value_and_grad`, without the value. With `has_aux` it gives `(gradient, aux)`."""
    both = value_and_grad(fun, argnums, has_aux)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, slopes = both(*args, **kwargs)
        return (slopes, value[1]) if has_aux else slopes

    return _in_place_of(gradient, fun)


def vjp(fun: Callable[..., Any], *primals: Nest, has_aux: bool = False) -> tuple[Any, ...]:
    """`fun(*primals)`, and a function from its cotangent to a tuple with those of the primals.

    With `has_aux`, `aux` comes third.
    """
    keep = _compiled(lambda nest: trees.map_leaves(_firm, nest), fun)
    kept = keep(primals)
    value, extra = _compiled(lambda xs: _with_extra(_flow.entry(fun)(*xs), has_aux), fun)(kept)

    def pull(at: Nest, seed: Nest) -> Nest:
        f = _flow.entry(fun)
        return pull_back(lambda x: (_with_extra(f(*x), has_aux)[0], None), at, lambda _: seed)[2]

    pullback = functools.partial(_compiled(pull, fun), kept)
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
        return tuple(_compiled(lambda x, t: jvp(fun, x, t, has_aux), fun)(primals, tangents))
    inputs, structure = _floats(primals)
    given = paths.flatten_like(structure, tangents, "from the primals to the tangents, a nest")
    seeds = [_like(x, t, "a tangent") for x, t in zip(inputs, given, strict=True)]
    shapes = []

    def body() -> list[Tracer]:
        result = _flow.entry(fun)(*structure.build([_make(argument, x) for x in inputs]))
        leaves, shape = trees.flatten(_with_extra(result, has_aux))
        shapes.append(shape)
        return [*map(_firm, leaves)]

    region, slots = _trace(fun, body)
    slots += [slot for slot in slots if dtypes.kind(slot.type) in "fc"]
    results = [slot.declare(define) for slot in slots]
    emit("acc.jvp", inputs, results, [region], tangents=seeds)
    rest = iter(paths.measured(slots, results))
    value, extra = shapes[0].build(rest)
    tangent = trees.map_leaves(lambda y: next(rest) if _is_float(y) else acc.zeros_like(y), value)
    return (value, tangent, extra) if has_aux else (value, tangent)


def stop_gradient(x: Nest) -> Nest:
    """The same values, which every derivative takes as constants."""

    def stop(leaf: Operand) -> Tracer:
        value = places.copy(lift(leaf))
        if not _is_float(value):
            return value
        result = _make(define, value)
        emit("acc.stop_gradient", [value], [result])
        return result

    return x if ir.active.get() is None else trees.map_leaves(stop, x)


class custom_vjp:  # noqa: N801
    """Gives a function a pull-back of its own, with `defvjp(forward, backward)`.

    `forward(*args)` returns the result and some residuals. `backward(residuals, cotangent)` returns
    a tuple with a cotangent or None for each argument. The arguments at `nondiff_argnums` have
    none, and `backward` takes them first.
    """

    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, fun, updated=())
        self._fun, self._fixed = fun, sorted(nondiff_argnums)
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
        self._rules = forward, backward

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        bound = inspect.signature(self._fun).bind(*args, **kwargs)
        bound.apply_defaults()
        if bound.kwargs.keys() & kwargs.keys():
            raise located(TypeError, "a custom_vjp function takes no keyword-only arguments")
        return self._call(*bound.args)

    def _call(self, *args: Any) -> Any:
        if ir.active.get() is None:
            return _compiled(self._call, self._fun)(*args)
        if self._rules is None:
            raise located(TypeError, "a custom_vjp function needs a call of its defvjp")
        within = _running.__dict__.setdefault("rules", [])
        if self in within:
            return _flow.entry(self._fun)(*args)
        within.append(self)
        try:
            return self._apply(_flow.entry(self._rules[0]), _flow.entry(self._rules[1]), args)
        finally:
            within.pop()

    def _apply(self, forward: Callable[..., Any], backward: Callable[..., Any], args: Any) -> Any:
        free = {k: trees.map_leaves(_firm, x) for k, x in enumerate(args) if k not in self._fixed}
        inputs = [x for x in trees.flatten(free)[0] if _is_float(x)]
        copies = trees.map_leaves(places.copy, free)
        result, residuals = forward(*(copies.get(k, x) for k, x in enumerate(args)))
        result = trees.map_leaves(_firm, result)
        outputs = [y for y in trees.flatten(result)[0] if _is_float(y)]
        if not inputs or not outputs:
            return result

        def body() -> list[Tracer]:
            seed = trees.map_leaves(lambda y: _make(argument, y) if _is_float(y) else None, result)
            given = backward(*(args[k] for k in self._fixed), residuals, seed)
            if not isinstance(given, tuple) or len(given) != len(free):
                message = f"a custom_vjp's backward function must return a tuple of {len(free)}"
                raise located(TypeError, message)
            shares = []
            for primal, nest in zip(free.values(), given, strict=True):
                leaves, shape = trees.flatten(primal)
                found = [None] * len(leaves)
                if nest is not None:
                    found = paths.flatten_like(shape, nest, "in a cotangent, a nest")
                pairs = zip(leaves, found, strict=True)
                shares += [_like(x, g, "a cotangent") for x, g in pairs if _is_float(x)]
            return shares

        results = [_make(define, y) for y in outputs]
        emit("acc.custom_vjp", outputs, results, [_trace(backward, body)[0]], of=inputs)
        rest = iter(results)
        return trees.map_leaves(lambda y: next(rest) if _is_float(y) else y, result)


_running = threading.local()
"""The functions whose rules are being traced. Those may call the function itself."""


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
            return [*map(_firm, trees.flatten(found[0])[0])]

        region, slots = _trace(fun, body)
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

    return _in_place_of(mapped, fun)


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
        carry, ys = _compiled(lambda c, x: map_accum(f, c, x, axis, reverse), f)(init, xs)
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
