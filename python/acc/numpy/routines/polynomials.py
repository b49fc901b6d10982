"""Polynomials, as vectors of coefficients with the highest power first."""

from __future__ import annotations

import operator

import acc
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import read, require
from acc.exports import Result, public
from acc.numpy.shapes import greatest

from .common import floats, is_known, of_rank

_MOST_UNROLLED = 16


@public
def polyval(p: Operand, x: Operand) -> Result:
    """As `numpy.polyval`, by Horner's rule."""
    coefficients, at = acc.asarray(p), acc.asarray(x)
    n, of = coefficients.shape[0], acc.result_type(coefficients, at)
    result = acc.zeros(acc.broadcast_shapes(coefficients.shape[1:], at.shape), of)
    at = at.astype(of)
    if not is_known(n <= _MOST_UNROLLED):
        return acc.fori_loop(0, n, lambda k, total: total * at + coefficients[k], result)
    for coefficient in coefficients:
        result = result * at + coefficient
    return result


@public
def polyadd(p: Operand, q: Operand) -> Result:
    """As `numpy.polyadd`."""
    first, second = acc.atleast_1d(p, q)
    n = greatest(first.shape[0], second.shape[0])
    return acc.pad(first, (n - first.shape[0], 0)) + acc.pad(second, (n - second.shape[0], 0))


@public
def polysub(p: Operand, q: Operand) -> Result:
    """As `numpy.polysub`."""
    return polyadd(p, -acc.asarray(q, acc.result_type(p, q)))


@public
def polyder(p: Operand, m: int = 1) -> Result:
    """As `numpy.polyder`."""
    coefficients, m = of_rank(p, "polyder", 1, 1), operator.index(m)
    require(m >= 0, "polyder cannot have the order {0}", m)
    for _ in range(m):
        coefficients = coefficients[:-1] * acc.arange(coefficients.shape[0] - 1, 0, -1)
    return coefficients


@public
def polyint(p: Operand, m: int = 1) -> Result:
    """As `numpy.polyint`, with constants of 0."""
    coefficients, m = of_rank(p, "polyint", 1, 1), operator.index(m)
    require(m >= 0, "polyint cannot have the order {0}", m)
    for _ in range(m):
        coefficients = acc.append(coefficients / acc.arange(coefficients.shape[0], 0, -1), 0.0)
    return coefficients


@public
def vander(x: Operand, n: Operand = None, increasing: bool = False) -> Result:
    """As `numpy.vander`."""
    base = of_rank(x, "vander", 1, 1)
    base = base.astype(acc.result_type(base, int))
    shape = base.shape[0], base.shape[0] if n is None else n

    def factor(i: Tracer, j: Tracer) -> Result:
        return acc.where(j == 0, 1, read(base, [i]))

    powers = acc.cumprod(acc.generate(shape, factor), 1)
    return powers if increasing else powers[:, ::-1].copy()


@public
def polyfit(
    x: Operand, y: Operand, deg: Operand, rcond: Operand = None, *, w: Operand = None
) -> Result:
    """As `numpy.polyfit`, for the coefficients alone."""
    at, values = floats(x), floats(of_rank(y, "polyfit", 1, 2))
    require((deg >= 0) & (at.size > 0), "polyfit needs a sample, and a degree that is not negative")
    powers = vander(at, deg + 1)
    if w is not None:
        powers, values = (powers.T * w).T, (values.T * w).T
    rcond = at.size * float(acc.finfo(at).eps) if rcond is None else rcond
    scale = acc.linalg.norm(powers, axis=0)
    return (acc.linalg.lstsq(powers / scale, values, rcond)[0].T / scale).T
