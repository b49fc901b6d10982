"""Python's loops and branches give what they give on NumPy, and stay loops where they can."""

import itertools
import math

import numpy as np
import pytest

from .agreement import agree, loops_in

X = np.array([3.0, -1, 4, 1, -5, 9, 2, 6, -5, 3, 5, 8])
CASES = {}


def case(loops):
    """A function of a vector and a count, with the number of loops that its program has."""
    return lambda function: CASES.setdefault(function.__name__, (function, loops))[0]


@case(loops=5)
def ranges(x, n):
    a = b = c = d = e = 0
    for i in range(n, 1, -2):
        a += x[i] * i
    for i in reversed(range(1, n, 3)):
        b = b / 2 + x[-i]
    for i in range(-n, n, n + 1):
        c += x[i]
    for i in range(n, 0, -n - 1):
        d += i
    for i in reversed(range(n)):
        e = e * 2 + i
    return a + 0.0, b + 0.0, c + 0.0, d, e


@case(loops=4)
def iterators(x, n):
    total = 0.0
    for k, (a, b) in enumerate(zip(x, reversed(x[n:]), strict=False), start=n):
        total += k * a * b
    for i, j in itertools.product(range(n), range(2, 5)):
        total += x[i] * j
    for i, j in np.ndindex(3, n):
        total = total / 2 + i - j
    for row in np.outer(x, x):
        row[0] = 1
        total += row.sum()
    return total


@case(loops=2)
def jumps(x, n):
    total = 0.0
    for i in range(len(x)):
        if x[i] < 0:
            continue
        for j in range(i):
            if j == n:
                break
            if x[j] > 8:
                return -total
            total += x[j]
        else:
            total *= 2
    return total


@case(loops=1)
def jump_in_a_nested_if(x, n):
    total = 0.0
    for v in x:
        if v > 0:
            if v > n + 2:
                break
            w = v
        elif v < -2:
            continue
        else:
            w = -v
        total += w
    return total, v


@case(loops=1)
def endless(x, n):
    while True:
        x = x / 2
        if abs(x).max() < 1 / (n + 1):
            return x


@case(loops=1)
def counting(x, n):
    for k in itertools.count(1):
        if x[0] * k > n:
            break
    return k


@case(loops=1)
def while_else(x, n):
    i = 0
    while (v := x[i]) < 9:
        i += 1
        if i > n:
            break
    else:
        v = -v
    return i, v


@case(loops=1)
def a_long_while(x, n):
    t = 0
    while t < 1000:
        x, t = x * 0.999 + n, t + 1
    return x, t


@case(loops=0)
def expressions(x, n):
    a, b = x[n], x[n + 1]
    return (
        a if a > b else b,
        (x if n else -x),
        0 < a <= b < 9,
        (a > 0 and b) or -1.0,
        not a > 0,
        n < 99 and x[n] > 0,
        n > 99 and x[n + 99] > 0,
        n in (0, 5),
        a not in x[:2],
    )


@case(loops=0)
def builtins(x, n):
    a, nan = x[n], x[0] * np.nan
    return (
        (min(a, 2.0), max(a, x[0], -a), max([n, 3]), min(x), max(nan, a), max(a, nan)),
        (
            int(a / 2),
            float(n),
            bool(a),
            round(a / 2),
            abs(n - 3),
            len(x[x > 0]),
            sum(x),
            any(x > 8),
        ),
        (math.floor(a / 2), math.sqrt(abs(a)), math.log(n + 1, 2), math.atan2(a, n), math.isnan(a)),
        (np.float32(a), np.int8(n), [2.5, 3.5][n % 2 if a > 0 else 0]),
    )


@case(loops=5)
def generators(x, n):
    total = 0.0
    for i in range(1, len(x)):
        total += sum(x[j] * x[i - j] for j in range(i)) + max(x[j] - j for j in range(i))
    return total, any(x[i] > 5 for i in range(n)), all(v < n for v in x)


@case(loops=1)
def first_assigned_inside(x, n):
    for i in range(n + 1):
        last = x * i
        if x[i] > 0:
            positive = x[i]
    return last, positive, i


@case(loops=1)
def the_rank_changes(x, n):
    total, previous = 0, None
    for i in range(n + 20):
        if previous is not None:
            total += previous * i
        previous = x + i
    return total


@case(loops=1)
def the_dtype_changes(x, n):
    y = x.astype(np.int8)
    for _ in range(n + 20):
        y = y * y / 50
    return y


@case(loops=1)
def extents_change(x, n):
    y = x
    while y.sum() < 100 * n:
        y = np.concatenate([y, abs(y[-3:])])
    return y


@case(loops=1)
def exchanged_buffers(x, n):
    new = np.zeros_like(x)
    for _ in range(n):
        new[1:-1] = x[2:] + x[:-2]
        x, new = new, x
    x[0] = 7
    return x, new


