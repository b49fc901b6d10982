"""Each way that the CPU back end runs a kernel, at the extents where one gives way to the next."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import acc

RNG = np.random.default_rng
ROW_LENGTHS = [*range(1, 10), 15, 16, 17, 31, 32, 33, 40, 63, 64, 71, 105]


@pytest.fixture(params=["", "small-tiles=1"], ids=["default", "small"])
def jit(request):
    return lambda f, **options: acc.jit(f, target="cpu", tuning=request.param, **options)


def integers(shape, dtype=np.int32, seed=0):
    return RNG(seed).integers(0, 2**64, shape, np.uint64).astype(dtype)


def same(got, expected, what):
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(a), b, err_msg=str(what), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_rows_of_each_length(jit, dtype):
    functions = [
        jit(lambda x: acc.fold(acc.add, x, 3)),
        jit(lambda x: x.max(1)),
        jit(lambda x: x.argmin(1)),
        jit(lambda x: acc.scan(acc.add, x)),
        jit(lambda x: x - x.min(1, keepdims=True)),
    ]
    for shape in itertools.product([1, 3, 4, 259], ROW_LENGTHS):
        x = integers(shape, dtype)
        expected = x.sum(1, dtype) + dtype(3), x.max(1), x.argmin(1), x.cumsum(1, dtype)
        same([f(x) for f in functions], [*expected, x - x.min(1, keepdims=True)], shape)


def test_short_rows_keep_their_order(jit):
    def compose(first, second):
        return first[0] * second[0], first[1] * second[0] + second[1]

    f = jit(lambda a, b: acc.fold(compose, (a, b), (1, 0)))
    for length in [0, *ROW_LENGTHS]:
        a, b = integers((71, length)) | 1, integers((71, length), seed=1)
        total = np.ones(71, np.int32), np.zeros(71, np.int32)
        for k in range(length):
            total = compose(total, (a[:, k], b[:, k]))
        same(f(a, b), total, length)


@pytest.mark.parametrize("length", [3, 7, 40])
def test_indices_from_either_end(jit, length):
    f = jit(lambda x, indices: acc.fold(acc.add, x[indices], 0))
    x, indices = integers(50), RNG(0).integers(-50, 50, (70, length))
    same([f(x, indices)], [x[indices].sum(1, np.int32)], length)
    for row, wrong in [(1, 50), (69, -51), (30, -(2**63)), (0, 2**63 - 1)]:
        spoilt = indices.copy()
        spoilt[row, -1] = wrong
        with pytest.raises(IndexError, match=f"index {wrong} is out of bounds"):
            f(x, spoilt)


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.float32, np.int64])
def test_squares_of_a_transpose(jit, dtype):
    plain = jit(lambda x: x.T)
    mixed = jit(lambda x, y, z: acc.where(x.T[::-1] == y, z.T, z[0, 0]))
    for shape in [(1, 9), (2, 3), (2, 4), (300, 4), (3, 300), (64, 64), (129, 257), (9, 0)]:
        x, y = (RNG(seed).integers(0, 2, shape).astype(dtype) for seed in (0, 1))
        y, z = y.T.copy(), integers(shape)
        same([plain(x)], [x.T], shape)
        if x.size:
            same([mixed(x, y, z)], [np.where(x.T[::-1] == y, z.T, z[0, 0])], shape)


def test_squares_between_other_axes(jit):
    x = integers((3, 70, 5, 67))
    same([jit(lambda x: x.transpose(0, 3, 2, 1))(x)], [x.transpose(0, 3, 2, 1)], x.shape)


@pytest.mark.parametrize(
    ("method", "ufunc", "dtype"),
    [
        ("add", np.add, np.int32),
        ("add", np.add, np.uint8),
        ("multiply", np.multiply, np.int64),
        ("min", np.minimum, np.float64),
        ("max", np.maximum, np.int16),
    ],
)
def test_tables_with_and_without_an_identity(jit, method, ufunc, dtype):
    f = jit(lambda start, keys, x: getattr(start.at[keys], method)(x))
    for size, bins in [(0, 3), (1, 1), (10, 11), (999, 128), (999, 129), (200_001, 20_000)]:
        start, x = integers(bins, dtype), (integers(size, np.int16, 1) | 1).astype(dtype)
        keys = RNG(0).integers(-bins, bins, size)
        expected = start.copy()
        ufunc.at(expected, keys, x)
        same([f(start, keys, x)], [expected], (size, bins))


def test_tables_of_unequal_lengths_after_a_fold(jit):
    def count(x, few, many):
        keys = x.max(1)
        return acc.bincount(keys % 5, length=few), acc.bincount(keys, length=many)

    x = RNG(0).integers(0, 300, (30_000, 6))
    expected = np.bincount(x.max(1) % 5, minlength=7), np.bincount(x.max(1), minlength=300)
    same(jit(count)(x, 7, 300), expected, x.shape)


@pytest.mark.parametrize("shape", [(1, 1003), (301, 3), (250, 7), (3, 40_001)])
def test_dropped_updates_reach_no_table(jit, shape):
    def add_below(bins, keys, x):
        return acc.permute(acc.add, acc.zeros(bins, acc.int32), keys, x, where=keys < bins)

    f = jit(lambda keys, few, many: (add_below(few, keys, keys), add_below(many, keys, 1)))
    keys = RNG(0).integers(0, 140, shape, np.int32)
    counts = np.bincount(keys.ravel(), minlength=140).astype(np.int32)
    same(f(keys, 5, 128), (counts[:5] * np.arange(5, dtype=np.int32), counts[:128]), shape)


def test_a_bad_key_reaches_no_table(jit):
    keys = np.arange(100_000) % 9
    keys[77_777] = 9
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        jit(lambda keys, bins: acc.zeros(bins, acc.int32).at[keys].add(1))(keys, 9)


def test_segments_in_lanes(jit):
    f = jit(lambda x, offsets: acc.fold_seg(acc.add, x, 0, offsets=offsets))
    offsets = np.cumsum([0, *ROW_LENGTHS, 0, 0, 40_000, *ROW_LENGTHS])
    x = integers(offsets[-1])
    same([f(x, offsets)], [np.diff(np.insert(x.cumsum(0, np.int32), 0, 0)[offsets])], x.shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["exp", "log", "sin", "tanh", "log1p"])
def test_a_function_rounds_alike_in_a_vector_and_alone(name, dtype):
    f = acc.jit(getattr(acc, name), target="cpu")
    x = RNG(0).uniform(0, 20, 203).astype(dtype)
    x[::29] = [0, np.inf, np.nan, 1e-40, 1, 1e30, -0.5]
    whole = np.asarray(f(x))
    same([whole], [np.concatenate([f(x[k : k + 1]) for k in range(len(x))])], name)
    with np.errstate(all="ignore"):
        wanted = getattr(np, name)(x.astype(np.longdouble)).astype(dtype)
    np.testing.assert_allclose(whole, wanted, rtol=4 * np.finfo(dtype).eps, atol=1e-44)


DIGEST = """
import hashlib, numpy as np, acc

