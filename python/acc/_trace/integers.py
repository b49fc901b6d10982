"""Python's own arithmetic, on the weak numbers that stand for Python's.

An integer result is exact, or the call raises OverflowError. What is computed from an index
wraps instead, as it does in `numpy.fromfunction`, so that kernels can hash their indices.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence

from acc import dtypes

from . import ir, ranges, scalars
from .ranges import Range
from .tracer import Extent, Operand, Shape, Shifted, Tracer, is_static
from .values import checked, convert, hoisted, is_number, type_of


def _unlike(estimate: Callable[..., Tracer]) -> Callable[..., Tracer]:
    """A result that has wrapped is off by a multiple of 2**64, so even floats show it."""

    def has_wrapped(*integers: Tracer) -> Tracer:
        result, *operands = (convert(each, dtypes.float32) for each in integers)
        return abs(estimate(*operands) - result) > 2.0**63

    return has_wrapped


_OVERFLOWS: dict[str, tuple[str, Callable[..., Tracer]]] = {
    "add": ("{0} + {1}", lambda result, x, y: (result < x) ^ (y < 0)),
    "subtract": ("{0} - {1}", lambda result, x, y: (result > x) ^ (y < 0)),
    "multiply": ("{0} * {1}", _unlike(operator.mul)),
    "floor_divide": ("{0} // {1}", _unlike(operator.truediv)),
    "power": ("{0} ** {1}", _unlike(operator.pow)),
    "left_shift": ("{0} << {1}", _unlike(lambda x, n: x * 2**n)),
    "absolute": ("abs({0})", _unlike(abs)),
}
"""How each ufunc that can overflow is written, and the test of its result and operands."""

_OF_BOOLS = {"bitwise_and", "bitwise_or", "bitwise_xor", "invert", "minimum", "maximum"}
"""These give a bool for bools. So does `~`, since it stands for `not`."""

_DIVISIONS = {"floor_divide", "remainder", "fmod", "reciprocal"}


def is_pythons(operand: Operand) -> bool:
    """Whether it is, or stands for, an int, a float or a bool of Python's."""
    if isinstance(operand, Tracer) and operand.bounds is not None:
        return True
    return isinstance(operand, bool) or dtypes.is_weak(type_of(operand))


def _message(name: str) -> str:
    return f"the Python integer {_OVERFLOWS[name][0]} does not fit in 64 bits"


def is_exponential(check: ir.Op) -> bool:
    """Whether the operation that it checks can overflow on small operands."""
    return check.attributes.get("message") in (_message("power"), _message("left_shift"))


def _checked(name: str, result: Tracer, operands: Sequence[Tracer]) -> Tracer:
    has_wrapped = _OVERFLOWS[name][1](result, *operands)
    return checked(result, ~has_wrapped, "overflow", _message(name), *operands)


def _on_integers(name: str, *operands: Tracer) -> Tracer:
    given = [each.bounds or ranges.ANY for each in operands]
    wraps = any(each.wraps for each in given)
    if name.endswith("_shift") and not wraps:
        operands = operands[0], scalars.nonnegative(operands[1], "a shift count is negative: {0}")
    result = scalars.RULES[name](*operands)
    if name not in ranges.RULES:
        return result
    exact = ranges.RULES[name](*given)
    if name.endswith("_shift") and given[1].low < 0:
        exact = Range(min(exact.low, -1), max(exact.high, 0))
    if not exact.within(ranges.ANY) and wraps:
        exact = ranges.ANY
    elif not exact.within(ranges.ANY):
        result = _checked(name, result, operands)
        exact = Range(max(exact.low, ranges.ANY.low), min(exact.high, ranges.ANY.high))
    result.bounds = exact._replace(wraps=wraps)
    result.is_natural |= exact.low >= 0
    if name in ("add", "subtract"):
        _note_shift(result, 1 if name == "add" else -1, *operands)
    return result


def _note_shift(result: Tracer, sign: int, left: Tracer, right: Tracer) -> None:
    """Records that `left + sign * right` is some integer plus a constant, if it is."""
    for moved, by in [(left, right), (right, left)] if sign > 0 else [(left, right)]:
        if by.bounds and by.bounds.low == by.bounds.high:
            base, offset, _ = as_sum(moved)
            result.shifted = Shifted(base, offset + sign * by.bounds.low)
            return


