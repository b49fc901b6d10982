"""Folds over any axes, and maps across them, for dense arrays and for permuted views."""

import itertools

import numpy as np
import pytest

import acc


def integers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, shape, np.uint64).astype(dtype)


def channels_last(x):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(x, 1, -1)), -1, 1)


def assert_same(got, expected, **tolerance):
    pairs = zip(got, expected, strict=True) if isinstance(expected, tuple) else [(got, expected)]
    for a, b in pairs:
        if tolerance:
            np.testing.assert_allclose(np.asarray(a), b, strict=True, **tolerance)
        else:
            np.testing.assert_array_equal(np.asarray(a), b, strict=True)


@pytest.mark.parametrize("view", [np.asarray, channels_last])
@pytest.mark.parametrize("axes", [(0, 2), (1, 3), (0, 2, 3), (0, 1, 3), (1, 2, 3), (2,)], ids=str)
def test_a_fold_over_some_axes(jit, axes, view):
    def program(x, bias):
        return (x + bias[:, None, None]).sum(axes, dtype=x.dtype), x.max(axes)

    compiled = jit(program)
    for shape in (5, 24, 18, 20), (3, 7, 9, 6):
        x, bias = view(integers(shape, np.int16)), integers(shape[1], np.int16, seed=1)
        assert_same(compiled(x, bias), program(x, bias))


def test_nested_folds_keep_their_order_and_their_inits(jit):
    def compose(left, right):
        return left[0] * right[0], left[1] * right[0] + right[1]

    def program(a, b):
        ordered = acc.fold(compose, acc.fold(compose, (a, b), axis=2), axis=0)[1]
        return ordered, acc.fold(acc.add, acc.fold(acc.add, a, 5, 2), 5, 0)

    a, b = integers((37, 3, 21), np.int32) | 1, integers((37, 3, 21), np.int32, seed=1)
    state = np.zeros(3, np.int32)
    for i, k in itertools.product(range(37), range(21)):
        state = state * a[i, :, k] + b[i, :, k]
    assert_same(jit(program)(a, b), (state, a.sum((0, 2), dtype=np.int32) + 5 * 38))


@pytest.mark.parametrize("view", [np.asarray, channels_last])
@pytest.mark.parametrize("side", [2, 5])
def test_pooling(jit, side, view):
    def program(x):
        batch, channels, height, width = x.shape
        return x.reshape(batch, channels, height // side, side, width // side, side).max((3, 5))

    x = view(integers((3, 16, 20, 40), np.int16))
    assert_same(jit(program)(x), program(x))


@pytest.mark.parametrize("view", [np.asarray, channels_last])
@pytest.mark.parametrize("groups", [1, 4])
def test_a_norm_over_groups_of_channels(jit, groups, view):
    def program(x, gains):
        grouped = x.reshape(x.shape[0], groups, x.shape[1] // groups, *x.shape[2:])
        lowered = grouped - grouped.min((2, 3, 4), keepdims=True)
        spread = lowered * lowered.sum((2, 3, 4), keepdims=True, dtype=x.dtype)
        return spread.reshape(x.shape) * gains[:, None, None]

    x, gains = view(integers((6, 24, 10, 14), np.int32)), integers(24, np.int32, seed=1)
    assert_same(jit(program)(x, gains), program(x, gains))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64])
def test_a_map_across_its_reads(jit, dtype):
    def program(x, y, gains):
        smooth = x[:, :, 1:] * gains[:, None] + x[:, :, :-1]
        return smooth, (smooth + y[:, :, 1:]).astype(np.int32)

    compiled = jit(program)
    for channels, length in (80, 113), (72, 101), (70, 67), (33, 130), (5, 900):
        x = channels_last(integers((2, channels, length), dtype))
        arguments = x, integers(x.shape, dtype, seed=1), integers(channels, dtype, seed=2)
        assert_same(compiled(*arguments), program(*arguments))