def softmax(x):
    e = acc.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)

x = np.random.default_rng(0).standard_normal(300_007).astype(np.float32)
sums = [lambda x: (x * x[:, ::-1]).sum(1), lambda x: (x * x[::-1] + x * x).sum(0)]
for function in softmax, *sums, lambda x: acc.sin(x).cumsum(1):
    f = acc.jit(function, target="cpu", contract=True)
    for length in 3, 7, 43, 1001, 100_001:
        result = f(x[: len(x) // length * length].reshape(-1, length))
        print(hashlib.sha256(np.asarray(result)).hexdigest())
"""


def test_bits_do_not_depend_on_the_threads():
    def digests(threads):
        environment = {**os.environ, "ACC_NUM_THREADS": str(threads)}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        return subprocess.check_output([sys.executable, "-c", DIGEST], env=environment).split()

    alone = digests(1)
    assert len(alone) == 20
    assert digests(7) == alone


def test_loops_that_test_their_index(jit):
    def joined(x, y):
        inner = x[:, :-2] * y[0, 0] + x[:, 2:]
        padded = np.pad(x, ((1, 0), (2, 3)), constant_values=7)
        return np.concatenate([x, y * 2, x[:, 1:], y, x], 1), inner, padded, np.append(x, y)

    f = jit(joined)
    for width, other in (70, 33), (2, 1), (41, 90):
        x, y = integers((130, width)), integers((130, other), seed=1)
        same(f(x, y), joined(x, y), (width, other))


def test_batches_of_tiny_matrices(jit):
    f = jit(lambda a, b: (a @ b, a.cumsum(1)))
    for m, k, n in (3, 4, 2), (1, 16, 16), (2, 17, 3), (3, 0, 2):
        a, b = integers((37, m, k)), integers((37, k, n), seed=1)
        same(f(a, b), (a @ b, a.cumsum(1)), (m, k, n))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exponentials_at_the_ends_of_their_range(dtype):
    ends = np.array([88, 89, 103.9, 104.1, 709, 710, 745, 746.1, 1e30, np.inf, np.nan], dtype)
    x = np.concatenate([ends, -ends])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(acc.jit(acc.exp, target="cpu")(x), np.exp(x), rtol=1e-6)
