"""Lists that loops add to, read and take from."""

import copy

import numpy as np
import pytest

import acc

from .agreement import agree, loops_in

rng = np.random.default_rng(0)
X, KEYS = rng.normal(size=200), rng.integers(7, size=200)


def peaks(x, keys):
    found = []
    for i in range(1, len(x) - 1):
        if x[i - 1] < x[i] > x[i + 1]:
            found.append(i)
    return found, len(found), x[found], np.diff(found), sum(found)


def residuals(x, keys):
    errors = []
    for _ in range(10_000):
        x = x / 2
        errors.append(np.abs(x).max())
        if errors[-1] < 1e-9:
            break
    return x, errors, min(errors)


def states(x, keys):
    seen = [x[:3].copy()]
    while np.abs(x).max() > 1e-7:
        x = x / 2
        seen.append(x[:3] + len(seen))
    seen.append(seen[0] + 1)
    return np.array(seen), np.stack(seen, axis=1), seen[-2:]


def groups(x, keys):
    means = np.array([x[keys == g].mean() for g in np.unique(keys)])
    return means, np.array([(keys == g).sum() for g in range(keys.max() + 1)])


def filtered(x, keys):
    return [v * 2 for v in x if v > 0 if v < 1], [i for i in range(len(x)) if keys[i] == 3]


def smoothed(x, keys):
    out = [x[0]]
    for v in x[1:]:
        out.append(0.9 * out[-1] + 0.1 * v)
    return np.array(out)


def nested(x, keys):
    sums = [0]
    for i in range(len(x) // 20):
        for j in range(i):
            if keys[i] == keys[j]:
                sums.append(x[i] + x[j])
    for v in x:
        if v > 2:
            sums.append(v)
    total = 0.0
    for k, v in enumerate(sums):
        total += k * v
    return np.array(sums), total


def stack(x, keys):
    pending, spans = [], np.zeros(len(x), int)
    for i in range(len(x)):
        while pending and x[pending[-1]] < x[i]:
            spans[pending.pop()] = i
        pending.append(i)
    return spans, pending


def queue(x, keys):
    waiting, order = [keys[0]], np.full(len(x), -1)
    turn = 0
    while len(waiting) > 0:
        node = waiting.pop(0)
        for other in (node * 2 + 1, node * 2 + 2):
            if other < len(x):
                waiting.append(other)
        order[node], turn = turn, turn + 1
    return order


def primes(x, keys):
    found = []
    for n in range(2, keys.sum() // 4):
        if all(n % k for k in found):
            found.append(n)
    return found


def runs(x, keys):
    start, lengths, rows = None, [], []
    for i in range(len(x)):
        if x[i] > 0:
            if start is None:
                start = i
        elif start is not None:
            lengths += [i - start]
            rows.append(x[:2] * i)
            start = None
    if start is not None:
        lengths.append(len(x) - start)
    zeros = [0.0 for v in x if v == x.max()]
    copy.copy(lengths).append(0)
    scaled = x.astype(np.float32) * sum(zeros)
    return lengths, np.concatenate(rows), np.vstack(rows), bool(zeros), scaled


def test_an_array_that_is_in_two_lists_stays_one():
    def twice(x):
        first, second = [], []
        for i in range(10):
            y = x * i
            first.append(y)
            second.append(y)
        first[3][0] = 100
        return second[3]

    agree(twice, (X,))


@pytest.mark.parametrize(
    "function",
    [primes, runs, peaks, residuals, states, groups, filtered, smoothed, nested, stack, queue],
)
def test_agrees_with_python(function):
    compiled = agree(function, (X, KEYS), (X[::-1] * 1e-4, KEYS[::-1]), (X[:150], KEYS[:150] // 2))
    assert 0 < loops_in(compiled, X, KEYS) < 9


def test_on_a_gpu(target):
    for function in peaks, states:
        agree(function, (X, KEYS), target=target.name)


def test_a_list_that_is_given_is_written_back():
    class Solver:
        def __init__(self):
            self.errors = []

        @acc.jit
        def run(self, x, steps):
            while x.sum() > 1:
                x = x / 2
                self.errors.append(x.sum())
                steps.append(x[0])

    solver, steps = Solver(), [9.0]
    solver.run(np.ones(4), steps)
    assert (solver.errors, steps) == ([2, 1], [9, 0.5, 0.25])


def test_a_list_of_known_length_has_gradients():
    slopes = acc.grad(lambda x: smoothed(x, KEYS)[-1])(X)
    np.testing.assert_allclose(np.asarray(slopes)[1:], 0.1 * 0.9 ** np.arange(198, -1, -1))


def sorts(x):
    found = [v for v in x if v > 0]
    found.sort()


def updates(x):
    seen = []
    while x.max() > 0.1:
        x /= 2
        seen.append(x)
    return seen


def updates_an_item(x):
    rows = [x * v for v in x if v > 0]
    for row in rows[1:]:
        row -= 1


def updates_later(x):
    seen = []
    while x.max() > 0.1:
        x = x / 2
        seen.append(x)
    x *= 2
    return seen


def outgrows(x):
    work = [i for i in range(2) if x[i] < 9]
    for i in work:
        if x[i] > 0:
            work.append(i + 2)


def empties(x):
    pending = [x[0]]
    for v in x:
        if v > 0:
            x[0] = pending.pop()


@pytest.mark.parametrize(
    ("function", "kind", "text"),
    [
        (sorts, acc.TraceError, "length depends on data"),
        (updates, acc.TraceError, "append a copy"),
        (updates_an_item, ValueError, "read-only"),
        (updates_later, acc.TraceError, "which array is which|may or may not"),
        (outgrows, acc.TraceError, "goes through"),
        (empties, IndexError, "index -1 is out of bounds"),
    ],
)
def test_errors(function, kind, text):
    with pytest.raises(kind, match=f"test_lists.py.*({text})"):
        acc.jit(function)(X.copy())
