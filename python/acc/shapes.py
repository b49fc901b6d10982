"""Making and rearranging arrays, under NumPy's names."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import dtypes, trees
from .broadcasting import broadcast_shapes, stretch, stretch_to
from .control import cond
from .elementwise import astype, ceil, coerce, maximum, minimum
from .locations import located
from .primitives import as_array, backpermute, generate, rearrange, replicate, slice_at
from .scalars import is_nonnegative
from .tracer import Extent, Operand, Tracer, is_static, same_extent
from .values import (
    as_axes,
    as_axis,
    as_index,
    as_shape,
    constant_array,
    convert,
    is_number,
    lift,
    read,
    require,
    type_of,
)


def least(first: Extent, second: Extent) -> Extent:
    return (
        min(first, second)
        if isinstance(first, int) and isinstance(second, int)
        else minimum(first, second)
    )


def greatest(first: Extent, second: Extent) -> Extent:
    return (
        max(first, second)
        if isinstance(first, int) and isinstance(second, int)
        else maximum(first, second)
    )


def asarray(x: Any, dtype: Any = None) -> Tracer:
    """Traces a number, a captured array, or nested lists of numbers or of traced values."""
    if not isinstance(x, list | tuple):
        return coerce(x, dtypes.strengthen(type_of(x)) if dtype is None else dtype)
    if not all(map(is_number, trees.flatten(x)[0])):
        return asarray(stack([asarray(item, dtype) for item in x]), dtype)
    elements = np.array(x)
    return constant_array(elements, dtypes.as_dtype(elements.dtype if dtype is None else dtype))


def full(shape: Any, fill_value: Operand, dtype: Any = None) -> Tracer:
    """As `numpy.full`."""
    return stretch_to(asarray(fill_value, dtype), as_shape(shape))


def zeros(shape: Any, dtype: Any = float) -> Tracer:
    """As `numpy.zeros`."""
    return full(shape, 0, dtype)


def ones(shape: Any, dtype: Any = float) -> Tracer:
    """As `numpy.ones`."""
    return full(shape, 1, dtype)


def full_like(x: Operand, fill_value: Operand, dtype: Any = None) -> Tracer:
    """As `numpy.full_like`."""
    return full(lift(x).shape, fill_value, lift(x).dtype if dtype is None else dtype)


def zeros_like(x: Operand, dtype: Any = None) -> Tracer:
    """As `numpy.zeros_like`."""
    return full_like(x, 0, dtype)


def ones_like(x: Operand, dtype: Any = None) -> Tracer:
    """As `numpy.ones_like`."""
    return full_like(x, 1, dtype)


def _count_steps(start: Operand, stop: Operand, step: Operand) -> Extent:
    """The length of a range, or a negative number."""
    if any(dtypes.kind(type_of(x)) == "f" for x in (start, stop, step)):
        steps = (stop - start) / step
        require(abs(steps) < math.inf, "arange cannot count its steps: they are NaN or infinite")
        return math.ceil(steps) if is_number(steps) else convert(ceil(steps), int)
    if is_static(start, 0) and is_static(step, 1):
        return as_index(stop)
    first, last, by = as_shape([start, stop, step])
    return -((first - last) // by)


def arange(start: Operand, stop: Operand = None, step: Operand = 1, dtype: Any = None) -> Tracer:
    """As `numpy.arange`."""
    start, stop = (0, start) if stop is None else (start, stop)
    wide = dtypes.promote(dtypes.int64, *map(type_of, (start, stop, step)))
    to = dtypes.strengthen(wide) if dtype is None else dtypes.as_dtype(dtype)
    count = _count_steps(start, stop, step)
    length = count if isinstance(count, Tracer) and is_nonnegative(count) else greatest(count, 0)
    first = coerce(start, to)
    if is_static(start, 0) and is_static(step, 1):
        return lift(generate(length, lambda i: astype(i, to)))
    if dtypes.kind(wide) != "f":
        start, step = as_shape([start, step])
        return lift(generate(length, lambda i: astype(start + i * step, to)))
    # As in NumPy, the first two elements set the stride.
    work = dtypes.accumulator(to)
    start, step = astype(first, work), astype(astype(start + step, to) - first, work)
    return lift(generate(length, lambda i: astype(start + astype(i, work) * step, to)))


def reshape(x: Operand, shape: Any) -> Tracer:
    """As `numpy.reshape`. One extent may be -1."""
    array, extents = as_array(x), as_shape(shape)
    known = tuple(n for n in extents if not is_static(n, -1))
    if len(extents) - len(known) > 1:
        raise located(ValueError, "only one extent of a new shape can be -1")
    if len(known) < len(extents):
        rest = functools.reduce(operator.mul, known or [1])
        require(rest != 0, "cannot infer an extent beside one of 0")
        missing = array.size if is_static(rest, 1) else array.size // rest
        extents = tuple(missing if is_static(n, -1) else n for n in extents)
    return rearrange("reshape", array, extents, extents)


def ravel(x: Operand) -> Tracer:
    """As `numpy.ravel`."""
    return lift(x) if lift(x).ndim == 1 else reshape(x, -1)


def expand_dims(x: Operand, axis: Any) -> Tracer:
    """As `numpy.expand_dims`."""
    array = as_array(x)
    rank = array.ndim + (len(axis) if isinstance(axis, tuple | list) else 1)
    new = as_axes(axis, rank)
    return replicate(array, [1 if k in new else None for k in range(rank)]) if new else array


def squeeze(x: Operand, axis: Any) -> Tracer:
    """As `numpy.squeeze`. The axes must be named, since ranks are fixed."""
    array = as_array(x)
    gone = as_axes(axis, array.ndim)
    for k in gone:
        require(array.shape[k] == 1, "cannot squeeze an axis of extent {0}", array.shape[k])
    return slice_at(array, [0 if k in gone else None for k in range(array.ndim)])


def broadcast_to(x: Operand, shape: Any) -> Tracer:
    """As `numpy.broadcast_to`."""
    return stretch_to(x, as_shape(shape))


def broadcast_arrays(*xs: Operand) -> tuple[Tracer, ...]:
    """As `numpy.broadcast_arrays`."""
    shape = broadcast_shapes(*(lift(x).shape for x in xs))
    return tuple(stretch(x, shape) for x in xs)


def transpose(x: Operand, axes: Sequence[int] | None = None) -> Tracer:
    """As `numpy.transpose`."""
    array = lift(x)
    same = list(range(array.ndim))
    order = same[::-1] if axes is None else as_axes(axes, array.ndim)
    if len(order) != array.ndim:
        raise located(ValueError, f"expected {array.ndim} axes, not {axes}")
    if order == same:
        return array
    shape = [array.shape[k] for k in order]
    return lift(backpermute(array, shape, lambda *index: [index[order.index(k)] for k in same]))


def moveaxis(x: Operand, source: int, destination: int) -> Tracer:
    """As `numpy.moveaxis`, for one axis."""
    rank = lift(x).ndim
    order = list(range(rank))
    order.insert(as_axis(destination, rank), order.pop(as_axis(source, rank)))
    return transpose(x, order)


def flip(x: Operand, axis: Any = None) -> Tracer:
    """As `numpy.flip`."""
    array = lift(x)
    flipped = as_axes(axis, array.ndim)
    return array[tuple(slice(None, None, -1 if k in flipped else 1) for k in range(array.ndim))]


def concatenate(xs: Sequence[Operand], axis: int | None = 0) -> Tracer:
    """As `numpy.concatenate`."""
    if axis is None:
        return concatenate([ravel(asarray(x)) for x in xs])
    arrays = [asarray(x) for x in xs]
    if len({array.ndim for array in arrays}) != 1:
        raise located(ValueError, "concatenate needs one or more arrays of one rank")
    shape, axis = list(arrays[0].shape), as_axis(axis, arrays[0].ndim)
    of = dtypes.promote(*(array.type for array in arrays))
    starts: list[Extent] = [0]
    for array in arrays:
        for k, (n, m) in enumerate(zip(shape, array.shape, strict=True)):
            if k != axis and not same_extent(n, m):
                require(n == m, f"cannot concatenate: axis {k} has extents {{0}} and {{1}}", n, m)
        starts.append(starts[-1] + array.shape[axis])
    shape[axis] = starts[-1]

    def among(low: int, high: int, index: Sequence[Tracer]) -> Any:
        if high - low == 1:
            within = [i - starts[low] if k == axis else i for k, i in enumerate(index)]
            return convert(read(arrays[low], within), of)
        middle = (low + high) // 2
        is_before = index[axis] < starts[middle]
        return cond(
            is_before, lambda: among(low, middle, index), lambda: among(middle, high, index)
        )

    return lift(generate(shape, lambda *index: among(0, len(arrays), index)))


def stack(xs: Sequence[Operand], axis: int = 0) -> Tracer:
    """As `numpy.stack`."""
    return concatenate([expand_dims(x, axis) for x in xs], axis)
