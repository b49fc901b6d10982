"""The diagonals and the triangles of matrices."""

from __future__ import annotations

import functools
from typing import Any

import acc
from acc._trace.tracer import Extent, Operand, Tracer
from acc._trace.values import as_axes, as_index
from acc.exports import Result, public
from acc.numpy.shapes import greatest, least
from acc.numpy.views import read_only

from .common import of_rank, require_equal


@public
def eye(
    n: Operand, m: Operand = None, k: Operand = 0, dtype: Any = None, *, device: Any = None
) -> Result:
    """As `numpy.eye`."""
    mask = acc.generate((n, n if m is None else m), lambda i, j: j - i == k)
    return mask.astype(float if dtype is None else dtype)


@public
def identity(n: Operand, dtype: Any = None) -> Result:
    """As `numpy.identity`."""
    return eye(n, dtype=dtype)


@public
def tri(n: Operand, m: Operand = None, k: Operand = 0, dtype: Any = float) -> Result:
    """As `numpy.tri`."""
    return acc.generate((n, n if m is None else m), lambda i, j: j - i <= k).astype(dtype)


@public
def tril(x: Operand, k: Operand = 0) -> Result:
    """As `numpy.tril`."""
    array = of_rank(x, "tril", 1)
    return acc.where(
        tri(array.shape[-2:][0], array.shape[-1], k=k, dtype=bool),
        array,
        acc.astype(0, array.dtype),
    )


@public
def triu(x: Operand, k: Operand = 0) -> Result:
    """As `numpy.triu`."""
    array = of_rank(x, "triu", 1)
    return acc.where(
        tri(array.shape[-2:][0], array.shape[-1], k=k - 1, dtype=bool),
        acc.astype(0, array.dtype),
        array,
    )


@public
def tril_indices(n: Operand, k: Operand = 0, m: Operand = None) -> Result:
    """As `numpy.tril_indices`."""
    return acc.nonzero(tri(n, m, k, bool))


@public
def triu_indices(n: Operand, k: Operand = 0, m: Operand = None) -> Result:
    """As `numpy.triu_indices`."""
    return acc.nonzero(~tri(n, m, k - 1, bool))


@public
def diag_indices(n: Operand, ndim: int = 2) -> Result:
    """As `numpy.diag_indices`."""
    return (acc.arange(n),) * ndim


@public
def tril_indices_from(x: Operand, k: Operand = 0) -> Result:
    """As `numpy.tril_indices_from`."""
    n, m = of_rank(x, "tril_indices_from", 2, 2).shape
    return tril_indices(n, k, m)


@public
def triu_indices_from(x: Operand, k: Operand = 0) -> Result:
    """As `numpy.triu_indices_from`."""
    n, m = of_rank(x, "triu_indices_from", 2, 2).shape
    return triu_indices(n, k, m)


@public
def diag_indices_from(x: Operand) -> Result:
    """As `numpy.diag_indices_from`."""
    n, *others = of_rank(x, "diag_indices_from", 2).shape
    for other in others:
        require_equal(n, other, "diag_indices_from")
    return diag_indices(n, len(others) + 1)


def _corner(offset: Operand) -> tuple[Extent, Extent]:
    """The row and the column at which a diagonal starts."""
    k = as_index(offset, "an offset")
    return greatest(-k, 0), greatest(k, 0)


@public
def diagonal(x: Operand, offset: Operand = 0, axis1: int = 0, axis2: int = 1) -> Result:
    """As `numpy.diagonal`: a view that is read-only."""
    array = of_rank(x, "diagonal", 2)
    array = acc.moveaxis(array, as_axes((axis1, axis2), array.ndim), (-2, -1))
    (*batch, n, m), (row, column) = array.shape, _corner(offset)
    shape = *batch, greatest(least(n - row, m - column), 0)

    def locate(*index: Tracer) -> list[Tracer]:
        return [*index[:-1], index[-1] + row, index[-1] + column]

    return read_only(array, functools.partial(acc.backpermute, shape=shape, f=locate))


@public
def trace(
    x: Operand, offset: Operand = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None
) -> Result:
    """As `numpy.trace`."""
    return acc.sum(diagonal(x, offset, axis1, axis2), -1, dtype)


@public
def diag(x: Operand, k: Operand = 0) -> Result:
    """As `numpy.diag`."""
    array = of_rank(x, "diag", 1, 2)
    if array.ndim == 2:
        return diagonal(array, k)
    row, column = _corner(k)
    padded = acc.pad(array, (row, column))
    mask = eye(padded.shape[0], k=k, dtype=bool)
    return acc.where(mask, padded[:, None], acc.astype(0, array.dtype))


@public
def diagflat(x: Operand, k: Operand = 0) -> Result:
    """As `numpy.diagflat`."""
    return diag(acc.ravel(x), k)


@public
def fill_diagonal(x: Operand, value: Operand) -> None:
    """As `numpy.fill_diagonal`."""
    array = of_rank(x, "fill_diagonal", 2)
    index = diag_indices(least(*array.shape)) if array.ndim == 2 else diag_indices_from(array)
    array[index] = acc.resize(value, index[0].shape) if acc.ndim(value) else value
