"""Special functions of real numbers, as in `scipy.special`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import acc
from acc import dtypes
from acc._trace.tracer import Operand, Tracer
from acc.exports import Result, alias, public
from acc.locations import located

from .elementwise import apply
from .routines.common import floats

Formula = TypeVar("Formula", bound=Callable[..., Any])

_SHIFT = 10
"""From here on, the asymptotic series of the gamma function have all the digits of a float64."""
_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6


def _ufunc(is_wide: bool = False) -> Callable[[Formula], Formula]:
    """Maps a formula on scalars. A wide one needs float64, whatever the type of its result."""

    def decorate(formula: Formula) -> Formula:
        @functools.wraps(formula)
        def function(*operands: Operand) -> Result:
            if any(map(acc.iscomplexobj, operands)):
                raise located(TypeError, f"acc's {formula.__name__} takes no complex numbers")
            of = dtypes.accumulator(dtypes.inexact(acc.result_type(*operands)))
            work = [dtypes.float64 if is_wide else of] * len(operands)
            return apply(lambda *xs: acc.astype(formula(*xs), of), operands, work)

        function.__doc__ = f"As `scipy.special.{formula.__name__}`."
        return public(cast(Formula, function))

    return decorate


@_ufunc()
def erf(x: Operand) -> Result:
    return acc.erf(x)


@_ufunc()
def erfc(x: Operand) -> Result:
    return acc.erfc(x)


@_ufunc()
def ndtr(x: Operand) -> Result:
    return acc.erfc(x * -math.sqrt(0.5)) / 2


def _normal_deviate(centre: Tracer, tail: Tracer) -> Result:
    """The x whose probability is `centre` above 1/2, and `tail` from the nearer end.

    Halley's method refines formula 26.2.23 of Abramowitz and Stegun.
    """
    t, side = acc.sqrt(-2 * acc.log(tail)), acc.where(centre < 0, -1.0, 1.0)
    above = 2.515517 + t * (0.802853 + t * 0.010328)
    x = t - above / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    for _ in range(3):
        error = acc.where(
            tail < 0.25, tail - ndtr(-x), acc.erf(x * math.sqrt(0.5)) / 2 - side * centre
        )
        step = error * math.sqrt(math.tau) * acc.exp(x * x / 4) * acc.exp(x * x / 4)
        x = x - step / (1 + x * step / 2)
    return side * acc.where(tail == 0, math.inf, x)


@_ufunc(is_wide=True)
def ndtri(p: Operand) -> Result:
    return _normal_deviate(p - 0.5, acc.where(p < 0.5, p, 1 - p))


@_ufunc(is_wide=True)
def erfinv(y: Operand) -> Result:
    return _normal_deviate(y / 2, (1 - abs(y)) / 2) * math.sqrt(0.5)


@_ufunc(is_wide=True)
def erfcinv(y: Operand) -> Result:
    return ndtri(y / 2) * -math.sqrt(0.5)


@_ufunc()
def expit(x: Operand) -> Result:
    small = acc.exp(acc.where(x < 0, x, -x))
    return acc.where(x < 0, small, 1) / (1 + small)


@_ufunc()
def logit(p: Operand) -> Result:
    return acc.where(abs(p - 0.5) < 0.25, 2 * acc.arctanh(2 * p - 1), acc.log(p / (1 - p)))


@_ufunc()
def log_expit(x: Operand) -> Result:
    return -acc.logaddexp(0, -x)


@_ufunc()
def softplus(x: Operand) -> Result:
    return acc.logaddexp(0, x)


@_ufunc()
def exprel(x: Operand) -> Result:
    return acc.where(abs(x) < 1e-8, 1 + x / 2, acc.where(x == math.inf, x, acc.expm1(x) / x))


@_ufunc()
def xlogy(x: Operand, y: Operand) -> Result:
    return x * acc.log(acc.where((x == 0) & ((y <= 0) | acc.isinf(y)), 1, y))


@_ufunc()
def xlog1py(x: Operand, y: Operand) -> Result:
    return x * acc.log1p(acc.where((x == 0) & ((y <= -1) | acc.isinf(y)), 0, y))


@_ufunc()
def entr(x: Operand) -> Result:
    return acc.where(x < 0, -math.inf, -xlogy(x, x))


@_ufunc()
def rel_entr(x: Operand, y: Operand) -> Result:
    edge = acc.where((x == 0) & (y >= 0), 0, math.inf)
    is_inside = ((x > 0) & (y > 0)) | acc.isnan(x) | acc.isnan(y)
    return acc.where(is_inside, x * acc.log(x / y), edge)


@_ufunc()
def huber(delta: Operand, r: Operand) -> Result:
    loss = acc.where(abs(r) <= delta, r * r / 2, delta * (abs(r) - delta / 2))
    return acc.where(delta < 0, math.inf, loss)


def _is_pole(x: Tracer) -> Result:
    return (x <= 0) & (x == acc.floor(x))


def _raised(x: Tracer) -> tuple[Tracer, list[Tracer]]:
    """An argument for the series, and the steps that lead to it from x, or from 1 - x if x < 0."""
    z = acc.where(x < 0, 1 - x, x)
    return acc.where(z < _SHIFT, z + _SHIFT, z), [z + k for k in range(_SHIFT)]


def _series(z: Tracer, coefficient: Callable[[int, float], float]) -> Result:
    """In powers of 1 / z**2, from the 0th."""
    terms: list[Operand] = [coefficient(2 * k, b) for k, b in enumerate(_BERNOULLI, 1)]
    return functools.reduce(lambda total, term: total / (z * z) + term, reversed(terms))


@_ufunc(is_wide=True)
def gammaln(x: Operand) -> Result:
    z, steps = _raised(x)
    stirling = (z - 0.5) * acc.log(z) - z + math.log(math.tau) / 2
    value = stirling + _series(z, lambda k, b: b / (k * (k - 1))) / z
    value = value - acc.log(acc.where(steps[0] < _SHIFT, math.prod(steps), 1))
    reflected = acc.log(math.pi / abs(acc.sin(math.pi * (x - acc.rint(x))))) - value
    return acc.where(acc.isinf(x), x, acc.where(x < 0, reflected, value))


@_ufunc(is_wide=True)
def gammasgn(x: Operand) -> Result:
    sign = acc.where(acc.signbit(x) & ((x == 0) | (acc.floor(x) % 2 != 0)), -1.0, 1.0)
    return acc.where(acc.isnan(x) | (_is_pole(x) & (x != 0)), math.nan, sign)


@_ufunc(is_wide=True)
def gamma(x: Operand) -> Result:
    value = gammasgn(x) * acc.exp(gammaln(x))
    # A factorial is a whole number.
    is_whole = (x == acc.floor(x)) & acc.isfinite(value)
    return value + acc.stop_gradient(acc.where(is_whole, acc.rint(value) - value, 0))


@_ufunc(is_wide=True)
def psi(x: Operand) -> Result:
    z, steps = _raised(x)
    value = acc.log(z) - 0.5 / z - _series(z, lambda k, b: b / k) / (z * z)
    value = value - acc.where(steps[0] < _SHIFT, sum(1 / step for step in steps), 0)
    reflected = value - math.pi / acc.tan(math.pi * (x - acc.rint(x)))
    return acc.where(
        x == 0, -1 / x, acc.where(_is_pole(x), math.nan, acc.where(x < 0, reflected, value))
    )


digamma = alias("digamma", psi)


@_ufunc(is_wide=True)
def betaln(a: Operand, b: Operand) -> Result:
    return gammaln(a) + gammaln(b) - gammaln(a + b)


def _peak(x: Tracer, axis: Any) -> Tracer:
    return acc.asarray(acc.stop_gradient(x.max(axis, keepdims=True, initial=-math.inf)))


def _finite_peak(x: Tracer, axis: Any) -> Result:
    peak = _peak(x, axis)
    return acc.where(acc.isfinite(peak), peak, 0)


@public
def softmax(x: Operand, axis: Any = None) -> Result:
    """As `scipy.special.softmax`."""
    weights = acc.exp(floats(x) - _peak(floats(x), axis))
    return weights / weights.sum(axis, keepdims=True)


@public
def log_softmax(x: Operand, axis: Any = None) -> Result:
    """As `scipy.special.log_softmax`."""
    shifted = floats(x) - _finite_peak(floats(x), axis)
    return shifted - acc.log(acc.exp(shifted).sum(axis, keepdims=True))


@public
def logsumexp(a: Operand, axis: Any = None, b: Operand = None, keepdims: bool = False) -> Result:
    """As `scipy.special.logsumexp`."""
    x = floats(a) if b is None else acc.where(b == 0, -math.inf, floats(a))
    peak = _finite_peak(x, axis)
    terms = acc.exp(x - peak) if b is None else b * acc.exp(x - peak)
    result = acc.log(terms.sum(axis, keepdims=True)) + peak
    return (
        result if keepdims else result.squeeze(tuple(range(x.ndim)) if axis is None else axis)[()]
    )
