"""Each of the planner's strategies, at the extents where one gives way to the next."""

import itertools

import numpy as np
import pytest

import acc

RNG = np.random.default_rng


@pytest.fixture
def jit(tiled_target):
    tuning = "small-tiles=1" if tiled_target.small_tiles else ""
    return lambda f, **options: acc.jit(f, target=tiled_target.name, tuning=tuning, **options)


def integers(shape, dtype=np.int32, seed=0):
    return RNG(seed).integers(0, 2**64, shape, np.uint64).astype(dtype)


def same(got, expected, what):
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(a), b, err_msg=str(what), strict=True)


def compose(first, second):
    """Maps of the form h -> a h + b, which do not commute."""
    return first[0] * second[0], first[1] * second[0] + second[1]


def composed(a, b, axis):
    a, b = (np.moveaxis(x, axis, 0).copy() for x in (a, b))
    for k in range(1, len(a)):
        a[k : k + 1], b[k : k + 1] = compose((a[k - 1], b[k - 1]), (a[k : k + 1], b[k : k + 1]))
    return np.moveaxis(a, 0, axis), np.moveaxis(b, 0, axis)


MATRICES = [
    *[(700, 1), (701, 2), (1300, 3), (300, 4), (90, 33), (64, 64), (9, 127), (3, 1001), (2, 4097)],
    *[(1, 300), (5, 70), (300, 17), (600, 31), (70, 300), (2500, 5), (1, 1)],
]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_sums_along_each_axis(jit, axis, dtype):
    total = jit(lambda x: acc.fold(acc.add, x, 3, axis=axis))
    running = jit(lambda x: acc.scan(acc.add, x, 3, axis=axis, reverse=True))
    for shape in [*MATRICES, (0, 5), (5, 0)]:
        x = integers(np.prod(shape) + 1, dtype)[1:].reshape(shape)
        seeded = np.insert(np.flip(x, axis), 0, 3, axis)
        expected = seeded.sum(axis, dtype), np.flip(seeded.cumsum(axis, dtype), axis)
        same((total(x), running(x)), expected, shape)


@pytest.mark.parametrize("axis", [0, 1])
def test_order_along_each_axis(jit, axis):
    total = jit(lambda a, b: acc.fold(compose, (a, b), axis=axis))
    running = jit(lambda a, b: acc.scan(compose, (a, b), axis=axis))
    for shape in MATRICES:
        a, b = integers(shape) | 1, integers(shape, seed=1)
        expected = composed(a, b, axis)
        same(running(a, b), expected, shape)
        same(total(a, b), [x.take(-1, axis) for x in expected], shape)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32])
def test_tiles_at_each_alignment(jit, axis, dtype):
    """A result overwrites its source's tile in shared memory, whatever the address of each."""
    running = jit(lambda a, b: acc.scan(compose, (a, b), axis=axis))
    total = jit(lambda x: acc.fold(acc.add, x, 0, axis=axis))
    for skipped, shape in enumerate([(2, 19_001), (13_001, 3), (400, 67), (170, 200), (5, 2999)]):
        size = np.prod(shape)
        a = (integers(size + skipped, dtype) | 1)[skipped:].reshape(shape)
        b = integers(size + 3, dtype, 1)[3:].reshape(shape)
        same([*running(a, b), total(b)], [*composed(a, b, axis), b.sum(axis, dtype)], shape)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.int64])
@pytest.mark.parametrize("tuning", ["bundle-elements=0", "small-tiles=1,bundle-elements=1000000"])
def test_columns_in_bundles_and_alone(target, dtype, tuning):
    """The last bundle overlaps, and each row has its own init, operator and epilogue."""

    def run(a, b, weights, own):
        ordered = acc.fold(compose, (a, b), (1, 0), axis=0)
        return *ordered, acc.fold(acc.add, b * weights[:, None] + own, 7, axis=0) - own

    f = acc.jit(run, target=target.name, tuning=tuning)
    for skipped, shape in enumerate([(700, 32), (3001, 17), (65, 1001), (300, 64), (9000, 2)]):
        a = (integers(np.prod(shape) + skipped, dtype) | 1)[skipped:].reshape(shape)
        b, weights, own = (integers(each, dtype, 1) for each in (shape, *shape))
        total = (b * weights[:, None] + own).sum(0, dtype) + dtype(7) - own
        same(f(a, b, weights, own), [*(x[-1] for x in composed(a, b, 0)), total], shape)


