"""The kernels that slices, middle axes and transposed parts lead to give NumPy's results."""

import numpy as np
import pytest

import acc

RNG = np.random.default_rng


def integers(shape, dtype=np.int32, seed=0):
    return RNG(seed).integers(0, 2**64, shape, np.uint64).astype(dtype)


def agrees(jit, function, *calls, reference=None):
    compiled = jit(function)
    for arguments in calls:
        got = compiled(*(each.copy() if np.ndim(each) else each for each in arguments))
        expected = (reference or function)(*arguments)
        for a, b in zip(
            *(x if isinstance(x, tuple) else (x,) for x in (got, expected)), strict=True
        ):
            np.testing.assert_array_equal(a, b, err_msg=str([*map(np.shape, arguments)]))


SLABS = [
    (3, 70, 37),
    (2, 300, 16),
    (5, 3, 150),
    (7, 9, 5),
    (2, 600, 3),
    (1, 80, 33),
    (4, 0, 9),
    (0, 4, 9),
]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64])
def test_sums_along_a_middle_axis(jit, dtype):
    def both(x):
        return x.sum(1, dtype), x[:, ::-1].cumsum(1, dtype), x[:, 1:, 1:].sum(1, dtype)

    agrees(jit, both, *[(integers(shape, dtype),) for shape in SLABS])


def test_order_along_a_middle_axis(jit):
    def compose(first, second):
        return first[0] * second[0], first[1] * second[0] + second[1]

    def in_turn(a, b):
        total = a[:, 0], b[:, 0]
        for k in range(1, a.shape[1]):
            total = compose(total, (a[:, k], b[:, k]))
        return total

    calls = [(integers(shape) | 1, integers(shape, seed=1)) for shape in SLABS[:6]]
    agrees(jit, lambda a, b: acc.fold(compose, (a, b), axis=1), *calls, reference=in_turn)


def test_products(jit):
    sizes = [(5, 70, 37), (9, 300, 4), (1, 20, 130), (40, 3, 50), (3, 0, 4)]
    agrees(jit, lambda a, b: a @ b, *[(integers((m, k)), integers((k, n))) for m, k, n in sizes])


def laplace(u):
    return u[:-2, 1:-1] + 3 * u[2:, 1:-1] + 5 * u[1:-1, :-2] - u[1:-1, 2:] + 7 * u[1:-1, 1:-1]


def relax(u, f):
    u[1:-1, 1:-1] = laplace(u) + f[1:-1, 1:-1]
    return u


def blur(u, f):
    across = u[:, :-2] + 2 * u[:, 1:-1] + u[:, 2:]
    return across, across[:-2] + 2 * across[1:-1] - across[2:]


STENCILS = {
    "slices": lambda u, f: laplace(u),
    "with a source": lambda u, f: laplace(u) * f[1:-1, 1:-1] + f[:-2, 2:],
    "one-sided": lambda u, f: u[3:, :-1] - u[:-3, 1:] + f[3:, 1:],
    "checked": lambda u, f: u[2:] // (u[:-2] * 0 + (f[1:-1] | 1)),
    "twice": lambda u, f: laplace(laplace(u)),
    "separable": blur,
    "interior": lambda u, f: relax(u.copy(), f),
    "staggered": lambda u, f: u[1:, :-1] - u[:-1, :-1] + f[:-1, 1:] - f[:-1, :-1],
    "one axis": lambda u, f: u.ravel()[2:] - 3 * u.ravel()[:-2],
}
GRIDS = [(20, 70), (9, 200), (40, 33), (3, 3), (2, 50), (5, 1), (0, 4)]


@pytest.mark.parametrize("name", STENCILS)
def test_stencils_by_slices(jit, name):
    agrees(jit, STENCILS[name], *[(integers(s), integers(s, seed=1)) for s in GRIDS])


def test_slices_of_three_axes_and_of_one(jit):
    def slopes(u, v):
        return u[2:, 1:-1, 1:-1] - u[1:-1, :-2, 1:-1] + 3 * u[1:-1, 1:-1, 2:], v[1:] - 2 * v[:-1]

    agrees(
        jit, slopes, *[(integers(s), integers(n)) for s, n in [((9, 13, 70), 900), ((3, 2, 4), 1)]]
    )


def test_a_padded_stencil(jit):
    calls = [(integers(shape),) for shape in GRIDS]
    agrees(jit, lambda u: laplace(acc.pad(u, 1)), *calls, reference=lambda u: laplace(np.pad(u, 1)))


def test_a_loop_that_updates_the_interior_and_counts(jit):
    def step(i, state):
        u, f, clock = state
        return relax(u.copy(), f + clock), f, clock * 3 + 1

    def in_turn(u, f, n):
        state = u, f, np.int32(1)
        for i in range(n):
            state = step(i, state)
        return state[0], state[2]

    def loop(u, f, n):
        def body(i, state):
            return step(i, (state[0], f, state[1]))[::2]

        return acc.fori_loop(0, n, body, (u, np.int32(1)))

    calls = [(integers(s), integers(s, seed=1), n) for s in GRIDS[:4] for n in (0, 1, 13)]
    agrees(jit, loop, *calls, reference=in_turn)


@pytest.mark.parametrize("axis", [0, 1])
def test_transposed_parts(jit, axis):
    calls = [(integers(s), integers(s, seed=1)) for s in [(37, 50), (3, 200), (1, 9)]]
    agrees(
        jit,
        lambda x, y: acc.concatenate([x.T, y.T * 2, x.T + y.T], axis),
        *calls,
        reference=lambda x, y: np.concatenate([x.T, y.T * 2, x.T + y.T], axis),
    )


def test_what_follows_a_segmented_fold(jit):
    def expected(x, offsets, scale):
        return np.diff(np.insert(x.cumsum(0, np.int32), 0, 0)[offsets]) * scale + 1

    def scaled(x, offsets, scale):
        return acc.fold_seg(acc.add, x, 0, offsets=offsets) * scale + 1

    offsets = np.cumsum([0, 3, 0, 0, 700, 1, 40, 0])
    agrees(jit, scaled, (integers(offsets[-1]), offsets, integers(7)), reference=expected)


@pytest.mark.parametrize("shift", [-9, -8, 1, 8, 9, np.uint64(2**63), np.uint64(2**64 - 1)])
def test_rolls_near_and_far(shift):
    fixed = acc.jit(lambda x: acc.roll(x, shift, 1), target="cpu")
    given = acc.jit(lambda x, k: acc.roll(x, k, 1), target="cpu")
    for length in [7, 0, 1, 40]:
        x = np.arange(3 * length).reshape(3, length)
        expected = np.roll(x, int(shift) % max(length, 1), 1)
        np.testing.assert_array_equal(np.asarray(given(x, shift)), expected, strict=True)
        if isinstance(shift, int):
            np.testing.assert_array_equal(np.asarray(fixed(x)), expected, strict=True)
