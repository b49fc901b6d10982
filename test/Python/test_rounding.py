"""Long sums keep their accuracy, and one value rounds one way."""

import math

import ml_dtypes
import numpy as np
import pytest

import acc

HALVES = [np.float16, ml_dtypes.bfloat16]


def add(a, b):
    return a + b


@pytest.fixture
def long(target):
    """Past 2^24, unless each thread is simulated."""
    return 100_000 if target.name == "sim" else 20_000_000


def test_a_mean_of_large_values(jit):
    mean = jit(lambda xs: xs.mean())
    for size in (10**4, 10**5):
        assert abs(float(mean(np.full(size, 30000.5, np.float32))) - 30000.5) < 0.004


def test_running_sums_keep_growing(jit, long):
    def totals(xs, offsets):
        in_segments = acc.scan_seg(add, xs, offsets=offsets)
        return acc.cumsum(xs)[-1], in_segments[-1], acc.fold_seg(add, xs, 0, offsets=offsets)[0]

    found = jit(totals)(np.ones(long, np.float32), np.array([0, long]))
    np.testing.assert_allclose([float(each) for each in found], long, rtol=4e-6)


def test_sums_down_columns(jit, long):
    xs = np.full((long // 100, 70), 0.1, np.float32)
    expected = xs.sum(0, dtype=float)
    np.testing.assert_allclose(jit(lambda xs: xs.sum(0))(xs), expected, rtol=2e-6)


def test_doubles_are_summed_as_well_as_in_pairs(jit, long):
    xs = np.full(long // 4, 0.1)
    assert math.isclose(float(jit(lambda xs: xs.sum())(xs)), 0.1 * xs.size, rel_tol=2e-15)


@pytest.mark.parametrize("dtype", HALVES)
def test_halves_with_an_operator_of_ones_own(jit, dtype):
    def totals(xs):
        in_segments = acc.fold_seg(add, xs, lengths=acc.full(1, xs.size))
        return acc.fold(add, xs), acc.scan(add, xs)[-1], in_segments[0]

    assert [float(each) for each in jit(totals)(np.ones(8192, dtype))] == [8192] * 3


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("bins", [1, 10, 10_000])
def test_halves_in_a_scatter(jit, dtype, bins):
    count = jit(lambda bins, keys, xs: bins.at[keys].add(xs))
    before = np.full(bins, 32, dtype)
    expected = before.copy()
    expected[0] += 4096
    found = count(before, np.zeros(4096, int), np.ones(4096, dtype))
    np.testing.assert_array_equal(found, expected)


def test_halves_beside_other_fields_and_dropped_elements(jit):
    def f(sums, counts, keys, xs):
        def combine(new, old):
            return new[0] + old[0], new[1] + old[1]

        return acc.permute(combine, (sums, counts), keys, (xs, acc.ones_like(keys)), keys >= 0)

    keys = np.tile([2, -(10**9)], 4096)
    for bins in (3, 10_000):
        ones = np.ones(keys.size, np.float16)
        sums, counts = jit(f)(np.zeros(bins, np.float16), np.zeros(bins, int), keys, ones)
        np.testing.assert_array_equal(sums, counts)
        assert np.asarray(counts)[2] == 4096


def softmax(ys):
    weights = acc.exp(ys - ys.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def softmax_by_elements(xs):
    top = (0.3 * xs).max()
    weights = acc.map(lambda x: acc.exp(0.3 * x - top), xs)
    return weights / weights.sum()


@pytest.mark.parametrize(
    "f",
    [
        lambda xs: softmax(0.3 * xs),
        lambda xs: softmax(0.3 * xs + 0.1 * xs),
        lambda xs: softmax(xs / 3.3 + 1),
        lambda xs: softmax(acc.compute(xs) * 0.3),
        softmax_by_elements,
    ],
)
@pytest.mark.parametrize("option", ["contract", "fast_math"])
def test_contraction_leaves_a_softmax_finite(jit, f, option):
    compiled = jit(f, **{option: True})
    for value in (7e10, np.finfo(np.float32).min):
        np.testing.assert_allclose(compiled(np.full((1, 8), value, np.float32)), 0.125, rtol=1e-6)


def test_a_product_equals_itself(jit):
    xs = np.random.default_rng(0).random(100, np.float32)
    differences = jit(lambda xs, ys: xs * ys - ys * xs, contract=True)(xs, xs[::-1].copy())
    assert not np.asarray(differences).any()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_constant_powers(jit, dtype):
    exponents = 5, 12, 16, -2, -7, -16, -0.5, -1.5, -2.5, 1.5
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, -2, 1e-4, 1e4]
    x = np.array([*special, *np.random.default_rng(0).uniform(0.6, 1.9, 200)], dtype)
    powers = jit(lambda x: [x**n for n in exponents])(x)
    for found, n in zip(powers, exponents, strict=True):
        with np.errstate(all="ignore"):
            wanted = np.power(x.astype(np.longdouble), n).astype(dtype)
        np.testing.assert_allclose(found, wanted, rtol=3 * abs(n) * np.finfo(dtype).eps)


def test_the_derivative_of_a_negative_power_overflows_only_where_it_must(jit):
    slopes = jit(acc.grad(lambda x: (x**-2).sum()))(np.float32([1e-10, 3]))
    np.testing.assert_allclose(slopes, [-2e30, -2 / 27], rtol=1e-6)
