"""k-means, against SciPy's."""

from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2

from kmeans import cluster

from .case import Case, Peer


def with_jax(points: Any, centres: Any, rounds: int) -> Any:
    import jax
    import jax.numpy as jnp

    def move(_: Any, centres: Any) -> Any:
        labels = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        sums = jnp.zeros_like(centres).at[labels].add(points)
        counts = jnp.bincount(labels, length=len(centres))[:, None]
        return jnp.where(counts > 0, sums / counts, centres)

    return jax.lax.fori_loop(0, rounds, move, centres)


def with_torch(points: Any, centres: Any, rounds: int) -> Any:
    """Matrix products give both the distances and the sums, so that no atomics contend."""
    import torch

    names = torch.arange(len(centres), device=points.device)[:, None]
    for _ in range(rounds):
        labels = torch.addmm((centres**2).sum(1)[:, None], centres, points.T, alpha=-2).argmin(0)
        members = (labels == names).float()
        counts = members.sum(1, keepdim=True)
        centres = torch.where(counts > 0, members @ points / counts, centres)
    return centres


def case(small: bool) -> Case:
    count, dimensions, k, rounds = (501, 3, 5, 3) if small else (2**20, 16, 32, 10)
    rng = np.random.default_rng(0)
    blobs = 2 * rng.standard_normal((k, dimensions), np.float32)
    points = blobs[np.arange(count) % k] + rng.standard_normal((count, dimensions), np.float32)
    start = points[:k].copy()
    points = points[rng.permutation(count)]
    wanted, _ = kmeans2(points.astype(float), start.astype(float), rounds, minit="matrix")

    def check(centres: Any) -> None:
        np.testing.assert_allclose(centres, wanted, atol=1e-3)

    size = f"{count:,}x{dimensions}, k = {k}, {rounds} rounds"
    peers = [Peer("JAX", with_jax), Peer("PyTorch", with_torch)]
    return Case("k-means", size, cluster, [points, start, rounds], check, peers)
