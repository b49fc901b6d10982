"""NumPy's subscripts, to read with (`xs[key]`) and to update with (`xs[key] = v`, `xs.at[key]`).

A key becomes a shape, and a function from an index of that shape to one of the array.
Reading is a backward permutation by that function, and updating a forward one.
"""

from __future__ import annotations

import functools
import itertools
import operator
from typing import Any, NamedTuple

from acc import dtypes
from acc._trace import ir, places, ranges, scalars
from acc._trace.places import Locator, View
from acc._trace.tracer import Extent, Nest, Operand, Shape, Tracer, is_static, same_extent
from acc._trace.values import (
    as_axis,
    as_index,
    checked,
    convert,
    lift,
    read,
    require,
    settle,
    type_of,
)
from acc.locations import located
from acc.primitives import arrays
from acc.primitives.collectives import Operator, check_type, permute, permute_by

from . import updates
from .broadcasting import stretch_to
from .elementwise import astype, coerce, maximum, minimum, where
from .shapes import asarray, greatest, least
from .views import broadcast_arrays, ravel, squeeze

_FAR = 2 * ranges.EXTENT.high
"""A slice's bound or step that is further from 0 means the same as this."""


def _wrap(subscript: Operand, extent: Extent) -> Extent:
    """Counts from the end if that lands inside, so that an error shows the subscript as given."""
    i = as_index(subscript)
    if i >= 0 if isinstance(i, int) else i.is_natural:
        return i
    wrapped = convert(i + extent, int)
    is_inside = scalars.op("arith.cmpi ult,", wrapped, convert(extent, int), result=dtypes.bool_)
    return scalars.select(is_inside, wrapped, convert(i, int))


def _inside(subscript: Extent, extent: Extent, axis: int) -> Tracer:
    i, n = convert(subscript, int), convert(extent, int)
    message = f"index {{0}} is out of bounds for axis {axis} of extent {{1}}"
    is_inside = scalars.op("arith.cmpi ult,", i, n, result=dtypes.bool_)
    return checked(i, is_inside, "bounds", message, i, n)


class _Range(NamedTuple):
    start: Extent
    step: int
    length: Extent

    @classmethod
    def of(cls, key: slice, extent: Extent) -> _Range:
        step = 1 if key.step is None else min(max(operator.index(key.step), -_FAR), _FAR)
        if step == 0:
            raise located(ValueError, "a slice's step cannot be zero")

        def edge(bound: Operand, default: Extent) -> Extent:
            """Going backwards, the edges are one past the indices."""
            if bound is None:
                return default
            i, shift = as_index(bound), int(step < 0)
            if isinstance(i, int):
                i = min(max(i, -_FAR), _FAR)
                return least(i + shift, extent) if i >= 0 else greatest(extent + (i + shift), 0)
            i = minimum(i, _FAR)
            position = scalars.select(i < 0, i + extent, i) + shift
            return least(greatest(position, 0), extent)

        low, high = (key.start, key.stop) if step > 0 else (key.stop, key.start)
        first, last = edge(low, 0), edge(high, extent)
        span = last if is_static(first, 0) else last - first
        span = span if low is None or high is None else greatest(span, 0)
        count = span if abs(step) == 1 else (span + (abs(step) - 1)) // abs(step)
        return cls(first if step > 0 else last - 1, step, count)

    def at(self, i: Tracer) -> Tracer:
        if self.step == 1:
            return i if is_static(self.start, 0) else i + self.start
        return self.start + i * self.step if self.step > 0 else self.start - i * -self.step


def _is_mask(item: Any) -> bool:
    return _has_axes(item) and dtypes.kind(item.type) == "b"


def _is_subscript(item: Any) -> bool:
    return not (item is None or item is ... or isinstance(item, slice))


def _has_axes(item: Any) -> bool:
    return isinstance(item, Tracer) and item.ndim > 0


def _items(key: Any) -> list[Any]:
    items = [
        asarray(x) if isinstance(x, list) else x for x in (key if type(key) is tuple else [key])
    ]
    return [settle(item) if _is_subscript(item) else item for item in items]


def _check_mask(mask: Tracer, shape: Shape) -> None:
    for n, m in zip(mask.shape, shape, strict=False):
        if not same_extent(n, m):
            require(n == m, "a mask of extent {0} does not fit an axis of extent {1}", n, m)


