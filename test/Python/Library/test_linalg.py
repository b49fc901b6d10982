"""The factorisations agree with LAPACK's, and their derivatives with differences."""

import functools

import numpy as np
import pytest

import acc

from .comparison import IS_WIDE, Sample, difference, disagreements

la = np.linalg
jit = functools.partial(acc.jit, target="cpu")

SQUARE = "(t.mT @ t[::-1] + 0.5)"
DEFINITE = "(t.mT.conj() @ t + xp.eye(3, dtype=t.dtype))"
ELIMINATION = f"""
    la.solve({SQUARE}, t[0, 0]), la.inv(a.T @ b + 0.5), la.det({SQUARE}), la.slogdet(a.T @ b + 0.5)
    la.cholesky({DEFINITE}), la.qr(a)
"""
FURTHER = f"""
    la.svdvals(t), la.eigvalsh({DEFINITE}), la.lstsq(a, v), la.qr(np.triu(t.mT), "complete")
    la.pinv(a), la.pinv(a.T), la.matrix_rank(np.outer(v, u)), la.cond(a)
    la.norm(a, 2), la.norm(a, "nuc")
    la.matrix_power({DEFINITE}, -2), la.cholesky({DEFINITE}, upper=True)
    np.polyfit(i + v / 9, w, 2)
    la.lstsq(a.T, b.T), la.solve({DEFINITE}, t.mT), la.qr(a.T, "r")
"""
SAMPLES = [Sample("float64", 6, 4)]
if IS_WIDE:
    SAMPLES += [Sample("int32", 7, 5), Sample("float64", 33, 20), Sample("complex128", 5, 4)]


@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_agrees_with_lapack(sample):
    assert not disagreements(jit, ELIMINATION + FURTHER * IS_WIDE, sample)


def test_agrees_with_lapack_on_a_gpu(gpu):
    on_gpu = functools.partial(acc.jit, target=gpu.name)
    assert not disagreements(on_gpu, ELIMINATION + FURTHER, SAMPLES[0])


def test_singular_vectors_and_eigenvectors():
    """Their signs are free, so this checks what defines them. Ranks and scales are extreme."""
    rng = np.random.default_rng(0)
    stack = rng.normal(size=(6, 5, 7))
    stack[1], stack[2], stack[3] = 0, np.eye(5, 7), np.outer(stack[0, :, 0], stack[0, 0])
    scales = np.array([1, 1, 1, 1, 1e200, 1e-200])[:, None, None]
    symmetric = stack[..., :5] + stack[..., :5].mT
    factorize = jit(lambda a, h: (la.svd(a), la.eigh(h)))
    (u, s, vh), (values, vectors) = factorize(stack * scales, symmetric * scales)
    for basis in u, vh, vectors:
        assert abs(basis @ basis.mT - np.eye(basis.shape[-1])).max() < 1e-13
    s, values = s / scales[:, 0], values / scales[:, 0]
    found = s, values, u * s[:, None] @ vh[:, :5], vectors * values[:, None] @ vectors.mT
    wanted = la.svdvals(stack), la.eigvalsh(symmetric), stack, symmetric
    assert difference(found, wanted, 1e-12) is None


def test_derivatives_at_a_diagonal_matrix():
    """Here a factorisation has nothing to do, but its derivative does."""
    weights = np.arange(9.0).reshape(3, 3) ** 2 / 9

    def total(x):
        values, vectors = la.eigh(x + x.T)
        matrices = [vectors * values**2 @ vectors.T]
        if IS_WIDE:
            (q, r), (u, s, vh) = la.qr(x), la.svd(x)
            matrices += la.inv(x) * la.det(x), la.cholesky(x @ x.T), q * np.diag(r), u * s**2 @ vh
        return (sum(matrices) * weights).sum()

    x, steps = np.diag([3.0, 1, 2]), np.eye(9).reshape(9, 3, 3) * 1e-6
    wanted = np.reshape([(total(x + h) - total(x - h)) / 2e-6 for h in steps], (3, 3))
    assert difference(acc.grad(jit(total))(x), wanted, 1e-6) is None


@pytest.mark.parametrize(
    ("function", "message"), [(la.inv, "singular"), (la.cholesky, "not positive definite")]
)
def test_a_matrix_with_no_factors_is_an_error(function, message):
    with pytest.raises(ValueError, match=rf"test_linalg\.py.*{message}"):
        jit(lambda x: function(x))(np.ones((2, 2)))
