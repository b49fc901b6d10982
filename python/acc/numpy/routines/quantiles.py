"""Medians and quantiles, which are read from sorted rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import acc
from acc import dtypes
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import as_axes, require
from acc.exports import Result, public
from acc.numpy.shapes import greatest

from .common import as_rows, is_inexact, require_among


def _continuous(alpha: float, beta: float) -> Callable[[Operand, Tracer], Tracer]:
    """Hyndman and Fan's family, from "Sample quantiles in statistical packages" (1996)."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _averaged(n: Operand, q: Tracer) -> Tracer:
    return (acc.floor(n * q) + acc.ceil(n * q) - 1) / 2


_POSITIONS: dict[str, Callable[[Operand, Tracer], Tracer]] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (acc.floor((n - 1) * q) + acc.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": _averaged,
    "interpolated_inverted_cdf": _continuous(0, 1),
    "hazen": _continuous(1 / 2, 1 / 2),
    "weibull": _continuous(0, 0),
    "median_unbiased": _continuous(1 / 3, 1 / 3),
    "normal_unbiased": _continuous(3 / 8, 3 / 8),
}
"""Where the quantile q lies among n sorted elements, for the methods that interpolate."""

_INDICES: dict[str, Callable[[Operand, Tracer], Tracer]] = {
    "lower": lambda n, q: acc.floor((n - 1) * q),
    "higher": lambda n, q: acc.ceil((n - 1) * q),
    "nearest": lambda n, q: acc.rint((n - 1) * q),
    "inverted_cdf": lambda n, q: acc.ceil(n * q) - 1,
    "closest_observation": lambda n, q: acc.rint(n * q) - 1,
}


class _Rows:
    """Sorted, so NaN is at the end of each. A row with no elements gives NaN."""

    def __init__(self, x: Operand, axis: Any, skips_nan: bool) -> None:
        array = acc.asarray(x)
        self._axes = [k - array.ndim for k in as_axes(axis, array.ndim)]
        rows = acc.sort(as_rows(array, axis))
        self.dtype, self.rank, n = array.dtype, rows.ndim - 1, rows.shape[-1]
        self._rows = acc.pad(rows, [(0, 0)] * self.rank + [(0, greatest(1 - n, 0))])
        is_counted = skips_nan and is_inexact(array)
        self.count = (~acc.isnan(rows)).sum(-1) if is_counted else n
        self._is_nan = self.count == 0 if is_counted else acc.isnan(self._rows[..., -1]) | (n == 0)

    def at(self, position: Operand) -> Tracer:
        """The positions broadcast with the rows, and may have further axes in front."""
        index = acc.maximum(acc.minimum(acc.astype(position, int), self.count - 1), 0)
        index = acc.broadcast_to(index, acc.broadcast_shapes(index.shape, self._rows.shape[:-1]))
        front = index.ndim - self.rank
        return acc.asarray(
            acc.backpermute(self._rows, index.shape, lambda *i: (*i[front:], index[i]))
        )

    def finish(self, result: Tracer, keepdims: bool) -> Tracer:
        if is_inexact(result):
            result = acc.where(self._is_nan, math.nan, result)
        else:
            require(~acc.any(self._is_nan), "a row of integers has no elements")
        return acc.expand_dims(result, self._axes) if keepdims else result[()]


def _median(x: Operand, axis: Any, keepdims: bool, skips_nan: bool) -> Tracer:
    rows = _Rows(x, axis, skips_nan)
    of = dtypes.inexact(rows.dtype)
    low, high = (
        rows.at(k // 2).astype(dtypes.accumulator(of)) for k in (rows.count - 1, rows.count)
    )
    return rows.finish(acc.where(rows.count % 2 == 1, low, (low + high) / 2).astype(of), keepdims)


def _quantile(
    x: Operand, q: Operand, axis: Any, method: str, keepdims: bool, skips_nan: bool
) -> Tracer:
    require_among(method, [*_POSITIONS, *_INDICES], "the method")
    rows = _Rows(x, axis, skips_nan)
    shares = acc.asarray(q, float)[(..., *[None] * rows.rank)]
    require(
        ((shares >= 0) & (shares <= 1)).all(), "a quantile is from 0 to 1, and a percentile to 100"
    )
    if method in _INDICES:
        return rows.finish(rows.at(_INDICES[method](rows.count, shares)), keepdims)
    of = dtypes.inexact(acc.result_type(dtypes.inexact(rows.dtype), q))
    position = _POSITIONS[method](rows.count, shares)
    below = acc.floor(position)
    low, high = rows.at(below).astype(of), rows.at(below + 1).astype(of)
    t = (position - below).astype(of)
    # From the nearer end, so that the result is monotonic and exact at both ends.
    result = acc.where(t < 0.5, low + (high - low) * t, high - (high - low) * (1 - t))
    return rows.finish(result, keepdims)


@public
def median(x: Operand, axis: Any = None, *, keepdims: bool = False) -> Result:
    """As `numpy.median`."""
    return _median(x, axis, keepdims, skips_nan=False)


@public
def nanmedian(x: Operand, axis: Any = None, *, keepdims: bool = False) -> Result:
    """As `numpy.nanmedian`."""
    return _median(x, axis, keepdims, skips_nan=True)


@public
def quantile(
    x: Operand, q: Operand, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Result:
    """As `numpy.quantile`, without weights."""
    return _quantile(x, q, axis, method, keepdims, skips_nan=False)


@public
def nanquantile(
    x: Operand, q: Operand, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Result:
    """As `numpy.nanquantile`, without weights."""
    return _quantile(x, q, axis, method, keepdims, skips_nan=True)


@public
def percentile(
    x: Operand, q: Operand, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Result:
    """As `numpy.percentile`, without weights."""
    return _quantile(x, acc.divide(q, 100), axis, method, keepdims, skips_nan=False)


@public
def nanpercentile(
    x: Operand, q: Operand, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Result:
    """As `numpy.nanpercentile`, without weights."""
    return _quantile(x, acc.divide(q, 100), axis, method, keepdims, skips_nan=True)