def _expand(array: Tracer, key: Any) -> list[Any]:
    """An item for each axis, among the Nones: a slice, an integer or an array of integers.

    An ellipsis that stands for no axis is kept where it parts two index arrays.
    """
    items = _items(key)
    widths = [x.ndim if _is_mask(x) else int(x is not None and x is not ...) for x in items]
    ellipses = sum(item is ... for item in items)
    if sum(widths) > array.ndim or ellipses > 1:
        raise located(IndexError, f"too many indices for an array of rank {array.ndim}")
    expanded: list[Any] = []
    for item in items if ellipses else [*items, ...]:
        if item is ...:
            does_part = ellipses and any(map(_has_axes, items))
            expanded += [slice(None)] * (array.ndim - sum(widths)) or [...] * does_part
        elif _is_mask(item):
            _check_mask(item, array.shape[sum(x is not None and x is not ... for x in expanded) :])
            expanded += nonzero(item)
        else:
            expanded.append(item)
    return expanded


def _select(array: Tracer, key: list[Any]) -> tuple[Shape, Locator]:
    """The function takes `check=True` to test subscripts against this array's own extents."""
    items = [item for item in key if item is not ...]
    extents = iter(array.shape)
    sizes = [1 if item is None else next(extents) for item in items]
    spans = {
        k: _Range.of(item or slice(None), sizes[k])
        for k, item in enumerate(items)
        if not _is_subscript(item)
    }
    gathering = [k for k, item in enumerate(items) if _has_axes(item)]
    stretched = broadcast_arrays(*(items[k] for k in gathering)) if gathering else ()
    gathers = dict(zip(gathering, stretched, strict=True))
    block = stretched[0].shape if stretched else ()
    # The axes of index arrays take their place if they are adjacent, and else go first.
    slots = [k for k, item in enumerate(key) if _is_subscript(item)]
    is_adjacent = slots and slots[-1] - slots[0] < len(slots)
    at = sum(item is not ... for item in key[: slots[0]]) if is_adjacent else 0
    counts = [each.length for each in spans.values()]
    axes = [k for k, item in enumerate(items) if item is not None]

    def locate(*index: Tracer, check: bool = False) -> list[Extent]:
        inner = index[at : at + len(block)]
        outer = dict(zip(spans, index[:at] + index[at + len(block) :], strict=True))

        def position(axis: int, k: int) -> Extent:
            if k in spans:
                return spans[k].at(outer[k])
            i = _wrap(read(gathers[k], inner) if k in gathers else items[k], sizes[k])
            return _inside(i, sizes[k], axis) if check else i

        return [position(axis, k) for axis, k in enumerate(axes)]

    return (*counts[:at], *block, *counts[at:]), locate


def _is_whole(item: Any) -> bool:
    if not isinstance(item, slice):
        return False
    return (
        item.start is None and item.stop is None and (item.step is None or is_static(item.step, 1))
    )


def _whole_mask(array: Tracer, key: Any) -> Tracer | None:
    """The key, if it is a mask with an element for each of the array's."""
    mask: Any = None if type(key) is tuple else _items(key)[0]
    if not _is_mask(mask) or mask.ndim != array.ndim:
        return None
    _check_mask(mask, array.shape)
    return lift(mask)


def _for_writing(array: Tracer, locate: Locator) -> Locator:
    """A write goes to the array's owner, in which an index that is outside a view may lie."""
    return functools.partial(locate, check=isinstance(array.place, View))


def _keeps_rows_together(items: list[Any]) -> bool:
    """Whether they take a contiguous part of a contiguous array."""
    ranged = itertools.dropwhile(_is_subscript, [item for item in items if item is not None])
    first, *rest = [*ranged] or [slice(None)]
    return _is_whole(slice(None, None, first.step)) and all(map(_is_whole, rest))


def _view(array: Tracer, items: list[Any], key: tuple[Any, ...]) -> Tracer:
    is_dense = places.place_of(array).is_dense and _keeps_rows_together(items)
    if all(map(_is_whole, items)):
        view = View(array, places.copy, lambda *index: index, places.copy, is_dense, True, key)
        return places.as_view(array, view)
    shape, locate = _select(array, items)

    def take(elements: Tracer) -> Tracer:
        if all(item is None or _is_whole(item) for item in items):
            extents = [1 if item is None else None for item in items]
            return arrays.replicate(arrays.as_array(elements), extents)
        return lift(arrays.backpermute(elements, shape, locate))

    view = View(array, take, _for_writing(array, locate), None, is_dense, True, key)
    return places.as_view(take(array), view)


