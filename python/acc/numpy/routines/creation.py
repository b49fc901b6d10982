"""Ranges, grids and windows, which are computed where they are used."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import acc
from acc import _flow, dtypes
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import as_index, as_shape, require
from acc.exports import Extents, Result, public
from acc.numpy.shapes import greatest

from .common import of_rank, on_axis, promoted, require_among


@public
def linspace(
    start: Operand,
    stop: Operand,
    num: Operand = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Result:
    """As `numpy.linspace`."""
    first, last = promoted(start, stop, inexact=True)
    count = as_index(num, "num")
    require(count >= 0, "linspace cannot make {0} samples", count)
    gaps = count - 1 if endpoint else count
    step = (last - first) / greatest(gaps, 1)
    positions = on_axis(acc.arange(count), 0, step.ndim + 1)
    samples = positions.astype(step.dtype) * step + first
    if endpoint:
        samples = acc.where((positions == gaps) & (positions > 0), last, samples)
    if dtype is not None:
        is_integer = dtypes.kind(dtypes.as_dtype(dtype)) in "iu"
        samples = acc.astype(acc.floor(samples) if is_integer else samples, dtype)
    samples = acc.moveaxis(samples, 0, axis)
    return (samples, acc.where(gaps > 0, step, math.nan)) if retstep else samples


@public
def logspace(
    start: Operand,
    stop: Operand,
    num: Operand = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: Any = None,
) -> Result:
    """As `numpy.logspace`."""
    if acc.ndim(base):
        start, stop, base = acc.broadcast_arrays(start, stop, base)
    samples = acc.power(base, linspace(start, stop, num, endpoint))
    return samples if dtype is None else samples.astype(dtype)


@public
def geomspace(
    start: Operand, stop: Operand, num: Operand = 50, endpoint: bool = True, dtype: Any = None
) -> Result:
    """As `numpy.geomspace`."""
    of = acc.result_type(start, stop, float, float if dtype is None else dtype)
    first, last = acc.broadcast_arrays(acc.asarray(start, of), acc.asarray(stop, of))
    require(((first != 0) & (last != 0)).all(), "a geometric sequence cannot include zero")
    sign = acc.sign(first)
    samples = sign * logspace(acc.log10(first / sign), acc.log10(last / sign), num, endpoint)
    positions = on_axis(acc.arange(num), 0, samples.ndim)
    samples = acc.where((positions == num - 1) & endpoint, last, samples)
    return acc.astype(acc.where(positions == 0, first, samples), of if dtype is None else dtype)


@public
def meshgrid(
    *vectors: Operand, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> Result:
    """As `numpy.meshgrid`."""
    require_among(indexing, ("xy", "ij"), "indexing")
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    grids: Sequence[Tracer] = [
        on_axis(acc.ravel(x), k, len(axes)) for x, k in zip(vectors, axes, strict=True)
    ]
    grids = grids if sparse or not grids else acc.broadcast_arrays(*grids)
    return tuple(grid.copy() if copy else grid for grid in grids)


@public
def indices(dimensions: Extents, dtype: Any = int, sparse: bool = False) -> Result:
    """As `numpy.indices`."""
    ranges = [acc.arange(n, dtype=dtype) for n in as_shape(dimensions)]
    grids = meshgrid(*ranges, sparse=sparse, indexing="ij")
    return grids if sparse else acc.stack(grids) if grids else acc.zeros(0, dtype)


@public
def fromfunction(function: Callable[..., Any], shape: Extents, *, dtype: Any = float) -> Result:
    """As `numpy.fromfunction`."""
    ranges = [acc.arange(n, dtype=dtype) for n in as_shape(shape)]
    return _flow.entry(function)(*meshgrid(*ranges, indexing="ij"))


@public
def ix_(*vectors: Operand) -> Result:
    """As `numpy.ix_`."""
    arrays = [of_rank(x, "ix_", 1, 1) for x in vectors]
    arrays = [acc.flatnonzero(x) if x.dtype == dtypes.bool_ else x for x in arrays]
    return meshgrid(*arrays, copy=False, sparse=True, indexing="ij")


def _window(length: Operand, shape: Callable[[Tracer], Tracer]) -> Result:
    """`shape` takes positions from -1 to 1."""
    position = acc.arange(1 - length, length, 2) / greatest(length - 1, 1)
    return acc.where(length == 1, 1.0, shape(position))


@public
def hanning(length: Operand) -> Result:
    """As `numpy.hanning`."""
    return _window(length, lambda t: 0.5 + 0.5 * acc.cos(math.pi * t))


@public
def hamming(length: Operand) -> Result:
    """As `numpy.hamming`."""
    return _window(length, lambda t: 0.54 + 0.46 * acc.cos(math.pi * t))


@public
def blackman(length: Operand) -> Result:
    """As `numpy.blackman`."""
    return _window(
        length, lambda t: 0.42 + 0.5 * acc.cos(math.pi * t) + 0.08 * acc.cos(math.tau * t)
    )


@public
def bartlett(length: Operand) -> Result:
    """As `numpy.bartlett`."""
    return _window(length, lambda t: 1 - abs(t))
