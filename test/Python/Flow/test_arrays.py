"""Arrays that a function makes, long loops, and derivatives through Python's control flow."""

import numpy as np
import pytest

import acc

from .agreement import agree, assert_same, loops_in

X = np.array([3.0, -1, 4, 1, -5, 9])
GRID = np.arange(36.0).reshape(6, 6)


def test_made_arrays_take_traced_values():
    def f(x, n):
        k = int(x[0])
        arrays = [
            *(np.zeros((n, k)), np.ones([k]), np.full(k, x[1]), np.eye(k), np.arange(k) / 2),
            *(np.linspace(0, x[2], k), np.mgrid[0:k, 0:2][0] * 1.0, np.zeros_like(GRID)),
            *(np.array([x[0], 2]), np.array([1.0, 2.0]), np.ones_like(x)),
        ]
        for each in arrays:
            each[1] = x[2]
        return arrays

    source = agree(f, (X, 2)).mlir(X, 2)
    assert source.partition("\n")[0].count("%in") <= 3


def test_a_large_array_is_not_built_on_the_host():
    def f(x):
        big = np.zeros((100_000, 100_000))
        big[0, :6] = x
        return big.shape[0]

    assert acc.jit(f, target="cpu").mlir(X).partition("\n")[0].count("%in") == 1


def test_numpy_gets_the_elements_where_it_must():
    def f(x):
        order, names = np.arange(len(x)), np.array(["a", "b"])
        np.random.default_rng(0).shuffle(order)
        coefficients = np.polyfit(np.arange(3), np.ones(3), 1).round(6)
        return x[order] * [2, 3][np.arange(2)[1]] * len(names) + coefficients[1]

    agree(f, (X,))


def test_arrays_from_other_libraries_can_be_updated():
    def f(x):
        rng = np.random.default_rng(0)
        weights, bias = {"w": 0.1 * rng.normal(size=6)}, rng.random(6)
        for _ in range(10):
            weights["w"] -= x * bias
            bias /= 2
        return weights

    assert loops_in(agree(f, (X,)), X) == 1


def test_captured_arrays_take_traced_subscripts():
    def f(x):
        work = GRID.copy()
        for i in range(len(x)):
            work[i] += GRID[i - 1].dot(x) + GRID.dot(x)[i]
        return work

    compiled = agree(f, (X,), (-X,))
    assert (loops_in(compiled, X), compiled.cache_info().traces) == (1, 1)


def test_a_step_that_follows_the_counter():
    def sieve(n):
        is_prime = np.ones(n, bool)
        for i in range(2, n):
            if is_prime[i]:
                is_prime[i * i :: i] = False
        return is_prime, sum(is_prime[1::k].sum() for k in range(1, n))

    assert loops_in(agree(sieve, (50,), (3,)), 50) == 2


def test_setting_a_shape():
    def f(x):
        y = x * 2
        alias, tail = y, y[3:]
        y.shape = 2, -1
        alias[1, 0] = 7
        return y, tail

    agree(f, (X,))


def test_masked_updates_are_maps():
    def f(x, y):
        mask = x > 0
        x[mask] = x[mask] ** 2 + np.sqrt(y[mask])
        y[mask] *= 2

    def by_position(x, y):
        mask, k = x > 0, x.astype(int) + 1
        x[mask] = x[mask][::-1] + y[mask].cumsum()
        k[k != 0] = 12 // k[k != 0]
        return k

    arguments = X.reshape(2, 3), abs(X).reshape(2, 3)
    assert "filter" not in agree(f, arguments).explain(*arguments)
    agree(by_position, arguments)


@pytest.mark.parametrize("form", ["argument", "literal"])
def test_the_program_does_not_grow_with_the_steps(form):
    def diffuse(u, steps):
        for _ in range(steps):
            u[1:-1] += 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])

    def lines(steps):
        f = acc.jit(diffuse, static_argnames="steps" if form == "literal" else ())
        return f.mlir(X, steps).count("\n")

    assert lines(10) == lines(10_000)


def test_deep_nests_trace_in_polynomial_time():
    def f(x):
        n, total = len(x), 0
        for a in range(n):
            for b in range(a):
                for c in range(b):
                    for d in range(c):
                        for e in range(d):
                            for g in range(e):
                                total += x[g]
        return total

    traced = acc.jit(f, target="cpu").trace((X,), {}).match.specialization.traced
    assert traced.trace.size < 20 * sum(len(each.ops) for each in traced.trace.entry.walk())
    agree(f, (X,))


