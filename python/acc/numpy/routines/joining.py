"""Stacking, splitting, tiling and editing arrays."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import acc
from acc import dtypes
from acc._trace import integers
from acc._trace.tracer import Extent, Operand, Tracer, is_static
from acc._trace.values import as_axis, as_index, as_shape, require
from acc.exports import Extents, Result, public
from acc.locations import located
from acc.numpy.shapes import greatest, least
from acc.numpy.slices import inside, wrap

from .common import along, of_rank, require_among


def _raised(xs: Sequence[Operand], new_axes: dict[int, tuple[int, ...]]) -> Result:
    """`new_axes` has those that an array of each rank gets."""
    arrays = [acc.asarray(x) for x in xs]
    arrays = [acc.expand_dims(x, new_axes[x.ndim]) if x.ndim in new_axes else x for x in arrays]
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


@public
def atleast_1d(*xs: Operand) -> Result:
    """As `numpy.atleast_1d`."""
    return _raised(xs, {0: (0,)})


@public
def atleast_2d(*xs: Operand) -> Result:
    """As `numpy.atleast_2d`."""
    return _raised(xs, {0: (0, 1), 1: (0,)})


@public
def atleast_3d(*xs: Operand) -> Result:
    """As `numpy.atleast_3d`."""
    return _raised(xs, {0: (0, 1, 2), 1: (0, 2), 2: (2,)})


@public
def hstack(xs: Sequence[Operand], *, dtype: Any = None) -> Result:
    """As `numpy.hstack`."""
    arrays = [atleast_1d(x) for x in xs]
    return acc.concatenate(arrays, int(any(x.ndim > 1 for x in arrays)), dtype=dtype)


@public
def vstack(xs: Sequence[Operand], *, dtype: Any = None) -> Result:
    """As `numpy.vstack`."""
    return acc.concatenate([atleast_2d(x) for x in xs], 0, dtype=dtype)


@public
def dstack(xs: Sequence[Operand]) -> Result:
    """As `numpy.dstack`."""
    return acc.concatenate([atleast_3d(x) for x in xs], 2)


@public
def column_stack(xs: Sequence[Operand]) -> Result:
    """As `numpy.column_stack`."""
    return acc.concatenate([_raised([x], {0: (0, 1), 1: (1,)}) for x in xs], 1)


@public
def block(blocks: Sequence[Operand]) -> Result:
    """As `numpy.block`."""

    def depth(nest: Any) -> int:
        if not isinstance(nest, list):
            return 0
        if len(depths := set(map(depth, nest))) != 1:
            raise located(ValueError, "block needs lists of one depth, none of them empty")
        return 1 + depths.pop()

    def rank(nest: Any) -> int:
        return max(map(rank, nest)) if isinstance(nest, list) else acc.ndim(nest)

    def join(nest: Any) -> Tracer:
        if isinstance(nest, list):
            return acc.concatenate([join(each) for each in nest], -depth(nest))
        return acc.array(nest, ndmin=max(depth(blocks), rank(blocks)))

    return join(blocks)


@public
def append(x: Operand, values: Operand, axis: int | None = None) -> Result:
    """As `numpy.append`."""
    return acc.concatenate([x, values], axis)


@public
def unstack(x: Operand, *, axis: int = 0) -> Result:
    """As `numpy.unstack`."""
    return tuple(acc.moveaxis(of_rank(x, "unstack", 1), axis, 0))


def _is_count(given: Any) -> bool:
    return not isinstance(given, Sequence) and not acc.ndim(given)


@public
def array_split(x: Operand, indices_or_sections: Any, axis: int = 0) -> Result:
    """As `numpy.array_split`."""
    array = acc.asarray(x)
    axis = as_axis(axis, array.ndim)
    if _is_count(indices_or_sections):
        count = operator.index(indices_or_sections)
        require(count > 0, "cannot split into {0} sections", count)
        length, extra = divmod(array.shape[axis], count)
        indices_or_sections = [k * length + least(k, extra) for k in range(1, count)]
    edges = [None, *indices_or_sections, None]
    return [array[along(axis, slice(*pair))] for pair in itertools.pairwise(edges)]


@public
def split(x: Operand, indices_or_sections: Any, axis: int = 0) -> Result:
    """As `numpy.split`."""
    array = acc.asarray(x)
    if not _is_count(indices_or_sections):
        return array_split(array, indices_or_sections, axis)
    axis, count = as_axis(axis, array.ndim), operator.index(indices_or_sections)
    require(count > 0, "cannot split into {0} sections", count)
    n = array.shape[axis]
    require(n % count == 0, "cannot split the extent {0} into {1} equal sections", n, count)
    # As a reshape would, this gives all the parts one extent, so that they broadcast at no cost.
    parts = array_split(array, [k * (n // count) for k in range(1, count)], axis)
    for part in parts:
        part.extents = (*array.shape[:axis], n // count, *array.shape[axis + 1 :])
    return parts


@public
def hsplit(x: Operand, indices_or_sections: Any) -> Result:
    """As `numpy.hsplit`."""
    return split(x, indices_or_sections, int(acc.ndim(x) > 1))


@public
def vsplit(x: Operand, indices_or_sections: Any) -> Result:
    """As `numpy.vsplit`."""
    return split(of_rank(x, "vsplit", 2), indices_or_sections, 0)


@public
def dsplit(x: Operand, indices_or_sections: Any) -> Result:
    """As `numpy.dsplit`."""
    return split(x, indices_or_sections, 2)


@public
def tile(x: Operand, reps: Extents) -> Result:
    """As `numpy.tile`."""
    counts = as_shape(list(reps) if acc.ndim(reps) else reps)
    array = acc.array(x, ndmin=len(counts))
    for axis, count in enumerate(counts, array.ndim - len(counts)):
        if not is_static(count, 1):
            before, (n, *after) = array.shape[:axis], array.shape[axis:]
            copies = acc.broadcast_to(acc.expand_dims(array, axis), (*before, count, n, *after))
            array = copies.copy().reshape((*before, count * n, *after))
    return array


@public
def resize(x: Operand, shape: Extents) -> Result:
    """As `numpy.resize`."""
    elements, extents = acc.ravel(x), as_shape(shape)
    n = elements.shape[0]
    cycle = acc.pad(elements, (0, greatest(1 - n, 0)))
    return cycle[acc.arange(integers.size(extents)) % greatest(n, 1)].reshape(extents)


def _edited(x: Operand, axis: int | None) -> tuple[Tracer, int, Extent]:
    array = acc.ravel(x) if axis is None else acc.asarray(x)
    axis = as_axis(axis or 0, array.ndim)
    return array, axis, array.shape[axis]


@public
def delete(x: Operand, obj: Operand, axis: int | None = None) -> Result:
    """As `numpy.delete`."""
    array, axis, n = _edited(x, axis)
    if not isinstance(obj, slice) and not acc.ndim(obj):
        i = inside(wrap(obj, n), n, axis)
        kept = acc.arange(n - 1)
        return array[along(axis, kept + (kept >= i))]
    is_kept = acc.ones(n, bool)
    if isinstance(obj, slice) or not is_static(acc.size(obj), 0):
        is_kept[obj] = False
    return array[along(axis, acc.flatnonzero(is_kept))]


@public
def insert(x: Operand, obj: Operand, values: Operand, axis: int | None = None) -> Result:
    """As `numpy.insert`."""
    array, axis, n = _edited(x, axis)
    where = acc.arange(n)[obj] if isinstance(obj, slice) else acc.asarray(obj)
    where = (
        acc.flatnonzero(where) if where.dtype == dtypes.bool_ else of_rank(where, "insert", 0, 1)
    )
    require(((where >= -n) & (where <= n)).all(), "insert has an index beyond the extent {0}", n)
    new = acc.array(values, array.dtype, ndmin=array.ndim)
    if not where.ndim or where.shape[0] == 1:
        new = new if where.ndim else acc.moveaxis(new, 0, axis)
        i = as_index(where[0] if where.ndim else obj)
        shape = *array.shape[:axis], new.shape[axis], *array.shape[axis + 1 :]
        parts = array[along(axis, slice(i))], array[along(axis, slice(i, None))]
        return acc.concatenate([parts[0], acc.broadcast_to(new, shape), parts[1]], axis)
    where = acc.where(where < 0, where + n, where).astype(int)
    count, old = where.shape[0], acc.arange(n)
    result = acc.zeros((*array.shape[:axis], n + count, *array.shape[axis + 1 :]), array.dtype)
    result[along(axis, where + acc.argsort(acc.argsort(where)))] = new
    result[along(axis, old + acc.searchsorted(acc.sort(where), old, "right"))] = array
    return result


@public
def trim_zeros(x: Operand, trim: str = "fb") -> Result:
    """As `numpy.trim_zeros`, for a vector."""
    require_among(trim := trim.lower(), ("f", "b", "fb", "bf"), "trim")
    vector = of_rank(x, "trim_zeros", 1, 1)
    n, is_set = vector.shape[0], vector != 0
    start = acc.arange(n).min(initial=n, where=is_set) if "f" in trim else None
    stop = acc.arange(1, n + 1).max(initial=0, where=is_set) if "b" in trim else None
    return vector[start:stop]
