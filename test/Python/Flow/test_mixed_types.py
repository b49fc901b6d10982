"""A scalar that is Python's on one path and NumPy's on another gives their value, or raises."""

import warnings

import numpy as np
import pytest

import acc

from .agreement import agree

jit = acc.jit(target="cpu")


def chosen(x):
    return 3 if x[0] > 0 else x[1]


def greater(x):
    return max(x[1] - x[0], 3)


def carried(x):
    n = 0
    for k in range(len(x)):
        n = n + 1 if x[0] > 0 else x[k]
    return n


def total(x):
    return 3 if x[0] > 0 else x.max()


@pytest.mark.parametrize(
    ("dtype", "expression"),
    [
        (np.int8, lambda v: v + 100 + 100),
        (np.int8, lambda v: v * v * 15),
        (np.uint8, lambda v: v - 5),
        (np.uint8, lambda v: -v),
        (np.uint8, lambda v: ~v),
        (np.int16, lambda v: (v + 200) ** 2),
        (np.int64, lambda v: v << 62),
    ],
)
@pytest.mark.parametrize("source", [chosen, greater, carried, total])
def test_a_python_integer_never_wraps(source, dtype, expression):
    x = np.array([1, 2, 2], dtype)
    assert type(source(x)) is int
    with pytest.raises(OverflowError, match=r"test_mixed_types\.py"):
        jit(lambda x: expression(source(x)))(x)


def test_it_is_wide_where_numpy_makes_it_so():
    def f(x):
        s = max(100, x[0])
        arrays = (
            (x > 0) * s,
            np.where(x > 1, s, 0),
            np.full(2, s),
            np.array([max(100, v) for v in x]),
        )
        return [each * 3 for each in (s + (x[0] > 0), *arrays)], np.exp(s), x + s

    agree(f, (np.uint8([1, 2]),), (np.arange(40, dtype=np.uint8),))


def test_the_other_path_wraps_as_in_numpy():
    def f(x):
        return chosen(x) + 100 + 100

    x = np.array([0, 20], np.int8)
    with warnings.catch_warnings(action="ignore"):
        assert int(jit(f)(x)) == f(x) == -36


def test_a_hash_that_starts_at_a_python_integer_has_no_check():
    def digest(x):
        h = 7
        for v in x:
            h = h * 31 + v
        return h

    x = np.arange(40, dtype=np.uint32)
    with warnings.catch_warnings(action="ignore"):
        assert "overflow" not in agree(digest, (x,)).mlir(x)


def test_a_tiny_python_float_does_not_become_zero():
    def f(x):
        return np.log(max(x[0], 1e-300))

    assert float(jit(f)(np.float32([-1]))) == f(np.float32([-1]))


@pytest.mark.parametrize("mode", ["raise", "call"])
def test_floating_point_traps_are_refused(mode):
    def f(x):
        with np.errstate(invalid=mode):
            return np.sqrt(x)

    with pytest.raises(acc.TraceError, match=r"test_mixed_types\.py.*errstate"):
        jit(f)(np.ones(2))


def test_warnings_may_be_silenced_under_the_traps_of_a_caller():
    def f(x):
        with np.errstate(divide="ignore"):
            return 1 / x

    with np.errstate(all="raise"):
        agree(f, (np.zeros(2),))