def stepped(x):
    u, previous = x.copy(), np.zeros_like(x)
    for k in range(30):
        previous[1:-1] = np.sin(u[2:]) + 0.3 * u[:-2] * (k % 3)
        u, previous = previous, u
    return (u * u).sum()


def recurrence(x):
    y, total = np.zeros(len(x)), 0
    for i in range(1, len(x)):
        y[i] = np.tanh(y[i - 1]) * x[i] + x[:i] @ y[:i]
        if x[i] < 0:
            continue
        total += max(y[i], x[i - 1]) ** 2
    return total


def converging(x):
    root = abs(x)
    while True:
        better = (root + abs(x) / root) / 2
        if abs(better - root).max() < 1e-12:
            return better.sum()
        root = better


def halving(x):
    x = np.tile(x, 200)[:1024]
    while len(x) > 1:
        x = np.sin(x[::2]) + x[1::2]
    return x[0]


@pytest.mark.parametrize("f", [stepped, recurrence, converging, halving])
def test_gradients(f):
    x, steps = X / 7, 1e-6 * np.eye(len(X))
    wanted = np.array([(f(x + step) - f(x - step)) / 2e-6 for step in steps])
    assert_same(acc.grad(acc.jit(f, target="cpu"))(x), wanted, tolerance=1e-5)


def test_a_list_that_is_only_appended_to_keeps_the_loop():
    def f(x, n):
        log, states, t = {"norms": [], "times": [0.0]}, [x], 0.0
        for i in range(n):
            x, t = np.sin(x) + i, t + 0.5
            states.append(x)
            log["times"].append(t)
            if i % 4 == 0:
                log["norms"].append(float(x @ x))
        last = log["norms"][-1] * x.astype(np.float32)
        return np.stack(states, 1), np.array(log["times"]), np.mean(log["norms"]), last, states[-2]

    compiled = agree(f, (X, 30))
    assert compiled.mlir(X, 3000).count("\n") <= compiled.mlir(X, 30).count("\n")


def the_item_is_updated(x):
    states = []
    for _ in range(12):
        x += 1
        states.append(x)
    return np.array(states)


def the_item_is_updated_on_the_next_turn(x):
    states = []
    for _ in range(12):
        x[0] += 1
        x = x * 2
        states.append(x)
    return np.array(states)


def the_item_is_updated_at_once(x):
    states = []
    for i in range(12):
        states.append(y := x * i)
        y += 1
    return np.array(states)


def the_list_is_read(x):
    states = [x]
    for _ in range(12):
        states.append(states[-1] * len(states))
    return np.array(states)


def the_list_is_read_through_a_tuple(x):
    states = []
    pair = states, 0
    for _ in range(12):
        states.append(x * len(pair[0]))
    return np.array(states)


def later_turns_append_more(x):
    items = []
    for i in range(10):
        for j in range(i + 1):
            items.append(x[0] * j)
    return np.array(items)


@pytest.mark.parametrize(
    "f",
    [
        the_item_is_updated,
        the_item_is_updated_on_the_next_turn,
        the_item_is_updated_at_once,
        the_list_is_read,
        the_list_is_read_through_a_tuple,
        later_turns_append_more,
    ],
)
def test_other_lists_are_unrolled(f):
    agree(f, (X,))


def test_comprehensions_and_late_appends_are_loops():
    def f(x):
        frames = []
        for i in range(1, 200):
            x = np.roll(x, 1) + i
            if i % 50 == 0:
                frames.append(x.copy())
        return np.array(frames), np.array([x[i % 6] * i for i in range(300)])

    assert loops_in(agree(f, (X,)), X) == 2


def test_a_window_has_a_constant_length_only_while_it_stays_inside():
    def f(x, first, last):
        total = 0.0
        for i in range(first, last):
            for j in range(i, first - 1, -1):
                total += x[2 * j - 1 : 2 * j + 1].sum() * len(x[i : i + 3 : 2]) + x[j:i].sum()
        return total

    def spectra(x):
        power = np.zeros(3)
        for i in range(len(x) - 3):
            power += abs(np.fft.rfft(x[i : i + 4]))
        return power

    agree(f, *((X, *bounds) for bounds in [(1, 3), (0, 3), (1, 4), (1, 5), (-3, 2)]))
    assert loops_in(agree(spectra, (X,)), X) == 1
