"""Ops that make, view, join and pad arrays."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import acc
from acc import dtypes
from acc._trace import integers
from acc._trace.tracer import Extent, Operand, Shape, Tracer, is_static, same_extent
from acc._trace.values import lift
from acc.numpy.broadcasting import stretch
from acc.numpy.shapes import greatest
from acc.primitives import structured
from acc.primitives.slicing import Axis, Slicing
from acc.torch.backend.layouts import as_sizes, dense_strides

from .axes import undoing
from .table import Result, cast, rule


@rule("full.default")
@rule("full_like.default", ignores_first=True)
def _full(out: Result, _: Any, value: Operand, **__: Any) -> Tracer:
    return stretch(cast(value, out.dtype), out.shape)


@rule("scalar_tensor.default")
def _scalar_tensor(out: Result, value: Operand, **_: Any) -> Tracer:
    return cast(value, out.dtype)


@rule("empty.memory_format empty_strided.default empty_permuted.default")
@rule("empty_like.default new_empty_strided.default", ignores_first=True)
def _empty(out: Result, *_: Any, **__: Any) -> Tracer:
    return _full(out, None, 0)


@rule("prims::iota")
def _iota(out: Result, _: Any, *, start: Operand = 0, step: Operand = 1, **__: Any) -> Tracer:
    wide = dtypes.float64 if dtypes.kind(out.dtype) == "f" else dtypes.int64
    first, stride = cast(start, wide), cast(step, wide)
    return lift(acc.generate(out.shape, lambda i: first + cast(i, wide) * stride))


@rule("arange.default arange.start arange.start_step")
def _arange(out: Result, start: Operand, end: Operand = None, step: Operand = 1, **_: Any) -> Any:
    return _iota(out, None, start=0 if end is None else start, step=step)


def _long_axes(shape: Shape) -> list[int]:
    return [k for k, n in enumerate(shape) if not is_static(n, 1)]


def _is_no_reshape(x: Any, shape: Any, strides: Any, offset: Any = None) -> str | None:
    """PyTorch's group norm spells a reshape with `as_strided`."""
    layouts = [(as_sizes(x.shape), as_sizes(x.stride())), (as_sizes(shape), as_sizes(strides))]
    are_dense = all(steps == dense_strides(sizes, range(len(sizes))) for sizes, steps in layouts)
    is_whole = offset is None and len({math.prod(sizes) for sizes, _ in layouts}) == 1
    return None if are_dense and is_whole else "it reads memory by its own strides"


@rule("as_strided.default", is_view=True, unless=_is_no_reshape)
@rule("view.default _unsafe_view.default squeeze unsqueeze alias detach", is_view=True)
@rule("prims::squeeze prims::view_of prims::split_dim prims::collapse_view", is_view=True)
def _reshape(out: Result, x: Tracer, *_: Any) -> Tracer:
    """Axes of 1 come and go by slicing and replicating, which leave the others intact."""
    old, new = _long_axes(x.shape), _long_axes(out.shape)
    pairs = list(zip(new, old, strict=False))
    if len(old) != len(new) or not all(same_extent(out.shape[k], x.shape[j]) for k, j in pairs):
        return structured.reshape(x, out.shape)
    return out.axes.arrange(x, [dict(pairs).get(k) for k in range(len(out.shape))])


@rule("permute.default prims::transpose", is_view=True)
def _permute(out: Result, x: Tracer, dims: Sequence[int]) -> Tracer:
    return out.axes.arrange(x, [k % x.ndim for k in dims])


@rule("t.default transpose.int", is_view=True)
def _transpose(out: Result, x: Tracer, first: int = 0, second: int = -1) -> Tracer:
    order = list(range(x.ndim))
    if order:
        order[first], order[second] = order[second], order[first]
    return out.axes.arrange(x, order)


@rule("expand.default", is_view=True)
def _expand(out: Result, x: Tracer, *_: Any, **__: Any) -> Tracer:
    return stretch(x, out.shape)


@rule("prims::broadcast_in_dim", is_view=True)
def _broadcast_in_dim(out: Result, x: Tracer, _: Any, dims: Sequence[int]) -> Tracer:
    return stretch(out.axes.arrange(x, undoing(dims, range(len(out.shape)))), out.shape)


def _part(x: Tracer, dim: int, start: Extent, length: Extent | None, step: int = 1) -> Slicing:
    """With no length, the axis is dropped."""
    whole, dim = Slicing.of_axes(x.shape, range(x.ndim)), dim % x.ndim
    starts, axes = list(whole.starts), list(whole.axes)
    starts[dim], axes[dim : dim + 1] = start, [] if length is None else [Axis(dim, step, length)]
    return Slicing(tuple(starts), tuple(axes))


def _from_start(index: Extent | None, extent: Extent) -> Extent:
    if isinstance(index, Tracer):
        return lift(acc.where(index < 0, greatest(index + extent, 0), index))
    return greatest(extent + index, 0) if index and index < 0 else index or 0


