"""Maps and folds whose threads take a run of a line at once, at each length and alignment."""

import numpy as np
import pytest

import acc

TYPES = [np.uint8, np.int16, np.int32]
# Lines of whole runs, lines that are too short to bother with, and long ones that cut a run.
LENGTHS = [64, 48, 13, 2051]


@pytest.fixture
def jit(tiled_target):
    tuning = "small-tiles=1" if tiled_target.small_tiles else ""
    return lambda f: acc.jit(f, target=tiled_target.name, tuning=tuning)


def integers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, shape, np.uint64).astype(dtype)


PROGRAMS = {
    "broadcasts": lambda xp, x, y: x * y[0] + y[:, 0][:, None],
    "halves": lambda xp, x, y: x[:, : x.shape[1] // 2] - y[:, x.shape[1] - x.shape[1] // 2 :],
    "reversed": lambda xp, x, y: x[:, ::-1] + y[::-1],
    "rows": lambda xp, x, y: x[y[:, 0] % 5] + y,
    "joined": lambda xp, x, y: xp.concatenate([x[:, :5], y * 3, x[:, 5:], y[:, :3]], axis=1),
    "stacked": lambda xp, x, y: xp.concatenate([x, y[1:] + 1, x[:2]]),
    "flat": lambda xp, x, y: xp.concatenate([x[0], y[1, 1:], x[2, 3:]]),
    "padded": lambda xp, x, y: xp.pad(x, ((1, 0), (3, 5))) + xp.pad(y, ((0, 1), (8, 0))),
    "folded": lambda xp, x, y: (x * y[0] + xp.roll(y, 11, 1)).sum(dtype=x.dtype),
    "scanned": lambda xp, x, y: (x[:, ::-1] * y[0]).cumsum(dtype=x.dtype) + y[y[:, 0] % 5].ravel(),
}


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, TYPES[k % len(TYPES)]) for k, name in enumerate(PROGRAMS)]
)
def test_lines_of_each_length(jit, name, dtype):
    program = PROGRAMS[name]
    compiled = jit(lambda x, y: program(acc, x, y))
    for skipped, length in enumerate(LENGTHS):
        x = integers(5 * length + skipped, dtype)[skipped:].reshape(5, length)
        y = integers((5, length), dtype, seed=1)
        got = np.asarray(compiled(x, y))
        np.testing.assert_array_equal(got, program(np, x, y), err_msg=str(length), strict=True)


def test_a_gathered_row_is_checked(jit):
    lookup = jit(lambda table, keys: table[keys])
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        np.asarray(lookup(integers((9, 64), np.int16), np.array([0, 8, 9, 3])))


def test_items_past_the_end_fail_no_check(jit):
    """Each key is in bounds only at its own position."""

    def gather(values, keys, bias):
        places = acc.generate(keys.shape, lambda i, j: j)
        return values[keys - places] + bias

    for rows in [1, 3, 37]:
        keys = np.tile(np.arange(24, dtype=np.int16), (rows, 1))
        got = jit(gather)(np.int16([7]), keys, keys[0])
        np.testing.assert_array_equal(np.asarray(got), keys + 7, strict=True)


@pytest.mark.parametrize(
    ("dtype", "length"), [(np.int32, 8192), (np.int32, 20_001), (np.int16, 70_001)]
)
def test_long_rows_that_several_stages_read(jit, dtype, length):
    def program(x, gains):
        lowered = x - x.max(1, keepdims=True)
        return lowered * (lowered * gains).sum(1, keepdims=True, dtype=x.dtype)

    x = integers(256 * length + 1, dtype)[1:].reshape(256, length)
    gains = integers(length, dtype, seed=1)
    np.testing.assert_array_equal(np.asarray(jit(program)(x, gains)), program(x, gains))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_stores_of_lines(jit, dtype):
    keys = np.array([4, 0, 6, 1, 3])
    rows = jit(lambda x, y, keys: x.at[keys].set(y[:, : x.shape[1]] + 1))
    inner = jit(lambda x, y, start: x.at[1:-1, start : start + y.shape[1] - 8].set(y[:, 8:]))
    flat = jit(lambda x, y, start: x.ravel().at[start : start + y.size].set(y.ravel()))
    for start, length in enumerate(LENGTHS):
        x, y = integers((7, length), dtype), integers((5, length), dtype, seed=1)
        expected = [x.copy(), x.copy(), x.flatten()]
        expected[0][keys] = y + 1
        expected[1][1:-1, start : start + length - 8] = y[:, 8:]
        expected[2][start : start + y.size] = y.ravel()
        got = rows(x, y, keys), inner(x, y, start), flat(x, y, start)
        for a, b in zip(got, expected, strict=True):
            np.testing.assert_array_equal(np.asarray(a), b, err_msg=str(length), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_short_steps_along_a_line(jit, dtype):
    def program(x, bias):
        return (x + bias).transpose(0, 2, 1), x[:, ::2, 0] * x[:, ::-2, -1]

    compiled = jit(program)
    for length, channels in zip(LENGTHS, [3, 7, 2, 3], strict=True):
        x, bias = integers((5, length, channels), dtype), integers(channels, dtype, seed=1)
        for got, expected in zip(compiled(x, bias), program(x, bias), strict=True):
            np.testing.assert_array_equal(np.asarray(got), expected, strict=True)
