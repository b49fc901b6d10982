"""Breadth-first search, against SciPy's."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from bfs import search

from .case import Case, Peer
from .graphs import describe, jax_rows, random_graph


def with_torch(offsets: Any, targets: Any, source: int) -> Any:
    import torch

    depths = offsets.new_full([len(offsets) - 1], -1)
    frontier, depth = offsets.new_tensor([source]), 0
    while len(frontier):
        depths[frontier] = depth
        starts = offsets[frontier]
        degrees = offsets[frontier + 1] - starts
        shifts = (starts - (degrees.cumsum(0) - degrees)).repeat_interleave(degrees)
        reached = targets[shifts + torch.arange(len(shifts), device=shifts.device)]
        frontier, depth = reached[depths[reached] < 0].unique(), depth + 1
    return depths


def with_jax(rows: Any, targets: Any, n: int, source: int) -> Any:
    """Shapes cannot change in JAX's loops, so each level visits every edge."""
    import jax
    import jax.numpy as jnp

    def step(state: Any) -> Any:
        depths, depth = state
        aims = jnp.where(depths[rows] == depth, targets, n)
        reached = jnp.zeros(n, jnp.int32).at[aims].set(1, mode="drop")
        return jnp.where((reached == 1) & (depths < 0), depth + 1, depths), depth + 1

    start = jnp.full(n, -1).at[source].set(0), 0
    return jax.lax.while_loop(lambda s: (s[0] == s[1]).any(), step, start)[0]


def for_jax(offsets: Any, targets: Any, source: int) -> Any:
    return jax_rows(offsets), targets, len(offsets) - 1, source


def case(small: bool) -> Case:
    graph = random_graph(small)
    order, parents = breadth_first_order(graph, 0)

    def check(depths: Any) -> None:
        """The source, then each node one below its parent in SciPy's tree, then the rest."""
        wanted = np.full(graph.shape[0], -1)
        wanted[0], wanted[order[1:]] = 0, depths[parents[order[1:]]] + 1
        np.testing.assert_array_equal(depths, wanted)

    peers = [Peer("PyTorch", with_torch), Peer("JAX", with_jax, prepare=for_jax)]
    inputs = graph.indptr, graph.indices, 0
    return Case("Breadth-first search", describe(graph), search, inputs, check, peers)