def test_alignment_changes_no_bit_of_a_sum(jit):
    both = jit(lambda x: (x.sum(1), x.cumsum(1)))
    for shape in [(1, 20_000), (40, 512), (300, 64)]:
        x = RNG(0).random(shape, np.float32)
        shifted = np.insert(x, 0, 0)[1:].reshape(shape)
        same(both(shifted), [np.asarray(each) for each in both(x)], shape)


def test_a_check_sees_only_real_elements(jit):
    """The items past the end of a tile repeat others, each with its own position."""
    f = jit(lambda x, table: table[x - acc.arange(x.shape[0])].cumsum(0))
    for size in [4, 1000, 1001]:
        same([f(np.arange(size), np.ones(1, np.int64))], [np.arange(size) + 1], size)


def test_segments_that_gather(jit):
    f = jit(lambda at, x, offsets: acc.fold_seg(compose, (x[at], at), (1, 0), offsets=offsets))
    at, x = RNG(0).integers(0, 50, 5000), integers(50, np.int64) | 1
    offsets = np.sort([7, 7, *RNG(1).integers(7, 1500, 400), 4990])
    a, b = np.ones(len(offsets) - 1, np.int64), np.zeros(len(offsets) - 1, np.int64)
    for k, (start, end) in enumerate(itertools.pairwise(offsets)):
        if start < end:
            a[k], b[k] = (each[-1] for each in composed(x[at[start:end]], at[start:end], 0))
    same(f(at, x, offsets), (a, b), "gathered")


def test_every_bit_of_a_double_travels(jit):
    """Totals cross threads as words, and a result may be the low bits of a float."""

    def run(x, offsets):
        low_bits = (x * 3).view(np.int64).astype(np.int32)
        return x.cumsum(0), acc.fold_seg(acc.add, x.ravel(), 0, offsets=offsets), low_bits

    x = integers((700, 40), np.int8) + 2.0**-30
    expected = x.cumsum(0), x.reshape(-1, 100).sum(1), (x * 3).view(np.int64).astype(np.int32)
    same(jit(run)(x, np.arange(0, x.size + 1, 100)), expected, "f64")


@pytest.mark.parametrize("shape", [(300, 33, 5), (2, 70, 700), (3, 1, 2100)], ids=str)
def test_turns_of_a_scan(jit, shape):
    """The sum over the middle axis keeps a carry for each of its turns."""

    def run(a, b):
        return acc.fold(acc.add, acc.scan(compose, (a, a + b[:, None]))[1], 5, axis=1)

    a, b = integers(shape) | 1, integers(shape[::2], seed=1)
    same([jit(run)(a, b)], [composed(a, a + b[:, None], 2)[1].sum(1, np.int32) + 5], shape)


def test_turns_along_an_outer_axis(jit):
    """The lanes of a warp are then on different rows, and cannot keep each other's carries."""
    f = jit(lambda u, c: (u[:, :, None] * c).cumsum(0).sum(2))
    for shape in [(40, 50), (3, 300), (200, 5)]:
        u, c = integers(shape, np.int64), integers(3, np.int64, 1)
        same([f(u, c)], [(u[:, :, None] * c).cumsum(0).sum(2)], shape)


def test_wide_offsets_on_rows_of_a_static_length(target):
    """That length leaves a warp for each row as the last variant, which must suit any size."""

    def run(x):
        return acc.stencil(lambda w: w[0, 1], x.reshape(-1, 512), boundary="wrap").max(1)

    x = integers(4 * 512)
    f = acc.jit(run, target=target.name, tuning="narrow-elements=1000")
    same([f(x)], [x.reshape(-1, 512).max(1)], x.shape)


def test_a_middle_axis(jit):
    both = jit(
        lambda x: (x.max(1), acc.scan(acc.add, x, axis=1), acc.scan(acc.add, x, axis=1).min(1))
    )
    for shape in [(3, 200, 5), (2, 90, 40), (40, 3, 2), (1, 700, 1)]:
        x = integers(shape)
        sums = x.cumsum(1, np.int32)
        same(both(x), (x.max(1), sums, sums.min(1)), shape)


