"""What is known, while tracing, of the values of a weak integer.

A weak integer has 64 bits, and a Python integer has any number. An operation needs a check for
overflow only if the range of its exact result does not fit.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from typing import NamedTuple

from acc import dtypes


class Range(NamedTuple):
    low: int
    high: int
    """Inclusive."""
    wraps: bool = False
    """Whether it comes from an index or an element, and so overflows as an int64 does."""

    def within(self, other: Range) -> bool:
        return other.low <= self.low and self.high <= other.high


ANY = Range(-(2**63), 2**63 - 1)
EXTENT = Range(0, 2**48)
FLAG = Range(0, 1)

_STRIDE, _TURNS = 2**8, 2**48
"""A carry that moves by no more than a stride is a count, and no loop has that many turns."""


def limits(of: dtypes.Type) -> Range:
    """The values of an integer type, or of bool."""
    count = 1 << dtypes.bits(of)
    return Range(-count // 2, count // 2 - 1) if dtypes.kind(of) == "i" else Range(0, count - 1)


def _at_corners(function: Callable[..., int]) -> Callable[..., Range]:
    """For a function that is monotonic in each operand."""

    def rule(*operands: Range) -> Range:
        corners = itertools.product(*((each.low, each.high) for each in operands))
        results = list(itertools.starmap(function, corners))
        return Range(min(results), max(results))

    return rule


def _absolute(x: Range) -> Range:
    return Range(max(x.low, -x.high, 0), max(-x.low, x.high))


def _quotient(x: Range, y: Range) -> Range:
    if y.low >= 0:
        return _at_corners(lambda a, b: a // max(b, 1))(x, y)
    if y.high < -1:
        return _at_corners(operator.floordiv)(x, y)
    return Range(-_absolute(x).high, _absolute(x).high)


def _power(base: Range, exponent: Range) -> Range:
    limit = max(_absolute(base).high, 1) ** _count(exponent.high)
    return Range(0 if base.low >= 0 else -limit, limit)


def _count(n: int) -> int:
    """An exponent or a shift. Negative ones are errors, and large ones all overflow."""
    return min(max(n, 0), 64)


def _and(x: Range, y: Range) -> Range:
    masks = [each.high for each in (x, y) if each.low >= 0]
    return Range(0, min(masks)) if masks else _bits(x, y)


def _bits(x: Range, y: Range) -> Range:
    top = 1 << max(x.high, y.high, ~x.low, ~y.low).bit_length()
    return Range(0 if min(x.low, y.low) >= 0 else -top, top - 1)


RULES: dict[str, Callable[..., Range]] = {
    "add": _at_corners(operator.add),
    "subtract": _at_corners(operator.sub),
    "multiply": _at_corners(operator.mul),
    "minimum": _at_corners(min),
    "maximum": _at_corners(max),
    "fmin": _at_corners(min),
    "fmax": _at_corners(max),
    "left_shift": _at_corners(lambda x, n: x << _count(n)),
    "right_shift": _at_corners(lambda x, n: x >> _count(n)),
    "floor_divide": _quotient,
    "remainder": lambda _, y: Range(min(y.low + 1, 0), max(y.high - 1, 0)),
    "fmod": lambda x, _: Range(min(x.low, 0), max(x.high, 0)),
    "power": _power,
    "absolute": _absolute,
    "sign": lambda _: Range(-1, 1),
    "bitwise_and": _and,
    "bitwise_or": _bits,
    "bitwise_xor": _bits,
}
"""By ufunc, a range that holds the exact result."""


def join(first: Range | None, second: Range | None) -> Range | None:
    """For a value that is one or the other."""
    if first is None or second is None:
        return None
    low, high = min(first.low, second.low), max(first.high, second.high)
    return Range(low, high, first.wraps or second.wraps)


def counter(start: Range | None, stop: Range | None) -> Range:
    """For the elements of `range(start, stop)`."""
    start, stop = start or ANY, stop or ANY
    return Range(start.low, max(start.low, stop.high - 1), start.wraps or stop.wraps)


def carried(initial: Range | None) -> Range | None:
    """What to assume of a loop's carry: that it is a count."""
    if initial is None:
        return None
    reach = _STRIDE * _TURNS
    low, high = max(initial.low - reach, ANY.low), min(initial.high + reach, ANY.high)
    return Range(low, high, initial.wraps)


def settled(assumed: Range | None, stepped: Range | None) -> Range | None:
    """What was assumed of a carry if a turn bears it out, and else what holds for any loop."""
    if assumed is None or stepped is None:
        return None
    wraps = assumed.wraps or stepped.wraps
    is_count = stepped.within(Range(assumed.low - _STRIDE, assumed.high + _STRIDE))
    return (assumed if is_count else ANY)._replace(wraps=wraps)
