"""Python's slices and negative subscripts, on extents that are known only at run time.

The arithmetic is kept plain for the compiler. A start that is a constant stays one, and slices that
drop equally many elements, as `x[:-2]`, `x[1:-1]` and `x[2:]` do, get one value as their length.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from acc._trace import scalars, windows
from acc._trace.integers import as_sum, plus, trimmed
from acc._trace.knowledge import value_of
from acc._trace.tracer import Extent, Operand, Shape, Tracer
from acc._trace.values import as_index, checked, convert
from acc.locations import TraceError, located
from acc.primitives.slicing import NEW_AXIS, Axis, Slicing, nearby

from .elementwise import minimum
from .shapes import greatest, least


def wrap(subscript: Operand, extent: Extent) -> Extent:
    """Counts from the end if that lands inside, so that an error shows the subscript as given."""
    i = as_index(subscript)
    if i >= 0 if isinstance(i, int) else i.is_natural:
        return i
    wrapped = convert(i + extent, int)
    is_inside = scalars.compare("ult", wrapped, convert(extent, int))
    return scalars.select(is_inside, wrapped, convert(i, int))


def inside(subscript: Extent, extent: Extent, axis: int) -> Tracer:
    i, n = convert(subscript, int), convert(extent, int)
    message = f"index {{0}} is out of bounds for axis {axis} of extent {{1}}"
    return checked(i, scalars.compare("ult", i, n), "bounds", message, i, n)


def _distance_from_end(bound: Tracer, extent: Extent) -> int | None:
    """If it is a constant, as for `x[:n - 1]`, and clamping gives the same for a small extent."""
    if isinstance(extent, int):
        return None
    (base, offset, _), (its_base, end, _) = as_sum(bound), as_sum(extent)
    if base is not its_base or not scalars.is_nonnegative(base):
        return None
    # A negative bound counts from the end, which for -1 and -2 may still be at or before 0.
    return max(end - offset, 0) if offset >= min(end - 2, 0) else None


def _edge(bound: Extent, extent: Extent, is_backwards: bool) -> Extent:
    """From 0 to the extent. Going backwards, an edge is one past its index."""
    shift = int(is_backwards)
    if isinstance(bound, int):
        i = nearby(bound)
        return least(i + shift, extent) if i >= 0 else trimmed(extent, -(i + shift))
    if not is_backwards and (distance := _distance_from_end(bound, extent)) is not None:
        return trimmed(extent, distance)
    position = minimum(bound, nearby(2**63))
    if not scalars.is_nonnegative(position):
        position = scalars.select(position < 0, position + extent, position)
        return least(greatest(plus(position, shift), 0), extent)
    return least(plus(position, shift), extent)


def has_traced_step(key: Any) -> bool:
    """Whether it is a slice whose step depends on data, or on a loop's counter."""
    return isinstance(key, slice) and key.step is not None and value_of(key.step) is None


def _step(key: slice) -> Extent:
    if not has_traced_step(key):
        return 1 if key.step is None else nearby(operator.index(key.step))
    step = convert(as_index(key.step), int)
    if not scalars.is_nonnegative(step):
        raise located(
            TraceError, "a slice's step that depends on data must be known to be positive"
        )
    return checked(minimum(step, nearby(2**63)), step != 0, "size", "a slice's step cannot be zero")


class Span(NamedTuple):
    """The indices that a slice takes of an axis."""

    start: Extent
    step: Extent
    length: Extent

    @classmethod
    def of(cls, key: slice, extent: Extent) -> Span:
        step = _step(key)
        if isinstance(step, Tracer):
            start, _, span = cls.of(slice(key.start, key.stop), extent)
            return cls(start, step, (span + step - 1) // step)
        if step == 0:
            raise located(ValueError, "a slice's step cannot be zero")
        bounds = (key.start, key.stop) if step > 0 else (key.stop, key.start)
        low, high = (None if bound is None else as_index(bound) for bound in bounds)
        if step > 0 and isinstance(low, Tracer) and isinstance(high, Tracer):
            width = windows.length(low, high, extent)
            if width is not None:
                return cls(low, step, (width + step - 1) // step)
        last = extent if high is None else _edge(high, extent, step < 0)
        first: Extent
        if low is None or (isinstance(low, int) and low >= 0):
            # If this lies past the end then the slice is empty, so it needs no clamping.
            first = 0 if low is None else nearby(low) + (step < 0)
            span = trimmed(last, first)
        else:
            first = _edge(low, extent, step < 0)
            span = last - first if high is None else greatest(last - first, 0)
        count = span if abs(step) == 1 else plus(span, abs(step) - 1) // abs(step)
        return cls(first if step > 0 else plus(last, -1), step, count)


def slicing_of(shape: Shape, items: Sequence[Any], check: bool = False) -> Slicing:
    """Each item is None, or an integer or a slice for the next axis. `check` tests the integers."""
    starts: list[Extent] = []
    axes = []
    for item in items:
        k = len(starts)
        if item is None:
            axes.append(NEW_AXIS)
        elif isinstance(item, slice):
            start, step, length = Span.of(item, shape[k])
            assert isinstance(step, int)
            starts.append(start)
            axes.append(Axis(k, step, length))
        else:
            starts.append(wrap(item, shape[k]))
            if check:
                inside(starts[k], shape[k], k)
    return Slicing(tuple(starts), tuple(axes))
