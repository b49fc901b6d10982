"""NumPy's subscripts, to read with (`xs[key]`) and to update with (`xs.at[key]`).

A key becomes a shape, and a function from an index of that shape to one of the array.
Reading is a backward permutation by that function, and updating a forward one.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from . import dtypes, ir, primitives, scalars
from .broadcasting import stretch_to
from .collectives import Operator, check_type, permute, permute_by
from .elementwise import astype, maximum, minimum
from .locations import located
from .shapes import asarray, broadcast_arrays, greatest, least, ravel
from .tracer import Extent, Nest, Operand, Shape, Tracer, is_static, same_extent
from .values import as_axis, as_index, convert, lift, read, require, settle, type_of


def _wrap(subscript: Operand, extent: Extent) -> Extent:
    """Counts from the end if that lands inside, so that an error shows the subscript as given."""
    i = as_index(subscript)
    if i >= 0 if isinstance(i, int) else i.is_natural:
        return i
    wrapped = convert(i + extent, int)
    is_inside = scalars.op("arith.cmpi ult,", wrapped, convert(extent, int), result=dtypes.bool_)
    return scalars.select(is_inside, wrapped, convert(i, int))


class _Range(NamedTuple):
    start: Extent
    step: int
    length: Extent

    @classmethod
    def of(cls, key: slice, extent: Extent) -> _Range:
        step = 1 if key.step is None else operator.index(key.step)
        if step == 0:
            raise located(ValueError, "a slice's step cannot be zero")

        def edge(bound: Operand, default: Extent) -> Extent:
            """Going backwards, the edges are one past the indices."""
            if bound is None:
                return default
            i, shift = as_index(bound), int(step < 0)
            if isinstance(i, int):
                return least(i + shift, extent) if i >= 0 else greatest(extent + (i + shift), 0)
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
    return isinstance(item, Tracer) and item.ndim > 0 and dtypes.kind(item.type) == "b"


def _is_subscript(item: Any) -> bool:
    return not (item is None or item is ... or isinstance(item, slice))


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
    """An item for each axis, among the Nones: a slice, an integer or an array of integers."""
    items = _items(key)
    widths = [x.ndim if _is_mask(x) else int(x is not None and x is not ...) for x in items]
    ellipses = sum(item is ... for item in items)
    if sum(widths) > array.ndim or ellipses > 1:
        raise located(IndexError, f"too many indices for an array of rank {array.ndim}")
    expanded: list[Any] = []
    for item in items if ellipses else [*items, ...]:
        if item is ...:
            expanded += [slice(None)] * (array.ndim - sum(widths))
        elif _is_mask(item):
            _check_mask(item, array.shape[sum(x is not None for x in expanded) :])
            expanded += nonzero(item)
        else:
            expanded.append(item)
    return expanded


def _select(array: Tracer, items: list[Any]) -> tuple[Shape, Callable[..., list[Extent]]]:
    extents = iter(array.shape)
    sizes = [1 if item is None else next(extents) for item in items]
    ranges = {
        k: _Range.of(item or slice(None), sizes[k])
        for k, item in enumerate(items)
        if not _is_subscript(item)
    }
    gathering = [k for k, item in enumerate(items) if getattr(item, "ndim", 0)]
    stretched = broadcast_arrays(*(items[k] for k in gathering)) if gathering else ()
    gathers = dict(zip(gathering, stretched, strict=True))
    block = stretched[0].shape if stretched else ()
    # The axes of index arrays take their place if they are adjacent, and else go first.
    places = [k for k in range(len(items)) if k not in ranges]
    at = places[0] if places and places[-1] - places[0] < len(places) else 0
    counts = [each.length for each in ranges.values()]

    def locate(*index: Tracer) -> list[Extent]:
        inner = index[at : at + len(block)]
        outer = dict(zip(ranges, index[:at] + index[at + len(block) :], strict=True))
        return [
            ranges[k].at(outer[k])
            if k in ranges
            else _wrap(read(gathers[k], inner) if k in gathers else item, sizes[k])
            for k, item in enumerate(items)
            if item is not None
        ]

    return (*counts[:at], *block, *counts[at:]), locate


def _is_whole(item: Any) -> bool:
    if not isinstance(item, slice):
        return False
    return (
        item.start is None and item.stop is None and (item.step is None or is_static(item.step, 1))
    )


def subscript(array: Tracer, key: Any) -> Tracer:
    if (
        _is_mask(mask := (_items(key) or [None])[0])
        and type(key) is not tuple
        and mask.ndim == array.ndim
    ):
        _check_mask(mask, array.shape)
        return lift(primitives.filter(lambda pair: pair[0], (ravel(mask), ravel(array)))[1])
    items = _expand(array, key)
    if all(map(_is_whole, items)):
        return array
    if all(item is None or _is_whole(item) for item in items):
        extents = [1 if item is None else None for item in items]
        return primitives.replicate(primitives.as_array(array), extents)
    if all(map(_is_subscript, items)):

        def element(*subscripts: Operand) -> Tracer:
            return read(array, list(map(_wrap, subscripts, array.shape)))

        if any(getattr(item, "ndim", 0) for item in items):
            return lift(primitives.map(element, *broadcast_arrays(*items)))
        if ir.current().region.scalar_op:
            return element(*items)
    return lift(primitives.backpermute(array, *_select(array, items)))


class Update(NamedTuple):
    """`xs.at[key]`. Each method gives a new array; repeated indices all take effect."""

    array: Tracer
    key: Any

    def apply(self, combine: Operator | None, values: Operand) -> Tracer:
        array, items = self.array, _expand(self.array, self.key)
        if not dtypes.same(dtypes.promote(type_of(values), array.dtype), array.dtype):
            check_type(values, array.dtype, "the update")
        shape, locate = _select(array, items)
        sent = stretch_to(astype(values, array.dtype), shape)
        unique = not any(getattr(item, "ndim", 0) for item in items)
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
    indices = primitives.generate(mask.shape, lambda *index: index)
    return tuple(primitives.filter(lambda item: item[0], [ravel(a) for a in (mask, *indices)])[1:])


def take(x: Operand, indices: Operand, axis: int | None = None) -> Tracer:
    """As `numpy.take`."""
    if axis is None:
        return ravel(x)[indices]
    return lift(x)[(*[slice(None)] * as_axis(axis, lift(x).ndim), indices)]


def scatter(indices: Any, defaults: Nest, values: Nest) -> Nest:
    """A copy of `defaults` with `values[i]` at `indices[i]`."""
    return permute(None, defaults, indices, values)
