"""Time grows no faster than the job: updates in loops, and long programs."""

import resource
import time

import numpy as np
import pytest

import acc


def solve_step(i, state):
    upper, right = state
    pivot = 4 - upper[i]
    return upper.at[i + 1].set(1 / pivot), right.at[i + 1].set((1 - right[i]) / pivot)


def solve_step_in_numpy(i, state):
    upper, right = state
    upper[i + 1], right[i + 1] = 1 / (4 - upper[i]), (1 - right[i]) / (4 - upper[i])


def assign(x, key, value):
    x[key] = value


def sweep_row(i, x):
    first = x[i, 0]
    return acc.fori_loop(1, 3, lambda j, y: y.at[i + 1, j].set(first + y[i + 1, j - 1]), x)


def sweep_row_in_numpy(i, x):
    for j in (1, 2):
        x[i + 1, j] = x[i, 0] + x[i + 1, j - 1]


PAIR = np.arange(2)

# The shape of a row, a turn, and the same turn in NumPy.
TURNS = {
    "element": (
        (),
        lambda i, x: x.at[i + 1].set(x[i] + 1),
        lambda i, x: assign(x, i + 1, x[i] + 1),
    ),
    "row": (
        (3,),
        lambda i, x: x.at[i + 1].add(x[i] / 2),
        lambda i, x: assign(x, i + 1, x[i + 1] + x[i] / 2),
    ),
    "slice": (
        (),
        lambda i, x: x.at[i : i + 2].set(x[i : i + 2][::-1]),
        lambda i, x: assign(x, slice(i, i + 2), x[i : i + 2][::-1]),
    ),
    "swap": (
        (),
        lambda i, x: x.at[i].set(x[i + 1]).at[i + 1].set(x[i]),
        lambda i, x: assign(x, [i, i + 1], x[[i + 1, i]]),
    ),
    "indices": (
        (),
        lambda i, x: x.at[acc.arange(2) + i].set(x[i + 1 - acc.arange(2)]),
        lambda i, x: assign(x, PAIR + i, x[i + 1 - PAIR]),
    ),
    "sum of a row": (
        (3,),
        lambda i, x: x.at[i + 1].set(x[i].sum() / 4),
        lambda i, x: assign(x, i + 1, x[i].sum() / 4),
    ),
    "scan of a row": (
        (3,),
        lambda i, x: x.at[i + 1].set(acc.cumsum(x[i]) / 2),
        lambda i, x: assign(x, i + 1, x[i].cumsum() / 2),
    ),
    "branch": (
        (),
        lambda i, x: acc.cond(x[i] > 0.5, lambda: x.at[i + 1].set(x[i] - 0.2), lambda: x),
        lambda i, x: x[i] > 0.5 and assign(x, i + 1, x[i] - 0.2),
    ),
    "inner loop": ((3,), sweep_row, sweep_row_in_numpy),
}


def copies_in_a_loop(plan):
    return any("in a loop" in each and "a copy" in each for each in plan.split("\nkernel "))


def loop_of(turn):
    return lambda state, count: acc.fori_loop(0, count, turn, state)


@pytest.mark.parametrize("name", TURNS)
def test_a_loop_updates_in_place(jit, name):
    row, turn, turn_in_numpy = TURNS[name]
    f, x = jit(loop_of(turn)), np.random.default_rng(0).random((9, *row))
    found = f(x, 8)
    for i in range(8):
        turn_in_numpy(i, x)
    np.testing.assert_allclose(found, x)
    assert not copies_in_a_loop(f.explain(x, 8))


def test_a_tridiagonal_solve_updates_in_place(jit):
    f, state = jit(loop_of(solve_step)), (np.zeros(9), np.zeros(9))
    found = f(state, 8)
    for i in range(8):
        solve_step_in_numpy(i, state)
    np.testing.assert_allclose(found, state)
    assert not copies_in_a_loop(f.explain(state, 8))


