"""k-means, against SciPy's."""

from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2

from kmeans import cluster

from .case import Case, Peer


def with_jax(points: Any, centres: Any, rounds: int) -> Any:
    """Sums by a product with one-hot rows, as is usual in JAX, whose scatters are slow here."""
    import jax
    import jax.numpy as jnp

    def move(_: Any, centres: Any) -> Any:
        labels = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        members = jax.nn.one_hot(labels, len(centres))
        counts = members.sum(axis=0)[:, None]
        sums = jnp.matmul(members.T, points, precision="highest")
        return jnp.where(counts > 0, sums / counts, centres)

    return jax.lax.fori_loop(0, rounds, move, centres)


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
    return Case("k-means", size, cluster, [points, start, rounds], check, [Peer("JAX", with_jax)])
