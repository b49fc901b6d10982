"""NumPy's ufuncs on scalars whose types have been resolved, as arith and math ops."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TypeAlias

from acc import dtypes
from acc.dtypes import Type
from acc.primitives import control

from . import ir, ranges
from .tracer import Operand, Tracer
from .values import checked, constant, convert, scalar_op

Rule: TypeAlias = Callable[..., Tracer]

_MOST_FACTORS = 16


def op(name: str, *operands: Tracer, result: Type | None = None) -> Tracer:
    return scalar_op(name, operands, operands[0].type if result is None else result)


def compare(predicate: str, left: Tracer, right: Tracer) -> Tracer:
    name = "arith.cmpf" if dtypes.kind(left.type) == "f" else "arith.cmpi"
    return scalar_op(name, [left, right], dtypes.bool_, predicate=predicate)


def select(condition: Tracer, first: Operand, second: Tracer) -> Tracer:
    chosen = convert(first, second.type)
    result = scalar_op("arith.select", [condition, chosen, second], second.type)
    result.bounds = ranges.join(chosen.bounds, second.bounds)
    return result


def bitcast(value: Tracer, to: Type) -> Tracer:
    value = convert(value, value.dtype)
    if dtypes.spell(value.type) == dtypes.spell(to):
        return convert(value, to)
    return op("arith.bitcast", value, result=to)


def by_kind(**rules: str | Rule) -> Rule:
    """Picks an op or a rule by the operands' kind. A keyword lists the kinds that it serves."""

    def rule(*operands: Tracer) -> Tracer:
        kind = dtypes.kind(operands[0].type)
        chosen = next(each for kinds, each in rules.items() if kind in kinds)
        return op(chosen, *operands) if isinstance(chosen, str) else chosen(*operands)

    return rule


def _keeping_sign(rule: Rule) -> Rule:
    """For the ops that make natural subscripts of natural ones. One that wraps is an error."""

    def keeping(left: Tracer, right: Tracer) -> Tracer:
        result = rule(left, right)
        result.is_natural |= result.type is int and left.is_natural and right.is_natural
        return result

    return keeping


def is_nonnegative(x: Tracer) -> bool:
    return dtypes.kind(x.type) == "u" or (x.bounds is not None and x.bounds.low >= 0)


def nonnegative(x: Tracer, message: str) -> Tracer:
    return x if is_nonnegative(x) else checked(x, x >= 0, "size", message, x)


def _in_float32(rule: Rule) -> Rule:
    """For a rule of several steps, so that a half float is rounded only once."""

    def widened(*operands: Tracer) -> Tracer:
        of = operands[0].type
        wide = of if dtypes.is_weak(of) else dtypes.accumulator(operands[0].dtype)
        return convert(rule(*(convert(each, wide) for each in operands)), of)

    return widened


def _comparison(relation: str) -> Rule:
    def rule(left: Tracer, right: Tracer) -> Tracer:
        kinds = dtypes.kind(left.type) + dtypes.kind(right.type)
        if kinds in ("iu", "ui"):
            signed = left if kinds == "iu" else right
            if_negative = relation == "ne" or relation[0] == ("l" if kinds == "iu" else "g")
            as_unsigned = rule(convert(left, dtypes.uint64), convert(right, dtypes.uint64))
            return select(signed < 0, if_negative, as_unsigned)
        if kinds == "ff":
            return compare("une" if relation == "ne" else f"o{relation}", left, right)
        sign = "" if relation in ("eq", "ne") else "s" if kinds == "ii" else "u"
        return compare(sign + relation, left, right)

    return rule


def _test(mnemonic: str) -> Rule:
    return by_kind(
        f=lambda x: op(mnemonic, x, result=dtypes.bool_),
        biu=lambda x: constant(False, dtypes.bool_),
    )


def _logical(mnemonic: str) -> Rule:
    return lambda *operands: op(mnemonic, *(convert(each, dtypes.bool_) for each in operands))


