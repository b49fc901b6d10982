"""Dynamic programming."""

import numpy as np

from .program import program


def strings(rng, n):
    return rng.integers(0, 4, n, dtype=np.uint8), rng.integers(0, 4, n + 3, dtype=np.uint8)


@program(strings, small=(12,), real=(600,))
def edit_distance(a, b):
    n, m = len(a), len(b)
    d = np.zeros((n + 1, m + 1), dtype=np.int32)
    d[:, 0] = np.arange(n + 1)
    d[0, :] = np.arange(m + 1)
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            d[i, j] = min(d[i - 1, j] + 1, d[i, j - 1] + 1, d[i - 1, j - 1] + cost)
    return d[n, m]


def score(x, y):
    if x == y:
        return 2
    return -1


@program(strings, small=(11,), real=(500,))
def local_alignment(a, b, gap=2):
    H = np.zeros((len(a) + 1, len(b) + 1), dtype=int)
    best, where = 0, (0, 0)
    for i, x in enumerate(a, 1):
        for j, y in enumerate(b, 1):
            H[i, j] = max(0, H[i - 1, j - 1] + score(x, y), H[i - 1, j] - gap, H[i, j - 1] - gap)
            if H[i, j] > best:
                best, where = H[i, j], (i, j)
    i, j = where
    length = 0
    while i > 0 and j > 0 and H[i, j] > 0:
        if H[i, j] == H[i - 1, j] - gap:
            i -= 1
        elif H[i, j] == H[i, j - 1] - gap:
            j -= 1
        else:
            i, j = i - 1, j - 1
        length += 1
    return best, length


@program(
    lambda rng, n, room: (rng.integers(1, room // 4, n), rng.random(n), room),
    small=(12, 30),
    real=(1000, 100_000),
)
def knapsack(weights, values, capacity):
    best = np.zeros(capacity + 1)
    for w, v in zip(weights, values):
        best[w:] = np.maximum(best[w:], best[:-w] + v)
    return best[-1]


@program(
    lambda rng, n: (rng.integers(1, 100, (n, n)).astype(np.float32),), small=(10,), real=(700,)
)
def shortest_paths(dist):
    n = dist.shape[0]
    np.fill_diagonal(dist, 0)
    for k in range(n):
        np.minimum(dist, dist[:, k, None] + dist[k], out=dist)
    return dist


def hidden_markov(rng, states, length):
    def rows(*shape):
        p = rng.random(shape)
        return p / p.sum(axis=-1, keepdims=True)

    return rng.integers(0, 8, length), rows(states), rows(states, states), rows(states, 8)


@program(hidden_markov, small=(4, 15), real=(64, 10_000))
def viterbi(observed, start, transition, emission):
    T, K = len(observed), len(start)
    log_a, log_b = np.log(transition), np.log(emission)
    delta = np.log(start) + log_b[:, observed[0]]
    back = np.zeros((T, K), dtype=np.int64)
    for t in range(1, T):
        scores = delta[:, np.newaxis] + log_a
        back[t] = scores.argmax(axis=0)
        delta = scores.max(axis=0) + log_b[:, observed[t]]
    path = np.empty(T, dtype=np.int64)
    path[-1] = np.argmax(delta)
    for t in range(T - 1, 0, -1):
        path[t - 1] = back[t, path[t]]
    return path, delta.max()


@program(lambda rng, n: (rng.integers(2, 50, n + 1),), small=(9,), real=(120,))
def matrix_chain(dims):
    n = len(dims) - 1
    cost = np.zeros((n, n))
    for length in range(2, n + 1):
        for i in range(n - length + 1):
            j = i + length - 1
            cost[i][j] = float("inf")
            for k in range(i, j):
                q = cost[i][k] + cost[k + 1][j] + dims[i] * dims[k + 1] * dims[j + 1]
                if q < cost[i][j]:
                    cost[i][j] = q
    return cost[0][n - 1]
