"""Batches of functions, against loops.

ACC_GRADIENTS=N tries N random compositions, and every case.
"""

import numpy as np
import pytest
from test_gradients import (
    CASES,
    IS_THOROUGH,
    SEEDS,
    M,
    V,
    check_derivatives,
    check_error,
    close,
    composition,
    normal,
    root_if_positive,
    share,
    softmax,
)

import acc

MIXED = ["matmul", "sort", "fori_loop", "stencil_clamp", "permute_add"]
LOOPED = [name for k, name in enumerate(CASES) if IS_THOROUGH or k % 2 == 0 or name in MIXED]


def check_batch(jit, f, shapes, in_axes, out_axis=0, size=3, seed=0):
    rows = [normal(*shapes, seed=seed + k) for k in range(size)]
    rows = [
        [rows[0][k] if axis is None else row[k] for k, axis in enumerate(in_axes)] for row in rows
    ]
    inputs = [
        column[0] if axis is None else np.stack(column, axis)
        for column, axis in zip(zip(*rows, strict=True), in_axes, strict=True)
    ]
    plain = jit(f)
    expected = np.stack([np.asarray(plain(*row)) for row in rows], out_axis)
    close(jit(acc.vmap(f, in_axes, out_axis))(*inputs), expected)


@pytest.mark.parametrize("name", LOOPED)
def test_against_a_loop(jit, target, name):
    """The cases take turns at the ways to map their arguments."""
    share(target, LOOPED, name)
    f, *shapes = CASES[name]
    turn = LOOPED.index(name)
    ways = [(0,), (-1,)] if len(shapes) == 1 else [(0, -1), (None, 0), (-1, None)]
    check_batch(jit, f, shapes, ways[turn % len(ways)], -(turn % 2))


@pytest.mark.parametrize("seed", SEEDS)
def test_composition(jit, target, seed):
    share(target, SEEDS, seed)
    in_axes = [(0, 0), (None, 1), (2, None)][seed % 3]
    f = composition(seed)
    check_batch(jit, f, (M, M), in_axes, seed=seed)


@pytest.mark.parametrize("name", MIXED)
def test_vmap_of_grad(jit, target, name):
    share(target, MIXED, name)
    f, *shapes = CASES[name]
    slope = acc.grad(lambda *x: acc.sin(f(*x)).sum())
    check_batch(jit, slope, shapes, (None, 0) if len(shapes) == 2 else (0,))


@pytest.mark.parametrize("name", MIXED)
def test_grad_of_vmap(jit, target, name):
    share(target, MIXED, name)
    f, *shapes = CASES[name]
    check_derivatives(jit, acc.vmap(f), normal(*((2, *shape) for shape in shapes)))


@pytest.mark.parametrize("name", MIXED)
def test_nested(jit, target, name):
    share(target, MIXED, name)
    f, first, *rest = CASES[name]
    inner = acc.vmap(f, (0, *[None] * len(rest)))
    check_batch(jit, inner, [(2, *first), *rest], (None, 0) if rest else (1,))


def collatz(n):
    def step(c):
        return acc.where(c[0] % 2 == 0, c[0] // 2, 3 * c[0] + 1), c[1] + 1

    return acc.while_loop(lambda c: c[0] != 1, step, (n, 0))[1]


def test_loops_of_different_lengths(jit):
    close(jit(acc.vmap(collatz))(np.array([1, 6, 27])), [0, 8, 111])
    power = acc.vmap(lambda n, x: acc.fori_loop(0, n, lambda i, c: c * x, x), (0, None))
    close(jit(power)(np.array([0, 3, 1]), np.array([2.0, 3])), [[2, 3], [16, 81], [4, 9]])


def test_untaken_branches_do_not_fail(jit):
    read = acc.vmap(lambda i, x: acc.cond(i < 3, lambda: x[i], lambda: -x[0]), (0, None))
    close(jit(read)(np.array([2, 9]), np.array([1.0, 2, 3])), [3, -1])
    slope = acc.grad(lambda x: acc.vmap(root_if_positive)(x).sum())
    close(jit(slope)(np.array([-1.0, 0, 4])), [1, 1, 0.25])


def test_indices_of_each_slice(jit):
    x, index = np.arange(6.0).reshape(2, 3), np.array([[2, 2, 0], [1, 0, 1]])
    close(jit(acc.vmap(lambda x, i: x[i]))(x, index), np.take_along_axis(x, index, 1))
    scatter = acc.vmap(lambda x, i: acc.permute(acc.add, acc.zeros_like(x), i, x))
    close(jit(scatter)(x, index), [[2, 0, 1], [4, 8, 0]])
    close(jit(acc.vmap(acc.argsort))(index), np.argsort(index, stable=True))


def test_nests_of_axes(jit):
    def f(pair, named, *, shift):
        return {"sum": pair[0] + named["b"] + shift, "whole": pair[1] * 2}, 1.5

    a, whole, b, shift = normal(M, V, M[::-1], (5,))
    mapped = acc.vmap(f, ((0, None), {"b": 1}), ({"whole": None, "sum": 1}, 0))
    named, constant = jit(mapped)((a, whole), {"b": b}, shift=shift)
    close(named["sum"], a.T + b + shift)
    close(named["whole"], whole * 2)
    close(constant, np.full(5, 1.5))


def test_outside_jit(jit):
    a, b = normal(M, V)
    close(acc.vmap(jit(lambda x, y: x @ y), (0, None))(a, b), a @ b)


def test_jacobian(jit):
    (x,) = normal(V)
    p = np.exp(x) / np.exp(x).sum()
    rows = jit(lambda x, eye: acc.vmap(acc.vjp(softmax, x)[1])(eye)[0])
    columns = jit(lambda x, eye: acc.vmap(lambda t: acc.jvp(softmax, (x,), (t,))[1], 0, 1)(eye))
    for jacobian in (rows, columns):
        close(jacobian(x, np.eye(7)), np.diag(p) - np.outer(p, p))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1)])
def test_few_elements(jit, shape):
    x = np.ones(shape)
    close(jit(acc.vmap(lambda row: acc.cumsum(acc.sort(row)) + row.sum()))(x), x * 2)


ERRORS = {
    "the extents 3 and 2": lambda x: acc.vmap(acc.add)(x, x[1:]),
    "an argument to map over": lambda x: acc.vmap(acc.sin, None)(x),
    r"in_axes is \(0, 0\), ": lambda x: acc.vmap(acc.sin, (0, 0))(x),
    "out_axes is": lambda x: acc.vmap(acc.sin, 0, (0, 0))(x),
    "axis": lambda x: acc.vmap(acc.sin, 2)(x),
    "out_axes is None": lambda x: acc.vmap(acc.sin, 0, None)(x),
    "extent": lambda x: acc.vmap(lambda row: acc.filter(lambda e: e > 1, row))(x),
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors_name_their_line(jit, message):
    check_error(jit, message, ERRORS[message], np.arange(6.0).reshape(3, 2))
