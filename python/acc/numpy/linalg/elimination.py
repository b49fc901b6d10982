"""Gaussian elimination, and Cholesky's factorisation."""

from __future__ import annotations

from typing import NamedTuple

import acc
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import require
from acc.exports import Result, public
from acc.numpy.routines.common import floats, of_rank, require_equal

from .matrices import adjoint, as_square, identities, repeat


def _eliminate(rows: Tracer) -> Tracer:
    """Makes the first columns triangular in place, with partial pivoting. Gives the swaps' sign.

    What is left below the diagonal has no meaning.
    """
    signs = acc.ones(rows.shape[:-1], acc.int8)

    def step(k: Tracer) -> None:
        best = acc.argmax(abs(rows[..., k:, k]), -1) + k
        # Both rows are stored, so that the swap can be made in place.
        chosen = best[..., None, None]
        pivot, old = acc.compute((acc.take_along_axis(rows, chosen, -2), rows[..., k, None, :]))
        acc.put_along_axis(rows, chosen, old, -2)
        rows[..., k, None, :] = pivot
        signs[..., k] = acc.where(best == k, 1, -1)
        head = pivot[..., k, None]
        factors = acc.compute(rows[..., k + 1 :, k, None] / acc.where(head == 0, 1, head))
        rows[..., k + 1 :, k + 1 :] -= factors * pivot[..., k + 1 :]

    repeat(rows.shape[-2], step)
    return signs.prod(-1, acc.int8)


def _solve(matrix: Tracer, sides: Tracer) -> Tracer:
    n, batch = matrix.shape[-1], acc.broadcast_shapes(matrix.shape[:-2], sides.shape[:-2])
    require_equal(n, sides.shape[-2], "solve")
    rows = acc.concatenate(
        [acc.broadcast_to(x, (*batch, n, x.shape[-1])) for x in (matrix, sides)], -1
    )
    _eliminate(rows)
    require((acc.diagonal(rows, 0, -2, -1) != 0).all(), "the matrix is singular")
    result = rows[..., n:].copy()

    def substitute(turn: Tracer) -> None:
        k = n - 1 - turn
        known = acc.compute(result[..., k, None, :] / rows[..., k, k, None, None])
        result[..., k, None, :] = known
        result[..., :k, :] -= rows[..., :k, k, None] * known

    repeat(n, substitute)
    return result


@public
def solve(a: Operand, b: Operand) -> Result:
    """As `numpy.linalg.solve`."""
    matrix, sides = as_square(a, "solve"), floats(of_rank(b, "solve", 1))
    return (
        _solve(matrix, sides[:, None])[..., 0].copy() if sides.ndim == 1 else _solve(matrix, sides)
    )


@public
def inv(a: Operand) -> Result:
    """As `numpy.linalg.inv`."""
    matrix = as_square(a, "inv")
    return _solve(matrix, identities(matrix, *matrix.shape[-2:]))


def _pivots(a: Operand, name: str) -> tuple[Tracer, Tracer]:
    rows = as_square(a, name).copy()
    sign = _eliminate(rows)
    return sign, acc.diagonal(rows, 0, -2, -1)


@public
def det(a: Operand) -> Result:
    """As `numpy.linalg.det`."""
    sign, pivots = _pivots(a, "det")
    # The exponents are summed apart, so that no partial product overflows.
    exponents = acc.frexp(acc.stop_gradient(abs(pivots)))[1].astype(int)
    scaled = acc.prod(pivots * acc.ldexp(2.0, -exponents), -1) * sign
    half, odd = divmod((exponents - 1).sum(-1), 2)
    return (scaled * acc.ldexp(1.0, half) * acc.ldexp(1.0, half + odd)).astype(pivots.dtype)


class SlogdetResult(NamedTuple):
    sign: Result
    logabsdet: Result


@public
def slogdet(a: Operand) -> SlogdetResult:
    """As `numpy.linalg.slogdet`."""
    sign, pivots = _pivots(a, "slogdet")
    return SlogdetResult(sign * acc.sign(pivots).prod(-1), acc.log(abs(pivots)).sum(-1))


@public
def cholesky(a: Operand, *, upper: bool = False) -> Result:
    """As `numpy.linalg.cholesky`."""
    matrix = as_square(a, "cholesky")
    lower = acc.tril(adjoint(matrix) if upper else matrix)

    def step(k: Tracer) -> None:
        column = lower[..., k:, k] - acc.matvec(lower[..., k:, :k], lower[..., k, :k].conj())
        lower[..., k:, k] = column / acc.sqrt(column[..., :1].real)

    repeat(matrix.shape[-1], step)
    is_definite = (acc.diagonal(lower, 0, -2, -1).real > 0).all()
    require(is_definite, "the matrix is not positive definite")
    return adjoint(lower) if upper else lower
