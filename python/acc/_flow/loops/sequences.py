"""What a `for` goes through, as a count and a function from a position to an item."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from acc._flow.calls import callee
from acc._flow.hosts import is_host_array
from acc._flow.state import are_same, refusal
from acc._trace import integers, ir, knowledge, ranges, scalars
from acc._trace.lists import TracedList
from acc._trace.tracer import Extent, Tracer, is_static
from acc._trace.values import as_index, convert, lift, require
from acc.locations import TraceError, located
from acc.numpy.shapes import greatest, least

_ENDLESS = ranges.EXTENT.high


def _known(n: Extent) -> Extent:
    known = knowledge.value_of(n)
    return n if known is None else int(known)


@dataclass(frozen=True)
class Counted:
    count: Extent
    item: Callable[[Extent], Any]
    """For a position that is a Python number, it gives Python's numbers where it can."""
    span: tuple[Extent, Extent] | None = None
    """If the items are consecutive integers, the first and the one after the last."""

    def __len__(self) -> int:
        count = _known(self.count)
        if isinstance(count, Tracer):
            raise located(
                TraceError, "Python cannot iterate a number of times that depends on data"
            )
        return count

    def __iter__(self) -> Iterator[Any]:
        return map(self.item, range(len(self)))


def _distance(start: Extent, stop: Extent) -> Extent:
    """It is a Python number for `range(i - 1, i + 2)`."""
    if isinstance(start, Tracer) and isinstance(stop, Tracer):
        first, last = integers.as_sum(start), integers.as_sum(stop)
        if first.base is last.base:
            return last.offset - first.offset
    return integers.plus(stop, -start) if isinstance(start, int) else stop - start


def _bounds(n: Extent) -> ranges.Range:
    return ranges.Range(n, n) if isinstance(n, int) else n.bounds or ranges.ANY


def _range(*bounds: Any) -> Counted:
    if not any(type(each) is Tracer for each in bounds):
        return _of_range(range(*bounds))
    given = [as_index(each, "a range's bound") for each in bounds]
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    require(step != 0, "a range's step cannot be zero")
    if is_static(step, 1) or is_static(step, -1):
        count = _distance(start, stop) if step == 1 else _distance(stop, start)
    else:
        count = -(_distance(stop, start) // step)
    return _steps(start, stop, step, greatest(count, 0))


def _of_range(numbers: range) -> Counted:
    return _steps(numbers.start, numbers.stop, numbers.step, len(numbers))


def _steps(start: Extent, stop: Extent, step: Extent, count: Extent) -> Counted:
    def item(position: Extent) -> Extent:
        if isinstance(position, int):
            return integers.plus(_known(start), position * _known(step))
        if is_static(start, 0) and is_static(step, 1):
            return position
        # It lies between the bounds, so it needs no check for overflow.
        offset = scalars.op("arith.muli", position, convert(step, int))
        result = scalars.op("arith.addi", convert(start, int), offset)
        first, last, by = map(_bounds, (start, stop, step))
        low = first.low if by.low > 0 else min(first.low, last.low + 1)
        high = first.high if by.high < 0 else max(first.high, last.high - 1)
        result.bounds = ranges.Range(low, high, first.wraps or last.wraps)
        result.is_natural = low >= 0
        return result

    return Counted(count, item, (start, stop) if is_static(step, 1) else None)


def _of_list(items: TracedList) -> Counted:
    state = [*items.state()]

    def item(position: Extent) -> Any:
        if not are_same(state, [*items.state()]):
            raise refusal("cannot change a list that it goes through; use `while` and pop")
        return items[position]

    return Counted(items.length(), item)


def counted(iterable: Any) -> Counted | None:
    """None for what only Python can go through, such as a list."""
    if type(iterable) is Counted:
        return iterable
    if type(iterable) is range:
        return _of_range(iterable)
    if type(iterable) is Tracer and iterable.ndim:
        return Counted(iterable.shape[0], iterable.__getitem__)
    if isinstance(iterable, TracedList):
        return _of_list(iterable)
    if is_host_array(iterable) and iterable.ndim:
        return Counted(len(iterable), lambda k: (iterable if type(k) is int else lift(iterable))[k])
    return None


def _reversed(items: Counted) -> Counted:
    last = items.count - 1
    if items.span:
        start, stop = items.span
        return _steps(stop - 1, start - 1, -1, items.count)
    return Counted(
        items.count, lambda k: items.item((_known(last) if type(k) is int else last) - k)
    )


def _enumerate(items: Counted, start: Extent = 0) -> Counted:
    return Counted(items.count, lambda k: (integers.plus(k, start), items.item(k)))


def _zip(*columns: Counted, strict: bool = False) -> Counted:
    counts = [each.count for each in columns]
    for other in counts[1:] if strict else ():
        require(other == counts[0], "zip is given {0} items and {1}", counts[0], other)
    return Counted(functools.reduce(least, counts), lambda k: tuple(x.item(k) for x in columns))


def _product(*factors: Counted, repeat: int = 1) -> Counted:
    factors *= operator.index(repeat)

    def item(position: Extent) -> tuple[Any, ...]:
        found = []
        for each in reversed(factors):
            count = _known(each.count) if type(position) is int else each.count
            position, k = divmod(position, count)
            found.append(each.item(k))
        return tuple(reversed(found))

    return Counted(math.prod(each.count for each in factors), item)


def _ndindex(*shape: Any) -> Counted:
    return _product(*map(_range, shape[0] if shape and type(shape[0]) is tuple else shape))


def _ndenumerate(array: Any) -> Any:
    if type(array) is not Tracer:
        return np.ndenumerate(array)
    indices = _ndindex(array.shape)
    return Counted(indices.count, lambda k: (index := indices.item(k), array[index]))


def _count(start: Any = 0, step: Any = 1) -> Any:
    if not all(type(each) is int for each in (start, step)):
        return itertools.count(start, step)
    return Counted(_ENDLESS, lambda k: start + k * step)


def _of_sequences(original: Any, ours: Callable[..., Counted], most: int | None) -> Any:
    """Our function serves if the first arguments, or all, are counted."""

    def function(*arguments: Any, **options: Any) -> Any:
        sequences = [counted(each) for each in arguments[:most]]
        if sequences and not any(each is None for each in sequences):
            return ours(*sequences, *arguments[len(sequences) :], **options)
        return original(*arguments, **options)

    return function


_ITERATORS: dict[int, Callable[..., Any]] = {
    id(range): _range,
    id(np.ndindex): _ndindex,
    id(np.ndenumerate): _ndenumerate,
    id(itertools.count): _count,
    id(reversed): _of_sequences(reversed, _reversed, 1),
    id(enumerate): _of_sequences(enumerate, _enumerate, 1),
    id(zip): _of_sequences(zip, _zip, None),
    id(itertools.product): _of_sequences(itertools.product, _product, None),
}


def iterating(function: Any) -> Any:
    """What to call in the head of a `for`."""
    is_ours = id(function) in _ITERATORS and ir.active.get() is not None
    return _ITERATORS[id(function)] if is_ours else callee(function)
