"""Further views of an array, and functions along its axes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import acc
from acc import _flow
from acc._trace import places
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import as_axes, as_axis, as_shape, require
from acc.exports import Extents, Result, export, public
from acc.locations import located
from acc.numpy.views import read_only

from .common import of_rank


@public
def swapaxes(x: Operand, axis1: int, axis2: int) -> Result:
    """As `numpy.swapaxes`."""
    order = list(range(acc.ndim(x)))
    first, second = as_axis(axis1, len(order)), as_axis(axis2, len(order))
    order[first], order[second] = second, first
    return acc.transpose(x, order)


@public
def matrix_transpose(x: Operand) -> Result:
    """As `numpy.matrix_transpose`."""
    return swapaxes(of_rank(x, "matrix_transpose", 2), -1, -2)


@public
def rollaxis(x: Operand, axis: int, start: int = 0) -> Result:
    """As `numpy.rollaxis`."""
    axis, start = as_axis(axis, acc.ndim(x)), start + acc.ndim(x) * (start < 0)
    return acc.moveaxis(x, axis, start - (axis < start))


@public
def flipud(x: Operand) -> Result:
    """As `numpy.flipud`."""
    return acc.flip(x, 0)


@public
def fliplr(x: Operand) -> Result:
    """As `numpy.fliplr`."""
    return acc.flip(x, 1)


@public
def rot90(x: Operand, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Result:
    """As `numpy.rot90`."""
    array = acc.asarray(x)
    first, second = as_axes(axes, array.ndim)
    for _ in range(k % 4):
        array = swapaxes(acc.flip(array, second), first, second)
    return array


@public
def ascontiguousarray(x: Operand, dtype: Any = None) -> Result:
    """As `numpy.ascontiguousarray`."""
    array = acc.atleast_1d(acc.asarray(x, dtype))
    return array if places.place_of(array).is_dense else acc.ravel(array).reshape(array.shape)


@public
def sliding_window_view(x: Operand, window_shape: Extents, axis: Any = None) -> Result:
    """As `numpy.lib.stride_tricks.sliding_window_view`: a view that is read-only."""
    array, widths = acc.asarray(x), as_shape(window_shape)
    given = range(array.ndim) if axis is None else axis if acc.ndim(axis) else [axis]
    axes, counts = [as_axis(k, array.ndim) for k in given], list(array.shape)
    if len(axes) != len(widths):
        raise located(
            ValueError, f"cannot pair a window of rank {len(widths)} with {len(axes)} axes"
        )
    for k, width in zip(axes, widths, strict=True):
        fits = (width >= 0) & (width <= counts[k])
        require(fits, "a window of {0} does not fit the extent {1}", width, counts[k])
        counts[k] = counts[k] - (width - 1)

    def locate(*index: Tracer) -> list[Tracer]:
        position = list(index[: array.ndim])
        for k, offset in zip(axes, index[array.ndim :], strict=True):
            position[k] = position[k] + offset
        return position

    return read_only(array, functools.partial(acc.backpermute, shape=(*counts, *widths), f=locate))


@public
def apply_along_axis(function: Callable[..., Any], axis: int, x: Operand, *args: Any) -> Result:
    """As `numpy.apply_along_axis`, with all the rows at once, as in `vmap`."""
    rows = acc.moveaxis(x, axis, -1)
    axis, batch = as_axis(axis, rows.ndim), rows.ndim - 1
    mapped: Callable[..., Any] = lambda row: acc.asarray(_flow.entry(function)(row, *args))  # noqa: E731
    for _ in range(batch):
        mapped = acc.vmap(mapped)
    result = mapped(rows)
    own = list(range(batch, result.ndim))
    return acc.moveaxis(result, own, [k - batch + axis for k in own])


@export
def vectorize(function: Callable[..., Any], otypes: Any = None) -> Callable[..., Result]:
    """As `numpy.vectorize`: the function becomes the scalar function of a `map`.

    Without `otypes`, a result has the type that holds what any of its branches gives.
    """

    def mapped(*xs: Operand) -> Result:
        def element(*scalars: Tracer) -> Any:
            results = _flow.entry(function)(*scalars)
            if otypes is None:
                return results
            is_several = isinstance(results, tuple)
            return (
                tuple(map(acc.astype, results, otypes))
                if is_several
                else acc.astype(results, otypes[0])
            )

        return acc.map(element, *acc.broadcast_arrays(*xs))

    return mapped


@public
def as_strided(x: Operand, shape: Extents, strides: Extents, *, writeable: bool = False) -> Result:
    """As `numpy.lib.stride_tricks.as_strided`, within a dense array. The view is read-only."""
    array, extents, steps = acc.asarray(x), as_shape(shape), as_shape(strides)
    size = array.strides[-1] if array.ndim else array.itemsize
    if len(extents) != len(steps):
        raise located(ValueError, f"cannot pair {len(extents)} extents with {len(steps)} strides")
    for step in steps:
        require(step % size == 0, "the stride {0} is not a whole number of elements", step)
    steps = tuple(step // size for step in steps)

    def locate(*index: Tracer) -> Operand:
        return sum(i * step for i, step in zip(index, steps, strict=True))

    return read_only(array, lambda whole: acc.backpermute(whole.flatten(), extents, locate))
