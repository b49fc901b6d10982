"""Temporaries that are far larger than the inputs exist only a strip at a time."""

import numpy as np
import pytest

import acc


def compose(x, y):
    return x[0] * y[0], x[1] * y[0] + y[1]


def selective_scan(a, delta, b, c, u):
    decay = acc.exp(-a[None, :, :, None] * delta[:, :, None])
    drive = (delta * u)[:, :, None] * b[:, None]
    return acc.square((acc.scan(compose, (decay, drive))[1] * c[:, None]).sum(2)).sum()


def sequences(batch, channels, length):
    sizes = channels, 32, 32, channels
    return [(channels, 32), *((batch, n, length) for n in sizes)]


def kernel_sum(p, q):
    return acc.exp(-((p[:, None] - q[None]) ** 2).sum(-1)).sum()


def ordered_folds(x, y):
    """Neither fold commutes, and the one across the strips has an init that counts."""
    pairs = acc.scan(acc.maximum, x[:, None] * y[None])
    maps = acc.tanh(pairs) / 2, pairs
    return acc.fold(compose, maps, (0.5, 3.0), axis=0), acc.fold(compose, maps, (1.0, 0.0), axis=1)


def attention(q, k, v):
    e = acc.exp(q @ k.mT - (q @ k.mT).max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True) @ v


CASES = {
    "batch": (acc.grad(selective_scan, range(5)), lambda n: sequences(11, 32 * n, 256)),
    "one sequence": (acc.grad(selective_scan, range(5)), lambda n: sequences(1, 333 * n, 256)),
    "pairs": (acc.grad(kernel_sum, (0, 1)), lambda n: [(3001 * n, 6), (2500, 6)]),
    "ordered": (ordered_folds, lambda n: [(3001 * n,), (2500,)]),
    "attention": (attention, lambda n: [(9 * n, 1000, 8)] * 3),
}


@pytest.mark.parametrize("case", CASES)
def test_the_results_are_those_of_whole_arrays(device, case):
    function, shapes = CASES[case]
    rng = np.random.default_rng(0)
    given = [rng.random(shape) for shape in shapes(8 if device == "cuda" else 1)]
    f = acc.jit(function, target=device)
    assert "in a loop" in f.explain(*given)
    found, wanted = f(*given), acc.jit(function, target=device, fuse=False)(*given)
    for x, y in zip(*(acc.trees.flatten(each)[0] for each in (found, wanted)), strict=True):
        np.testing.assert_allclose(x, y, rtol=1e-9, atol=1e-9)


def test_a_selective_scan_never_holds_its_state(device):
    shapes = sequences(8, 1024 if device == "cuda" else 128, 512)
    given = [np.full(shape, 0.5, np.float32) for shape in shapes]
    state = given[1].nbytes * 32
    used = acc.statistics(device)
    # The peak of a process never falls.
    ballast = acc.jit(lambda n: acc.zeros(n, acc.uint8), target=device)(
        used.peak_bytes - used.live_bytes + 1
    )
    before = acc.statistics(device).live_bytes
    acc.jit(acc.grad(selective_scan, range(5)), target=device)(*given)
    assert acc.statistics(device).peak_bytes - before < state * 3 / 4
    del ballast


def test_small_arrays_stay_whole():
    given = [np.ones(shape) for shape in sequences(2, 8, 16)]
    assert "in a loop" not in acc.jit(CASES["batch"][0], target="sim").explain(*given)
