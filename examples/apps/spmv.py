"""Multiplies the sparse matrix in a Matrix Market file by a vector."""

import argparse
from typing import Any

import numpy as np

import acc
from matrix_market import read_matrix


@acc.jit(contract=True)
def spmv(offsets: Any, columns: Any, values: Any, x: Any) -> Any:
    """The matrix is in compressed rows: row i holds the entries from offsets[i] to the next."""
    return acc.fold_seg(acc.add, values * x[columns], 0, offsets=offsets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix", type=read_matrix, help="a .mtx or .mtx.gz file")
    parser.add_argument("vector", type=float, nargs="*", help="all ones by default")
    options = parser.parse_args()
    matrix, width = options.matrix, options.matrix.shape[1]
    x = np.array(options.vector or np.ones(width))
    if len(x) != width:
        parser.error(f"the matrix has {width} columns, but the vector has {len(x)} elements")
    for y in spmv(matrix.indptr, matrix.indices, matrix.data, x).tolist():
        print(y)


if __name__ == "__main__":
    main()
