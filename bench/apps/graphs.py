"""The graph of SpMV, PageRank and breadth-first search, and PyTorch's form of it."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse


def random_graph(small: bool) -> Any:
    """Rows have lengths by a power law, some of them 0, and uniform columns that may repeat."""
    n, rng = 1001 if small else 2**21, np.random.default_rng(0)
    lengths = ((2 if small else 9) * rng.pareto(1.5, n)).clip(max=n // 8).astype(np.int32)
    lengths[0] = 3
    offsets = np.cumulative_sum(lengths, dtype=np.int32, include_initial=True)
    columns = rng.integers(0, n, offsets[-1], np.int32)
    return scipy.sparse.csr_array((rng.random(len(columns), np.float32), columns, offsets), (n, n))


def describe(graph: Any) -> str:
    return f"{graph.shape[0]:,} nodes, {graph.nnz:,} edges"


def torch_matrix(offsets: Any, columns: Any, values: Any) -> Any:
    import torch

    with warnings.catch_warnings(action="ignore"):
        return torch.sparse_csr_tensor(offsets, columns, values, [len(offsets) - 1] * 2)


def jax_rows(offsets: Any) -> Any:
    """The row of each entry, which is how JAX describes segments."""
    import jax.numpy as jnp

    lengths = np.diff(offsets)
    return jnp.asarray(np.repeat(np.arange(len(lengths), dtype=np.int32), lengths))