def test_several_stages_on_uneven_rows(jit):
    def centred(x, weights):
        y = x - x.max(1, keepdims=True)
        return y * weights // (acc.fold(acc.add, y & 1, 1)[:, None])

    f = jit(centred)
    for shape in MATRICES:
        x, weights = integers(shape) >> 8, integers(shape[1], seed=1) >> 28
        y = x - x.max(1, keepdims=True)
        same([f(x, weights)], [y * weights // ((y & 1).sum(1, np.int32) + 1)[:, None]], shape)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_transposes(jit, dtype):
    f = jit(lambda x, y: (x.T, x.T[::-1] // (y | 1)))
    for shape in [(64, 64), (65, 47), (2, 1100), (1100, 2), (3, 700), (1, 900), (5, 5), (0, 9)]:
        x, y = integers(shape, dtype), integers(shape[::-1], dtype, 1)
        same(f(x, y), (x.T, x.T[::-1] // (y | 1)), shape)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1:], ids=str)
def test_permuted_axes(jit, order):
    f = jit(lambda x: x.transpose(order))
    for shape in [(3, 47, 50), (50, 2, 47), (9, 10, 11)]:
        x = integers(shape)
        same([f(x)], [x.transpose(order)], shape)


def test_division_by_each_extent(jit):
    """Reciprocals are exact at both ends of each row."""
    f = jit(lambda n, m: acc.generate((n, m), lambda i, j: i * 100_000 + j))
    for m in [*range(1, 20), 127, 128, 129, 1000, 2999, 3001]:
        n = 2900 // m + 1
        same([f(n, m)], [np.add.outer(np.arange(n) * 100_000, np.arange(m))], m)


def test_counting_scans(jit):
    keep = jit(lambda x, bound: (x[x < bound], (x < bound).cumsum(0), acc.nonzero(x < bound)[0]))
    for size, bound in itertools.product([0, 1, 33, 256, 257, 2047, 17_000], [0, 100, 255]):
        x = np.minimum(integers(size, np.uint8), 254)
        mask = x < bound
        same(keep(x, np.uint8(bound)), (x[mask], mask.cumsum(), mask.nonzero()[0]), (size, bound))


def keys_of(kind, size, bins):
    drawn = {"uniform": RNG(0).integers(0, bins, size), "zipf": RNG(0).zipf(1.3, size) % bins}
    drawn["sorted"] = np.arange(size) // 5 % bins
    return drawn.get(kind, np.full(size, bins - 1))


def test_tables_and_crowded_keys(jit):
    def merge(new, old):
        wins = (new[3] > old[3]) | ((new[3] == old[3]) & (new[4] < old[4]))
        best = (acc.where(wins, new[k], old[k]) for k in (3, 4))
        return new[0] + old[0], new[1] + old[1], acc.minimum(new[2], old[2]), *best

    def grouped(keys, wide, x, bins):
        starts = [(0, np.int64), (0, np.float32), (np.inf, np.float32), (-1, np.float32), (0, int)]
        empty = tuple(acc.full(bins, *start) for start in starts)
        return acc.permute(merge, empty, keys, (wide, x, x, x, acc.arange(x.shape[0])))

    f = jit(grouped)
    for kind, bins in itertools.product(["uniform", "zipf", "equal"], [2, 7, 100, 3000, 9000]):
        keys, wide = keys_of(kind, 1500, bins), integers(1500, np.int64)
        x = RNG(1).integers(0, 50, 1500).astype(np.float32)
        sums, least, most = (
            np.zeros(bins, np.int64),
            np.full(bins, np.inf, "f"),
            np.full(bins, -1, "f"),
        )
        np.add.at(sums, keys, wide)
        np.minimum.at(least, keys, x)
        np.maximum.at(most, keys, x)
        where = np.zeros(bins, np.int64)
        [winners] = np.nonzero(x == most[keys])
        where[keys[winners[::-1]]] = winners[::-1]
        totals = np.bincount(keys, x, bins).astype(np.float32)
        same(f(keys, wide, x, bins), (sums, totals, least, most, where), (kind, bins))


def test_a_cache_of_frequent_keys(jit, capacity):
    count = jit(lambda keys, bins: acc.bincount(keys, length=bins))
    size = min(capacity, 2**19)
    for kind in ["uniform", "zipf", "equal", "sorted"]:
        keys = keys_of(kind, size, 70_000)
        same([count(keys, 70_000)], [np.bincount(keys, minlength=70_000)], kind)


def test_a_table_for_the_start_of_a_destination(target):
    tuning = "small-tiles=1,large-table-bytes=1024"
    f = acc.jit(lambda keys: acc.bincount(keys, length=300), target=target.name, tuning=tuning)
    for kind in ["uniform", "zipf", "equal", "sorted"]:
        keys = keys_of(kind, 60_000, 300)
        same([f(keys)], [np.bincount(keys, minlength=300)], kind)


def test_a_loop_over_a_stencil_of_two_arrays(jit):
    def step(u, source):
        return acc.stencil(lambda w, s: w[-1, 0] + 3 * w[0, 1] - s[0, 0] + s[1, 0], u, source)

    f = jit(lambda u, source, steps: acc.fori_loop(0, steps, lambda _, u: step(u, source), u))
    for shape, extra, steps in [((40, 300), 0, 15), ((5, 3), 0, 9), ((9, 70), 2, 5)]:
        start = u = integers(shape)
        source = integers(np.add(shape, extra), seed=1)
        padded = np.pad(source, 1, "edge")[:, 1 : shape[1] + 1]
        for _ in range(steps):
            p = np.pad(u, 1, "edge")
            u = p[:-2, 1:-1] + 3 * p[1:-1, 2:] + np.diff(padded, axis=0)[1 : shape[0] + 1]
        same([f(start, source, steps)], [u], shape)


@pytest.mark.parametrize("shape", [(2000,), (70, 400), (70, 401), (40, 30, 200)], ids=str)
@pytest.mark.parametrize("boundary", ["clamp", "wrap", acc.constant(7)], ids=["clamp", "wrap", "7"])
def test_interior_of_a_window(jit, shape, boundary):
    taps = [
        tuple(row) for sign in (1, -1) for row in (sign * np.eye(len(shape), dtype=int)).tolist()
    ]

    def step(_, u):
        return acc.stencil(
            lambda w: sum(w[t] << k for k, t in enumerate(taps)), u, boundary=boundary
        )

    start = u = integers(shape)
    options = {"clamp": {"mode": "edge"}, "wrap": {"mode": "wrap"}}
    for _ in range(3):
        p = np.pad(
            u, 1, **(options[boundary] if isinstance(boundary, str) else {"constant_values": 7})
        )
        inner = (slice(1, -1),) * len(shape)
        u = sum(np.roll(p, np.negative(t), range(u.ndim))[inner] << k for k, t in enumerate(taps))
    same([jit(lambda u: acc.fori_loop(0, 3, step, u))(start)], [u], shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["minimum", "maximum"])
@pytest.mark.parametrize("repeats", [1, 40])
def test_scattered_extrema_of_floats(jit, name, dtype, repeats):
    """Each triple of special numbers: one is in the array, and two are combined with it."""
    special = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -1.5, 2, -2]
    first, *others = np.array(list(itertools.product(special, repeat=3)), dtype).T
    keys = np.tile(np.arange(len(first)), 2 * repeats)
    values = np.tile(np.concatenate(others), repeats)
    scatter = jit(lambda x, keys, values: acc.permute(getattr(acc, name), x, keys, values))
    got = np.asarray(scatter(first.copy(), keys, values))

    expected = getattr(np, name).reduce([first, *others])
    np.testing.assert_array_equal(got, expected)
    signs = np.signbit([first, *others])
    is_negative = signs.all(0) if name == "maximum" else signs.any(0)
    np.testing.assert_array_equal(np.signbit(got)[expected == 0], is_negative[expected == 0])


@pytest.mark.parametrize("shape", [(3, 1500), (20, 190), (4100, 1030), (2, 8193)])
def test_scans_of_rows_shorter_than_a_tile(jit, shape):
    x = integers(shape)
    running = jit(lambda x: (x.cumsum(1, dtype=x.dtype), (x > 0).cumsum(1)))
    same(running(x), [x.cumsum(1, np.int32), (x > 0).cumsum(1)], shape)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-12)])
@pytest.mark.parametrize(("shape", "axis"), [((70_001,), 0), ((3, 20_000), 1), ((900, 70), 0)])
def test_moments_in_one_pass(jit, shape, axis, dtype, tolerance):
    def moments(x, y):
        dx, dy = (each - each.mean(axis, keepdims=True) for each in (x, y))
        return (dx * dy).sum(axis), (dx * dx).sum(axis), y.std(axis, ddof=1)

    x = RNG(0).normal(1000, 1, shape).astype(dtype)
    y = (x - 1000 + RNG(1).normal(0, 1, shape)).astype(dtype)
    compiled = jit(moments)
    for got, expected in zip(compiled(x, y), moments(np.float64(x), np.float64(y)), strict=True):
        np.testing.assert_allclose(np.asarray(got), expected, rtol=tolerance)

    x.flat[5] = np.inf
    assert np.isnan(np.asarray(compiled(x, y)[1])).sum() == 1
    assert not np.asarray(jit(lambda x: x.var(axis))(np.full(shape, 0.5, dtype))).any()
