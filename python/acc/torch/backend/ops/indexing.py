"""Gathers and scatters.

A check in a kernel would make the host wait for the GPU. So each index is clamped where it is used,
and the program also gives a flag that says whether all were in bounds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

import acc
from acc._trace.tracer import Extent, Operand, Shape, Tracer, is_static, same_extent
from acc._trace.values import convert, lift, read
from acc.numpy.broadcasting import broadcast_shapes, stretch
from acc.primitives.collectives import permute_by
from acc.primitives.slicing import Slicing

from .table import Fault, Result, cast, rule

_INDEX_ERROR = Fault(IndexError, "an index is out of bounds")
_GATHER_ERROR = Fault(RuntimeError, "an index of a gather or a scatter is out of bounds")

_COMBINERS: dict[str | None, Any] = {
    None: None,
    "add": operator.add,
    "sum": operator.add,
    "multiply": operator.mul,
    "prod": operator.mul,
    "amax": acc.maximum,
    "amin": acc.minimum,
}

Reader = Callable[[Sequence[Tracer]], Tracer]


def _reader(
    out: Result, indices: Tracer, extent: Extent, fault: Fault | None, wraps: bool = False
) -> Reader:
    """Checks the indices, and gives a function that reads one as a position along the axis."""
    wide = cast(indices, acc.int64)
    if fault:
        out.require((wide >= (-extent if wraps else 0)) & (wide < extent), fault)

    def position(index: Sequence[Tracer]) -> Tracer:
        own = index[len(index) - indices.ndim :]
        at = [0 if is_static(n, 1) else i for i, n in zip(own, indices.shape, strict=True)]
        i = convert(read(wide, at), int)
        i = acc.where(i < 0, i + extent, i) if wraps else i
        return acc.minimum(acc.maximum(i, 0), extent - 1)

    return position


def _lacks_elements(x: torch.Tensor, *_: Any, **__: Any) -> str | None:
    """There must be something to clamp an index to."""
    has_elements = x.ndim and all(statically_known_true(n > 0) for n in x.shape)
    return None if has_elements else "it indexes a tensor that may be empty or has no axis"


def _is_unordered(x: torch.Tensor, *_: Any, **__: Any) -> str | None:
    if torch.are_deterministic_algorithms_enabled():
        return "deterministic algorithms are asked for"
    return _lacks_elements(x)


@rule("embedding.default", unless=_lacks_elements)
def _embedding(out: Result, table: Tracer, indices: Tracer, *_: Any) -> Any:
    row = _reader(out, indices, table.shape[0], _INDEX_ERROR)
    return acc.backpermute(table, out.shape, lambda *index: (row(index[:-1]), index[-1]))


def _replaced(index: Sequence[Tracer], dim: int, by: Tracer) -> list[Tracer]:
    return [by if k == dim % len(index) else i for k, i in enumerate(index)]


@rule("index_select.default", unless=_lacks_elements)
def _index_select(out: Result, x: Tracer, dim: int, indices: Tracer) -> Any:
    position = _reader(out, indices, x.shape[dim], _INDEX_ERROR)
    return acc.backpermute(x, out.shape, lambda *i: _replaced(i, dim, position([i[dim]])))


def _cannot_gather(x: torch.Tensor, dim: int, indices: torch.Tensor, **_: Any) -> str | None:
    return _lacks_elements(x) or _lacks_elements(indices)


@rule("gather.default", unless=_cannot_gather)
def _gather(out: Result, x: Tracer, dim: int, indices: Tracer, **_: Any) -> Any:
    position = _reader(out, indices, x.shape[dim], _GATHER_ERROR)
    return acc.backpermute(x, out.shape, lambda *i: _replaced(i, dim, position(i)))


def _cannot_scatter(
    x: torch.Tensor, dim: int, indices: torch.Tensor, _: Any, reduce: Any = None, **__: Any
) -> str | None:
    return "it takes a mean" if reduce == "mean" else _is_unordered(x) or _lacks_elements(indices)


def _identity(out: Result, reduce: str | None) -> Operand:
    """That of the operator."""
    if reduce not in ("amax", "amin"):
        return int(reduce == "prod")
    dtype = out.node.meta["val"].dtype
    if dtype.is_floating_point or dtype == torch.bool:
        limits = (-acc.inf, acc.inf) if dtype.is_floating_point else (False, True)
        return limits[reduce == "amin"]
    return torch.iinfo(dtype).max if reduce == "amin" else torch.iinfo(dtype).min


@rule("scatter.src scatter.value scatter.reduce scatter.value_reduce", unless=_cannot_scatter)
@rule("scatter_reduce.two", unless=_cannot_scatter)
def _scatter(
    out: Result,
    x: Tracer,
    dim: int,
    indices: Tracer,
    source: Operand,
    reduce: str | None = None,
    include_self: bool = True,
) -> Any:
    position, dim = _reader(out, indices, x.shape[dim], _GATHER_ERROR), dim % x.ndim
    values = cast(source, out.dtype)
    if values.ndim:
        values = Slicing.of_axes(indices.shape, range(x.ndim)).take(values)
    values = stretch(values, indices.shape)

    one_for_each_row = [1 if k == dim else n for k, n in enumerate(x.shape)]
    if reduce is None and all(map(same_extent, indices.shape, one_for_each_row)):
        # As in the gradient of cross entropy. A map fuses with its consumers; a scatter is stored.
        is_hit = acc.generate(x.shape, lambda *i: i[dim] == position(i))
        return acc.where(is_hit, values, x)

    def target(*index: Tracer) -> tuple[bool, list[Tracer]]:
        return True, _replaced(index, dim, position(index))

    if not include_self:
        neutral = stretch(cast(_identity(out, reduce), out.dtype), indices.shape)
        x = permute_by(None, x, [neutral], target, unique=False)
    return permute_by(_COMBINERS[reduce], x, [values], target, unique=False, associative=True)


@rule("scatter_add.default", unless=_cannot_scatter)
def _scatter_add(out: Result, x: Tracer, dim: int, indices: Tracer, source: Tracer) -> Any:
    return _scatter(out, x, dim, indices, source, "add")


def _selection(
    out: Result, x: Tracer, indices: Sequence[Tracer | None]
) -> tuple[Shape, Callable[..., list[Tracer]]]:
    """The shape of `x[indices]`, and the index in `x` of each of its elements."""
    fault = None if "unsafe" in str(out.node.target) else _INDEX_ERROR
    given = {k: each for k, each in enumerate(indices) if each is not None}
    readers = {k: _reader(out, each, x.shape[k], fault, wraps=True) for k, each in given.items()}
    block = broadcast_shapes(*(each.shape for each in given.values()))
    whole = [n for k, n in enumerate(x.shape) if k not in given]
    # The axes of the indices take their place if they are adjacent, and else go first.
    start = min(given) if max(given) - min(given) < len(given) else 0
    end = start + len(block)

    def locate(*index: Tracer) -> list[Tracer]:
        others = iter(index[:start] + index[end:])
        return [readers[k](index[start:end]) if k in given else next(others) for k in range(x.ndim)]

    return (*whole[:start], *block, *whole[start:]), locate


def _is_mask(index: Any) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _cannot_index(x: torch.Tensor, indices: Sequence[Any]) -> str | None:
    return "it selects by a mask" if any(map(_is_mask, indices)) else _lacks_elements(x)


@rule("index.Tensor _unsafe_index.Tensor", unless=_cannot_index)
def _index(out: Result, x: Tracer, indices: Sequence[Tracer | None]) -> Any:
    return acc.backpermute(x, out.shape, _selection(out, x, indices)[1])


def _cannot_put(x: torch.Tensor, indices: Sequence[Any], values: Any, *_: Any) -> str | None:
    if len(indices) == 1 and _is_mask(indices[0]) and values.ndim == 0:
        return None
    return _cannot_index(x, indices) or _is_unordered(x)


@rule("index_put.default _unsafe_index_put.default", unless=_cannot_put)
def _index_put(
    out: Result, x: Tracer, indices: Sequence[Any], values: Tracer, accumulate: bool = False
) -> Tracer:
    values = cast(values, out.dtype)
    if indices[0] is not None and indices[0].dtype in (acc.bool_, acc.uint8):
        mask = acc.expand_dims(cast(indices[0], acc.bool_), [*range(indices[0].ndim, x.ndim)])
        return lift(acc.where(mask, x + values if accumulate else values, x))
    shape, locate = _selection(out, x, indices)
    if values.ndim > len(shape):
        values = acc.squeeze(values, [*range(values.ndim - len(shape))])
    combine, sent = operator.add if accumulate else None, stretch(values, shape)
    return lift(permute_by(combine, x, [sent], lambda *i: (True, locate(*i)), False, True))
