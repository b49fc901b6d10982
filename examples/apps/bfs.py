"""Searches the graph in a Matrix Market file breadth first, and counts the nodes at each depth."""

import argparse
from typing import Any

import numpy as np

import acc
from matrix_market import read_graph


@acc.jit
def search(offsets: Any, targets: Any, source: int) -> Any:
    """Each node's distance from the source, or -1. One program serves frontiers of every size."""

    def step(state: Any) -> Any:
        frontier, depths, finders, depth = state
        edges = offsets[frontier], offsets[frontier + 1]
        reached = acc.expand(lambda e: e[1] - e[0], lambda e, k: targets[e[0] + k], edges)
        fresh = reached[depths[reached] < 0]
        # Several edges may find one node. Each signs it, and the one whose mark stays keeps it.
        marks = acc.arange(fresh.shape[0], dtype=offsets.dtype)
        finders = finders.at[fresh].set(marks)
        frontier = fresh[finders[fresh] == marks]
        return frontier, depths.at[frontier].set(depth), finders, depth + 1

    n = offsets.shape[0] - 1
    depths = acc.full(n, -1, acc.int32).at[source].set(0)
    start = acc.full(1, source, targets.dtype), depths, acc.zeros(n, offsets.dtype), 1
    return acc.while_loop(lambda state: state[0].shape[0] > 0, step, start)[1]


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
