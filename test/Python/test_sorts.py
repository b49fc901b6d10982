"""Sorts, selections and partitions, by each skeleton, against NumPy's stable sort."""

import ml_dtypes
import numpy as np
import pytest

import acc

RNG = np.random.default_rng
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
INTEGERS = [np.dtype(f"{kind}{size}").type for kind in "iu" for size in (1, 2, 4, 8)]


@pytest.fixture
def shapes(target):
    """Rows for each skeleton. Small tiles bring the limits between them down."""
    if target.name == "sim":
        return [(5, 3), (3, 70), (2, 700)]
    rows = [(1000, 3), (40, 500), (9, 4096), (3, 20000)]
    return [*rows, (1, 2**21 if target.name == "cuda" else 2**17)]


def keys(shape, dtype=np.float32, seed=0):
    """Any bits, with many ties. Floats include both zeros, infinities and NaNs."""
    rng, size = RNG(seed), np.dtype(dtype).itemsize
    if dtype is np.bool_:
        return rng.random(shape) < 0.5
    pool = rng.integers(0, 2**64, np.prod(shape) // 2 + 8, np.uint64).astype(f"u{size}").view(dtype)
    x = rng.choice(pool, shape)
    if dtype in FLOATS:
        special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan], dtype)
        x = np.where(rng.random(shape) < 0.1, rng.choice(special, shape), x)
    return x


def ranks(x):
    with np.errstate(invalid="ignore"):
        wide = x.astype(float) if x.dtype.type in FLOATS else x
    return np.unique(wide, return_inverse=True)[1].reshape(x.shape)


def order(x, axis=-1, descending=False):
    return np.argsort(-ranks(x) if descending else ranks(x), axis, stable=True)


def same_bits(found, expected):
    found, bits = np.asarray(found), f"u{expected.itemsize}"
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found.view(bits), expected.view(bits), strict=True)


@pytest.mark.parametrize("dtype", [np.bool_, *INTEGERS, *FLOATS])
def test_every_type_keeps_its_bits(jit, target, shapes, dtype):
    compiled = jit(acc.sort)
    for shape in shapes:
        x = keys(shape, dtype)
        if target.name == "sim" and dtype is ml_dtypes.bfloat16:
            # The host's LLVM moves bf16 through f32, which quiets a signalling NaN. A GPU does not.
            bits = x.view(np.uint16)
            bits[bits & 0x7FFF > 0x7F80] |= 0x40
        same_bits(compiled(x), np.take_along_axis(x, order(x), -1))


@pytest.mark.parametrize("descending", [False, True])
def test_patterns_are_sorted_stably(jit, shapes, descending):
    compiled = jit(lambda x: acc.argsort(x, descending=descending))
    for shape in shapes:
        rising = np.sort(keys(shape, np.int32))
        for x in (rising, rising[:, ::-1].copy(), rising * 0 + 7, keys(shape, np.int32) % 3 << 20):
            same_bits(compiled(x), order(x, descending=descending))


def test_several_keys_and_values(jit, shapes):
    compiled = jit(lambda k, v: acc.sort(k, descending=(True, False, True), values=v))
    for shape in shapes:
        a, b, c = keys(shape, np.bool_), keys(shape, np.int8, 1) % 5, keys(shape, np.float32, 2)
        values = {"wide": keys(shape, np.float64, 3), "narrow": keys(shape, np.uint8, 4)}
        moves = np.lexsort((-ranks(c), b, ~a))
        found, moved = compiled((a, b, c), values)
        for got, x in zip([*found, *moved.values()], [a, b, c, *values.values()], strict=True):
            same_bits(got, np.take_along_axis(x, moves, -1))


@pytest.mark.parametrize("axis", [0, 1, None])
def test_axes_and_empty_rows(jit, axis):
    compiled = jit(lambda x: acc.argsort(x, axis))
    for shape in [(300, 2, 2), (2, 300, 3), (0, 5, 2), (5, 0, 2), (1, 1, 1)]:
        x = keys(shape)
        same_bits(compiled(x), order(x, axis))


SLICES = {
    "first": lambda x: x[:, :5],
    "last": lambda x: x[:, -5:],
    "reversed": lambda x: x[:, ::-1][:, :5],
    "stepped": lambda x: x[:, 1:40:3],
    "one": lambda x: x[:, 2],
    "none": lambda x: x[:, :0],
}


@pytest.mark.parametrize("part", SLICES.values(), ids=SLICES)
def test_slices_of_a_sort(jit, shapes, part):
    compiled = jit(lambda x: part(acc.argsort(x)))
    for shape in shapes:
        x = keys(shape)
        same_bits(compiled(x), part(order(x)))


def test_top_k_takes_the_lowest_index_on_a_tie(jit, shapes):
    compiled = jit(lambda x, k: acc.top_k(x, k))
    for shape in [*shapes, (2, 0), (0, 4)]:
        n = shape[1]
        for x in (keys(shape), RNG(0).integers(0, 3, shape).astype(np.float32)):
            moves = order(x, descending=True)
            for k in {0, min(1, n), min(20, n), min(2048, n), n}:
                values, indices = compiled(x, k)
                same_bits(indices, moves[:, :k])
                same_bits(values, np.take_along_axis(x, moves[:, :k], -1))
        for k in (-1, n + 1):
            with pytest.raises(ValueError, match=rf"test_sorts.py:.* take {k} of {n} elements"):
                compiled(x, k)


