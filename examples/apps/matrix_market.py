"""Matrix Market files as arguments of a command line."""

import bz2
import gzip
import io
import re
import zlib
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

UNPACK: Any = {".gz": gzip.decompress, ".bz2": bz2.decompress}


def read_matrix(path: str) -> Any:
    """In compressed rows. SciPy fills in what symmetry leaves out."""
    try:
        text = UNPACK.get(Path(path).suffix, bytes)(Path(path).read_bytes())
        # SciPy would read both 1,5 and Fortran's 1D5 as 1.
        if entry := re.search(rb"\n([^%\n,dD]*+[,dD].*)", text):
            raise ValueError(f"write numbers as 1.5e2, not as in {entry[1].decode()!r}")
        matrix = scipy.sparse.csr_array(scipy.io.mmread(io.BytesIO(text), spmatrix=False))
    except (OSError, ValueError, EOFError, OverflowError, zlib.error) as error:
        raise ArgumentTypeError(f"cannot read {path}: {error}") from None
    if np.iscomplexobj(matrix):
        raise ArgumentTypeError(f"{path} has complex entries, but only real ones are supported")
    return matrix


def read_graph(path: str) -> Any:
    """An entry in row i and column j that is not zero is an edge from node i to node j."""
    matrix = read_matrix(path)
    rows, columns = matrix.shape
    if rows != columns or rows == 0:
        raise ArgumentTypeError(f"{path} is {rows} x {columns}, but a graph is square, with nodes")
    return matrix != 0
