"""Grouping and joining columns."""

import numpy as np

from .program import program


def table(rng, n, groups):
    return rng.integers(0, groups, n), rng.normal(size=n), groups


@program(table, small=(60, 5), real=(10_000_000, 1000))
def group_zscores(keys, values, groups):
    counts = np.bincount(keys, minlength=groups)
    means = np.bincount(keys, weights=values, minlength=groups) / np.maximum(counts, 1)
    centred = values - means[keys]
    stds = np.sqrt(np.bincount(keys, weights=centred**2, minlength=groups) / np.maximum(counts, 1))
    return centred / stds[keys]


@program(table, small=(70, 7), real=(1_000_000, 50))
def group_summary(keys, values, groups):
    summary = np.full((groups, 3), np.nan)
    for g in range(groups):
        members = values[keys == g]
        if members.size > 0:
            summary[g] = members.min(), members.mean(), members.max()
    return summary


@program(table, small=(50, 6), real=(3_000_000, 10_000))
def best_in_group(keys, values, groups):
    order = np.lexsort((values, keys))
    sorted_keys = keys[order]
    starts = np.flatnonzero(np.r_[True, sorted_keys[1:] != sorted_keys[:-1]])
    ends = np.append(starts[1:], len(keys))
    return sorted_keys[starts], order[ends - 1], np.add.reduceat(values[order], starts)


@program(
    lambda rng, n, users: (rng.integers(0, users, n), np.cumsum(rng.exponential(5, n)), users),
    small=(50, 4),
    real=(500_000, 400),
)
def count_visits(user, time, users, timeout=30):
    last_seen = np.full(users, -np.inf)
    visits = np.zeros(users, dtype=int)
    for u, t in zip(user, time):
        if t - last_seen[u] > timeout:
            visits[u] += 1
        last_seen[u] = t
    return visits


def sparse_rows(rng, n, per_row):
    starts = np.concatenate([[0], np.cumsum(rng.integers(0, 2 * per_row, n))])
    return starts, rng.integers(0, n, starts[-1]), rng.random(starts[-1]), rng.random(n)


@program(sparse_rows, small=(15, 3), real=(100_000, 20))
def neighbour_totals(starts, neighbours, weights, x):
    totals = np.empty(starts.size - 1)
    for row in range(starts.size - 1):
        lo, hi = starts[row], starts[row + 1]
        totals[row] = np.sum(weights[lo:hi] * x[neighbours[lo:hi]])
    return totals
