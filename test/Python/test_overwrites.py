"""Of several writes to one element in `x[key] = values`, the last wins."""

import numpy as np
import pytest

import acc

rng = np.random.default_rng(0)
KEYS = {
    "elements": lambda i, j: (i, j),
    "rows": lambda i, j: i,
    "parts of rows": lambda i, j: (i, slice(2, None)),
    "every other column": lambda i, j: (i, slice(None, None, -2)),
    "columns": lambda i, j: (slice(None), j),
    "one column": lambda i, j: (i, 3),
    "grid": lambda i, j: (i[:60, None], j[:50]),
    "list": lambda i, j: [4, 1, 4, -1, 1],
    "sorted": lambda i, j: (np.argsort(i[:30], stable=True), j[:30]),
    "a stretched count": lambda i, j: (np.arange(np.minimum(len(i), 1)), j),
}


def writer(key):
    def write(x, i, j):
        shape = x[key(i, j)].shape
        x[key(i, j)] = np.arange(np.prod(shape)).reshape(shape)
        return x

    return write


@pytest.mark.parametrize("name", KEYS)
def test_agrees_with_numpy(jit, target, name):
    write, count = writer(KEYS[name]), 3000 if target.name == "sim" else 200_000
    compiled = jit(write)
    for rows, n in ((30, count), (5000, 700)):
        x, i, j = np.zeros((rows, 7)), rng.integers(-30, 30, n), rng.integers(7, size=n)
        np.testing.assert_array_equal(compiled(x.copy(), i, j), write(x, i, j))


def last_positions(keys, values):
    out = np.zeros(20)
    out[::-1][keys] = values
    out[keys] += values
    np.put(out[10:], keys // 2, values[::-1] + out[keys])
    return out


def test_views_batches_and_gradients(jit):
    keys, values = rng.integers(19, size=(3, 900)), rng.random((3, 900))
    wanted = np.stack([*map(last_positions, keys, values)])
    np.testing.assert_allclose(jit(acc.vmap(last_positions))(keys, values), wanted)
    slopes = jit(acc.grad(lambda v, k: last_positions(k, v).sum()))(values[0], keys[0])
    np.testing.assert_allclose(np.asarray(slopes) @ values[0], wanted[0].sum())


def test_a_bad_index_is_reported_even_if_it_loses(jit):
    def write(x, i, v):
        x[i] = v

    for i in ([1, 9, 1], [1, 9, 1] * 50):
        with pytest.raises(IndexError, match=r"test_overwrites.py:.*index 9"):
            jit(write)(np.zeros((4, 3)), np.array(i), np.ones((len(i), 3)))
    jit(write)(np.zeros((0, 3)), np.zeros(0, int), np.ones((0, 3)))


def test_indices_that_cannot_repeat_cost_no_more():
    def write(x, keys):
        x[np.argsort(keys), 0] = keys
        x[np.arange(len(x)), keys] = keys
        x[keys > 0, 1] = keys[keys > 0]
        x[keys, 2] = 5

    assert "in_order" not in acc.jit(write).mlir(np.zeros((9, 3)), np.zeros(9, int))