def test_top_k_down_columns(jit):
    x = keys((600, 3), np.uint8)
    same_bits(jit(lambda x: acc.top_k(x, 4, axis=0)[1])(x), order(x, 0, descending=True)[:4])


def check_partition(x, indices, kth, axis):
    indices = np.moveaxis(np.asarray(indices), axis, -1)
    rank = np.moveaxis(ranks(x), axis, -1)
    assert (np.sort(indices) == np.arange(rank.shape[-1])).all()
    found = np.take_along_axis(rank, indices, -1)
    for k in np.ravel(kth) % rank.shape[-1]:
        assert (found[..., :k] <= found[..., k, None]).all()
        assert (found[..., k:] >= found[..., k, None]).all()


@pytest.mark.parametrize(("kth", "axis"), [(-4, 0), ((0, 5, -2), 1)], ids=str)
def test_partition(jit, kth, axis):
    compiled = jit(lambda x: (acc.partition(x, kth, axis), np.argpartition(x, kth, axis)))
    for x in (keys((2, 4200)), np.ones((2, 4200), np.float32), keys((2, 9))):
        x = x if axis else x.T.copy()
        values, indices = compiled(x)
        check_partition(x, indices, kth, axis)
        same_bits(values, np.take_along_axis(x, np.asarray(indices), axis))


def test_partition_at_traced_positions(jit):
    compiled, x = jit(acc.argpartition), keys(4200, np.int16)
    for kth in (0, 2047, 2100, 4199, -7, np.array([4190, 2])):
        indices = compiled(x, kth)
        check_partition(x, indices, kth, 0)
        is_sorted = np.array_equal(indices, order(x))
        assert is_sorted == np.array_equal(kth, 2100)
    for kth in (4200, -4201, np.array([1, 4200])):
        with pytest.raises(ValueError, match="out of bounds for the extent 4200"):
            compiled(x, kth)


@pytest.mark.parametrize("form", ["lengths", "offsets"])
def test_sorting_segments(jit, form):
    compiled = jit(lambda x, v, s: acc.sort_seg(x, descending=True, values=v, **{form: s}))
    for lengths in ([0, 3, 0, 0, 1, 400, 17, 0], [0, 0], [5]):
        x, v = (keys((2, sum(lengths)), seed=seed) for seed in (0, 1))
        segments = np.array(lengths) if form == "lengths" else np.cumsum([0, *lengths])
        numbers = np.broadcast_to(np.repeat(np.arange(len(lengths)), lengths), x.shape)
        moves = np.lexsort((-ranks(x), numbers))
        for found, given in zip(compiled(x, v, segments), (x, v), strict=True):
            same_bits(found, np.take_along_axis(given, moves, -1))
    with pytest.raises(ValueError, match=r"test_sorts\.py"):
        compiled(x, v, segments * 2)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: acc.top_k(x, 1.5), TypeError, "k must be an integer"),
        (lambda x: acc.top_k(x, 1, axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda x: acc.partition(x, 1.0), TypeError, "kth must be an integer"),
        (lambda x: acc.partition(x, 4), ValueError, "kth is 4"),
        (lambda x: acc.partition(x, [0, -5]), ValueError, "kth is -5"),
        (lambda x: acc.partition(x, 1, kind="quick"), ValueError, "introselect"),
        (lambda x: acc.sort_seg(x), TypeError, "lengths= or offsets="),
    ],
)
def test_refusals(function, error, message):
    with pytest.raises(error, match=rf"test_sorts.py:.*{message}"):
        acc.jit(function, target="cpu")(np.zeros(4))


@pytest.mark.parametrize(
    ("name", "function", "shape", "words"),
    [
        ("cuda", acc.sort, (1000, 3), "within a warp"),
        ("cuda", acc.sort, (40, 500), "a sorting network"),
        ("cuda", acc.sort, (9, 4096), "across warps"),
        ("cuda", acc.sort, (3, 20000), "a radix sort"),
        ("cuda", lambda x: acc.top_k(x, 20), (3, 20000), "a selection from each row"),
        ("cuda", lambda x: acc.top_k(x, 20), (1, 2**21), "a selection from parts"),
        ("cuda", lambda x: acc.sort(x)[:, :9], (3, 20000), "a selection"),
        ("cuda", lambda x: acc.sort(x)[:, ::-1][:, :9], (3, 20000), "a selection"),
        ("cuda", lambda x: acc.partition(x, 2047), (3, 20000), "a selection"),
        ("cuda", lambda x: acc.argpartition(x, -2048), (3, 20000), "a selection"),
        ("cpu", acc.sort, (1000, 3), "by counting"),
        ("cpu", acc.sort, (40, 500), "in one task"),
        ("cpu", acc.sort, (1, 2**17), "in chunks"),
    ],
)
def test_the_skeleton(name, function, shape, words):
    assert words in acc.jit(function, target=name).explain(np.empty(shape, np.float32))
