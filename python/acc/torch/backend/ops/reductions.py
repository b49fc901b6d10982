"""Ops along an axis: reductions, running totals and sorts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import acc
from acc import dtypes
from acc._trace import integers
from acc._trace.tracer import Extent, Operand, Tracer, is_static
from acc.primitives import structured

from .axes import undoing
from .table import Result, cast, rule, widen


def _axes(x: Tracer, dim: Any) -> tuple[int, ...]:
    """An empty list means all, and a scalar accepts the axes 0 and -1."""
    listed = [dim] if isinstance(dim, int) else dim or range(x.ndim)
    return tuple(sorted(k % x.ndim for k in listed)) if x.ndim else ()


def _is_scalar(x: Any, *_: Any, **__: Any) -> str | None:
    return None if x.ndim else "its operand has no axis"


class _Reduced:
    """An operand with its axes in their stored order, and those of them to reduce."""

    def __init__(self, out: Result, x: Tracer, dim: Any, keepdim: bool) -> None:
        reduced = _axes(x, dim)
        order = [k for k in out.axes.order(x) if k in reduced or not is_static(x.shape[k], 1)]
        self.array = widen(out.axes.arrange(x, order), out.dtype)
        self.axes = tuple(at for at, k in enumerate(order) if k in reduced)
        wanted = [k for k in range(x.ndim) if keepdim or k not in reduced]
        self._out, self._sources = out, undoing([k for k in order if k not in reduced], wanted)

    def result(self, found: Tracer) -> Tracer:
        return self._out.axes.arrange(cast(found, self._out.dtype), self._sources)


def _reduction(function: Callable[..., Tracer]) -> Callable[..., Tracer]:
    def reduce(out: Result, x: Tracer, dim: Any = None, keepdim: bool = False, **_: Any) -> Tracer:
        reduced = _Reduced(out, x, dim, keepdim)
        return reduced.result(function(reduced.array, reduced.axes))

    return reduce


rule("sum.default sum.dim_IntList prims::sum")(_reduction(acc.sum))
rule("prod.default prod.dim_int")(_reduction(acc.prod))
rule("mean.default mean.dim")(_reduction(acc.mean))
rule("amax max.default")(_reduction(acc.max))
rule("amin min.default")(_reduction(acc.min))


@rule("any.default any.dim any.dims")
def _any(out: Result, x: Tracer, dim: Any = None, keepdim: bool = False) -> Tracer:
    return acc.any(x, () if dim == [] else _axes(x, dim), keepdims=keepdim)


@rule("var_mean.correction")
def _var_mean(
    out: Result, x: Tracer, dim: Any = None, *, correction: Operand = None, keepdim: bool = False
) -> tuple[Tracer, Tracer]:
    reduced = _Reduced(out, x, dim, keepdim)
    wide, axes = reduced.array, reduced.axes
    mean = acc.mean(wide, axes)
    count = cast(integers.size(tuple(wide.shape[k] for k in axes)), dtypes.float64)
    freedom = acc.maximum(count - (1 if correction is None else correction), 0)
    squares = acc.sum(acc.square(wide - acc.expand_dims(mean, axes)), axes)
    return reduced.result(squares / cast(freedom, wide.dtype)), reduced.result(mean)


@rule("var.correction")
def _var(out: Result, x: Tracer, dim: Any = None, **options: Any) -> Tracer:
    return _var_mean(out, x, dim, **options)[0]


@rule("prims::var")
def _primitive_var(out: Result, x: Tracer, dims: Any, correction: Any = 1, **_: Any) -> Tracer:
    return _var_mean(out, x, dims, correction=correction)[0]


def _add_extreme(name: str, value: Callable[..., Tracer], position: Callable[..., Tracer]) -> None:
    @rule(f"arg{name}", unless=_is_scalar)
    def where(out: Result, x: Tracer, dim: int | None = None, keepdim: bool = False) -> Tracer:
        return position(x, dim, keepdims=keepdim)

    @rule(f"{name}.dim", unless=_is_scalar)
    def both(out: Result, x: Tracer, dim: int, keepdim: bool = False) -> tuple[Tracer, Tracer]:
        return value(x, dim, keepdims=keepdim), position(x, dim, keepdims=keepdim)


_add_extreme("max", acc.max, acc.argmax)
_add_extreme("min", acc.min, acc.argmin)


def _running(function: Callable[..., Tracer]) -> Callable[..., Tracer]:
    return lambda out, x, dim, dtype=None: function(widen(x, out.dtype), dim)


rule("cumsum.default", unless=_is_scalar)(_running(acc.cumsum))
rule("cumprod.default", unless=_is_scalar)(_running(acc.cumprod))


def _sorted(x: Tracer, dim: int, descending: bool, count: Extent | None = None) -> list[Tracer]:
    positions = acc.generate(x.shape, lambda *index: index[dim])
    return structured.sort([x, positions], [descending], dim % x.ndim, count)


@rule("sort.default sort.stable", unless=_is_scalar)
def _sort(
    out: Result, x: Tracer, dim: int = -1, descending: bool = False, stable: Any = None
) -> list[Tracer]:
    return _sorted(x, dim, descending)


@rule("topk.default", unless=_is_scalar)
def _topk(
    out: Result, x: Tracer, k: Extent, dim: int = -1, largest: bool = True, sorted: bool = True
) -> list[Tracer]:
    return _sorted(x, dim, largest, k)
