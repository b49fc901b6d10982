"""Loops that update a part of an array, whether or not their columns are independent."""

import numpy as np
import pytest

import acc


def rows(i, y, x):
    y[i] = 3 * y[i - 1] + y[i] * x[i]


def backwards(i, y, x):
    k = y.shape[0] - 1 - i
    y[k, 1:] = y[k + 1, 1:] ^ x[k, :-1]


def columns(i, y, x):
    y[:, i] = 3 * y[:, i - 1] + x[:, i]


def ring(i, y, x):
    y[i % 3] = 3 * y[i % 3] + x[i]


def beside(i, y, x):
    y[i, 1:] = y[i - 1, :-1] + x[i, 1:]


def across(i, y, x):
    y[i, :9] = y[:9, i] + 1


def twice(i, y, x):
    y[i] = y[i - 1] + x[i]
    y[i - 1] = 3 * y[i]


INDEPENDENT = [rows, backwards, columns, ring]


def sweep(step):
    def program(x, turns):
        def body(i, y):
            step(i, y, x)
            return y

        return acc.fori_loop(1, turns, body, x.copy())

    return program


def integers(*shape):
    return np.random.default_rng(0).integers(-(2**15), 2**15, shape, np.int16)


@pytest.mark.parametrize("step", [*INDEPENDENT, beside, across, twice])
def test_a_sweep(jit, step):
    compiled = jit(sweep(step))
    for shape, turns in ((9, 13), 9), ((300, 408), 30), ((9, 203), 0):
        x = integers(*shape)
        expected = x.copy()
        for i in range(1, turns):
            step(i, expected, x)
        np.testing.assert_array_equal(np.asarray(compiled(x, turns)), expected, strict=True)


@pytest.mark.parametrize("step", [*INDEPENDENT, beside, across])
def test_only_independent_columns_make_one_kernel(step):
    text = acc.jit(sweep(step), target="cuda").explain(integers(300, 408), 30)
    assert ("through all turns" in text) == (step in INDEPENDENT)


def test_a_state_is_recorded_for_more_turns_than_one_launch_takes(jit):
    def program(x):
        def body(i, carry):
            state = 3 * carry[0] + x[i]
            return state, carry[1].at[i].set(state)

        return acc.fori_loop(0, x.shape[0], body, (acc.zeros_like(x[0]), acc.zeros_like(x)))

    x = integers(5000, 2, 5)
    expected = x.copy()
    for i in range(1, len(x)):
        expected[i] += 3 * expected[i - 1]
    last, history = jit(program)(x)
    np.testing.assert_array_equal(np.asarray(history), expected, strict=True)
    np.testing.assert_array_equal(np.asarray(last), expected[-1], strict=True)


def test_a_row_out_of_bounds_is_reported(jit):
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        np.asarray(jit(sweep(rows))(integers(9, 13), 12))