def _has_symbolic_step(*arguments: Any, at: int) -> str | None:
    return None if all(isinstance(step, int) for step in arguments[at:]) else "its step varies"


@rule("slice.Tensor", is_view=True, unless=lambda *given: _has_symbolic_step(*given, at=4))
def _slice(
    out: Result, x: Tracer, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Tracer:
    return _part(x, dim, _from_start(start, x.shape[dim]), out.shape[dim], step).take(x)


@rule("slice_scatter.default", unless=lambda *given: _has_symbolic_step(*given, at=5))
def _slice_scatter(
    out: Result, x: Tracer, y: Tracer, dim: int = 0, start: Any = None, _: Any = None, step: int = 1
) -> Tracer:
    part = _part(x, dim, _from_start(start, x.shape[dim]), y.shape[dim], step)
    return part.put(x, cast(y, out.dtype))


@rule("select.int", is_view=True)
def _select(out: Result, x: Tracer, dim: int, index: Extent) -> Tracer:
    return _part(x, dim, _from_start(index, x.shape[dim]), None).take(x)


@rule("select_scatter.default")
def _select_scatter(out: Result, x: Tracer, y: Tracer, dim: int, index: Extent) -> Tracer:
    return _part(x, dim, _from_start(index, x.shape[dim]), None).put(x, cast(y, out.dtype))


@rule("split_with_sizes.default unsafe_split_with_sizes.default", is_view=True)
def _split_with_sizes(out: Result, x: Tracer, sizes: Sequence[Extent], dim: int = 0) -> Any:
    starts = itertools.accumulate([0, *sizes], integers.plus)
    return [_part(x, dim, start, n).take(x) for start, n in zip(starts, sizes, strict=False)]


@rule("split.Tensor unsafe_split.Tensor", is_view=True)
def _split(out: Result, x: Tracer, size: Extent, dim: int = 0) -> Any:
    whole = len(out.node.meta["val"]) - 1
    return _split_with_sizes(out, x, [*[size] * whole, x.shape[dim] - whole * size], dim)


@rule("unbind.int", is_view=True)
def _unbind(out: Result, x: Tracer, dim: int = 0) -> list[Tracer]:
    return [_part(x, dim, k, None).take(x) for k in range(len(out.node.meta["val"]))]


@rule("diagonal.default", is_view=True)
def _diagonal(out: Result, x: Tracer, offset: int = 0, first: int = 0, second: int = 1) -> Any:
    shifts = {first % x.ndim: max(-offset, 0), second % x.ndim: max(offset, 0)}

    def locate(*index: Tracer) -> list[Tracer]:
        others = iter(index)
        return [index[-1] + shifts[k] if k in shifts else next(others) for k in range(x.ndim)]

    return acc.backpermute(x, out.shape, locate)


@rule("unfold.default", is_view=True)
def _unfold(out: Result, x: Tracer, dim: int, size: int, step: int) -> Any:
    def locate(*index: Tracer) -> list[Tracer]:
        return [i * step + index[-1] if k == dim % x.ndim else i for k, i in enumerate(index[:-1])]

    return acc.backpermute(x, out.shape, locate)


@rule("flip.default prims::rev")
def _flip(out: Result, x: Tracer, dims: Sequence[int]) -> Tracer:
    for dim in dims if x.ndim else ():
        x = _part(x, dim, x.shape[dim] - 1, x.shape[dim], -1).take(x)
    return x


@rule("repeat.default")
def _repeat(out: Result, x: Tracer, _: Any) -> Any:
    def locate(*index: Tracer) -> list[Tracer]:
        axes = zip(index[::-1], out.shape[::-1], x.shape[::-1], strict=False)
        return [i if same_extent(new, old) else i % old for i, new, old in axes][::-1]

    return acc.backpermute(x, out.shape, locate)


@rule("cat.default", skips_empty=True)
def _cat(out: Result, xs: Sequence[Tracer], dim: int = 0) -> Tracer:
    parts = [cast(x, out.dtype) for x in xs if not any(is_static(n, 0) for n in x.shape)]
    return structured.concatenate(parts, dim % len(out.shape)) if parts[1:] else parts[0]


@rule("constant_pad_nd.default")
def _constant_pad(out: Result, x: Tracer, pad: Sequence[Extent], value: Operand = 0) -> Tracer:
    """The last axis comes first, and a negative width cuts."""
    widths: list[tuple[Extent, Extent]] = [(0, 0)] * x.ndim
    sides = list(enumerate(zip(pad[::2], pad[1::2], strict=True), 1))
    for back, (low, high) in sides:
        widths[-back] = greatest(low, 0), greatest(high, 0)
    x = structured.pad(x, widths, cast(value, out.dtype)) if sides else x
    for back, (low, high) in sides:
        if not all(isinstance(n, int) and n >= 0 for n in (low, high)):
            x = _part(x, -back, greatest(-low, 0), out.shape[-back]).take(x)
    return x
