"""Differences, integrals, interpolation and convolution of sampled functions."""

from __future__ import annotations

import math
import operator
from typing import Any

import acc
from acc import dtypes
from acc._trace.tracer import Extent, Operand, Tracer
from acc._trace.values import as_axes, as_axis, read, require
from acc.exports import Result, public
from acc.locations import located
from acc.numpy.shapes import greatest, least

from .common import (
    along,
    floats,
    is_known,
    of_rank,
    on_axis,
    promoted,
    replaced,
    require_among,
    require_equal,
)


def _part(array: Tracer, axis: int, start: int | None, stop: int | None) -> Tracer:
    return array[along(axis, slice(start, stop))]


@public
def diff(
    x: Operand, n: int = 1, axis: int = -1, prepend: Operand = None, append: Operand = None
) -> Result:
    """As `numpy.diff`."""
    array = of_rank(x, "diff", 1)
    axis, n = as_axis(axis, array.ndim), operator.index(n)
    require(n >= 0, "diff cannot have the order {0}", n)
    if n and (prepend is not None or append is not None):
        edge = replaced(array.shape, axis, 1)
        parts = [acc.asarray(each) for each in (prepend, array, append) if each is not None]
        array = acc.concatenate([x if x.ndim else acc.broadcast_to(x, edge) for x in parts], axis)
    subtract = acc.not_equal if array.dtype == dtypes.bool_ else acc.subtract
    for _ in range(n):
        array = subtract(_part(array, axis, 1, None), _part(array, axis, None, -1))
    return array


@public
def ediff1d(x: Operand, to_end: Operand = None, to_begin: Operand = None) -> Result:
    """As `numpy.ediff1d`."""
    steps = diff(acc.ravel(x))
    parts = [each for each in (to_begin, steps, to_end) if each is not None]
    return acc.concatenate(parts, None, dtype=steps.dtype)


def _slope(f: Tracer, axis: int, spacing: Operand, edge_order: int) -> Tracer:
    """That of the parabola through three neighbours, or at an edge of a line through two."""
    n = f.shape[axis]
    require(n > edge_order, "gradient needs more than {0} samples, not {1}", edge_order, n)
    inner = _part(f, axis, None, -2), _part(f, axis, 1, -1), _part(f, axis, 2, None)
    if acc.ndim(spacing):
        require_equal(of_rank(spacing, "a spacing", 1, 1).shape[0], n, "gradient")
        steps = on_axis(diff(floats(spacing)), axis, f.ndim)
        a, b = _part(steps, axis, None, -1), _part(steps, axis, 1, None)
        middle = -b / (a * (a + b)) * inner[0] + (b - a) / (a * b) * inner[1]
        middle = middle + a / (b * (a + b)) * inner[2]
    else:
        middle = (inner[2] - inner[0]) / (2.0 * spacing)

    def edge(*positions: int) -> Tracer:
        """The positions go inwards."""
        y = [f[along(axis, k)] for k in positions]
        x = [
            floats(spacing)[k] if acc.ndim(spacing) else (k - positions[0]) * spacing
            for k in positions
        ]
        slope = (y[1] - y[0]) / (x[1] - x[0])
        if edge_order == 2:
            slope = slope - ((y[2] - y[1]) / (x[2] - x[1]) - slope) * (x[1] - x[0]) / (x[2] - x[0])
        return acc.expand_dims(slope, axis)

    inwards = range(edge_order + 1)
    parts = [edge(*inwards), middle, edge(*(-1 - k for k in inwards))]
    result = acc.concatenate(parts, axis, dtype=f.dtype)
    result.extents = f.shape
    return result


