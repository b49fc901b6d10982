"""Folds over all pairs of points compute their distances, and store none."""

import numpy as np
import pytest

import acc


def forces(p, q):
    d = p[None] - p[:, None]
    return (d * ((d * d).sum(-1) + 0.1)[..., None] ** -1.5).sum(1)


def chamfer(p, q):
    r = np.linalg.norm(p[:, None] - q[None], axis=-1)
    return r.min(0).mean() + r.min(1).mean()


def mutual_neighbours(p, q):
    """Each minimum must equal one of the distances, to the bit."""
    r = ((p[:, None] - q[None]) ** 2).sum(-1)
    return (r == r.min(0)).sum(1)


def leapfrog(p, q):
    p, v = p.copy(), np.zeros_like(p)
    for _ in range(10):
        v += 0.01 * forces(p, q)
        p += 0.01 * v
    return p


def kernel_sum(p, q):
    return np.exp(-((p[:, None] - q[None]) ** 2).sum(-1)).sum()


def points(count, axes, dtype=np.float64):
    rng = np.random.default_rng(axes)
    return rng.random((count, axes)).astype(dtype), rng.random((count + 6, axes)).astype(dtype)


@pytest.mark.parametrize("function", [forces, chamfer, mutual_neighbours, leapfrog])
def test_any_count_of_coordinates(jit, function):
    """The later calls run a program that does not know the count."""
    f = jit(function, contract=True)
    for axes in (3, 2, 4, 5, 0):
        given = points(37, axes)
        np.testing.assert_allclose(f(*given), function(*given), rtol=1e-9, atol=1e-12)


def test_the_gradient_of_a_kernel_sum(jit):
    f = jit(acc.grad(kernel_sum, (0, 1)))
    for axes in (3, 5):
        p, q = points(37, axes)
        d = p[:, None] - q[None]
        shares = -2 * d * np.exp(-(d * d).sum(-1, keepdims=True))
        for found, wanted in zip(f(p, q), (shares.sum(1), -shares.sum(0)), strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-12)


@pytest.mark.parametrize("function", [forces, chamfer, leapfrog, acc.grad(kernel_sum, (0, 1))])
def test_only_longer_points_store_their_pairs(function):
    f = acc.jit(function, target="sim")
    short, long = (f.explain(*points(700, axes, np.float32)) for axes in (3, 5))
    assert "would repeat a fold" in long
    assert "would repeat a fold" not in short
