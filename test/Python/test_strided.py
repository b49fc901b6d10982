"""Views of every layout, which are read where they lie."""

import multiprocessing
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import acc

MOST_ELEMENTS = 4000
"""So few that a simulated GPU gets the whole span of a view, and not its elements packed."""


def random_view(seed):
    """Has from 1 to 5 axes, and is empty for every eighth seed."""
    rng, rank = np.random.default_rng(seed), seed % 5 + 1
    has_window = rank > 1 and rng.random() < 0.3
    has_repeats = rank > 1 + has_window and rng.random() < 0.4
    stored = rank - has_window - has_repeats
    longest = int(MOST_ELEMENTS ** (1 / rank))
    dtype = rng.choice(["i1", "u2", "i4", "f4", "i8"])
    x = rng.integers(0, 10, rng.integers(longest // 2 + 1, longest + 1, stored)).astype(dtype)
    for axis, step in enumerate(rng.choice([1, 1, -1, -1, 2, -3], stored)):
        start = rng.choice([None, 1 if step > 0 else -2])
        x = x[(*[slice(None)] * axis, slice(start, None, step))]
    if has_window:
        x = sliding_window_view(x, min(x.shape[-1], 3), axis=-1)
    if has_repeats:
        x = np.broadcast_to(x, (rng.integers(2, longest + 1), *x.shape))
    x = x.transpose(rng.permutation(rank))
    return x[..., :0] if seed % 8 == 7 else x


def same(found, expected):
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(a), b, strict=True)


def work(x, *index):
    """The sums are of small integers, and so exact."""
    folds = [x.sum(axis) for axis in (*range(x.ndim), None)]
    scans = [x.cumsum(axis) for axis in range(x.ndim)]
    return x * 2 + 1, x[index], *folds, *scans


@pytest.mark.parametrize("seed", range(20))
def test_random_views(jit, seed):
    x, rng = random_view(seed), np.random.default_rng(seed)
    index = [rng.integers(0, max(n, 1), 100 if x.size else 0)[::-2] for n in x.shape]
    same(jit(work)(x, *index), work(x, *index))


@contextmanager
def allocating(target, arrays):
    """Only that many arrays are made on the target, and no large one by NumPy."""
    before = acc.statistics(target.name)
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 400_000
    finally:
        tracemalloc.stop()
    after = acc.statistics(target.name)
    assert (after.allocations - before.allocations, after.copies) == (arrays, before.copies)


class Foreign:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("wrap", [np.asarray, Foreign], ids=["numpy", "dlpack"])
def test_nothing_is_copied(jit, target, wrap):
    x = np.arange(300 * 400.0).reshape(300, 400)
    f, uploads = jit(lambda x: x + 1), target.name != "cpu"
    f(wrap(x.T))
    for view in (x.T, x[::-1], x[:, 5:], x[:, ::-2], np.broadcast_to(x[3], x.shape)):
        f(wrap(view))
        # A keyword keeps the second call off the warm path.
        with allocating(target, 2 * (1 + uploads)):
            results = f(wrap(view)), f(x=wrap(view))
        same(results, [view + 1] * 2)


def test_a_view_may_be_larger_than_memory(jit):
    row = np.arange(2**20, dtype=np.float32)
    f = jit(lambda x, i, j: (x[i, j], x[-1, -2]))
    i, j = np.array([0, 2**19 - 1, 77]), np.array([2**19, 5, 2**18])
    for view in (np.broadcast_to(row, (2**20, 2**20)), sliding_window_view(row, 2**19 + 1)):
        same(f(view, i, j), (view[i, j], view[-1, -2]))


def test_wide_gaps(jit):
    x = np.arange(500 * 400).reshape(500, 400)
    for dtype in ("i1", "i2", "f4", "f8"):
        f, y = jit(lambda x: x * 3), x.astype(dtype)
        for view in (y[::-50, 3:9], y.T[::7, ::-9]):
            same([f(view)], [view * 3])


@pytest.mark.parametrize("dtype", [np.dtype("?"), np.dtype("u4"), acc.bfloat16], ids=str)
def test_a_view_that_is_returned_is_made_dense(jit, dtype):
    x = (np.arange(35).reshape(5, 7) % 3).astype(dtype)[::-1].T
    same(jit(lambda x: (x, x.reshape(-1)))(x), (x, x.reshape(-1)))


def test_only_a_commutative_fold_of_everything_takes_the_order_of_memory(jit):
    def folds(x):
        flat = x.reshape(-1)
        last_odd = acc.fold(lambda a, b: acc.where(b % 2 == 1, b, a), flat, 0)
        return x.sum(), last_odd, flat[:-7].max(), x.argmin(), flat.cumsum()

    # Apart, since folds of one array would share their reads.
    x = np.random.default_rng(0).permutation(30 * 41).reshape(30, 41)
    for view in (x[::-1].T, np.broadcast_to(x[:, None, ::-2], (30, 3, 21))):
        flat = view.reshape(-1)
        expected = (
            view.sum(),
            flat[flat % 2 == 1][-1],
            flat[:-7].max(),
            view.argmin(),
            flat.cumsum(),
        )
        same([jit(lambda x, k=k: folds(x)[k])(view) for k in range(5)], expected)


def test_layouts_and_extents_that_differ_between_arguments(jit):
    x = np.arange(40 * 70).reshape(40, 70)
    f = jit(lambda a, b: (a - b, (a * b).sum(0), (a * b).sum(1)))
    for a, b in ((x, np.asfortranarray(x)), (x[::-1], x[:1, ::-1]), (x[:, 3:4], x[:, ::-1])):
        same(f(a, b), f.__wrapped__(a, b))
    with pytest.raises(ValueError, match="70"):
        f(x[::-1], x.T)


def test_loops_stencils_and_products(jit):
    def blur(x):
        return acc.stencil(lambda w: w[-1, 0] + w[0, 1] - w[0, 0], x, boundary="wrap")

    @jit
    def f(x, turns):
        carried = acc.fori_loop(0, turns, lambda _, y: blur(y) + x, x)
        return blur(blur(x)), carried, x.T @ x, acc.sort(x), x[x > 4]

    x = np.random.default_rng(0).integers(0, 9, (90, 70), np.int32)
    for view in (x.T, x[::-1, 3:-3]):
        for turns in (0, 9):
            same(f(view, turns), map(np.asarray, f(view.copy(), turns)))


def test_updates_reach_the_elements_of_a_view(jit):
    def step(x, y):
        x += y
        x[0] = -1

    found, expected = np.arange(48).reshape(6, 8), np.arange(48).reshape(6, 8)
    for f, x in ((jit(step), found), (step, expected)):
        for _ in range(2):
            f(x.T[::2, ::-1], x.T[1::2])
    same([found], [expected])

    def stale(x, y):
        x += 1
        return y * 2

    with pytest.raises(ValueError, match="share memory"):
        jit(stale)(found.T, found[::-1])


def test_a_stream_of_views(jit):
    x = np.arange(300 * 400).reshape(300, 400)
    views = [x.T, x, x[::-1, 7:], x[::100, ::100], x.T]
    same(jit(lambda x: x - 1).stream(views), [view - 1 for view in views])


def test_the_bits_do_not_depend_on_earlier_calls(jit):
    x = np.random.default_rng(0).standard_normal((300, 200), np.float32)
    first, second = (jit(lambda x: x.sum(1)) for _ in range(2))
    for view in (x, x[::-1], x[:, ::2], x[1:].T):
        second(view)
    same([second(x.T)], [np.asarray(first(x.T))])


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_explain_tells_which_views_are_copied(name):
    x = np.ones((30, 40), np.int16)
    records = np.rec.fromarrays([x.astype("i1"), x], names="tag,value")
    f = acc.jit(lambda x: x + 1, target=name)
    assert "copy at" not in f.explain(x.T)
    assert "before the program" not in f.explain(x.T)
    assert "copy at" in acc.jit(lambda x: x, target=name).explain(x.T)
    assert "since its bytes are swapped" in f.explain(x.astype(">i2").T)
    assert "since it is not aligned" in f.explain(records.value)


def test_a_gpu_plans_for_the_layout():
    x = np.ones((2048, 2048), np.float32)
    columns, rows = (acc.jit(lambda x, k=k: x.sum(k), target="cuda") for k in (0, 1))
    for f, view in ((columns, x[:, 3:]), (columns, x[:, ::2]), (rows, x.T)):
        assert "rows side by side" in f.explain(view)
    assert "rows side by side" not in columns.explain(x.T)
    assert "transposed reads" in acc.jit(lambda x: x * 2, target="cuda").explain(x.T)


negate = acc.jit(lambda x: -x, target="cpu")


def negate_views(x):
    return negate(x.T).tolist(), negate(x[::-1]).tolist()


def test_a_forked_child_runs_old_versions_and_compiles_new_ones():
    x = np.arange(6).reshape(2, 3)
    negate(x.T)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(negate_views, (x,)) == ((-x.T).tolist(), (-x[::-1]).tolist())


def on_gpu(library, view):
    """A view with the same strides. PyTorch has no negative ones, so it gets their sizes."""
    xp, steps = pytest.importorskip(library), [s // view.itemsize for s in view.strides]
    reaches = [(n - 1) * step for n, step in zip(view.shape, steps, strict=True) if view.size]
    memory = np.arange(sum(map(abs, reaches)) + 1, dtype=np.int64) % 11
    if library == "torch":
        return xp.from_numpy(memory).cuda().as_strided(view.shape, [*map(abs, steps)])
    first = xp.asarray(memory)[-sum(min(reach, 0) for reach in reaches) :]
    return xp.ndarray(view.shape, np.int64, first.data, [8 * step for step in steps])


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_views_on_a_gpu(gpu, library, seed):
    view, rng = on_gpu(library, random_view(seed)), np.random.default_rng(seed)
    x = np.array(view.tolist(), np.int64).reshape(view.shape)
    index = [rng.integers(0, max(n, 1), 50 if x.size else 0) for n in x.shape]
    assert [y.tolist() for y in acc.jit(work)(view, *index)] == [
        y.tolist() for y in work(x, *index)
    ]

    double = acc.jit(lambda x: x * 2)
    double(view)
    with allocating(gpu, int(x.size > 0 and library == "cupy")):
        result = double(view)
    assert result.tolist() == (x * 2).tolist()
