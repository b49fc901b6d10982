"""NumPy's subscripts, to read with (`xs[key]`) and to update with (`xs[key] = v`, `xs.at[key]`).

A key of integers and slices becomes a `Slicing`. Any other becomes a shape, and a function from an
index of that shape to one of the array. Reading is then a backward permutation by that function,
and updating a forward one.
"""

from __future__ import annotations

import functools
import itertools
import operator
from typing import Any, NamedTuple

from acc import dtypes
from acc._trace import ir, knowledge, places
from acc._trace.places import Locator, View
from acc._trace.tracer import Extent, Nest, Operand, Shape, Tracer, is_static, same_extent
from acc._trace.values import (
    as_axis,
    lift,
    read,
    require,
    settle,
    type_of,
)
from acc.exports import public
from acc.locations import located
from acc.primitives import arrays
from acc.primitives.collectives import Operator, check_type, permute, permute_by
from acc.primitives.slicing import advance

from . import masks, updates
from .broadcasting import broadcast_shapes, stretch
from .elementwise import astype, coerce, maximum, minimum, where
from .shapes import arange, asarray
from .slices import Span, has_traced_step, inside, slicing_of, wrap
from .views import broadcast_arrays, ravel, squeeze


def _is_mask(item: Any) -> bool:
    return _has_axes(item) and dtypes.kind(item.type) == "b"


def _is_subscript(item: Any) -> bool:
    return not (item is None or item is ... or isinstance(item, slice))


def _has_axes(item: Any) -> bool:
    return isinstance(item, Tracer) and item.ndim > 0


def _as_array(item: Any) -> Any:
    if type(item) is range:
        return arange(item.start, item.stop, item.step)
    return asarray(item) if isinstance(item, list) else item


def _items(key: Any) -> list[Any]:
    items = [_as_array(x) for x in (key if type(key) is tuple else [key])]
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
        k: Span.of(item or slice(None), sizes[k])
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
                start, step, _ = spans[k]
                return (
                    advance(start, outer[k], step) if type(step) is int else start + outer[k] * step
                )
            i = wrap(read(gathers[k], inner) if k in gathers else items[k], sizes[k])
            return inside(i, sizes[k], axis) if check else i

        return [position(axis, k) for axis, k in enumerate(axes)]

    return (*counts[:at], *block, *counts[at:]), locate


def _is_slicing(items: list[Any]) -> bool:
    """The host checks a slicing, so a subscript that is on the device stays out of one."""
    return not any(has_traced_step(x) or (isinstance(x, Tracer) and x.is_tensor) for x in items)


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
    locate: Locator
    if _is_slicing(items):
        locate = slicing = slicing_of(array.shape, items)
        take = slicing.take
    else:
        shape, select = _select(array, items)
        take = functools.partial(arrays.backpermute, shape=shape, f=select)
        locate = _for_writing(array, select)
    invert = places.copy if all(map(_is_whole, items)) else None
    return places.as_view(take(array), View(array, take, locate, invert, is_dense, True, key))


def subscript(array: Tracer, key: Any) -> Tracer:
    if (mask := _whole_mask(array, key)) is not None:
        return masks.select(array, mask)
    items, given = _expand(array, key), key if type(key) is tuple else (key,)
    if not items:
        return asarray(array) if given else places.copy(array)
    is_element = all(map(_is_subscript, items))

    def element(*subscripts: Operand) -> Tracer:
        return read(array, list(map(wrap, subscripts, array.shape)))

    if is_element and any(map(_has_axes, items)):
        return lift(arrays.map(element, *broadcast_arrays(*items)))
    if is_element and ir.current().region.scalar_op:
        return element(*items)
    gathers = any(isinstance(item, Tracer) and (item.ndim or item.place) for item in items)
    if not gathers and (not is_element or any(item is ... for item in given)):
        return _view(array, items, given)
    if _is_slicing(items):
        result = slicing_of(array.shape, items).take(array)
    else:
        result = lift(arrays.backpermute(array, *_select(array, items)))
    result.is_ordered &= result.ndim < 2 or (_has_axes(items[0]) and items[0].is_ordered)
    return result


def _may_repeat(key: Any, items: list[Any]) -> bool:
    """Whether a subscript, which expands to the items, may name an element twice."""
    given = [item for item in _items(key) if _has_axes(item)]
    if not given or (len(given) == 1 and _is_mask(given[0])):
        return False
    gathers = [item for item in items if _has_axes(item)]
    first, *others = broadcast_shapes(*(item.shape for item in gathers))
    distinct = (item for item in gathers if item.value.is_distinct)
    return bool(others) or not any(knowledge.are_equal(item.shape[0], first) for item in distinct)


def assign(array: Tracer, key: Any, values: Operand) -> None:
    """`array[key] = values`."""
    places.require_writable(array)
    if updates.is_already_there(values, array, key):
        return
    sent = asarray(values, array.dtype)
    if (mask := _whole_mask(array, key)) is not None:
        everywhere = masks.spread(sent, mask) if sent.ndim else sent
        if everywhere is not None:
            updates.store(array, where(mask, everywhere, array))
            return
    items = _expand(array, key)
    locate: Locator
    if _is_slicing(items):
        locate = slicing_of(array.shape, items, check=isinstance(array.place, View))
        shape = locate.shape
    else:
        shape, select = _select(array, items)
        locate = _for_writing(array, select)
    if sent.ndim > len(shape) and shape:
        sent = squeeze(sent, tuple(range(sent.ndim - len(shape))))
    if all(map(_is_whole, items)):
        updates.store(array, stretch(sent, shape) if shape or sent.ndim else sent)
    else:
        unique = not _may_repeat(key, items)
        in_order = not unique and not all(is_static(n, 1) for n in sent.shape)
        updates.store(array, stretch(sent, shape), locate, unique, in_order)


class Update(NamedTuple):
    """`xs.at[key]`. Each method gives a new array; repeated indices all take effect."""

    array: Tracer
    key: Any

    def apply(self, combine: Operator | None, values: Operand) -> Tracer:
        array, items = self.array, _expand(self.array, self.key)
        if not dtypes.same(dtypes.promote(type_of(values), array.dtype), array.dtype):
            check_type(values, array.dtype, "the update")
        values = coerce(values, array.dtype)
        if combine is None and _is_slicing(items):
            part = slicing_of(array.shape, items)
            return places.copy(part.put(array, stretch(values, part.shape)))
        shape, locate = _select(array, items)
        sent = stretch(values, shape)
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


@public
def nonzero(x: Operand) -> tuple[Tracer, ...]:
    """As `numpy.nonzero`."""
    mask = astype(x, bool)
    indices = arrays.generate(mask.shape, lambda *index: index)
    found = arrays.filter(lambda item: item[0], [ravel(a) for a in (mask, *indices)])[1:]
    for each in found:
        each.value.is_distinct = len(found) == 1
    return tuple(found)


@updates.takes_out
def take(x: Operand, indices: Operand, axis: int | None = None) -> Tracer:
    """As `numpy.take`."""
    array = ravel(x) if axis is None else lift(x)
    return array[(*[slice(None)] * as_axis(axis or 0, array.ndim), indices)].copy()


@public
def scatter(indices: Any, defaults: Nest, values: Nest) -> Nest:
    """A copy of `defaults` with `values[i]` at `indices[i]`."""
    return permute(None, defaults, indices, values)
