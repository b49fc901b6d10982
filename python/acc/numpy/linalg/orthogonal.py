"""Factorisations by reflections and rotations, and the least squares that they give.

No step is skipped merely because an element is already 0, as the derivative there would be wrong.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import acc
from acc._trace.tracer import Extent, Operand, Tracer
from acc._trace.values import require
from acc.exports import Result, public
from acc.numpy.routines.common import floats, of_rank, require_among, require_equal
from acc.numpy.shapes import greatest, least

from .matrices import adjoint, as_matrices, as_square, identities, repeat, squared

_MOST_SWEEPS = 60


def _scale(matrix: Tracer) -> Tracer:
    """A power of two near the greatest element. Divided by it, no square overflows."""
    most = acc.stop_gradient(abs(matrix)).max((-2, -1), keepdims=True, initial=0)
    return acc.asarray(acc.ldexp(acc.ones_like(most), acc.frexp(most)[1] - 1))


def _householder(matrix: Tracer, is_complete: bool) -> tuple[Tracer, Tracer]:
    """Q and R, with LAPACK's signs."""
    (m, n), scale = matrix.shape[-2:], _scale(matrix)
    count, rest = least(m, n), (matrix / scale).copy()
    width = m if is_complete else count
    vectors, weights = (acc.zeros((*rest.shape[:-2], count, k), rest.dtype) for k in (m, 1))
    signs = acc.ones((*rest.shape[:-2], width), acc.int8)

    def reflect(part: Tracer, vector: Tracer, weight: Tracer) -> None:
        part -= (weight * vector)[..., None] * acc.vecmat(vector, part)[..., None, :]

    def clear_column(k: Tracer) -> None:
        column = rest[..., k:, k].copy()
        head, below = column[..., :1], squared(column[..., 1:]).sum(-1, keepdims=True)
        is_zero = (total := squared(head) + below) == 0
        new = acc.where(is_zero, 1, -acc.copysign(acc.sqrt(total), head.real))
        vector, weight = column / (head - new), acc.where(is_zero, 0, (new - head) / new)
        vector[..., 0] = 1
        vectors[..., k, k:], weights[..., k, :] = vector, weight
        # LAPACK leaves such a column alone, where a reflection negates its head.
        signs[..., k] = acc.where((below == 0) & (head.imag == 0) & ~is_zero, -1, 1)[..., 0]
        reflect(rest[..., k:, k:], vector, weight.conj())

    def accumulate(turn: Tracer) -> None:
        k = count - 1 - turn
        reflect(q[..., k:, k:], vectors[..., k, k:], weights[..., k, :])

    repeat(count, clear_column)
    q = identities(rest, m, width)
    repeat(count, accumulate)
    return q * signs[..., None, :], acc.triu(rest[..., :width, :] * signs[..., None] * scale)


class QRResult(NamedTuple):
    Q: Result
    R: Result


@public
def qr(a: Operand, mode: str = "reduced") -> Result:
    """As `numpy.linalg.qr`, by Householder's reflections."""
    require_among(mode, ("reduced", "complete", "r"), "the mode")
    q, r = _householder(as_matrices(a, "qr"), mode == "complete")
    return r if mode == "r" else QRResult(q, r)


def _partners(turn: Tracer, n: Extent) -> Tracer:
    """A round of a tournament in which all meet. Of an odd number, one meets itself."""
    odd, i = greatest(n - 1 + n % 2, 1), acc.arange(n)
    other = (2 * turn - i) % odd
    return acc.asarray(
        acc.where(i == odd, turn, acc.where(other == i, acc.where(odd < n, odd, i), other))
    )


def _jacobi(matrix: Tracer) -> tuple[Tracer, Tracer]:
    """Rotates all pairs of rows until they are orthogonal. Gives them, and the whole rotation.

    This is Hestenes's method, in Brent and Luk's order, which takes half of the rows at once.
    """
    n, m = matrix.shape[-2:]
    limits, scale = acc.finfo(matrix), _scale(matrix)
    tolerance = (float(limits.eps) * acc.sqrt(m + 4)).astype(limits.dtype)
    floor = float(limits.tiny) ** 0.5

    def rotate(turn: Tracer, state: tuple[Tracer, Tracer]) -> tuple[Tracer, Tracer]:
        rows, is_unsettled = state
        i, j = acc.arange(n), _partners(turn, n)
        others = rows[..., j, :]
        norms, overlap = squared(rows[..., :m]).sum(-1), acc.vecdot(rows[..., :m], others[..., :m])
        overlap = acc.where(i < j, overlap, acc.where(i > j, overlap[..., j].conj(), 0))
        gap, noise = norms[..., j] - norms, tolerance * acc.sqrt(norms * norms[..., j]) + floor
        is_skew, is_upward = abs(overlap) > noise, (gap > 0) | ((gap == 0) & (i < j))
        root = acc.sqrt(gap * gap + 4 * squared(overlap))
        tangent = 2 * overlap.conj() / (gap + acc.where(is_upward, root, -root))
        tangent = acc.where(is_skew | (abs(gap) > noise / tolerance**0.5), tangent, 0)
        cosine = acc.rsqrt(1 + squared(tangent))[..., None]
        return cosine * (rows - tangent[..., None] * others), is_unsettled | is_skew.any()

    def sweep(state: Any) -> Any:
        start = state[0], acc.astype(False, bool)
        return *acc.fori_loop(0, n - 1 + n % 2, rotate, start), state[2] + 1

    start = (
        acc.concatenate([matrix / scale, identities(matrix, n, n)], -1),
        acc.astype(True, bool),
        0,
    )
    rows, is_unsettled, _ = acc.while_loop(lambda s: s[1] & (s[2] < _MOST_SWEEPS), sweep, start)
    require(~is_unsettled & acc.isfinite(rows).all(), "the rotations did not converge")
    return rows[..., :m] * scale, rows[..., m:]