def test_a_map_across_its_reads_checks_only_its_own_cells(jit):
    """The keys are overwritten in place, by numbers that are out of bounds."""

    def program(table, keys, x):
        return table[acc.compute(keys // 2)] + x.T

    table, keys = np.arange(100, 150), integers((70, 45), np.int64) % 100
    x = integers((45, 70), np.int64, seed=1)
    assert_same(jit(program)(table, keys, x), table[keys // 2] + x.T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_of_exponentials_in_long_rows(jit, dtype):
    def program(xp, x, values):
        most = x.max(1, keepdims=True)
        powers = xp.exp(x - most)
        return xp.log(powers.sum(1)) + most[:, 0], (powers * values).sum(1) / powers.sum(1)

    generator = np.random.default_rng(0)
    x, values = (generator.normal(0, scale, (7, 20_011)).astype(dtype) for scale in (40, 1))
    x[1, :19_000] = x[2] = -np.inf
    x[3, 77], x[4, 12_345], x[5], x[6] = np.inf, np.nan, 3, x[6] + 1e4
    with np.errstate(invalid="ignore"):
        expected = program(np, x, values)
    got = jit(lambda x, values: program(acc, x, values))(x, values)
    assert_same(got, expected, rtol=500 * np.finfo(dtype).eps, atol=50 * np.finfo(dtype).eps)


def test_a_sum_is_returned_beside_its_norm(jit):
    def program(x, y):
        total = x + y
        lowered = total - total.max(1, keepdims=True)
        return lowered * lowered.sum(1, keepdims=True, dtype=x.dtype), total

    compiled = jit(program)
    for shape in (70, 200), (2, 17_000):
        x, y = integers(shape, np.int32), integers(shape, np.int32, seed=1)
        assert_same(compiled(x, y), program(x, y))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_quotients_of_small_integers_are_exact(jit, dtype):
    divisors = 255, 127.5, 3, 7, 65535, 0.1, 1 / 3, 2**24 - 1, 1e-9, -255, 1e38

    def program(x):
        narrow = x.astype(np.uint8), x, x.astype(np.int16)
        return tuple(each.astype(dtype) / divisor for each in narrow for divisor in divisors)

    x = np.arange(2**16, dtype=np.uint16)
    for got, expected in zip(jit(program)(x), program(x), strict=True):
        assert np.asarray(got).tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", [np.float16, acc.bfloat16], ids=["f16", "bf16"])
def test_bytes_become_halves_exactly(jit, dtype):
    def program(x):
        return abs(x.astype(dtype) - 128).astype(np.float32)

    x = np.arange(256, dtype=np.uint8)
    assert_same(jit(program)(x), abs(x.astype(np.float32) - 128))


def test_the_extremes_of_doubles_order_zeros_and_keep_nan(jit):
    ordered = np.array([-np.inf, -1, -5e-324, -0.0, 0.0, 5e-324, 1, np.inf, np.nan, -np.nan])
    i, j = np.indices((len(ordered),) * 2).reshape(2, -1)
    results = jit(lambda a, b: (acc.minimum(a, b), acc.maximum(a, b)))(ordered[i], ordered[j])
    is_number = np.maximum(i, j) < 8
    for got, place in zip(results, (np.minimum(i, j), np.maximum(i, j)), strict=True):
        got = np.asarray(got)
        assert_same(got[is_number].view(np.int64), ordered[place][is_number].view(np.int64))
        assert np.isnan(got[~is_number]).all()


def test_quotients_by_one_number_are_exact(jit):
    rng = np.random.default_rng(0)
    exponents = rng.integers(-140, 120, (2048, 1)) + rng.integers(-6, 6, (2048, 64))
    x = np.ldexp(rng.uniform(-1, 1, exponents.shape), exponents).astype(np.float32)
    x[::7, 3], x[::5, 9], x[::31, 17], x[::37, 40] = 0.0, -0.0, np.inf, np.nan
    by = np.ldexp(rng.uniform(-0.1, 1, (2048, 1)), rng.integers(-30, 45, (2048, 1)))
    by = by.astype(np.float32)
    by[::11], by[::101] = np.nextafter(np.float32(2), np.float32(0)), 0
    with np.errstate(all="ignore"):
        expected = x / by
    got = np.asarray(jit(lambda a, b: a / b)(x, by))
    assert_same(got, expected)
    assert_same(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_huge_weights_of_exponentials_do_not_overflow(jit, dtype):
    def program(x, weights):
        return (acc.exp(x - x.max(1, keepdims=True)) * weights).sum(1)

    x = np.random.default_rng(0).normal(size=(2, 17_001)).astype(dtype)
    x[0, :9000], x[1, 9000:] = np.finfo(dtype).min, -30
    weights = np.where(x == -30, np.finfo(dtype).max / 4, x)
    expected = (np.exp(x - x.max(1, keepdims=True)) * weights).sum(1)
    assert_same(jit(program)(x, weights), expected, rtol=1e-4)
