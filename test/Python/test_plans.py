"""A program gets its plan from what it does, and not from how it is spelt."""

import re

import numpy as np
import pytest

import acc


def blank(*shape, dtype=np.float32):
    """Its memory is never touched."""
    return np.empty(shape, dtype)


@pytest.fixture(params=["cuda", "cpu"])
def plan(request):
    """The strategy of each kernel that runs, without its block sizes."""

    def strategies(function, *arguments):
        text = acc.jit(function, target=request.param).explain(*arguments)
        return re.findall(r"strategy: ([^;(]*[^;( ])", text)

    strategies.is_gpu = request.param == "cuda"
    return strategies


def by_stencil(u):
    return acc.stencil(lambda w: w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1] - 4 * w[0, 0], u)


def by_slices(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def in_the_interior(u):
    return u.at[1:-1, 1:-1].set(by_slices(u))


def padded(mode):
    return pytest.param(lambda u: by_slices(acc.pad(u, 1, mode)), id=mode)


def by_rolling(u):
    return sum(acc.roll(u, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * u


@pytest.mark.parametrize(
    "spelling",
    [by_slices, in_the_interior, by_rolling, *map(padded, ["constant", "edge", "wrap", "reflect"])],
)
def test_a_stencil_however_it_is_spelt(plan, spelling):
    u = blank(4096, 4096)
    (expected,) = plan(by_stencil, u)
    assert ("window" if plan.is_gpu else "halo") in expected
    assert plan(spelling, u) == [expected]


def repeated(step):
    return lambda u, n: acc.fori_loop(0, n, lambda _, v: step(v), u)


def with_a_clock(u, n):
    def step(_, state):
        v, time = state
        return by_stencil(v) + time, time + 0.5

    return acc.fori_loop(0, n, step, (u, np.float32(0)))[0]


@pytest.mark.parametrize("loop", [repeated(in_the_interior), repeated(by_rolling), with_a_clock])
def test_a_stencil_loop_takes_several_turns_in_a_pass(plan, loop):
    u = blank(4096, 4096)
    assert len(plan(repeated(by_stencil), u, 100)) == 3
    assert plan(loop, u, 100) == plan(repeated(by_stencil), u, 100)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
@pytest.mark.parametrize("length", [3, 40, 1000])
@pytest.mark.parametrize("combine", [acc.fold, acc.scan])
def test_a_middle_axis_is_planned_as_columns_are(plan, combine, length, dtype):
    down = plan(lambda x: combine(acc.add, x, axis=0), blank(length, 4096, dtype=dtype))
    middle = plan(lambda x: combine(acc.add, x, axis=1), blank(1, length, 4096, dtype=dtype))
    wide = plan(lambda x: combine(acc.add, x, axis=0), blank(length, 2**16, dtype=dtype))
    slabs = plan(lambda x: combine(acc.add, x, axis=1), blank(8, length, 64, 128, dtype=dtype))
    assert (middle, slabs) == (down, wide)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, keys: (acc.bincount(keys, length=64), keys.sum()),
        lambda x, keys: acc.bincount(x.argmax(1), length=64),
        lambda x, keys: acc.bincount(keys.cumsum() % 64, length=64),
        lambda x, keys: (acc.bincount(keys, length=64), acc.scatter(keys, keys, keys)),
    ],
    ids=["beside a sum", "of a fold", "of a scan", "beside a scatter"],
)
def test_fusion_leaves_a_histogram_its_table(plan, function):
    strategies = plan(function, blank(2**20, 10), blank(2**20, dtype=np.int32))
    assert any("table" in each for each in strategies), strategies


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: a @ b, [(100_000,), (100_000, 300)]),
        (lambda x: x.var(0), [(100_000, 300)]),
        (lambda x: x[:, ::2].sum(0), [(100_000, 300)]),
        (lambda x: x.T.sum(1), [(100_000, 300)]),
    ],
    ids=["product", "variance", "stepped", "transposed"],
)
def test_columns_are_read_side_by_side(plan, function, shapes):
    strategies = plan(function, *(blank(*shape) for shape in shapes))
    assert strategies
    assert all("side by side" in each for each in strategies), strategies


def test_kept_axes_change_nothing(plan):
    x = blank(5000, 512)
    assert plan(lambda x: x.sum(1, keepdims=True), x) == plan(lambda x: x.sum(1), x)


def test_layer_norm_is_one_kernel(plan):
    def layer_norm(x, gains):
        centred = x - x.mean(1, keepdims=True)
        return centred * acc.rsqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * gains

    assert len(plan(layer_norm, blank(5000, 512), blank(512))) == 1


@pytest.mark.parametrize("axis", [0, 1])
def test_transposed_parts_of_a_concatenation(plan, axis):
    x = blank(1000, 2000)
    joined = plan(lambda x, y: acc.concatenate([x.T, y.T], axis), x, x.copy())
    assert joined == plan(lambda x: x.T, x)
    assert "transposed reads" in joined[0]


