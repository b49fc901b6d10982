"""The primitives, control flow, and errors that point at the user's line."""

from operator import add

import numpy as np
import pytest

import acc
from acc import trees

X = np.array([1, 2, 3])


def lists(nest):
    return trees.map_leaves(lambda array: array.tolist(), nest)


def affine(left, right):
    return left[0] * right[0], left[1] * right[0] + right[1]


def sum3(w):
    return w[-1] + w[0] + w[1]


def collatz(n):
    def step(state):
        return acc.cond(state[0] % 2 == 0, lambda m: m // 2, lambda m: 3 * m + 1, state[0]), state[
            1
        ] + 1

    return acc.while_loop(lambda state: state[0] != 1, step, (n, 0))[1]


CASES = {
    "order": (
        lambda x: acc.fold(affine, (acc.asarray([2, 3, 5]), acc.asarray([1, 1, 2]))),
        (30, 22),
    ),
    "seed": (
        lambda x: (acc.fold(add, x, 10), acc.scan(add, x, 10, reverse=True)),
        (16, [16, 15, 13, 10]),
    ),
    "weak init": (
        lambda x: acc.scan(add, x << 40, 0, exclusive=True),
        ([0, 2**40, 3 * 2**40], 6 * 2**40),
    ),
    "fold_seg": (lambda x: acc.fold_seg(add, x, 10, lengths=acc.asarray([1, 0, 2])), [11, 10, 15]),
    "scan_seg": (lambda x: acc.scan_seg(add, x, offsets=acc.asarray([0, 2, 3])), [1, 3, 3]),
    "permute": (lambda x: acc.permute(add, x * 10, x % 2, x, where=x > 1), [12, 23, 30]),
    "scatter": (lambda x: acc.scatter(3 - x, (x, x), (x, 7)), ([3, 2, 1], [7, 7, 7])),
    "zip_with": (lambda x: acc.zip_with(add, x, x[1:]), [3, 5]),
    "backpermute": (lambda x: acc.backpermute(acc.compute(x), 2, lambda i: 2 * i), [1, 3]),
    "filter": (lambda x: acc.filter(lambda p: p["a"] != 2, {"a": x, "b": -x})["b"], [-1, -3]),
    "expand": (lambda x: acc.expand(lambda n: n - 1, lambda n, k: 10 * n + k, x), [20, 30, 31]),
    "modes": (
        lambda x: [acc.stencil(sum3, x, boundary=b) for b in ("mirror", acc.constant(0))],
        [[5, 6, 7], [3, 6, 5]],
    ),
    "function": (lambda x: acc.stencil(sum3, x, boundary=lambda i: i * x[-1]), [0, 6, 14]),
    "per axis": (
        lambda x: acc.stencil(
            lambda w: w[0, 1] + w[1, 0], x[None], boundary=(acc.constant(9), "wrap")
        ),
        [[11, 12, 10]],
    ),
    "lazy": (
        lambda x: acc.generate(5, lambda i: acc.cond(i < 3, lambda: 6 // x[i], lambda: 0)),
        [6, 3, 2, 0, 0],
    ),
    "scalar loop": (lambda x: acc.map(collatz, x), [0, 1, 7]),
    "weak carry": (lambda x: acc.fori_loop(0, 3, lambda i, total: total + x.sum() * i, 0), 18),
    "growing": (
        lambda x: acc.fori_loop(0, 2, lambda _, y: acc.scan(add, y, 0), x),
        [0, 0, 1, 4, 10],
    ),
    "shrinking": (
        lambda x: acc.while_loop(lambda y: y.sum() > 3, lambda y: y[y > y.min()], x),
        [3],
    ),
    "array cond": (lambda x: acc.cond(x.sum() > 0, lambda: x[1:], lambda: x // 0), [2, 3]),
    "derived 1": (lambda x: x + x[x > 2], [4, 5, 6]),
    "bits": (
        lambda x: (acc.rotate_right(x.astype("u1"), 1), x.astype("f4").view("i4") >> 23),
        ([128, 1, 129], [127, 128, 128]),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_result(jit, name):
    function, expected = CASES[name]
    assert lists(jit(function)(X)) == expected


def test_sharing_is_kept():
    def doubled(x):
        for _ in [None] * 50:
            x = x + x
        return x

    assert acc.jit(doubled).mlir(X).count("acc.map") == 50


def points_at(function, text):
    return rf"test_language.py:{function.__code__.co_firstlineno}:\d+: error: .*{text}"


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda x: x if x[0] else None, "array of rank 1 on one path.*None"),
        (lambda x: acc.fold(lambda a, b: a / b, x), "float64.*astype"),
        (lambda x: acc.fori_loop(0, 2, lambda i, y: y / 2, x), "carry.*astype"),
        (lambda x: x[x / 2], "must be an integer"),
        (lambda x: (x / 2) & 1, "not defined on float64"),
        (lambda x: [*x[x > 1]], "depends on data"),
    ],
)
def test_trace_error(function, text):
    with pytest.raises(TypeError, match=points_at(function, text)):
        acc.jit(function)(X)


@pytest.mark.parametrize(
    ("function", "kind", "text"),
    [
        (lambda x: x[x - 5], IndexError, "-4"),
        (lambda x: x // (x - 1), ZeroDivisionError, ""),
        (lambda x: acc.map(add, x, x[1:]), ValueError, "3 and 2"),
        (lambda x: x[3:].max(), ValueError, "empty"),
        (lambda x: acc.repeat(x, -x), ValueError, "negative"),
        (lambda x: acc.repeat(x, 9 * x - 10), ValueError, "negative: -1"),
        (lambda x: acc.zeros(x[0] << 44), MemoryError, ""),
    ],
)
def test_run_time_error(jit, function, kind, text):
    with pytest.raises(kind, match=points_at(function, text)):
        jit(function)(X)
    assert jit(acc.negative)(X).tolist() == [-1, -2, -3]


def test_any_file_name_is_escaped():
    name = 'a "b"\\ %1 é\n.py'
    with pytest.raises(IndexError) as error:
        acc.jit(eval(compile("lambda x: x[x]", name, "eval")))(X)
    assert str(error.value).startswith(f"{name}:1:")