def _identity(x: Tracer) -> Tracer:
    return x


def _remainder(x: Tracer, y: Tracer) -> Tracer:
    rest = op("arith.remf", x, y)
    moved = select((rest < 0) != (y < 0), rest + y, rest)
    return select(rest == 0, op("math.copysign", rest, y), moved)


@_in_float32
def _floor_divide(x: Tracer, y: Tracer) -> Tracer:
    """Consistent with the remainder, which floor(x / y) is not: 1 // 0.1 is 9."""
    rest = op("arith.remf", x, y)
    quotient = (x - rest) / y
    quotient = select((rest != 0) & ((rest < 0) != (y < 0)), quotient - 1, quotient)
    whole = op("math.floor", quotient)
    whole = select(quotient - whole > 0.5, whole + 1, whole)
    return select(y == 0, x / y, op("math.copysign", whole, x / y))


def _divide_indices(signed: str, unsigned: str) -> Rule:
    """Rounding down is rounding to zero where nothing is negative, and that is cheaper."""

    def rule(x: Tracer, y: Tracer) -> Tracer:
        return op(unsigned if is_nonnegative(x) and is_nonnegative(y) else signed, x, y)

    return _keeping_sign(rule)


def _integer_power(base: Tracer, exponent: Tracer) -> Tracer:
    def step(state: tuple[Tracer, Tracer, Tracer]) -> tuple[Tracer, Tracer, Tracer]:
        product, square, rest = state
        return select((rest & 1) != 0, product * square, product), square * square, rest >> 1

    exponent = nonnegative(exponent, "an integer cannot be raised to the negative power {0}")
    start = tuple(convert(each, base.dtype) for each in (1, base, exponent))
    power = control.while_loop(lambda state: state[2] != 0, step, start)[0]
    if base.type is int:
        ir.current().conditions.equate(power.value, operator.pow, base.value, exponent.value)
    return convert(power, base.type)