def test_an_update_of_a_slice_has_no_check():
    f = acc.jit(lambda x, v, a: x.at[a : a + v.shape[0]].set(v), target="cuda")
    assert "run-time checks" not in f.explain(blank(1000), blank(10), 5)


def test_a_map_follows_a_segmented_fold(plan):
    offsets = blank(100, dtype=np.int64)
    assert (
        len(plan(lambda x, o: acc.fold_seg(acc.add, x, 0, offsets=o) * 2, blank(9), offsets)) == 1
    )


@pytest.mark.parametrize(("length", "is_kept"), [(4096, False), (50_257, True), (200_000, False)])
def test_a_long_row_stays_in_shared_memory(length, is_kept):
    f = acc.jit(lambda x: x / x.sum(1, keepdims=True), target="cuda")
    assert ("keeps in shared memory" in f.explain(blank(300, length))) == is_kept


@pytest.mark.parametrize(
    "function",
    [
        lambda x, keys: x[:, :1024] * x[:, 1024:],
        lambda x, keys: x[keys],
        lambda x, keys: x[1:] + x[0],
        lambda x, keys: acc.concatenate([x, x[::-1]], axis=1),
    ],
    ids=["slices", "rows", "broadcast", "concatenation"],
)
def test_narrow_elements_are_loaded_in_wide_accesses(function):
    ptx = acc.jit(function, target="cuda").ptx(
        blank(500, 2048, dtype=np.float16), blank(99, dtype=np.int32)
    )
    assert re.search(r"ld\.global\S*\.(v4\.[bu]32|v2\.[bu]64)", ptx)


@pytest.mark.parametrize(("axis", "count"), [(0, 9), (1, 9), (-1, 2), (-1, 4)])
def test_the_parts_of_a_stack_are_not_stored(plan, axis, count):
    def stacked(x):
        return acc.stack([acc.exp(x * k) for k in range(2, count + 2)], axis)

    assert len(plan(stacked, blank(1000, 1000))) == 1


def test_a_scan_leaves_no_long_tile_mostly_empty():
    explain = acc.jit(lambda x: x.cumsum(1), target="cuda").explain
    assert "a block for each row" in explain(blank(1000, 4096))
    assert "a warp for each row" in explain(blank(10_000, 2048))
    assert "several blocks" in explain(blank(1000, 2**16))


@pytest.mark.parametrize("axis", [None, 0])
def test_a_mean_and_a_variance_take_one_pass(axis):
    f = acc.jit(lambda x: x.var(axis), target="cuda")
    assert "kernels: 1," in f.explain(blank(100_000, 300))


def test_a_quotient_is_stored_before_it_is_gathered_in_a_loop():
    """The loop may resize its array, so the broadcast in the quotient is general."""

    def spread(x, y, keys):
        return acc.fori_loop(0, 5, lambda _, v: (v / y)[keys], x)

    f = acc.jit(spread, target="cuda")
    text = f.explain(blank(1000), blank(1000), blank(1000, dtype=np.int32))
    assert "an element costs 8 bytes" in text


def gpu_plan(function, *arguments):
    return re.findall(r"strategy: ([^;(]*)", acc.jit(function, target="cuda").explain(*arguments))


def test_a_norm_over_groups_is_one_kernel():
    def group_norm(x):
        groups = x.reshape(x.shape[0], 32, -1)
        centred = groups - groups.mean(2, keepdims=True)
        return (centred / groups.std(2, keepdims=True)).reshape(x.shape)

    assert len(gpu_plan(group_norm, blank(64, 128, 28, 28))) == 1


def test_a_fold_over_outer_and_inner_axes_is_one_kernel():
    assert len(gpu_plan(lambda x: x.sum((0, 2, 3)), blank(64, 128, 28, 28))) == 1


def test_a_maximum_and_its_sum_of_exponentials_take_one_pass():
    def log_sum_exp(x):
        most = x.max(1, keepdims=True)
        return acc.log(acc.exp(x - most).sum(1)) + most[:, 0]

    assert len(gpu_plan(log_sum_exp, blank(16, 1 << 22))) == 1


def test_a_selective_scan_stores_its_result_after_all_its_turns():
    """The innermost loop, which is over the states, writes nothing."""

    def scan(a, b, c):
        states = acc.scan(lambda x, y: (x[0] * y[0], x[1] * y[0] + y[1]), (a[:, None] * b, b + c))
        return states[1].sum(1)

    a, b = np.ones((512, 1024), np.float32), np.ones((512, 16, 1024), np.float32)
    kernel = acc.jit(scan).ptx(a, b, b).split(".entry")[1]
    loops = [
        kernel[label.end() : jump]
        for label in re.finditer(r"^(\S+):", kernel, re.MULTILINE)
        if (jump := kernel.find(f"\t{label[1]};", label.end())) > 0
    ]
    assert "st.global" not in min(loops, key=len)
