"""Folds and scans a chunked array on a dask.distributed cluster.

The operator composes the steps of h[t] = a[t] * h[t-1] + b[t], so it is not commutative.
Each chunk is folded where it lies, the few totals are scanned, and each chunk is then scanned
from the total of those before it. Compiled functions travel to the workers by pickling.
"""

import argparse
import importlib
from typing import Any

import numpy as np

import acc

IDENTITY = 1.0, 0.0


def compose(earlier: Any, later: Any) -> Any:
    return earlier[0] * later[0], earlier[1] * later[0] + later[1]


@acc.jit
def fold_chunk(steps: Any) -> Any:
    return acc.stack(acc.fold(compose, (steps[0], steps[1]), IDENTITY))


@acc.jit
def scan_totals(totals: Any) -> Any:
    (_, starts), (_, last) = acc.scan(
        compose, (totals[:, 0], totals[:, 1]), IDENTITY, exclusive=True
    )
    return starts, last


@acc.jit
def scan_chunk(steps: Any, start: Any) -> Any:
    scales, offsets = acc.scan(compose, (steps[0], steps[1]))
    return scales * start + offsets


def recurrence(client: Any, chunks: list[Any]) -> tuple[float, list[Any]]:
    """The last state, and a future of the states in each chunk."""
    totals = client.gather(client.map(fold_chunk, chunks))
    starts, last = scan_totals(np.stack(totals))
    return float(last), client.map(scan_chunk, chunks, starts.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", help="its address; by default a local cluster is started")
    parser.add_argument("--size", type=int, default=1_000_000)
    options = parser.parse_args()
    steps = np.random.default_rng(0).uniform(0.5, 1, (2, options.size))

    distributed = importlib.import_module("distributed")
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(options.scheduler, **({} if options.scheduler else local)) as client:
        last, futures = recurrence(client, client.scatter(np.array_split(steps, 8, axis=1)))
        states = np.concatenate(client.gather(futures))

    np.testing.assert_allclose(states, steps[0] * np.append(0, states[:-1]) + steps[1])
    np.testing.assert_allclose(last, states[-1])
    print(f"{options.size} states, ending in {last:.6f}, match NumPy")


if __name__ == "__main__":
    main()
