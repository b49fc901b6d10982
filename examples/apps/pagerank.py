"""Ranks the nodes of the graph in a Matrix Market file. The weights of edges are ignored."""

import argparse
from typing import Any

import numpy as np

import acc
from matrix_market import read_graph


@acc.jit(contract=True)
def pagerank(offsets: Any, sources: Any, degrees: Any, damping: float, tolerance: float) -> Any:
    """Node i is linked to by sources[offsets[i] : offsets[i + 1]], and has degrees[i] links.

    Steps until the ranks move by at most `tolerance` in all, or 1,000 times.
    """
    n, links = degrees.shape[0], degrees.astype(acc.float32)

    def step(state: Any) -> Any:
        ranks, _, steps = state
        received = acc.fold_seg(acc.add, (ranks / links)[sources], 0, offsets=offsets)
        stranded = acc.where(links == 0, ranks, 0).sum()  # A node with no links shares with all.
        updated = damping * received + (damping * stranded + 1 - damping) / n
        return updated, abs(updated - ranks).sum(), steps + 1

    start = acc.full(n, 1 / n, acc.float32), acc.inf, 0
    return acc.while_loop(lambda s: (s[1] > tolerance) & (s[2] < 1000), step, start)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=read_graph, help="a .mtx or .mtx.gz file")
    parser.add_argument("--damping", type=float, default=0.85)
    parser.add_argument("--top", type=int, default=10, help="how many nodes to print")
    options = parser.parse_args()
    if not 0 <= options.damping <= 0.98 or options.top < 1:
        parser.error("the damping must be from 0 to 0.98, and --top at least 1")
    incoming, degrees = options.graph.tocsc(), np.diff(options.graph.indptr)
    ranks = np.asarray(pagerank(incoming.indptr, incoming.indices, degrees, options.damping, 1e-6))
    for node in np.argsort(-ranks, stable=True)[: options.top]:
        print(f"node {node + 1}: {ranks[node]:.6g}")


if __name__ == "__main__":
    main()
