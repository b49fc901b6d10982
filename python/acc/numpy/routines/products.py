"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import string
from typing import Any

import acc
from acc._trace.tracer import Operand
from acc._trace.values import as_axes, as_axis, require
from acc.exports import Result, public
from acc.locations import located
from acc.numpy.updates import takes_out

from .common import of_rank, promoted, require_equal


@public
def tensordot(x: Operand, y: Operand, axes: Any = 2) -> Result:
    """As `numpy.tensordot`."""
    left, right = acc.asarray(x), acc.asarray(y)
    mine, theirs = axes if acc.ndim(axes) else ([*range(-axes, 0)], [*range(axes)])
    mine, theirs = as_axes(mine, left.ndim), as_axes(theirs, right.ndim)
    if len(mine) != len(theirs):
        raise located(ValueError, f"tensordot cannot pair {len(mine)} axes with {len(theirs)}")
    letters = iter(string.ascii_letters)
    first, second = ([next(letters) for _ in each.shape] for each in (left, right))
    for i, j in zip(mine, theirs, strict=True):
        require_equal(left.shape[i], right.shape[j], "a product")
        second[j] = first[i]
    kept = [label for label in first + second if (label in first) != (label in second)]
    return acc.einsum("{},{}->{}".format(*map("".join, (first, second, kept))), left, right)


@public
@takes_out
def dot(x: Operand, y: Operand) -> Result:
    """As `numpy.dot`."""
    left, right = acc.asarray(x), acc.asarray(y)
    if not left.ndim or not right.ndim:
        return left * right
    return left @ right if right.ndim <= 2 else tensordot(left, right, (-1, -2))


@public
def inner(x: Operand, y: Operand) -> Result:
    """As `numpy.inner`."""
    return tensordot(x, y, (-1, -1)) if acc.ndim(x) and acc.ndim(y) else dot(x, y)


@public
def vdot(x: Operand, y: Operand) -> Result:
    """As `numpy.vdot`."""
    return acc.ravel(x).conj() @ acc.ravel(y)


@public
def vecdot(x: Operand, y: Operand, *, axis: int = -1) -> Result:
    """As `numpy.vecdot`."""
    left, right = acc.moveaxis(x, axis, -1), acc.moveaxis(y, axis, -1)
    require_equal(left.shape[-1], right.shape[-1], "vecdot")
    return acc.einsum("...i,...i", left.conj(), right)


@public
def matvec(x: Operand, y: Operand) -> Result:
    """As `numpy.matvec`."""
    left, right = of_rank(x, "matvec", 2), of_rank(y, "matvec", 1)
    require_equal(left.shape[-1], right.shape[-1], "matvec")
    return acc.einsum("...ij,...j", left, right)


@public
def vecmat(x: Operand, y: Operand) -> Result:
    """As `numpy.vecmat`."""
    return matvec(acc.matrix_transpose(y), acc.conjugate(x))


@public
def outer(x: Operand, y: Operand) -> Result:
    """As `numpy.outer`."""
    return acc.ravel(x)[:, None] * acc.ravel(y)


@public
def kron(x: Operand, y: Operand) -> Result:
    """As `numpy.kron`."""
    rank = max(acc.ndim(x), acc.ndim(y))
    left, right = acc.array(x, ndmin=rank), acc.array(y, ndmin=rank)
    shape = [n * m for n, m in zip(left.shape, right.shape, strict=True)]
    left = acc.expand_dims(left, [2 * k + 1 for k in range(rank)])
    return (left * acc.expand_dims(right, [2 * k for k in range(rank)])).copy().reshape(shape)


@public
def cross(
    x: Operand,
    y: Operand,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Result:
    """As `numpy.cross`, for vectors of three elements."""
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis, axis, axis)
    left, right = promoted(acc.moveaxis(x, axisa, -1), acc.moveaxis(y, axisb, -1))
    for n in left.shape[-1], right.shape[-1]:
        require(n == 3, "cross needs vectors of 3 elements, not {0}", n)
    pairs = (1, 2), (2, 0), (0, 1)
    parts = [left[..., i] * right[..., j] - left[..., j] * right[..., i] for i, j in pairs]
    return acc.stack(parts, as_axis(axisc, parts[0].ndim + 1))
