"""Stencils that are spelt as slices of a padded array, or as arithmetic on an index."""

import numpy as np
import pytest

import acc

MODES = ["constant", "edge", "wrap", "reflect"]


def integers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, shape, np.uint64).astype(dtype)


def blur(xp, x, mode):
    """Reaches one cell along the last axis but one, and two along the last."""
    p = xp.pad(x, [(0, 0)] * (x.ndim - 2) + [(1, 1), (2, 2)], mode)
    rows = p[..., :-2, :], p[..., 1:-1, :], p[..., 2:, :]
    return sum(r[..., :-4] + 3 * r[..., 1:-3] + 5 * r[..., 2:-2] - r[..., 4:] for r in rows)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("batch", "dtype"), [((), np.int32), ((2, 3), np.int16)])
def test_slices_of_a_padded_array(jit, mode, batch, dtype):
    compiled = jit(lambda x: blur(acc, x, mode))
    for plane in (19, 48), (7, 14), (3, 1031), (1, 1), (2, 2):
        x = integers((*batch, *plane), dtype)
        np.testing.assert_array_equal(np.asarray(compiled(x)), blur(np, x, mode), strict=True)


@pytest.mark.parametrize("mode", ["edge", "wrap"])
def test_a_loop_pads_its_array_beside_a_clock(jit, mode):
    def program(x, turns):
        def step(_, state):
            u, time = state
            return blur(acc, u, mode) + time * time, time + 3

        return acc.fori_loop(0, turns, step, (x, acc.zeros((), np.int32)))

    compiled, u = jit(program), integers((37, 70), np.int32)
    for turns in 0, 1, 7:
        expected = u
        for turn in range(turns):
            expected = blur(np, expected, mode) + np.int32(9 * turn * turn)
        got, time = compiled(u, turns)
        np.testing.assert_array_equal(np.asarray(got), expected, strict=True)
        assert time == 3 * turns


def test_an_index_that_is_clamped_or_wrapped_by_hand(jit):
    def program(x):
        n = x.shape[0]
        return acc.generate(
            n,
            lambda i: x[acc.maximum(i - 2, 0)] + 3 * x[acc.minimum(i + 1, n - 1)] - x[(i - 3) % n],
        )

    compiled = jit(program)
    for n in 0, 1, 2, 300:
        x, i = integers(n, np.int64), np.arange(n)
        expected = x[np.maximum(i - 2, 0)] + 3 * x[np.minimum(i + 1, n - 1)] - np.roll(x, 3)
        np.testing.assert_array_equal(np.asarray(compiled(x)), expected, strict=True)


@pytest.mark.parametrize("channels", [3, 8])
def test_slices_of_an_image_take_all_its_channels(jit, channels):
    def program(x):
        return x[:, 2:, :-2] + 3 * x[:, 1:-1, 1:-1] - x[:, :-2, 2:]

    x = integers((2, 9, 700, channels), np.uint8)
    np.testing.assert_array_equal(np.asarray(jit(program)(x)), program(x), strict=True)
