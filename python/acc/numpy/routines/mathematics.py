"""The elementwise functions that are made of others."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import acc
from acc import dtypes
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import type_of
from acc.exports import Result, alias, public
from acc.locations import located
from acc.numpy.elementwise import apply

from .common import floats, is_inexact, promoted
from .complexes import join


def _as_ufunc(name: str, rule: Callable[..., Any], *operands: Operand) -> Result:
    """Applies a function of scalars, in the types in which NumPy's ufunc of that name works."""
    return apply(rule, operands, dtypes.resolve(name, tuple(map(type_of, operands))))


@public
def fabs(x: Operand) -> Result:
    """As `numpy.fabs`."""
    return _as_ufunc("fabs", abs, x)


@public
def deg2rad(x: Operand) -> Result:
    """As `numpy.deg2rad`."""
    return _as_ufunc("deg2rad", lambda x: x * (math.pi / 180), x)


@public
def rad2deg(x: Operand) -> Result:
    """As `numpy.rad2deg`."""
    return _as_ufunc("rad2deg", lambda x: x * (180 / math.pi), x)


radians = alias("radians", deg2rad)
degrees = alias("degrees", rad2deg)


@public
def float_power(x: Operand, y: Operand) -> Result:
    """As `numpy.float_power`."""
    return _as_ufunc("float_power", acc.power, x, y)


@public
def logaddexp2(x: Operand, y: Operand) -> Result:
    """As `numpy.logaddexp2`."""

    def rule(x: Tracer, y: Tracer) -> Result:
        distance = acc.where(x == y, 0, abs(x - y))
        return acc.maximum(x, y) + acc.log1p(acc.exp2(-distance)) / math.log(2)

    return _as_ufunc("logaddexp2", rule, x, y)


@public
def heaviside(x: Operand, at_zero: Operand) -> Result:
    """As `numpy.heaviside`."""
    return _as_ufunc(
        "heaviside", lambda x, h: acc.where(x == 0, h, (acc.sign(x) + 1) / 2), x, at_zero
    )


@public
def divmod(x: Operand, y: Operand) -> Result:
    """As `numpy.divmod`."""
    return acc.floor_divide(x, y), acc.remainder(x, y)


@public
def modf(x: Operand) -> Result:
    """As `numpy.modf`."""
    whole = _as_ufunc("sqrt", acc.trunc, x)
    return acc.copysign(acc.where(acc.isinf(whole), 0, x - whole), whole), whole


@public
def fix(x: Operand) -> Result:
    """As `numpy.fix`."""
    return acc.trunc(x)


def _gcd(x: Tracer, y: Tracer) -> Tracer:
    def step(pair: tuple[Tracer, Tracer]) -> tuple[Tracer, Tracer]:
        return pair[1], pair[0] % pair[1]

    unsigned = dtypes.unsigned(dtypes.bits(x.type))
    start = abs(x).astype(unsigned), abs(y).astype(unsigned)
    return acc.astype(acc.while_loop(lambda pair: pair[1] != 0, step, start)[0], x.dtype)


@public
def gcd(x: Operand, y: Operand) -> Result:
    """As `numpy.gcd`."""
    return _as_ufunc("gcd", _gcd, *_integers("gcd", x, y))


@public
def lcm(x: Operand, y: Operand) -> Result:
    """As `numpy.lcm`."""

    def rule(x: Tracer, y: Tracer) -> Result:
        divisor = _gcd(x, y)
        return abs(x) // acc.where(divisor == 0, 1, divisor) * abs(y)

    return _as_ufunc("lcm", rule, *_integers("lcm", x, y))


def _integers(name: str, *operands: Operand) -> list[Tracer]:
    if dtypes.kind(acc.result_type(*operands)) not in "iu":
        raise located(TypeError, f"{name} needs integers")
    return promoted(*operands)


def _next_after(x: Tracer, y: Tracer) -> Tracer:
    """Floats of one sign are in the order of their bits."""
    x = x.astype(x.dtype)
    bits = x.view(dtypes.unsigned(dtypes.bits(x.type)))
    moved = acc.where((y > x) == (x > 0), bits + 1, bits - 1).view(x.dtype)
    moved = acc.where(x == 0, acc.copysign(acc.astype(1, bits.dtype).view(x.dtype), y), moved)
    return acc.astype(
        acc.where(acc.isnan(x) | acc.isnan(y), math.nan, acc.where(x == y, y, moved)), x.dtype
    )


