"""Making and joining arrays, under NumPy's names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

import acc
from acc import dtypes, trees
from acc._trace import ir, lists, mixed, places
from acc._trace.places import Access
from acc._trace.scalars import is_nonnegative
from acc._trace.tracer import Extent, Operand, Tracer, is_static
from acc._trace.values import (
    as_axis,
    as_index,
    as_shape,
    constant_array,
    convert,
    is_number,
    lift,
    require,
    settle,
    type_of,
)
from acc.exports import Extents, alias, export, public
from acc.locations import located
from acc.primitives import structured
from acc.primitives.arrays import generate

from .broadcasting import stretch
from .elementwise import astype, ceil, coerce, maximum, minimum
from .updates import takes_out
from .views import expand_dims, ravel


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


def _from_items(items: Sequence[Any], dtype: Any) -> Tracer:
    if not all(map(is_number, trees.flatten(items)[0])):
        return asarray(stack([asarray(item, dtype) for item in items]), dtype).copy()
    try:
        elements = np.array(items)
    except ValueError:
        raise located(ValueError, "an array cannot be made of lists of unequal lengths") from None
    to = dtypes.as_dtype(elements.dtype if dtype is None else dtype)
    return places.copy(constant_array(elements, to), Access.WRITABLE)


def _asarray(x: Any, dtype: Any, copy: bool | None) -> Tracer:
    if isinstance(x := lists.latest(x), lists.TracedList):
        x = x.as_array().copy()
    is_sequence = type(x) is not Tracer and isinstance(x, list | tuple | range)
    if not is_sequence:
        x = settle(mixed.widen(x))
        dtype = dtypes.strengthen(type_of(x)) if dtype is None else dtypes.as_dtype(dtype)
        if not copy and not is_number(x) and x.python_type is np.ndarray and x.dtype == dtype:
            return lift(x)
    if copy is False:
        raise located(ValueError, "this array cannot be made without a copy")
    if is_sequence:
        return _from_items(list(x), dtype)
    return places.copy(coerce(x, dtype), Access.WRITABLE)


@export
def asarray(x: Any, dtype: Any = None, *, copy: bool | None = None, device: Any = None) -> Tracer:
    """As `numpy.asarray`, of a number, an array, or nested lists of those."""
    if ir.active.get() is not None:
        return _asarray(x, dtype, copy)
    is_same = type(x) is acc.Array and device in (None, x.device) and not copy
    if is_same and (dtype is None or dtypes.as_dtype(dtype) == x.dtype):
        return cast(Tracer, x)
    if copy is False:
        raise ValueError("this array cannot be made without a copy")
    return array(x, dtype, device=device)


asanyarray = alias("asanyarray", asarray)


@public
def array(
    x: Operand | Sequence[Any],
    dtype: Any = None,
    *,
    copy: bool | None = True,
    ndmin: int = 0,
    device: Any = None,
) -> Tracer:
    """As `numpy.array`."""
    result = _asarray(x, dtype, copy)
    return expand_dims(result, tuple(range(ndmin - result.ndim))) if ndmin > result.ndim else result


@public
def copy(x: Operand) -> Tracer:
    """As `numpy.copy`."""
    return places.copy(asarray(x), Access.WRITABLE)


@public
def full(shape: Extents, fill_value: Operand, dtype: Any = None, *, device: Any = None) -> Tracer:
    """As `numpy.full`."""
    extents = as_shape(list(shape) if getattr(shape, "ndim", 0) else shape)
    return copy(stretch(asarray(fill_value, dtype), extents)).copy()


@public
def full_like(
    x: Operand, fill_value: Operand, dtype: Any = None, *, shape: Extents = None, device: Any = None
) -> Tracer:
    """As `numpy.full_like`."""
    like = lift(x)
    result = full(
        like.shape if shape is None else shape, fill_value, like.dtype if dtype is None else dtype
    )
    result.is_ordered = places.owner_of(result).is_dense = like.is_ordered
    return result


@public
def zeros(shape: Extents, dtype: Any = None, *, device: Any = None) -> Tracer:
    """As `numpy.zeros`."""
    return full(shape, 0, float if dtype is None else dtype)


@public
def zeros_like(
    x: Operand, dtype: Any = None, *, shape: Extents = None, device: Any = None
) -> Tracer:
    """As `numpy.zeros_like`."""
    return full_like(x, 0, dtype, shape=shape)


@public
def ones(shape: Extents, dtype: Any = None, *, device: Any = None) -> Tracer:
    """As `numpy.ones`."""
    return full(shape, 1, float if dtype is None else dtype)


@public
def ones_like(
    x: Operand, dtype: Any = None, *, shape: Extents = None, device: Any = None
) -> Tracer:
    """As `numpy.ones_like`."""
    return full_like(x, 1, dtype, shape=shape)


@public
def empty(shape: Extents, dtype: Any = None, *, device: Any = None) -> Tracer:
    """As `numpy.empty`. The elements are 0."""
    return full(shape, 0, float if dtype is None else dtype)


@public
def empty_like(
    x: Operand, dtype: Any = None, *, shape: Extents = None, device: Any = None
) -> Tracer:
    """As `numpy.empty_like`. The elements are 0."""
    return full_like(x, 0, dtype, shape=shape)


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


@public
def arange(
    start: Operand,
    stop: Operand = None,
    step: Operand = 1,
    dtype: Any = None,
    *,
    device: Any = None,
) -> Tracer:
    """As `numpy.arange`."""
    step = 1 if step is None else step
    start, stop = (0, start) if stop is None else (start, stop)
    wide = dtypes.promote(dtypes.int64, *map(type_of, (start, stop, step)))
    to = dtypes.strengthen(wide) if dtype is None else dtypes.as_dtype(dtype)
    count = _count_steps(start, stop, step)
    length = count if isinstance(count, Tracer) and is_nonnegative(count) else greatest(count, 0)
    first = coerce(start, to)
    if is_static(start, 0) and is_static(step, 1):
        counts = lift(generate(length, lambda i: astype(i, to)))
        counts.value.is_distinct = to == dtypes.int64
        return counts
    if dtypes.kind(wide) != "f":
        start, step = as_shape([start, step])
        return lift(generate(length, lambda i: astype(start + i * step, to)))
    # As in NumPy, the first two elements set the stride.
    work = dtypes.accumulator(to)
    start, step = astype(first, work), astype(astype(start + step, to) - first, work)
    return lift(generate(length, lambda i: astype(start + astype(i, work) * step, to)))


@public
@takes_out
def concatenate(xs: Sequence[Operand], axis: int | None = 0, *, dtype: Any = None) -> Tracer:
    """As `numpy.concatenate`."""
    if axis is None:
        return concatenate([ravel(asarray(x)) for x in xs], dtype=dtype)
    arrays = [asarray(x) for x in xs]
    if len({array.ndim for array in arrays}) != 1:
        raise located(ValueError, "concatenate needs one or more arrays of one rank")
    of = dtypes.promote(*(array.type for array in arrays)) if dtype is None else dtype
    return structured.concatenate([astype(x, of) for x in arrays], as_axis(axis, arrays[0].ndim))


concat = alias("concat", concatenate)


@public
def stack(xs: Sequence[Operand], axis: int = 0, *, dtype: Any = None) -> Tracer:
    """As `numpy.stack`."""
    return concatenate([expand_dims(x, axis) for x in xs], axis, dtype=dtype)
