"""The products of `numpy.linalg`, which work on the last axes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import acc
from acc._trace.tracer import Operand
from acc.exports import Result, public
from acc.locations import located
from acc.numpy.reductions import matmul
from acc.numpy.routines.axes import matrix_transpose
from acc.numpy.routines.common import of_rank, require_equal
from acc.numpy.routines.products import cross, tensordot, vecdot

from .elimination import inv
from .matrices import identities

__all__ = ["cross", "matmul", "matrix_transpose", "tensordot", "vecdot"]


@public
def diagonal(x: Operand, *, offset: Operand = 0) -> Result:
    """As `numpy.linalg.diagonal`."""
    return acc.diagonal(x, offset, -2, -1)


@public
def trace(x: Operand, *, offset: Operand = 0, dtype: Any = None) -> Result:
    """As `numpy.linalg.trace`."""
    return acc.trace(x, offset, -2, -1, dtype)


@public
def outer(x: Operand, y: Operand) -> Result:
    """As `numpy.linalg.outer`."""
    return acc.outer(of_rank(x, "outer", 1, 1), of_rank(y, "outer", 1, 1))


@public
def multi_dot(arrays: Sequence[Operand]) -> Result:
    """As `numpy.linalg.multi_dot`. It starts from an end that is a vector, else from the left."""
    if len(arrays) < 2:
        raise located(ValueError, "multi_dot needs two arrays or more")
    if acc.ndim(arrays[-1]) == 1:
        return functools.reduce(lambda right, left: acc.dot(left, right), reversed(arrays))
    return functools.reduce(acc.dot, arrays)


@public
def matrix_power(a: Operand, n: int) -> Result:
    """As `numpy.linalg.matrix_power`, by squaring."""
    matrix, n = of_rank(a, "matrix_power", 2), operator.index(n)
    require_equal(matrix.shape[-2], matrix.shape[-1], "matrix_power")
    if n < 0:
        return matrix_power(inv(matrix), -n)
    if n < 2:
        return matrix if n else identities(matrix, *matrix.shape[-2:])
    half = matrix_power(matrix, n // 2)
    return half @ half @ matrix if n % 2 else half @ half
