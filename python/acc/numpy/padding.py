"""Padding and rolling, under NumPy's names."""

from __future__ import annotations

from typing import Any

import acc
from acc import dtypes
from acc._trace import integers, places
from acc._trace.tracer import Extent, Operand, Tracer, is_static
from acc._trace.values import as_axis, as_index, convert, lift, require, settle
from acc.exports import Extents, public
from acc.locations import located
from acc.primitives import structured
from acc.primitives.arrays import as_array, backpermute
from acc.primitives.slicing import Axis, Slicing
from acc.primitives.stencils import bring_inside, stencil

from .elementwise import coerce
from .shapes import asarray, copy, greatest
from .views import ravel, reshape

_BOUNDARIES = {"edge": "clamp", "reflect": "mirror", "wrap": "wrap"}
"""NumPy's names for the boundaries of stencils."""
_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
_MODES = ("constant", "symmetric", *_BOUNDARIES, *_STATISTICS)

_NEAR = 8
"""A roll by up to so much is a tap of a stencil, and a longer one joins two slices."""


def _items(given: Any) -> list[Any] | None:
    """None for a scalar."""
    if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0:
        return list(given)
    return None


def _pairs(given: Any, rank: int, name: str) -> list[tuple[Any, Any]]:
    """Broadcasts to a pair for each axis."""
    rows = [given] if (items := _items(given)) is None else items
    if all(_items(row) is None for row in rows):
        rows = [rows]
    pairs = [_items(row) or [] for row in rows]
    if len(pairs) not in (1, rank) or any(len(pair) not in (1, 2) for pair in pairs):
        message = f"{name} must be a number, a pair, or a pair for each of the {rank} axes"
        raise located(ValueError, message)
    return [(pair[0], pair[-1]) for pair in pairs] * (rank if len(pairs) == 1 else 1)


def _width(given: Operand) -> Extent:
    width = as_index(given, "a width")
    require(width >= 0, "cannot pad by the negative width {0}", width)
    return width


def _fill(array: Tracer, widths: list[tuple[Extent, Extent]], given: Any) -> Tracer:
    """Where the values differ, a corner gets that of the later axis."""
    values = _pairs(given, array.ndim, "constant_values")
    if all(value is values[0][0] for pair in values for value in pair):
        return structured.pad(array, widths, _element(values[0][0], array))
    for axis, ((low, high), pair) in enumerate(zip(widths, values, strict=True)):
        for side, value in zip([(low, 0), (0, high)], pair, strict=True):
            alone = [side if k == axis else (0, 0) for k in range(array.ndim)]
            array = structured.pad(array, alone, _element(value, array))
    return array


def _element(value: Operand, array: Tracer) -> Tracer:
    if getattr(settle(value), "ndim", 0):
        raise located(ValueError, "constant_values must hold scalars")
    return coerce(value, array.dtype)


def _source(mode: str, i: Tracer, n: Extent) -> Tracer:
    if mode != "symmetric":
        return bring_inside(_BOUNDARIES[mode], i, n)
    phase = i % (2 * n)
    return acc.minimum(phase, 2 * n - 1 - phase)


def _with_statistic(array: Tracer, widths: list[tuple[Extent, Extent]], name: str) -> Tracer:
    for axis, pair in enumerate(widths):
        value = getattr(acc, name)(array, axis, keepdims=True)
        value = acc.round(value) if dtypes.kind(array.type) in "iu" else value
        shapes = ((*array.shape[:axis], n, *array.shape[axis + 1 :]) for n in pair)
        before, after = (acc.broadcast_to(value, shape) for shape in shapes)
        array = acc.concatenate([before, array, after], axis, dtype=array.dtype)
    return array


def _extend(array: Tracer, widths: list[tuple[Extent, Extent]], mode: str) -> Tracer:
    shape = []
    for axis, (n, width) in enumerate(zip(array.shape, widths, strict=True)):
        added = integers.plus(*width)
        require((n > 0) | (added == 0), f"only a constant can pad the empty axis {axis}")
        shape.append(integers.plus(n, added))

    def locate(*index: Tracer) -> list[Tracer]:
        return [
            i if is_static(low, 0) and is_static(high, 0) else _source(mode, i - low, n)
            for i, n, (low, high) in zip(index, array.shape, widths, strict=True)
        ]

    return lift(backpermute(array, shape, locate))


@public
def pad(x: Operand, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Tracer:
    """As `numpy.pad`, in all its modes but "linear_ramp" and "empty"."""
    if mode not in _MODES:
        raise located(ValueError, f"the mode is one of {_MODES}, not {mode!r}")
    if mode != "constant" and not is_static(constant_values, 0):
        raise located(ValueError, f"the mode {mode!r} takes no constant_values")
    array = asarray(x)
    widths = [(_width(a), _width(b)) for a, b in _pairs(pad_width, array.ndim, "pad_width")]
    if not array.ndim:
        return copy(array)
    if mode == "constant":
        return _fill(array, widths, constant_values)
    if mode in _STATISTICS:
        return _with_statistic(array, widths, _STATISTICS[mode])
    return _extend(array, widths, mode)


def _rotate(array: Tracer, shift: Extent, axis: int) -> Tracer:
    if isinstance(shift, int) and 0 < abs(shift) <= _NEAR:
        tap = tuple(-shift if k == axis else 0 for k in range(array.ndim))
        return lift(stencil(lambda window: window[tap], array, boundary="wrap"))
    n, whole = array.shape[axis], Slicing.of_axes(array.shape, range(array.ndim))
    moved = shift % greatest(n, 1)
    kept = n - moved

    def part(start: Extent, length: Extent) -> Tracer:
        starts, axes = list(whole.starts), list(whole.axes)
        starts[axis], axes[axis] = start, Axis(axis, 1, length)
        return Slicing(tuple(starts), tuple(axes)).take(array)

    result = structured.concatenate([part(kept, moved), part(0, kept)], axis)
    result.extents = array.shape
    return result


@public
def roll(x: Operand, shift: Extents, axis: Any = None) -> Tracer:
    """As `numpy.roll`."""
    array = asarray(x)
    if axis is None:
        return reshape(roll(ravel(array), shift, 0), array.shape).copy()
    shifts, axes = ([each] if (items := _items(each)) is None else items for each in (shift, axis))
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise located(ValueError, f"cannot pair {len(shifts)} shifts with {len(axes)} axes")
    for k in range(max(len(shifts), len(axes)) if shifts and axes else 0):
        by, along = shifts[k % len(shifts)], axes[k % len(axes)]
        along = as_axis(along, array.ndim)
        if isinstance(by, Tracer) and dtypes.same(by.type, dtypes.uint64):
            by = by % convert(greatest(array.shape[along], 1), dtypes.uint64)
        array = _rotate(as_array(array), as_index(by, "a shift"), along)
    return places.copy(array, places.Access.WRITABLE)