def _product(x: Tracer, count: int) -> Tracer:
    if count == 1:
        return x
    half = _product(x, count // 2)
    return half * half * x if count % 2 else half * half


def by_squaring(of: Type, exponent: complex) -> Rule | None:
    """A rule for a power of a float, if the exponent is small and is whole or a negative half.

    A positive half would have no derivative at 0. The reciprocal comes first, so that no step and
    no derivative overflows before the result does.
    """
    count = abs(exponent) * (2 if (is_half := bool(exponent.real % 1)) else 1)
    is_real = dtypes.kind(of) == "f" and not dtypes.is_weak(of)
    if not is_real or count not in range(1, _MOST_FACTORS + 1) or (is_half and exponent.real > 0):
        return None

    @_in_float32
    def rule(x: Tracer) -> Tracer:
        if is_half:
            # These powers of -inf and -0 are those of inf and 0.
            x = op("math.sqrt", select(x == -math.inf, math.inf, x) + 0.0)
        return _product(1 / x if exponent.real < 0 else x, int(count))

    return rule


def _reciprocal(mnemonic: str) -> Rule:
    return lambda x: op(mnemonic, constant(1, x.type), x)


@_in_float32
def _hypot(x: Tracer, y: Tracer) -> Tracer:
    """Scaled by the larger side, so that the squares neither overflow nor vanish."""
    large, small = op("arith.maximumf", abs(x), abs(y)), op("arith.minimumf", abs(x), abs(y))
    ratio = select(large == 0, 0, small / large)
    is_infinite = (abs(x) == math.inf) | (abs(y) == math.inf)
    return select(is_infinite, math.inf, large * op("math.sqrt", 1 + ratio * ratio))


@_in_float32
def _logaddexp(x: Tracer, y: Tracer) -> Tracer:
    distance = select(x == y, 0, abs(x - y))
    return op("arith.maximumf", x, y) + op("math.log1p", op("math.exp", -distance))


def _signbit(x: Tracer) -> Tracer:
    width = dtypes.bits(x.type)
    return convert(bitcast(x, dtypes.unsigned(width)) >> (width - 1), dtypes.bool_)


def _bit_count(x: Tracer) -> Tracer:
    return convert(op("math.ctpop", abs(convert(x, x.dtype))), dtypes.uint8)


_MATH = {
    **{name: name for name in ("sqrt", "cbrt", "exp", "exp2", "expm1", "copysign")},
    **{name: name for name in ("log", "log2", "log10", "log1p")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "rint": "roundeven",
}

COMPARISONS = {
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}

RULES: dict[str, Rule] = {
    **{name: by_kind(f=f"math.{mnemonic}") for name, mnemonic in _MATH.items()},
    **{name: by_kind(f=f"math.{name}", biu=_identity) for name in ("floor", "ceil", "trunc")},
    **{name: _comparison(relation) for name, relation in COMPARISONS.items()},
    "add": _keeping_sign(by_kind(b="arith.ori", iu="arith.addi", f="arith.addf")),
    "subtract": by_kind(iu="arith.subi", f="arith.subf"),
    "multiply": _keeping_sign(by_kind(b="arith.andi", iu="arith.muli", f="arith.mulf")),
    "divide": by_kind(f="arith.divf"),
    "floor_divide": by_kind(iu=_divide_indices("arith.floordivsi", "arith.divui"), f=_floor_divide),
    "remainder": by_kind(iu=_divide_indices("acc.mod", "arith.remui"), f=_remainder),
    "fmod": by_kind(i="arith.remsi", u="arith.remui", f="arith.remf"),
    "power": by_kind(iu=_integer_power, f="math.powf"),
    "reciprocal": by_kind(
        i=_reciprocal("arith.divsi"), u=_reciprocal("arith.divui"), f=_reciprocal("arith.divf")
    ),
    "square": lambda x: x * x,
    "negative": by_kind(iu=lambda x: 0 - x, f="arith.negf"),
    "positive": _identity,
    "absolute": by_kind(bu=_identity, i="math.absi", f="math.absf"),
    "sign": by_kind(
        u=lambda x: convert(x != 0, x.type),
        i="acc.signum",
        f=lambda x: select(x == 0, 0, op("acc.signum", x)),
    ),
    "minimum": _keeping_sign(
        by_kind(b="arith.andi", i="arith.minsi", u="arith.minui", f="arith.minimumf")
    ),
    "maximum": _keeping_sign(
        by_kind(b="arith.ori", i="arith.maxsi", u="arith.maxui", f="arith.maximumf")
    ),
    "fmin": by_kind(b="arith.andi", i="arith.minsi", u="arith.minui", f="arith.minnumf"),
    "fmax": by_kind(b="arith.ori", i="arith.maxsi", u="arith.maxui", f="arith.maxnumf"),
    "hypot": _hypot,
    "logaddexp": _logaddexp,
    "isnan": _test("math.isnan"),
    "isinf": _test("math.isinf"),
    "isfinite": by_kind(f=lambda x: abs(x) < math.inf, biu=lambda x: constant(True, dtypes.bool_)),
    "signbit": _signbit,
    "bitwise_and": by_kind(biu="arith.andi"),
    "bitwise_or": by_kind(biu="arith.ori"),
    "bitwise_xor": by_kind(biu="arith.xori"),
    "bitwise_count": _bit_count,
    "invert": by_kind(
        b=lambda x: x ^ True, i=lambda x: x ^ -1, u=lambda x: x ^ (2 ** dtypes.bits(x.type) - 1)
    ),
    "left_shift": by_kind(iu="arith.shli"),
    "right_shift": by_kind(i="arith.shrsi", u="arith.shrui"),
    "logical_and": _logical("arith.andi"),
    "logical_or": _logical("arith.ori"),
    "logical_xor": _logical("arith.xori"),
    "logical_not": lambda x: ~convert(x, dtypes.bool_),
}