def _on_floats(name: str, *operands: Tracer) -> Tracer:
    """In a scalar function the numbers may be indices, which divide as NumPy's do."""
    result = scalars.RULES[name](*operands)
    if name in ("divide", "floor_divide", "remainder") and not ir.current().region.scalar_op:
        return checked(result, operands[1] != 0.0, "division", "a Python number is divided by zero")
    return real_power(result, *operands) if name == "power" else result


def real_power(result: Tracer, *operands: Operand) -> Tracer:
    """Where a power of finite floats is not finite, Python raises or gives a complex number."""
    if ir.current().region.scalar_op:
        return result
    base, exponent, power = (abs(convert(x, float)) < math.inf for x in (*operands, result))
    message = "a power of Python's numbers is too large, or not real"
    return checked(result, power | ~(base & exponent), "overflow", message)


def _compare(name: str, *operands: Operand) -> Tracer:
    """Python compares an int with a float exactly, though the int may round to that float."""
    rule = scalars.RULES[name]
    left, right = (convert(each, float) for each in operands)
    rounded = rule(left, right)
    integer = next(each for each in operands if type_of(each) is int)
    if is_number(integer) and float(integer) == integer:
        return rounded
    integer = convert(integer, int)
    if (integer.bounds or ranges.ANY).within(Range(-(2**53), 2**53)):
        return rounded
    whole = rule(*(convert(each, int) for each in operands))
    beyond = rule(*(convert(type_of(each) is float, int) for each in operands))
    return scalars.select(left != right, rounded, scalars.select(left < 2.0**63, whole, beyond))


def call(name: str, *operands: Operand) -> Tracer:
    """Applies a ufunc to operands that are all Python's."""
    of = [type_of(each) for each in operands]
    if name not in _OF_BOOLS or any(map(dtypes.is_weak, of)):
        of = [each if dtypes.is_weak(each) else int for each in of]
    to = dtypes.resolve(name, tuple(of))
    if name in scalars.COMPARISONS and of[0] is not of[1]:
        typed = (x if type_of(x) is t else convert(x, t) for x, t in zip(operands, of, strict=True))
        result = _compare(name, *typed)
    elif not all(each is int for each in to):
        result = _on_floats(name, *map(convert, operands, to))
    elif name in _DIVISIONS or name in scalars.COMPARISONS:
        result = _on_integers(name, *map(convert, operands, to))
    else:
        with hoisted(*operands):
            result = _on_integers(name, *map(convert, operands, to))
    if dtypes.kind(result.type) == "b":
        result.bounds = ranges.FLAG
    return result


def size(shape: Shape) -> Extent:
    """The product of extents of one array, which is itself a valid extent."""

    def multiply(first: Extent, second: Extent) -> Extent:
        if isinstance(first, int) and isinstance(second, int):
            return first * second
        with hoisted(first, second):
            product = scalars.op("arith.muli", convert(first, int), convert(second, int))
        product.is_natural, product.bounds = True, ranges.EXTENT
        return product

    return functools.reduce(multiply, [n for n in shape if not is_static(n, 1)] or [1])


def as_sum(n: Tracer) -> Shifted:
    """It is not clamped."""
    return n.shifted if n.shifted and not n.shifted.is_clamped else Shifted(n, 0)


def plus(first: Extent, second: Extent) -> Extent:
    """Sums of an integer and constants are written in one way, so equal ones are one value."""
    first, second = (second, first) if isinstance(first, int) else (first, second)
    if isinstance(first, int) or not isinstance(second, int):
        return first + second
    base, offset, _ = as_sum(first)
    offset += second
    return base + offset if offset > 0 else base - -offset if offset else base


def trimmed(extent: Extent, count: int) -> Extent:
    """`max(extent - count, 0)`, which is likewise written in one way. Neither is negative."""
    if isinstance(extent, int):
        return max(extent - count, 0)
    if not count:
        return extent
    base, offset, _ = extent.shifted or Shifted(extent, 0)
    rest = convert(plus(base, offset - count), int)
    if scalars.is_nonnegative(rest):
        return rest
    rest = call("maximum", rest, 0)
    rest.shifted = Shifted(base, offset - count, is_clamped=True)
    return rest
