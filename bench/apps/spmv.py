"""A sparse matrix times a vector, against SciPy."""

import operator
from typing import Any

import numpy as np

from spmv import spmv

from .case import Case, Peer
from .graphs import describe, jax_rows, random_graph, torch_matrix


def with_jax(rows: Any, columns: Any, values: Any, x: Any) -> Any:
    import jax

    return jax.ops.segment_sum(values * x[columns], rows, len(x), indices_are_sorted=True)


def case(small: bool) -> Case:
    matrix = random_graph(small)
    x = np.random.default_rng(1).random(matrix.shape[1], np.float32)
    wanted = matrix @ x.astype(float)

    def check(y: Any) -> None:
        np.testing.assert_allclose(y, wanted, rtol=2e-4)

    peers = [
        Peer("PyTorch", operator.matmul, "cuSPARSE", lambda *a: (torch_matrix(*a[:3]), a[3])),
        Peer("JAX", with_jax, prepare=lambda offsets, *rest: (jax_rows(offsets), *rest)),
    ]
    inputs = matrix.indptr, matrix.indices, matrix.data, x
    return Case("SpMV", describe(matrix), spmv, inputs, check, peers)
