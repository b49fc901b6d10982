"""Integers that are Python's on some paths, and have a dtype on the others.

`max(0, x[i])` is one. It is held in the dtype, whose arithmetic wraps where Python's does not. So
it keeps the range of the Python integers that it may be, and arithmetic that takes those out of the
dtype is checked. NumPy warns of the overflow in each case that fails the check.
Where NumPy would make an array or a float of the Python integer, it is widened first.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence

from acc import dtypes
from acc.dtypes import Type

from . import integers, ranges
from .ranges import Range
from .tracer import Operand, Tracer
from .values import bounds_of, checked, convert, type_of

_MESSAGE = (
    "this may be a Python integer, but is held as {0} for another path, and overflows that;"
    " convert it with int() or np.{0}()"
)
_RULES: dict[str, Callable[..., Range]] = {
    **ranges.RULES,
    "invert": lambda x: Range(~x.high, ~x.low),
    "negative": lambda x: Range(-x.high, -x.low),
    "square": lambda x: ranges.RULES["multiply"](x, x),
}


def python_range(operand: Operand) -> Range | None:
    """The Python integers that it may be."""
    if integers.is_pythons(operand) and dtypes.kind(type_of(operand)) in "bi":
        return bounds_of(operand) or ranges.FLAG
    return operand.as_python if type(operand) is Tracer else None


def _clamp(found: Range, of: Type) -> Range:
    limits = ranges.limits(of)
    low, high = (min(max(n, limits.low), limits.high) for n in (found.low, found.high))
    return Range(low, high)


def join(of: Type, paths: Iterable[Range | None]) -> Range | None:
    """For a value of this type, given the `python_range` of each path."""
    found = [each for each in paths if each is not None]
    if not found or dtypes.is_weak(of) or dtypes.kind(of) not in "iu":
        return None
    return _clamp(Range(min(x.low for x in found), max(x.high for x in found)), of)


def mark(value: Tracer, found: Range | None) -> Tracer:
    """Equal ops share their result, so this is a new tracer."""
    if found is None:
        return value
    marked = Tracer(value.value, value.type, value.shape if value.is_tensor else None, value.region)
    marked.as_python = found
    return marked


def widen(operand: Operand) -> Operand:
    """For where NumPy would make an `int64` of a Python integer."""
    is_narrow = type(operand) is Tracer and operand.as_python and dtypes.bits(operand.type) < 64
    return convert(operand, dtypes.int64) if is_narrow else operand


def among(operands: Sequence[Operand]) -> Sequence[Operand]:
    """Widens them, unless some other operand has a dtype to which a Python integer gives way."""
    is_typed = (
        python_range(x) is None and not integers.is_pythons(x) and dtypes.kind(type_of(x)) != "b"
        for x in operands
    )
    return operands if any(is_typed) else [*map(widen, operands)]


def for_ufunc(name: str, operands: Sequence[Operand]) -> Sequence[Operand]:
    """Python's own arithmetic is left narrow, and is checked by `follow`."""
    if not any(type(each) is Tracer and each.as_python for each in operands):
        return operands
    is_pythons = name in _RULES and None not in map(python_range, operands)
    return operands if is_pythons else among(operands)


def follow(name: str, result: Tracer, *operands: Operand) -> Tracer:
    """The result of a ufunc, checked to be Python's on the paths where all the operands are."""
    given = [each for each in map(python_range, operands) if each is not None]
    of = result.type
    if len(given) < len(operands) or name not in _RULES or dtypes.kind(of) not in "iu":
        return result
    exact = _RULES[name](*(_clamp(each, of) for each in given))
    if not exact.within(ranges.limits(of)):
        wide = [convert(each, int) for each in operands]
        others = ((x < y.low) | (x > y.high) for x, y in zip(wide, given, strict=True))
        agrees = functools.reduce(operator.or_, others, integers.call(name, *wide) == result)
        result = checked(result, agrees, "overflow", _MESSAGE.format(dtypes.name(of)))
    return mark(result, _clamp(exact, of))