def test_a_slice_that_is_folded_and_updated_is_not_stored(jit):
    def reflect(x, v):
        for k in range(len(v)):
            x[:, k:] -= np.outer(v, v @ x[:, k:])

    f, x, v = jit(reflect), np.eye(9), np.linspace(0, 0.5, 9)
    wanted = x.copy()
    reflect(wanted, v)
    f(x, v)
    np.testing.assert_allclose(x, wanted)
    assert "temporary tensor<?x?xf64>" not in f.explain(x, v)


def test_a_slice_that_meets_another_extent_is_not_stored(jit):
    def shift(x, k, count):
        x[k:] = np.maximum(x[k:], x[:count] + 1)

    f = jit(shift)
    for count in (6, 1):
        x, wanted = np.arange(9.0)[::-1].copy(), np.arange(9.0)[::-1].copy()
        f(x, 3, count)
        shift(wanted, 3, count)
        assert x.tolist() == wanted.tolist()
    with pytest.raises(ValueError, match="cannot broadcast the extent 4 to 1"):
        f(x, 8, 4)

    def repeat(x, shifts):
        for k in shifts:
            shift(x, k, -k)

    assert jit(repeat).explain(x, np.arange(1, 6)).count("temporary tensor<?xf64>") == 1


def test_temporaries_of_ever_new_sizes_reuse_their_pages():
    def count_faults(f, *arguments):
        f(*arguments)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        f(*arguments)
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    def sample(x, turns):
        total = 0.0
        for k in range(turns):
            total += acc.compute(x[k * 512 :] * total)[k] + acc.compute(x[k::2] + total)[k]
        return total

    # Fresh memory would fault at least twice on each turn, even on huge pages.
    assert count_faults(acc.jit(sample, target="cpu"), np.zeros(1 << 19), 200) < 200


def test_explain_tells_of_a_copy():
    def turn(i, x):
        return x.at[i].set(1.0) + x

    assert "updates a copy" in acc.jit(loop_of(turn), target="cpu").explain(np.ones(3), 2)


def seconds(f, *arguments):
    """Of this thread's processor time, which other processes do not add to."""
    start = time.thread_time()
    f(*arguments)
    return time.thread_time() - start


def count_halves(i, x):
    return x.at[acc.arange(2) + i].add(x[i])


@pytest.mark.parametrize(("turn", "dtype"), [(TURNS["element"][1], float), (count_halves, "f2")])
def test_a_turn_takes_no_longer_on_a_long_array(turn, dtype):
    f = acc.jit(loop_of(turn), target="cpu")
    short, long = np.zeros(20_002, dtype), np.zeros(200_002, dtype)
    f(short, 1)
    f(long, 1)
    assert seconds(f, long, 20_000) < 3 * seconds(f, short, 20_000) + 0.01


def append(size, np):
    def f(x):
        for _ in range(size // 100):
            x = np.concatenate([x, x[-1:] + 1])
        return x

    return f


def chain(size, np):
    def f(x):
        for i in range(size // 2):
            x = x * 0.5 + i
        return x

    return f


def stack(size, np):
    return lambda x: np.stack([x[i] * 2 for i in range(size // 4)])


def one_function(size, np):
    return chain(size, np) if np is not acc else lambda x: acc.map(chain(size, np), x)


@pytest.mark.parametrize("program", [append, chain, stack, one_function])
def test_compile_time_is_linear(program, monkeypatch):
    monkeypatch.setenv("ACC_CACHE_DIR", "")
    x, times = np.random.default_rng(0).random(2000), []
    for size in (800, 8000):
        f = acc.jit(program(size, acc), target="cpu")
        times.append(seconds(f, x))
        np.testing.assert_allclose(f(x), program(size, np)(x))
    assert times[1] < 25 * times[0]


def test_loops_nested_deeply(jit):
    def nest(x, depth):
        return acc.fori_loop(0, 2, lambda _, y: nest(y, depth - 1), x) if depth else x + 1

    f = jit(lambda x, runs: acc.cond(runs > 0, lambda: nest(x, 40), lambda: nest(x, 3)))
    assert np.asarray(f(np.zeros(2), 0)).tolist() == [8, 8]
