"""Searches the graph in a Matrix Market file breadth first, and counts the nodes at each depth."""

import argparse
from typing import Any

import numpy as np

import acc
from matrix_market import read_graph


@acc.jit
def search(offsets: Any, targets: Any, source: int) -> Any:
    """Each node's distance from the source, or -1. One program serves frontiers of every size."""
    n = len(offsets) - 1
    frontier, finders = np.full(1, source, targets.dtype), np.zeros(n, offsets.dtype)
    depths, depth = np.full(n, -1, np.int32), 1
    depths[source] = 0
    while len(frontier):
        edges = offsets[frontier], offsets[frontier + 1]
        reached = acc.expand(lambda e: e[1] - e[0], lambda e, k: targets[e[0] + k], edges)
        fresh = reached[depths[reached] < 0]
        # Several edges may find one node. Each signs it, and the one whose mark stays keeps it.
        marks = np.arange(len(fresh), dtype=offsets.dtype)
        finders[fresh] = marks
        frontier = fresh[finders[fresh] == marks]
        depths[frontier] = depth
        depth += 1
    return depths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=read_graph, help="a .mtx or .mtx.gz file")
    parser.add_argument("--source", type=int, default=1, help="counted from 1, as in the file")
    options = parser.parse_args()
    graph = options.graph
    if not 1 <= options.source <= graph.shape[0]:
        parser.error(f"the source must be a node from 1 to {graph.shape[0]}")
    depths = np.asarray(search(graph.indptr, graph.indices, options.source - 1))
    unreached, *counts = np.bincount(depths + 1)
    for depth, count in enumerate(counts):
        print(f"depth {depth}: {count}")
    print(f"unreached: {unreached}")


if __name__ == "__main__":
    main()