@public
def nextafter(x: Operand, y: Operand) -> Result:
    """As `numpy.nextafter`."""
    return _as_ufunc("nextafter", _next_after, x, y)


@public
def spacing(x: Operand) -> Result:
    """As `numpy.spacing`."""

    def rule(x: Tracer) -> Tracer:
        is_downward = (x < 0) & (x.dtype != dtypes.float16)
        gap = _next_after(x, acc.astype(acc.where(is_downward, -math.inf, math.inf), x.dtype)) - x
        return acc.astype(acc.where(acc.isinf(x), math.nan, gap), x.dtype)

    return _as_ufunc("spacing", rule, x)


_MANTISSA, _BIAS = 52, 1023


def _power_of_two(exponent: Tracer) -> Tracer:
    return ((exponent + _BIAS) << _MANTISSA).view(dtypes.float64)


@public
def ldexp(x: Operand, exponent: Operand) -> Result:
    """As `numpy.ldexp`."""
    if is_inexact(exponent):
        raise located(TypeError, "ldexp needs an integer as its exponent")
    # No one float64 spans the whole range. The smallest step is first, so only the last rounds.
    n = acc.clip(acc.astype(exponent, int), -2200, 2200)
    last = acc.clip(n, 1 - _BIAS, _BIAS)
    middle = acc.clip(n - last, 1 - _BIAS, _BIAS)
    result = acc.astype(x, float) * _power_of_two(n - last - middle) * _power_of_two(middle)
    return (result * _power_of_two(last)).astype(dtypes.resolve("sqrt", (type_of(x),))[0])


@public
def frexp(x: Operand) -> Result:
    """As `numpy.frexp`."""
    wide = acc.astype(x, float)
    shift = acc.where(abs(wide) < 1, 64, 0)  # It makes a subnormal number normal.
    biased = (abs(ldexp(wide, shift)).view(dtypes.int64) >> _MANTISSA) - shift
    exponent = acc.where(acc.isfinite(wide) & (wide != 0), biased - (_BIAS - 1), 0)
    return ldexp(x, -exponent), exponent.astype(dtypes.int32)


@public
def sinc(x: Operand) -> Result:
    """As `numpy.sinc`."""
    angle = math.pi * floats(x)
    return acc.where(angle == 0, 1, acc.sin(angle) / angle)


@public
def isposinf(x: Operand) -> Result:
    """As `numpy.isposinf`."""
    return acc.isinf(x) & acc.greater(x, 0)


@public
def isneginf(x: Operand) -> Result:
    """As `numpy.isneginf`."""
    return acc.isinf(x) & acc.less(x, 0)


@public
def nan_to_num(
    x: Operand,
    copy: bool = True,
    nan: Operand = 0.0,
    posinf: Operand = None,
    neginf: Operand = None,
) -> Result:
    """As `numpy.nan_to_num`."""
    array = acc.array(x, copy=copy or None)
    if acc.iscomplexobj(array):
        array[...] = join(
            *(nan_to_num(part, True, nan, posinf, neginf) for part in (array.real, array.imag))
        )
    elif is_inexact(array):
        most = float(acc.finfo(array).max)
        fills = nan, most if posinf is None else posinf, -most if neginf is None else neginf
        tests = [acc.isnan(array), isposinf(array), isneginf(array)]
        array[...] = acc.select(tests, [acc.astype(fill, array.dtype) for fill in fills], array)
    return array if array.ndim else array[()]


@public
def isclose(
    x: Operand, y: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> Result:
    """As `numpy.isclose`."""
    y = y * 1.0
    is_near = (acc.abs(acc.subtract(x, y)) <= atol + rtol * acc.abs(y)) & acc.isfinite(y)
    return acc.astype(is_near | acc.equal(x, y) | (acc.isnan(x) & acc.isnan(y) & equal_nan), bool)


@public
def allclose(
    x: Operand, y: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> Result:
    """As `numpy.allclose`."""
    return acc.all(isclose(x, y, rtol, atol, equal_nan))


@public
def array_equal(x: Operand, y: Operand, equal_nan: bool = False) -> Result:
    """As `numpy.array_equal`."""
    left, right = acc.asarray(x), acc.asarray(y)
    if left.ndim != right.ndim:
        return acc.astype(False, bool)
    pairs = acc.zip_with(lambda a, b: (a == b) | ((a != a) & (b != b) & equal_nan), left, right)
    result = pairs.all()
    for n, m in zip(left.shape, right.shape, strict=True):
        result = result & (n == m)
    return result