def subscript(array: Tracer, key: Any) -> Tracer:
    if (mask := _whole_mask(array, key)) is not None:
        return lift(arrays.filter(lambda pair: pair[0], (ravel(mask), ravel(array)))[1])
    items, given = _expand(array, key), key if type(key) is tuple else (key,)
    if not items:
        return asarray(array) if given else places.copy(array)
    is_element = all(map(_is_subscript, items))

    def element(*subscripts: Operand) -> Tracer:
        return read(array, list(map(_wrap, subscripts, array.shape)))

    if is_element and any(map(_has_axes, items)):
        return lift(arrays.map(element, *broadcast_arrays(*items)))
    if is_element and ir.current().region.scalar_op:
        return element(*items)
    gathers = any(isinstance(item, Tracer) and (item.ndim or item.place) for item in items)
    if not gathers and (not is_element or any(item is ... for item in given)):
        return _view(array, items, given)
    result = lift(arrays.backpermute(array, *_select(array, items)))
    result.is_ordered &= result.ndim < 2 or (_has_axes(items[0]) and items[0].is_ordered)
    return result


def assign(array: Tracer, key: Any, values: Operand) -> None:
    """`array[key] = values`."""
    places.require_writable(array)
    if updates.is_already_there(values, array, key):
        return
    sent = asarray(values, array.dtype)
    if not sent.ndim and (mask := _whole_mask(array, key)) is not None:
        updates.store(array, where(mask, sent, array))
        return
    items = _expand(array, key)
    shape, locate = _select(array, items)
    if sent.ndim > len(shape) and shape:
        sent = squeeze(sent, tuple(range(sent.ndim - len(shape))))
    if all(map(_is_whole, items)):
        updates.store(array, stretch_to(sent, shape) if shape or sent.ndim else sent)
    else:
        unique = not any(map(_has_axes, items))
        updates.store(array, stretch_to(sent, shape), _for_writing(array, locate), unique)


class Update(NamedTuple):
    """`xs.at[key]`. Each method gives a new array; repeated indices all take effect."""

    array: Tracer
    key: Any

    def apply(self, combine: Operator | None, values: Operand) -> Tracer:
        array, items = self.array, _expand(self.array, self.key)
        if not dtypes.same(dtypes.promote(type_of(values), array.dtype), array.dtype):
            check_type(values, array.dtype, "the update")
        shape, locate = _select(array, items)
        sent = stretch_to(coerce(values, array.dtype), shape)
        unique = not any(map(_has_axes, items))
        return lift(permute_by(combine, array, [sent], lambda *i: (True, locate(*i)), unique))

    def set(self, values: Operand) -> Tracer:
        return self.apply(None, values)

    def add(self, values: Operand) -> Tracer:
        return self.apply(operator.add, values)

    def multiply(self, values: Operand) -> Tracer:
        return self.apply(operator.mul, values)

    def min(self, values: Operand) -> Tracer:
        return self.apply(minimum, values)

    def max(self, values: Operand) -> Tracer:
        return self.apply(maximum, values)


class Updater:
    def __init__(self, array: Tracer) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Update:
        return Update(self._array, key)


def nonzero(x: Operand) -> tuple[Tracer, ...]:
    """As `numpy.nonzero`."""
    mask = astype(x, bool)
    indices = arrays.generate(mask.shape, lambda *index: index)
    return tuple(arrays.filter(lambda item: item[0], [ravel(a) for a in (mask, *indices)])[1:])


@updates.takes_out
def take(x: Operand, indices: Operand, axis: int | None = None) -> Tracer:
    """As `numpy.take`."""
    array = ravel(x) if axis is None else lift(x)
    return array[(*[slice(None)] * as_axis(axis or 0, array.ndim), indices)].copy()


def scatter(indices: Any, defaults: Nest, values: Nest) -> Nest:
    """A copy of `defaults` with `values[i]` at `indices[i]`."""
    return permute(None, defaults, indices, values)
