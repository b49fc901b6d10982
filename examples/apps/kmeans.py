"""Clusters points by Lloyd's algorithm for k-means."""

import argparse
from typing import Any

import numpy as np

import acc
from options import positive_integer


def nearest(points: Any, centres: Any) -> Any:
    return ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


@acc.jit(contract=True)
def cluster(points: Any, centres: Any, rounds: int) -> Any:
    """Moves each centre to the mean of the points nearest to it. One that has none stays."""
    for _ in range(rounds):
        labels = nearest(points, centres)
        sums = np.zeros_like(centres)
        np.add.at(sums, labels, points)
        counts = acc.bincount(labels, length=len(centres)).astype(points.dtype)[:, None]
        centres = np.where(counts > 0, sums / counts, centres)
    return centres


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} Prints the centres of random blobs.")
    parser.add_argument("--points", type=positive_integer, default=100_000)
    parser.add_argument("--dimensions", type=positive_integer, default=2)
    parser.add_argument("--clusters", type=positive_integer, default=4)
    parser.add_argument("--rounds", type=positive_integer, default=20)
    o = parser.parse_args()
    if o.clusters > o.points:
        parser.error("there are more clusters than points")
    points = np.random.default_rng(0).standard_normal((o.points, o.dimensions), np.float32)
    points += 10 * (np.arange(o.points) % o.clusters)[:, None]
    for centre in cluster(points, points[: o.clusters], o.rounds).tolist():
        print(*(f"{x:.3f}" for x in centre))


if __name__ == "__main__":
    main()