def _sorted_rows(keys: Tracer, descending: bool, *matrices: Tracer) -> list[Tracer]:
    order = acc.argsort(keys, descending=descending)
    rows = [acc.take_along_axis(x, order[..., None], -2) for x in matrices]
    return [acc.take_along_axis(keys, order, -1), *rows]


class SVDResult(NamedTuple):
    U: Result
    S: Result
    Vh: Result


@public
def svd(a: Operand, full_matrices: bool = True, compute_uv: bool = True) -> Result:
    """As `numpy.linalg.svd`, by Jacobi's rotations. A pair of vectors may have the other sign."""
    matrix = as_matrices(a, "svd")
    count, scale = least(*matrix.shape[-2:]), _scale(matrix)
    q, r = _householder(matrix / scale, full_matrices and compute_uv)
    rows, rotation = _jacobi(r[..., :count, :])
    values, rows, rotation = _sorted_rows(acc.sqrt(squared(rows).sum(-1)), True, rows, rotation)
    if not compute_uv:
        return values * scale[..., 0]
    q[..., :count] = q[..., :count] @ adjoint(rotation)
    # Dividing each row by its norm would fail on the zero ones.
    v, triangle = _householder(adjoint(rows), full_matrices)
    is_negated = acc.diagonal(triangle, 0, -2, -1).real[..., None, :] < 0
    v[..., :count] = acc.where(is_negated, -v[..., :count], v[..., :count])
    return SVDResult(q, values * scale[..., 0], adjoint(v))


@public
def svdvals(x: Operand) -> Result:
    """As `numpy.linalg.svdvals`."""
    return svd(x, compute_uv=False)


class EighResult(NamedTuple):
    eigenvalues: Result
    eigenvectors: Result


@public
def eigh(a: Operand, UPLO: str = "L") -> EighResult:  # noqa: N803
    """As `numpy.linalg.eigh`, by Jacobi's rotations. A vector may have the other sign."""
    require_among(UPLO.upper(), ("L", "U"), "UPLO")
    matrix = as_square(a, "eigh")
    n, scale = matrix.shape[-1], _scale(matrix)
    lower = acc.tril(matrix if UPLO.upper() == "L" else adjoint(matrix), -1)
    unit = acc.eye(n, dtype=matrix.dtype)
    whole = (lower + adjoint(lower) + unit * matrix.real) / scale
    # Shifted to be positive definite, its singular vectors are its eigenvectors.
    shift = acc.stop_gradient(abs(whole)).sum(-1, keepdims=True).max(-2, keepdims=True, initial=1)
    _, rotation = _jacobi(whole + 1.5 * shift * unit)
    values = acc.vecdot(rotation, rotation @ whole).real
    values, rotation = _sorted_rows(values, False, rotation)
    return EighResult(values * scale[..., 0], adjoint(rotation))


@public
def eigvalsh(a: Operand, UPLO: str = "L") -> Result:  # noqa: N803
    """As `numpy.linalg.eigvalsh`."""
    return eigh(a, UPLO).eigenvalues


def _is_significant(values: Tracer, rtol: Operand, matrix: Tracer) -> Tracer:
    if rtol is None:
        rtol = greatest(*matrix.shape[-2:]) * float(acc.finfo(matrix).eps)
    return values > acc.asarray(rtol)[..., None] * values.max(-1, keepdims=True, initial=0)


@public
def matrix_rank(a: Operand, tol: Operand = None, *, rtol: Operand = None) -> Result:
    """As `numpy.linalg.matrix_rank`."""
    if acc.ndim(a) < 2:
        return acc.any(a).astype(int)
    values = svdvals(a)
    if tol is not None:
        return (values > acc.asarray(tol)[..., None]).sum(-1)
    return _is_significant(values, rtol, floats(a)).sum(-1)


@public
def pinv(a: Operand, rcond: Operand = None, *, rtol: Operand = 1e-15) -> Result:
    """As `numpy.linalg.pinv`."""
    u, values, vh = svd(a, full_matrices=False)
    is_kept = _is_significant(values, rtol if rcond is None else rcond, floats(a))
    return adjoint(vh) @ (acc.where(is_kept, 1 / values, 0)[..., None] * adjoint(u))


@public
def lstsq(a: Operand, b: Operand, rcond: Operand = None) -> Result:
    """As `numpy.linalg.lstsq`."""
    matrix, given = floats(of_rank(a, "lstsq", 2, 2)), floats(of_rank(b, "lstsq", 1, 2))
    matrix, (m, n) = matrix.astype(acc.result_type(matrix, given)), matrix.shape
    sides = given[:, None] if given.ndim == 1 else given
    require_equal(m, sides.shape[0], "lstsq")
    u, values, vh = svd(matrix, full_matrices=False)
    rcond = None if rcond is None else acc.where(rcond < 0, float(acc.finfo(matrix).eps), rcond)
    is_kept = _is_significant(values, rcond, matrix)
    x = adjoint(vh) @ (acc.where(is_kept, 1 / values, 0)[:, None] * (adjoint(u) @ sides))
    rank = is_kept.sum(dtype=acc.int32)
    residuals = squared(sides - matrix @ x).sum(0)[: ((rank == n) & (m > n)) * sides.shape[1]]
    return x[:, 0].copy() if given.ndim == 1 else x, residuals, rank, values
