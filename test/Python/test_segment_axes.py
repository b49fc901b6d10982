"""Segments along any axis, and scans whose fields broadcast."""

import functools
import itertools

import numpy as np
import pytest
from test_gradients import check_derivatives, close, linear, normal

import acc

# Some segments are empty, and the long ones hold whole chunks, at odd places and at even ones.
OFFSETS = np.array([0, 0, 3, 1024, 2048, 2050, 2050, 3700])
SHAPES = {0: (3700, 3), 1: (2, 3700, 5)}


def pieces(x, axis, offsets=OFFSETS):
    return [x.take(range(*ends), axis) for ends in itertools.pairwise(offsets)]


@pytest.mark.parametrize("axis", SHAPES)
def test_sums_and_scans(jit, axis):
    def f(x, offsets):
        sums = acc.fold_seg(acc.add, x, 10, offsets=offsets, axis=axis)
        lengths = offsets[1:] - offsets[:-1]
        return sums, acc.scan_seg(acc.maximum, x, lengths=lengths, axis=axis, reverse=True)

    (x,) = normal(SHAPES[axis])
    sums, peaks = jit(f)(x, OFFSETS)
    close(sums, np.stack([each.sum(axis) + 10 for each in pieces(x, axis)], axis))
    scans = [np.maximum.accumulate(np.flip(each, axis), axis) for each in pieces(x, axis)]
    close(peaks, np.concatenate([np.flip(each, axis) for each in scans], axis))


def test_order_is_kept(jit):
    def f(x, offsets):
        ends = acc.fold_seg(lambda a, b: (a[0], b[1]), (x, x), offsets=offsets, axis=0)
        return ends, acc.fold_seg(lambda a, b: a / 2 + b, x, offsets=offsets, axis=0)

    (x,) = normal(SHAPES[0])
    offsets = np.unique(OFFSETS)[1:]
    (first, last), decayed = jit(f)(x, offsets)
    close(first, x[offsets[:-1]])
    close(last, x[offsets[1:] - 1])
    close(decayed, [functools.reduce(lambda a, b: a / 2 + b, p) for p in pieces(x, 0, offsets)])
    with pytest.raises(ValueError, match="is empty, and the fold has no init"):
        jit(f)(x, OFFSETS)


@pytest.mark.parametrize("offsets", [[0, 4000], [-600, 5], [2000, 700]])
def test_bad_offsets(jit, offsets):
    f = jit(lambda x, offsets: acc.fold_seg(acc.add, x, 0, offsets=offsets, axis=0))
    with pytest.raises(ValueError, match="offset"):
        f(np.ones(SHAPES[0]), np.array(offsets))


def test_derivatives_and_batches():
    lengths = np.array([2, 0, 3])

    def f(x):
        totals = acc.fold_seg(acc.multiply, x, 1, lengths=lengths, axis=0)
        running = acc.scan_seg(acc.add, x, lengths=lengths, axis=0)
        return totals + acc.fold_seg(acc.add, running, 0, lengths=lengths, axis=0)

    jit = functools.partial(acc.jit, target="cpu")
    (x,) = normal((2, 5, 4))
    check_derivatives(jit, f, (x[0],))
    close(jit(acc.vmap(f))(x), [np.asarray(jit(f)(each)) for each in x])


def test_a_scan_broadcasts_its_fields(jit):
    decay, x = normal((3, 1), (2, 3, 9))
    expected = x.copy()
    for t in range(1, 9):
        expected[..., t] += decay[:, 0] * expected[..., t - 1]
    close(jit(lambda a, x: acc.scan(linear, (a, x))[1])(decay, x), expected)


def test_messages_are_not_stored():
    def f(weights, h, sources, offsets):
        return acc.fold_seg(acc.add, weights[:, None] * h[sources], 0, offsets=offsets, axis=0)

    arrays = np.ones(3700, "f"), np.ones((7, 64), "f"), np.zeros(3700, int), OFFSETS
    assert "kernels: 2, temporary arrays: 1" in acc.jit(f, target="cuda").explain(*arrays)
