"""Strided parts of arrays, to read and to update."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from acc._trace import integers, ranges
from acc._trace.tracer import Extent, Shape, Tracer, is_static, same_extent
from acc._trace.values import convert, define, emit

from .arrays import as_array
from .structured import replicate, transpose

_FAR = 2 * ranges.EXTENT.high


def nearby(n: int) -> int:
    """A bound or a step that is far from 0 means the same as one that is further."""
    return min(max(n, -_FAR), _FAR)


def advance(start: Extent, count: Extent, step: int) -> Extent:
    """`start + count * step`."""
    if isinstance(count, int):
        return integers.plus(start, nearby(count * step))
    if step < 0:
        return start - (count if step == -1 else count * -step)
    distance = count if step == 1 else count * step
    return distance if is_static(start, 0) else distance + start


class Axis(NamedTuple):
    source: int | None
    """The array's axis along which it runs. With none, it is a new axis of length 1."""
    step: int
    length: Extent


NEW_AXIS = Axis(None, 1, 1)


@dataclass(frozen=True, eq=False)
class Slicing:
    """What integers, slices, new axes and transposes select of an array."""

    starts: tuple[Extent, ...]
    """The array's index of the first element. It may lie outside if there is none."""
    axes: tuple[Axis, ...]

    @classmethod
    def of_axes(cls, shape: Shape, sources: Sequence[int | None]) -> Slicing:
        """Takes these axes whole, and the others at 0."""
        axes = (NEW_AXIS if k is None else Axis(k, 1, shape[k]) for k in sources)
        return cls((0,) * len(shape), tuple(axes))

    @property
    def shape(self) -> Shape:
        return tuple(axis.length for axis in self.axes)

    def __call__(self, *index: Extent) -> list[Extent]:
        """The array's index for one of the part's."""
        found = list(self.starts)
        for (source, step, _), i in zip(self.axes, index, strict=True):
            if source is not None:
                found[source] = advance(found[source], i, step)
        return found

    def within(self, outer: Slicing) -> Slicing | None:
        """This part of a part, as one of the whole. None if it may leave a new axis empty."""
        axes = []
        for source, step, length in self.axes:
            along = NEW_AXIS if source is None else outer.axes[source]
            if along.source is None and not is_static(length, 1):
                return None
            axes.append(Axis(along.source, nearby(along.step * step), length))
        return Slicing(tuple(outer(*self.starts)), tuple(axes))

    def take(self, array: Tracer) -> Tracer:
        part, sources = as_array(array), self._sources
        if not self._is_whole(array.shape):
            kept = sorted(axis for axis in self.axes if axis.source is not None)
            whole, part = part, define(array.type, tuple(axis.length for axis in kept))
            self._emit("tensor.extract_slice", whole, part)
            part.is_ordered = part.ndim < 2 or whole.is_ordered
        part = transpose(part, [sorted(sources).index(k) for k in sources])
        if len(sources) == len(self.axes):
            return part
        return replicate(part, [1 if axis.source is None else None for axis in self.axes])

    def put(self, array: Tracer, values: Tracer) -> Tracer:
        """A copy of the array in which the part has these values, which are of its shape."""
        old = sorted((x.source, k) for k, x in enumerate(self.axes) if x.source is not None)
        part = Slicing.of_axes(values.shape, [k for _, k in old]).take(values)
        if self._is_whole(array.shape):
            return part
        result = define(array.type, array.shape)
        self._emit("tensor.insert_slice", part, result, into=[as_array(array)])
        return result

    @property
    def _sources(self) -> list[int]:
        return [axis.source for axis in self.axes if axis.source is not None]

    def _is_whole(self, shape: Shape) -> bool:
        return (
            len(self._sources) == len(shape)
            and all(is_static(start, 0) for start in self.starts)
            and all(k is None or (by == 1 and same_extent(n, shape[k])) for k, by, n in self.axes)
        )

    def _emit(self, name: str, source: Tracer, result: Tracer, **groups: Sequence[Tracer]) -> None:
        """A size is a literal only for an axis that is dropped, since literals show in types."""
        offsets = [0 if is_static(i, 0) else convert(i, int) for i in self.starts]
        sizes: list[Extent] = [1] * len(offsets)
        strides = [1] * len(offsets)
        for k, step, length in self.axes:
            if k is not None:
                sizes[k], strides[k] = convert(length, int), step
        attributes = {"strides": strides}
        emit(name, [source], [result], (), attributes, offsets=offsets, sizes=sizes, **groups)
