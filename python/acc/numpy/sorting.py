"""Stable sorts and selections, in NumPy's order: NaN is the greatest, and the zeros are equal."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from acc import dtypes, trees
from acc._trace.tracer import Extent, Nest, Operand, Tracer, is_static
from acc._trace.values import as_axis, as_index, checked, convert, lift, read, require, scalar
from acc.exports import public
from acc.locations import located
from acc.primitives import structured
from acc.primitives.arrays import as_fields, generate, map
from acc.primitives.collectives import fold, permute_by, scan, scan_seg
from acc.primitives.control import cond

from .broadcasting import stretch
from .elementwise import astype, maximum, where
from .shapes import arange, concatenate, greatest, ones, zeros, zeros_like
from .views import flip, ravel

_MOST_SELECTED = 2048
"""The most elements that a GPU takes from a long row without sorting it."""


def _positions(array: Tracer, axis: int) -> Tracer:
    return lift(generate(array.shape, lambda *index: index[axis]))


def _along(axis: int | None, nest: Nest) -> tuple[list[Tracer], trees.Structure, int]:
    fields, structure = as_fields("sort", trees.map_leaves(ravel, nest) if axis is None else nest)
    return fields, structure, as_axis(axis or 0, fields[0].ndim)


def _directions(keys: Nest, descending: bool | Sequence[bool]) -> Sequence[bool]:
    if isinstance(keys, list):
        message = "the keys are an array or a tuple of arrays; make an array with acc.asarray"
        raise located(TypeError, message)
    count = len(trees.flatten(keys)[0])
    directions = descending if isinstance(descending, Sequence) else [descending] * count
    if not count or len(directions) != count:
        message = f"expected one or more keys, each with a direction, not {count} keys"
        raise located(ValueError, f"{message} and {len(directions)} directions")
    return directions


@public
def sort(
    x: Nest,
    axis: int | None = -1,
    descending: bool | Sequence[bool] = False,
    *,
    values: Nest = None,
    stable: bool | None = True,
) -> Nest:
    """As `numpy.sort`. Equal keys keep their order, also when descending.

    `x` may be a tuple of keys, the most significant first, and `descending` may then have an item
    for each. `values` are arrays that move with the keys; the result is then `(keys, values)`.
    """
    directions = _directions(x, descending)
    fields, structure, axis = _along(axis, x if values is None else (x, values))
    return structure.build(structured.sort(fields, directions, axis))


@public
def argsort(
    x: Nest,
    axis: int | None = -1,
    descending: bool | Sequence[bool] = False,
    *,
    stable: bool | None = True,
) -> Tracer:
    """As `numpy.argsort`, and always stable. The keys and directions are as for `sort`."""
    directions = _directions(x, descending)
    keys, _, along = _along(axis, x)
    order = structured.sort([*keys, _positions(keys[0], along)], directions, along)[-1]
    order.value.is_distinct = order.ndim == 1
    return order


@public
def sort_seg(
    x: Nest,
    *,
    lengths: Operand = None,
    offsets: Operand = None,
    descending: bool | Sequence[bool] = False,
    values: Nest = None,
) -> Nest:
    """Sorts each segment of the last axis, which they must cover. The rest is as for `sort`."""
    directions = _directions(x, descending)
    fields, structure, axis = _along(-1, x if values is None else (x, values))
    shape = fields[0].shape
    places = arange(shape[axis])
    starts = scan_seg(lambda start, _: start, places, lengths=lengths, offsets=offsets)
    # A narrow key halves the passes that the segments cost.
    count = lift(offsets if lengths is None else lengths).shape[0]
    require(count < 2**32, "sort_seg takes fewer than 2^32 segments, not {0}", count)
    numbers = scan(operator.add, astype(starts == places, dtypes.uint32))
    moved = structured.sort([stretch(numbers, shape), *fields], [False, *directions], axis)
    return structure.build(moved[1:])


@public
def top_k(x: Operand, k: Operand, axis: int = -1) -> tuple[Tracer, Tracer]:
    """The `k` greatest elements and their indices, greatest first, the lowest index on a tie."""
    (keys,), _, axis = _along(operator.index(axis), lift(x))
    count, n = as_index(k, "k"), keys.shape[axis]
    require((count >= 0) & (count <= n), "top_k cannot take {0} of {1} elements", count, n)
    values, indices = structured.sort([keys, _positions(keys, axis)], [True], axis, count)
    return values, indices


def _ends(kth: Any, n: Extent) -> tuple[Extent, Extent]:
    """How many elements must be in order at the start of a row, and how many at its end."""
    if isinstance(kth, np.ndarray | range):
        kth = np.asarray(kth).tolist()
    front: Extent = 0
    back: Extent = 0
    for item in kth if isinstance(kth, list | tuple) else [kth]:
        if getattr(item, "ndim", 0):
            ends = map(lambda k: _ends_for(as_index(k, "kth"), n), ravel(item))
            own: list[Extent] = [scalar(fold(maximum, each, 0)) for each in ends]
        else:
            own = list(_ends_for(as_index(item, "kth"), n))
        front, back = greatest(front, as_index(own[0])), greatest(back, as_index(own[1]))
    return front, back


def _ends_for(k: Extent, n: Extent) -> tuple[Extent, Extent]:
    """As NumPy does, this accepts any position in an empty row."""
    is_inside = lift((n == 0) | ((k >= -n) & (k < n)))
    message = "kth is {0}, which is out of bounds for the extent {1}"
    position = checked(convert(k, int), is_inside, "size", message, k, n)
    if isinstance(k, int) and -_MOST_SELECTED <= k < _MOST_SELECTED:
        return (k + 1, 0) if k >= 0 else (0, -k)
    position = where(position < 0, position + n, position)
    is_early = position < n - position
    return where(is_early, position + 1, 0), where(is_early, 0, n - position)


def _select(keys: Tracer, axis: int, front: Extent, back: Extent, wants_indices: bool) -> Tracer:
    """Sorts so many elements at each end of a row. The others keep their order between them."""
    positions = _positions(keys, axis)
    moved = positions if wants_indices else keys

    def sent_to(places: Tracer, keep: Tracer | None = None) -> Callable[..., Any]:
        return lambda *index: (
            True if keep is None else read(keep, index),
            [*index[:axis], read(places, index), *index[axis + 1 :]],
        )

    def choose(count: Extent, is_back: bool) -> tuple[Tracer, Tracer]:
        # From a reversed row, so that the two ends never choose the same of equal elements.
        row = [flip(each, axis) if is_back else each for each in (keys, positions)]
        values, indices = structured.sort(row, [is_back], axis, count)
        chosen = indices if wants_indices else values
        return flip(chosen, axis) if is_back else chosen, indices

    nothing = (*[slice(None)] * axis, slice(0))
    is_left, ends = ones(keys.shape, bool), [moved[nothing], moved[nothing]]
    for side, count in enumerate((front, back)):
        if not is_static(count, 0):
            some = functools.partial(choose, count, side == 1)
            ends[side], indices = cond(
                count > 0, some, lambda: (moved[nothing].copy(), positions[nothing].copy())
            )
            is_left = permute_by(None, is_left, [zeros_like(indices, bool)], sent_to(indices), True)

    places, _ = scan(operator.add, astype(is_left, int), front, axis, exclusive=True)
    gap = [n - front - back if k == axis else n for k, n in enumerate(keys.shape)]
    frame = concatenate([ends[0], zeros(gap, moved.dtype), ends[1]], axis)
    return lift(permute_by(None, frame, [moved], sent_to(places, is_left), True))


def _partition(
    x: Operand, kth: Any, axis: int | None, kind: str, order: None, wants_indices: bool
) -> Tracer:
    if kind != "introselect" or order is not None:
        raise located(ValueError, "a partition's kind is 'introselect', and it takes no order")
    (keys,), _, along = _along(axis, lift(x))
    n = keys.shape[along]
    front, back = _ends(kth, n)
    result: Tracer = cond(
        (n > 2 * _MOST_SELECTED) & (greatest(front, back) <= _MOST_SELECTED),
        lambda: _select(keys, along, front, back, wants_indices),
        lambda: (argsort if wants_indices else sort)(keys, along),
    )
    result.extents = keys.shape
    return result


@public
def partition(
    x: Operand, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Tracer:
    """As `numpy.partition`, which leaves the order between the positions `kth` open.

    Positions near the ends of a long row cost a selection and a split, and others a sort.
    """
    return _partition(x, kth, axis, kind, order, wants_indices=False)


@public
def argpartition(
    x: Operand, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Tracer:
    """As `numpy.argpartition`. See `partition`."""
    return _partition(x, kth, axis, kind, order, wants_indices=True)