@case(loops=1)
def exchanged_until_done(x, n):
    new = np.zeros_like(x)
    while abs(x).max() > 9 / (n + 1):
        new[1:-1] = (x[2:] + x[:-2]) / 3
        new[0] = new[-1] = 0
        x, new = new, x
    return x


@case(loops=1)
def updated_then_replaced(x, n):
    for i in range(n + 20):
        x[0] = i
        x = x[::-1] + 1
    return x


@case(loops=1)
def updated_after_the_loop(x, n):
    for _ in range(n + 1):
        x = x + 1
    x *= 2
    return x


@case(loops=1)
def becomes_an_alias(x, n):
    y = x.copy()
    for _ in range(n + 20):
        y[1:] = x[:-1] + 1
        x = y
    return x, y


@case(loops=0)
def which_array_depends_on_the_counter(x, n):
    other = chosen = -x
    for i in range(n + 10):
        chosen = x if i % 2 else other
    chosen += 1
    return other


@case(loops=2)
def integers_after_an_infinity(x, n):
    times, earliest, most = x.astype(int) + 2**60, math.inf, -math.inf
    for i in range(len(x)):
        if times[i] < earliest:
            earliest, at = times[i], i
    for v in x.astype(np.int32):
        most = max(most, v)
    return at, earliest, x[most]


@case(loops=1)
def filters_and_tables(x, n):
    moves = [(0, 1.5), (1, 0.5)]
    order = np.random.default_rng(0).permutation(len(x))
    total = sum(moves[int(v) % 2][1] for v in x if v > 0 if v != n)
    return total, np.outer(x, x)[range(len(x)), order]


class Particle:
    __slots__ = ("__velocity", "position")

    def __init__(self, position):
        self.position, self.__velocity = position, np.zeros(len(position))

    def step(self, n):
        for i in range(n):
            if self.position[i] > 0:
                self.__velocity[i] -= 1
        self.position = self.position + self.__velocity


class Damped(Particle):
    def step(self, n):
        if self.position.sum() > 0:
            super().step(n)


@case(loops=2)
def objects_and_nests(x, n):
    particle, state, count = Damped(x), {"pair": (0, [x, 1.0]), "name": "a"}, 0

    def tick():
        nonlocal count
        count += 1

    for _ in range(20):
        particle.step(n)
        k, (y, z) = state["pair"]
        state["pair"] = k + 1, [y + particle.position, z / 2]
        tick()
    return particle.position, state["pair"], count


@case(loops=0)
def lists_are_unrolled(x, n):
    items, weights = [], [x, -x, x * x]
    for i in range(n + 4):
        items.append(weights[i % 3] * i)
    for item in items:
        if item[0] > 20:
            break
        x = x + item
    return np.stack(items), x


@case(loops=0)
def recursion(x, n):
    def fibonacci(k):
        return x if k < 2 else fibonacci(k - 1) + fibonacci(k - 2)

    return fibonacci(n)


@case(loops=1)
def python_reads_a_count(x, n):
    count = 0
    for i in range(200):
        x, count = x + 1, count + (i % 50 == 0)
    return [x, x, x, x, -x][count]


@case(loops=0)
def big_integers(x, n):
    seed = 1
    for _ in range(200):
        seed = seed * 6364136223846793005 % (2**61 - 1)
    return x * (seed % 1000)


@case(loops=1)
def none_until_found(x, n):
    best, row, entry, gain = None, None, None, 0.0
    for i in range(len(x)):
        if x[i] >= np.sort(x)[n] and (best is None or x[i] < x[best]):
            best, row = i, x * i
        if entry is None:
            entry = x[i] if x[i] > 0 else -x[i]
        elif x[i] > entry:
            gain, entry = gain + x[i] - entry, None
    return best, row, gain, entry is not None


@case(loops=0)
def big_powers(x, n):
    for i in range(70):
        x = x + (1 << i) % 7 + 3**i % 5
    return x


@case(loops=0)
def exceptions(x, n):
    for i in range(10):
        try:
            x = x * {3: 2.0}[i]
        except Exception:
            continue
        x = x + 1
    return x


@case(loops=2)
def keys(x, n):
    pivot = max(range(n, len(x)), key=lambda i: abs(x[i]))
    nearest = min(x, key=lambda v: abs(v - n))
    name = max(["a", "bcd", "ef"], key=len)
    return pivot, nearest, len(name), min((0, 4, 8), key=lambda i: x[i] * (n - 1))


@case(loops=1)
def with_indices(x, n):
    total = 0.0
    for (i, j), v in np.ndenumerate(x.reshape(3, 4)):
        total += v * (i + n * j)
    return total


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_numpy(name):
    function, loops = CASES[name]
    compiled = agree(function, (X, 5), (X, 0), (X, 2))
    assert loops_in(compiled, X, 5) == loops