@public
def gradient(f: Operand, *spacings: Operand, axis: Any = None, edge_order: int = 1) -> Result:
    """As `numpy.gradient`."""
    require_among(edge_order, (1, 2), "edge_order")
    array = floats(f)
    axes, spacings = as_axes(axis, array.ndim), spacings or (1.0,)
    if len(spacings) == 1 and not acc.ndim(spacings[0]):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise located(TypeError, f"gradient has {len(spacings)} spacings for {len(axes)} axes")
    slopes = [_slope(array, *pair, edge_order) for pair in zip(axes, spacings, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@public
def trapezoid(y: Operand, x: Operand = None, dx: Operand = 1.0, axis: int = -1) -> Result:
    """As `numpy.trapezoid`."""
    array = acc.asarray(y)
    along_y = as_axis(axis, array.ndim)
    if x is not None:
        dx = on_axis(diff(x), along_y, array.ndim) if acc.ndim(x) == 1 else diff(x, axis=axis)
    sides = _part(array, along_y, 1, None) + _part(array, along_y, None, -1)
    return acc.sum(dx * sides / 2.0, axis)


@public
def unwrap(
    x: Operand, discont: Operand = None, axis: int = -1, *, period: Operand = math.tau
) -> Result:
    """As `numpy.unwrap`."""
    array = acc.asarray(x)
    axis, of = as_axis(axis, array.ndim), acc.result_type(array, period)
    steps, is_integer = diff(array, axis=axis), dtypes.kind(of) in "iu"
    half = period // 2 if is_integer else period / 2
    wrapped = (steps + half) % period - half
    is_tie = (wrapped == -half) & (steps > 0) & (period % 2 == 0 if is_integer else True)
    is_small = abs(steps) < (period / 2 if discont is None else discont)
    jumps = acc.where(is_small, 0, acc.where(is_tie, half, wrapped) - steps)
    rest = _part(array, axis, 1, None) + acc.cumsum(jumps, axis)
    return acc.concatenate([_part(array, axis, None, 1), rest], axis, dtype=of)


@public
def interp(
    x: Operand,
    xp: Operand,
    fp: Operand,
    left: Operand = None,
    right: Operand = None,
    period: Operand = None,
) -> Result:
    """As `numpy.interp`."""
    at, xs = acc.asarray(x, float), of_rank(xp, "interp", 1, 1).astype(float)
    ys = of_rank(fp, "interp", 1, 1).astype(acc.result_type(fp, float))
    require_equal(xs.shape[0], ys.shape[0], "interp")
    require(xs.shape[0] > 0, "interp needs at least one sample")
    if period is not None:
        period, left, right = abs(period), None, None
        require(period != 0, "the period of interp cannot be zero")
        at, (xs, ys) = at % period, acc.sort(xs % period, values=ys)
        xs = acc.concatenate([xs[-1:] - period, xs, xs[:1] + period])
        ys = acc.concatenate([ys[-1:], ys, ys[:1]])
    i = acc.maximum(acc.searchsorted(xs, at, "right") - 1, 0)
    j = acc.minimum(i + 1, xs.shape[0] - 1)
    x0, x1, y0, y1 = xs[i], xs[j], ys[i], ys[j]
    slope = (y1 - y0) / (x1 - x0)
    result = slope * (at - x0) + y0
    # Beside an infinite sample, only the other end gives a number.
    result = acc.where(acc.isnan(result), slope * (at - x1) + y1, result)
    result = acc.where((at == x0) | (i == j) | (acc.isnan(result) & (y0 == y1)), y0, result)
    result = acc.where(at < xs[0], ys[0] if left is None else left, result)
    result = acc.where(at > xs[-1], ys[-1] if right is None else right, result)
    return acc.where(acc.isnan(at) & (xs.shape[0] > 1), at, result)


def _convolution(x: Operand, y: Operand, mode: str, is_correlation: bool) -> Tracer:
    require_among(mode, ("full", "same", "valid"), "the mode")
    signal, kernel = promoted(
        *(of_rank(acc.atleast_1d(each), "a convolution", 1, 1) for each in (x, y))
    )
    n, m = signal.shape[0], kernel.shape[0]
    short, long = least(n, m), greatest(n, m)
    require(short > 0, "a convolution needs arrays that are not empty")
    centre = (short - 1 + acc.where(is_correlation & (m > n), 1, 0)) // 2
    starts: dict[str, Extent] = {"full": 0, "same": centre, "valid": short - 1}
    counts: dict[str, Extent] = {"full": n + m - 1, "same": long, "valid": long - short + 1}
    if is_known(m > n):
        signal, kernel, n, m = kernel, signal, m, n
    start, count, wide = starts[mode], counts[mode], dtypes.accumulator(signal.dtype)

    def outputs(first: Extent, number: Extent, is_at_edge: bool) -> Tracer:
        """So many of the full convolution. Only at its edges does the kernel leave the signal."""

        def term(k: Tracer, j: Tracer) -> Any:
            i = k + j + (first - (m - 1)) if is_at_edge else k + j
            sample = read(signal, [acc.clip(i, 0, n - 1) if is_at_edge else i])
            product = sample.astype(wide) * read(kernel, [m - 1 - j])
            return (
                acc.where((i >= 0) & (i < n), product, acc.astype(0, wide))
                if is_at_edge
                else product
            )

        return acc.sum(acc.generate((number, m), term), 1, wide).astype(signal.dtype)

    if not is_known(m <= n):
        return outputs(start, count, is_at_edge=True)
    middle = outputs(m - 1, n - (m - 1), is_at_edge=False)
    if mode == "valid":
        return middle
    edges = outputs(start, m - 1 - start, True), outputs(n, start + count - n, True)
    return acc.concatenate([edges[0], middle, edges[1]])


@public
def convolve(x: Operand, y: Operand, mode: str = "full") -> Result:
    """As `numpy.convolve`."""
    return _convolution(x, y, mode, is_correlation=False)


@public
def correlate(x: Operand, y: Operand, mode: str = "valid") -> Result:
    """As `numpy.correlate`."""
    return _convolution(x, acc.flip(y).conj(), mode, is_correlation=True)
