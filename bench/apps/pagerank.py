"""PageRank, against the equation that defines it."""

from typing import Any

import numpy as np

from pagerank import pagerank

from .case import Case, Peer
from .graphs import describe, jax_rows, random_graph, torch_matrix


def with_torch(matrix: Any, degrees: Any, damping: float, tolerance: float) -> Any:
    import torch

    n, is_dangling = len(degrees), degrees == 0
    ranks = torch.full((n,), 1 / n, device=degrees.device)
    for _ in range(1000):
        stranded = (ranks * is_dangling).sum()
        updated = damping * (matrix @ (ranks / degrees)) + (damping * stranded + 1 - damping) / n
        ranks, change = updated, (updated - ranks).abs().sum()
        if change <= tolerance:
            break
    return ranks


def for_torch(offsets: Any, sources: Any, *rest: Any) -> Any:
    return torch_matrix(offsets, sources, sources.float().fill_(1)), *rest


def with_jax(rows: Any, sources: Any, degrees: Any, damping: float, tolerance: float) -> Any:
    import jax
    import jax.numpy as jnp

    n = len(degrees)

    def step(state: Any) -> Any:
        ranks, _, steps = state
        received = jax.ops.segment_sum((ranks / degrees)[sources], rows, n, indices_are_sorted=True)
        stranded = jnp.where(degrees == 0, ranks, 0).sum()
        updated = damping * received + (damping * stranded + 1 - damping) / n
        return updated, abs(updated - ranks).sum(), steps + 1

    start = jnp.full(n, 1 / n), jnp.inf, 0
    return jax.lax.while_loop(lambda s: (s[1] > tolerance) & (s[2] < 1000), step, start)[0]


def case(small: bool) -> Case:
    incoming, damping = random_graph(small), 0.85
    n = incoming.shape[0]
    incoming.data[:] = 1
    incoming.indices[incoming.indices % 16 == 1] -= 1  # Leaves these nodes with no links.
    degrees = np.bincount(incoming.indices, minlength=n).astype(np.int32)

    def check(found: Any) -> None:
        """The ranks are within residual / (1 - damping) of the equation's only solution."""
        ranks = found.astype(float)
        received = incoming @ (ranks / np.maximum(degrees, 1)) + ranks[degrees == 0].sum() / n
        residual = abs(damping * received + (1 - damping) / n - ranks).sum()
        np.testing.assert_array_less(residual, 1e-5)

    peers = [
        Peer("PyTorch", with_torch, "cuSPARSE", for_torch),
        Peer("JAX", with_jax, prepare=lambda offsets, *rest: (jax_rows(offsets), *rest)),
    ]
    inputs = incoming.indptr, incoming.indices, degrees, damping, 1e-5
    return Case("PageRank", describe(incoming), pagerank, inputs, check, peers)
