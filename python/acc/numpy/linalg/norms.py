"""Norms of vectors and of matrices."""

from __future__ import annotations

import math
from typing import Any

import acc
from acc import dtypes
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import as_axes
from acc.exports import Result, public
from acc.locations import located
from acc.numpy.routines.common import floats, require_among

from .elimination import inv
from .matrices import squared
from .orthogonal import svdvals


def _extreme(x: Tracer, axis: Any, ord: float, keepdims: bool = False) -> Tracer:
    return x.max(axis, keepdims=keepdims, initial=0) if ord > 0 else x.min(axis, keepdims=keepdims)


@public
def vector_norm(x: Operand, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Result:
    """As `numpy.linalg.vector_norm`."""
    given = floats(x)
    array = given.astype(dtypes.accumulator(given.dtype))
    if isinstance(ord, str):
        raise located(ValueError, f"a vector has no norm {ord!r}")
    if ord is None or ord == 2:
        result = acc.sqrt(squared(array).sum(axis, keepdims=keepdims))
    elif abs(ord) == math.inf:
        result = _extreme(abs(array), axis, ord, keepdims)
    elif ord == 0:
        result = (array != 0).sum(axis, keepdims=keepdims)
    else:
        result = (abs(array) ** ord).sum(axis, keepdims=keepdims) ** (1 / ord)
    return result.astype(dtypes.real(given.dtype))


@public
def matrix_norm(x: Operand, *, keepdims: bool = False, ord: Any = "fro") -> Result:
    """As `numpy.linalg.matrix_norm`."""
    require_among(ord, (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf), "a matrix's norm")
    if ord in (None, "fro"):
        result = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        result = svdvals(x).sum(-1)
    else:
        sums = svdvals(x) if abs(ord) == 2 else abs(floats(x)).sum(-2 if abs(ord) == 1 else -1)
        result = _extreme(sums, -1, ord)
    return result[..., None, None] if keepdims else result


@public
def norm(x: Operand, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Result:
    """As `numpy.linalg.norm`."""
    axes = as_axes(axis, acc.ndim(x))
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise located(ValueError, f"a norm is over one axis or two, not {len(axes)}")
    result = matrix_norm(acc.moveaxis(x, axes, (-2, -1)), ord=ord)
    return acc.expand_dims(result, axes) if keepdims else result


@public
def cond(x: Operand, p: Any = None) -> Result:
    """As `numpy.linalg.cond`."""
    if p not in (None, 2, -2):
        return matrix_norm(x, ord=p) * matrix_norm(inv(x), ord=p)
    values = svdvals(x)
    ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    return acc.where(acc.isnan(ratio), math.inf, ratio)
