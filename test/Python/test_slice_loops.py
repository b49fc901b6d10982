"""Loops over small slices run within one kernel."""

import numpy as np
import pytest

import acc

rng = np.random.default_rng(0)


def sparse_product(starts, columns, values, x):
    y = np.empty(len(starts) - 1, x.dtype)
    for row in range(len(y)):
        part = slice(starts[row], starts[row + 1])
        y[row] = values[part] @ x[columns[part]]
    return y


def triangle(a, c):
    for i in range(len(c)):
        c[i, : i + 1] *= 0.5
        for k in range(a.shape[1]):
            c[i, : i + 1] += a[i, k] * a[: i + 1, k]
    return c


def iterated_rows(m, v):
    """Each turn has arrays of its own, and replaces one in a loop."""
    for i in range(len(v)):
        x = v[i] * 2
        for _ in range(len(v) // 20):
            x = m @ x
            x = x / np.abs(x).max()
        v[i] = x
    return v


def filtered(m, z):
    """The host would wait for each test."""
    x, out = np.ones(3), np.zeros((len(z), 3))
    for t in range(len(z)):
        x = m @ x / 2
        if z[t] > 0.5:
            x = x + m[::-1] @ (z[t] - x) / 4
        out[t] = x
    return out, x


def swapped(m, z):
    """One array takes the other's place, so both must outlast the turn."""
    x, y = m[0].copy(), m[1].copy()
    for t in range(len(z)):
        if z[t] > 0.5:
            x, y = (m @ y + x) / 3, x
    return x, y


def shifted(m, z):
    """The update reads what it overwrites."""
    for t in range(len(z)):
        if z[t] > 0.5:
            m[1:] = m[:-1] + z[t]
    return m


def windows(x, k):
    """Arithmetic on the counter is no reason to unroll a short loop."""
    out = np.zeros(len(x))
    for i in range(len(x)):
        out[i] = x[i - k : i + k + 1].sum() + x[i * k : i * k + 2].sum()
    return out


def ragged(rows):
    starts = np.cumsum([0, *rng.integers(0, 9, rows)])
    return starts, rng.integers(50, size=starts[-1]), rng.random(starts[-1]), rng.random(50)


SEQUENCE = rng.random((3, 3)), rng.random(200)
CASES = {
    sparse_product: ragged(300),
    triangle: (rng.random((70, 40)), rng.random((70, 70))),
    iterated_rows: (rng.random((3, 3)), rng.random((700, 3))),
    filtered: SEQUENCE,
    swapped: SEQUENCE,
    shifted: SEQUENCE,
}


@pytest.mark.parametrize("function", CASES)
def test_agrees_with_numpy(jit, target, function):
    before = acc.statistics(target.name).launches
    found, wanted = (f(*map(np.copy, CASES[function])) for f in (jit(function), function))
    for x, y in zip(*(acc.trees.flatten(each)[0] for each in (found, wanted)), strict=True):
        np.testing.assert_allclose(x, y, rtol=1e-11)
    if function in (sparse_product, iterated_rows, triangle if target.name == "cpu" else filtered):
        assert acc.statistics(target.name).launches - before < 8


def test_windows_of_a_given_width_stay_a_loop(jit):
    x = rng.random(110)
    np.testing.assert_allclose(jit(windows)(x, 2), windows(x, 2))
    assert jit(windows).mlir(x, 2).count("acc.fold") == 2


def test_a_long_sum_keeps_its_digits(jit):
    count = 100_000
    starts = np.concatenate([[0], np.full(1000, count)])
    terms = np.full(count, 0.1, np.float32)
    found = jit(sparse_product)(starts, np.zeros(count, int), terms, np.ones(1, np.float32))
    np.testing.assert_allclose(np.asarray(found)[0], count * 0.1, rtol=1e-6)


def test_an_error_names_its_line(jit):
    starts, columns, values, x = ragged(300)
    columns[-3] = 50
    with pytest.raises(IndexError, match=r"test_slice_loops.py:15:.*50"):
        jit(sparse_product)(starts, columns, values, x)


def test_a_few_long_slices_keep_their_launches():
    starts, count = np.array([0, 10**6, 2 * 10**6] * 20), 2 * 10**6
    given = starts, np.zeros(count, int), np.ones(count), np.ones(1)
    assert "  loop at" not in acc.jit(sparse_product, target="sim").explain(*given)


def test_the_host_reads_what_has_been_written(jit):
    def follow(steps, x):
        for k in range(len(steps) - 1):
            x = np.sort(np.roll(x, steps[k]))[::-1] + np.roll(x, steps[k])
            steps[k + 1] += steps[k] % 3
        return x

    given = rng.integers(9, size=600), rng.random(5)
    np.testing.assert_allclose(jit(follow)(*map(np.copy, given)), follow(*given))
