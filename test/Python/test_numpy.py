"""One function, run by NumPy and by acc, must give the same dtypes, shapes and values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import acc
from acc._trace import scalars


def agree(compiled, function, *arrays, rtol=0.0):
    with np.errstate(all="ignore"):
        expected = function(np, *arrays)
    for found, wanted in zip(compiled(*arrays), expected, strict=True):
        found, wanted = np.asarray(found), np.asarray(wanted)
        if rtol and wanted.dtype.kind == "f":
            tolerance = max(rtol, 4 * float(np.finfo(wanted.dtype).eps))
            np.testing.assert_allclose(found, wanted, tolerance, 1e-7, strict=True)
        else:
            np.testing.assert_array_equal(found, wanted, strict=True)


def compile_with(jit, function):
    return jit(lambda *arrays: function(acc, *arrays))


@pytest.mark.parametrize("types", ["??", "bB", "iq", "qQ", "if", "ff", "dd"])
def test_ufuncs(jit, types):
    def is_defined(name):
        ufunc = getattr(np, name)
        try:
            ufunc.resolve_dtypes((*map(np.dtype, types[: ufunc.nin]), None))
        except TypeError:
            return False
        return True

    # The reciprocal of an integer 0 is an error.
    names = [name for name in scalars.RULES if is_defined(name) and name != "reciprocal"]

    def function(xp, x, y):
        return [getattr(xp, name)(*(x, y)[: getattr(np, name).nin]) for name in names]

    floats = [-np.inf, np.nan, -0.0, 0.1, -2.5]
    x = np.array([-7, -1, 0, 1, 3, 9, *(floats if types[0] in "fd" else [])]).astype(types[0])
    y = np.array([1, 2, 5, *(floats if types[1] in "fd" else [])]).astype(types[1])
    grids = [grid.ravel() for grid in np.meshgrid(x, y)]
    agree(compile_with(jit, function), function, *grids, rtol=1e-12)


def test_weak_types(jit):
    def function(xp, x, y, n, c):
        small = x * 2, x + 0.5, x < 300, x * n, x.astype(bool) + 1
        return (
            *small,
            y * c,
            y / y.shape[0],
            y**2,
            xp.where(x > 1, y, 0),
            np.exp(y),
            y * np.float64(2),
        )

    arrays = np.array([1, 2, 3], np.int8), np.array([1, 2, 3], np.float32), 5, 0.25
    agree(compile_with(jit, function), function, *arrays, rtol=1e-12)


def test_edges_of_ufuncs(jit):
    def function(xp, small, half, x):
        divided = xp.reciprocal(small), xp.reciprocal(x), xp.reciprocal(small != 0), half // 0.3
        logical = xp.logical_and(small, 256), xp.round(small > 0), xp.hypot(half, half[::-1])
        return *divided, *logical

    arrays = np.int8([1, -1, 2, -128]), np.float16([700, 1e-3, -611, 6e4]), np.float32([0, -4])
    agree(compile_with(jit, function), function, *arrays)


def test_arange(jit):
    def function(xp, byte, c):
        floats = xp.arange(3.5), xp.arange(c), xp.arange(1, 1.3, 0.1), xp.arange(c, 0, -0.3)
        typed = xp.arange(0, 3, 0.5, dtype=int), xp.arange(9, 0, -2, dtype=np.uint8)
        return *floats, *typed, xp.arange(byte), xp.arange(np.float32(3)), xp.arange(np.uint64(3))

    agree(compile_with(jit, function), function, np.uint8(250), 3.5)
    assert jit(lambda x: acc.arange(x, 260))(np.uint8(250)).tolist() == list(range(250, 260))
    with pytest.raises(ValueError, match="NaN or infinite"):
        jit(acc.arange)(np.nan)


def test_variance(jit):
    found = jit(lambda x: (x.var(ddof=3), x.std(ddof=2), x.var(ddof=0.5)))(np.array([1, 3]))
    assert [x.item() for x in found] == [np.inf, np.inf, 2 / 1.5]
    halves = jit(lambda x: (x.std(), x.astype(acc.bfloat16).std()))(np.float16([-300, 300]))
    assert [(x.item(), x.dtype) for x in halves] == [(300, acc.float16), (300, acc.bfloat16)]


def test_variance_of_many_large_values(jit, target):
    def variance(n):
        return acc.generate(n, lambda i: acc.astype(i % 2 * 2, acc.float32) + 30000.5).var()

    count = 2000 if target.name == "sim" else 50_000_000
    assert jit(variance)(count).item() == pytest.approx(1, abs=1e-3)


def cubes(smallest):
    shapes = hnp.array_shapes(min_dims=3, max_dims=3, min_side=smallest, max_side=6)
    return hnp.arrays(np.int32, shapes, elements=st.integers(-9, 9), fill=st.nothing())


PROGRAMS = {
    "totals": (
        0,
        lambda xp, x: (x.sum(), x.sum((0, 2), keepdims=True), x.prod(1), x.any(0), x.all()),
    ),
    "running": (0, lambda xp, x: (x.cumsum(), xp.cumsum(x, 1))),
    "extremes": (
        1,
        lambda xp, x: (x.min(), x.max(1), x.argmin(), x.argmax(0), x.mean(-1), x.var(0)),
    ),
    "slices": (0, lambda xp, x: (x[1:, ::-1, :-2], x[::2, None, 4:0:-3], x[-3:-1, ..., -2::-1])),
    "subscripts": (
        2,
        lambda xp, x: (x[-1, 0, 1], x[1], x[[0, -1], :, [1, 0]], x[:, [[1], [0]], -1]),
    ),
    "masks": (1, lambda xp, x: (x[x > 0], x[x[:, 0, 0] > 0], xp.take(x, xp.abs(x) % 1))),
    "shapes": (1, lambda xp, x: (x.transpose(1, 2, 0), x.reshape(-1, x.shape[1]), xp.flip(x, 1))),
    "joins": (0, lambda xp, x: (xp.concatenate([x, x[:, 1:] / 2, x], 1), xp.stack([x, -x], -1))),
    "makers": (
        0,
        lambda xp, x: (xp.arange(x.size), xp.arange(9, x.shape[0], -2), xp.full(x.shape, 2.5)),
    ),
    "counts": (
        1,
        lambda xp, x: (xp.bincount(abs(x).ravel()), xp.repeat(x, abs(x).ravel()), x.repeat(2, 1)),
    ),
    "products": (1, lambda xp, x: (x[0] @ x[0].T, x @ x[0, 0], x - x.max(-1, keepdims=True))),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_prelude(jit, name):
    smallest, function = PROGRAMS[name]
    compiled = compile_with(jit, function)
    given(x=cubes(smallest))(lambda x: agree(compiled, function, x, rtol=1e-12))()
    assert compiled.cache_info().traces == 1


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_sorting_is_stable(jit, dtype):
    compiled = jit(lambda x: (acc.sort(x), acc.argsort(x, axis=0)))

    @given(hnp.arrays(dtype, hnp.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=9)))
    def check(x):
        agree(compiled, lambda _, x: (np.sort(x), np.argsort(x, axis=0, stable=True)), x)

    check()


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float16, np.uint64])
def test_sorting_long_rows(jit, dtype):
    """Random bits hold NaNs of both signs, and the greatest key, with which tiles are padded."""
    compiled, rng = jit(acc.argsort), np.random.default_rng(0)
    size, top = np.dtype(dtype).itemsize, 1 if dtype is np.bool_ else 255
    pool = np.r_[[top] * size, [0] * size, rng.integers(0, top + 1, 200 * size)]
    pool = pool.astype(np.uint8).view(dtype)
    for shape in (1, 3, 65), (2, 1, 1024), (1, 2, 1100), (0, 2, 300):
        x = rng.choice(pool, shape)
        np.testing.assert_array_equal(compiled(x), np.argsort(x, stable=True))


def test_sorting_a_computed_vector(jit):
    compiled, x = jit(lambda x: acc.sort(-x)), np.random.default_rng(0).random(3000, np.float32)
    for length in 0, 64, 65, 96, 1025, 3000:
        np.testing.assert_array_equal(compiled(x[:length]), np.sort(-x[:length]))


def test_broadcasting_at_run_time(jit):
    def function(xp, x, y):
        return x + y, (x + y)[1:] * x[-1:] - y[-1, :]

    compiled = compile_with(jit, function)
    for first, second in [((3, 4), (3, 4)), ((1, 1), (1, 1)), ((3, 1), (1, 4)), ((2, 4), (2, 1))]:
        x, y = (np.arange(np.prod(shape)).reshape(shape) for shape in (first, second))
        agree(compiled, function, x, y)
    assert compiled.cache_info().traces == 1
    with pytest.raises(ValueError, match=r"test_numpy.py:\d+.*extents 3 and 2"):
        compiled(np.ones((3, 4), int), np.ones((2, 4), int))


def test_nan_and_half_floats(jit):
    x = np.array([3, np.nan, 7, np.nan], np.float32)
    found = jit(lambda x: (x.argmin(), x.argmax(), x.max(), acc.fold(acc.fmax, x)))(x)
    np.testing.assert_array_equal([each.item() for each in found], [1, 1, np.nan, 7])
    total = jit(lambda x: (x.sum(), x.astype(acc.bfloat16).sum()))(np.ones(4096, np.float16))
    assert [(t.item(), t.dtype) for t in total] == [(4096, acc.float16), (4096, acc.bfloat16)]


def test_updates(jit):
    def update(x, i):
        return x.at[i].add(1), x.at[1:3].set(0), x.at[i].max(i * 9), x.at[x > 15].min(-1)

    found = jit(update)(np.array([10, 20, 30]), np.array([2, -1, 0]))
    assert [x.tolist() for x in found] == [[11, 20, 32], [10, 0, 0], [10, 20, 30], [10, -1, -1]]


def test_random_numbers(jit):
    def draw(key):
        known = acc.random.philox([0] * 4, [0] * 2)
        dice = acc.random.integers(acc.random.fold_in(key, 1), 1, 7, 1000)
        return (
            known,
            acc.random.uniform(key, (50, 80), acc.float32),
            acc.random.normal(key, 4000),
            dice,
        )

    known, uniform, normal, dice = jit(draw)(42)
    # The known answer that Philox's authors publish with Random123.
    assert [int(word) for word in known] == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    uniform, normal = np.asarray(uniform), np.asarray(normal)
    assert 0 <= uniform.min() < uniform.max() < 1
    assert [uniform.mean(), normal.mean(), normal.std()] == pytest.approx([0.5, 0, 1], abs=0.05)
    assert set(dice.tolist()) == {1, 2, 3, 4, 5, 6}


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(np.int8(-100), np.int8(100), np.int8), (-(2**63), 2**63 - 1, int), (0, 256, np.uint8)],
)
def test_random_integers_stay_inside(jit, low, high, dtype):
    draw = jit(lambda low, high: acc.random.integers(1, low, high, 1000, dtype))
    found, tenth = draw(low, high).tolist(), (int(high) - int(low)) // 10
    assert low <= min(found) < low + tenth < high - tenth < max(found) < high


def test_random_integers_need_limits_that_fit(jit):
    def draw(low, high):
        return acc.generate(3, lambda i: acc.random.integers(i, low, high, dtype=np.uint8))

    for limits in (0, 1000), (-1, 5), (5, 5), (5, 4):
        with pytest.raises(ValueError, match="0 <= low < high <= 256"):
            jit(draw)(*limits)
    whole = jit(lambda k: (acc.random.integers(k, 0, 2**64, 9, np.uint64), acc.random.bits(k, 9)))
    np.testing.assert_array_equal(*whole(1))
