"""Loops of stencils that write or read a plane of a larger array in each turn."""

import numpy as np
import pytest

import acc


def around(u):
    return sum(np.roll(u, by, axis) for by in (1, -1) for axis in range(u.ndim)) - 2 * u.ndim * u


def before_each_step(u, planes):
    history = np.zeros_like(planes)
    for t in range(len(planes)):
        history[t] = u
        u = u + 0.1 * around(u)
    return u, history


def after_every_other_step(u, planes):
    history = np.zeros_like(planes)
    for t in range(len(planes)):
        u = u + 0.1 * around(u)
        history[t // 2] = 2 * u
    return u, history


def driven(u, planes):
    for t in range(len(planes)):
        u = u + 0.1 * around(u) + around(planes[t])
    return (u,)


def driven_inside(u, planes):
    u = u.copy()
    for t in range(len(planes)):
        u[1:-1] += 0.1 * (u[2:] + u[:-2]) + planes[t, 2:] - planes[t, :-2]
    return (u,)


FUNCTIONS = before_each_step, after_every_other_step, driven, driven_inside


@pytest.mark.parametrize("function", FUNCTIONS)
def test_agrees_with_numpy(jit, function):
    rng = np.random.default_rng(0)
    f = jit(function)
    for shape in (15, 37, 140), (0, 37, 140):
        given = rng.random(shape[1:]), rng.random(shape)
        for found, wanted in zip(f(*given), function(*given), strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_pass_takes_several_turns(function):
    given = np.ones((40, 40), np.float32), np.ones((48, 40, 40), np.float32)
    before = acc.statistics("cpu").launches
    acc.jit(function, target="cpu")(*given)
    assert acc.statistics("cpu").launches - before <= 2 + 48 // 2
