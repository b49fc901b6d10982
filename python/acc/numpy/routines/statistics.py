"""Averages, correlations, and the reductions that leave out NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import acc
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import as_axes, require
from acc.exports import Result, public
from acc.locations import located
from acc.numpy import reductions

from .common import is_inexact, is_known, of_rank, require_equal
from .complexes import join


@public
def count_nonzero(x: Operand, axis: Any = None, *, keepdims: bool = False) -> Result:
    """As `numpy.count_nonzero`."""
    return acc.sum(acc.astype(x, bool), axis, keepdims=keepdims)


@public
def ptp(x: Operand, axis: Any = None, *, keepdims: bool = False) -> Result:
    """As `numpy.ptp`."""
    return acc.max(x, axis, keepdims) - acc.min(x, axis, keepdims)


def _spread(weights: Tracer, array: Tracer, axis: Any) -> Tracer:
    """Weights have the array's shape, or that of the axes to be reduced."""
    if weights.ndim != array.ndim:
        axes = as_axes(axis, array.ndim)
        if weights.ndim != len(axes):
            raise located(TypeError, "the weights must fit the array, or the axes that are given")
        weights = weights.transpose([axes.index(k) for k in sorted(axes)])
        for k, n in zip(sorted(axes), weights.shape, strict=True):
            require_equal(n, array.shape[k], "average")
        return acc.expand_dims(weights, [k for k in range(array.ndim) if k not in axes])
    for n, m in zip(weights.shape, array.shape, strict=True):
        require_equal(n, m, "average")
    return weights


@public
def average(
    x: Operand,
    axis: Any = None,
    weights: Operand = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Result:
    """As `numpy.average`."""
    array = acc.asarray(x)
    if weights is None:
        result = acc.mean(array, axis, keepdims=keepdims)
        total = acc.astype(acc.size(array, axis), result.dtype)
    else:
        of = acc.result_type(array, acc.asarray(weights), bool if is_inexact(array) else float)
        shares = _spread(acc.asarray(weights, of), array, axis)
        total = acc.sum(shares, axis, keepdims=keepdims)
        require((total != 0).all(), "the weights of an average sum to zero")
        result = acc.sum(array * shares, axis, keepdims=keepdims) / total
    return (result, acc.broadcast_to(total, result.shape).copy()) if returned else result


def _variables(x: Operand, rowvar: bool) -> Tracer:
    array = of_rank(x, "cov", 0, 2)
    return acc.asarray(acc.atleast_2d(array if rowvar else array.T))


@public
def cov(
    x: Operand,
    y: Operand = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Operand = None,
    fweights: Operand = None,
    aweights: Operand = None,
    *,
    dtype: Any = None,
) -> Result:
    """As `numpy.cov`."""
    rows = _variables(x, rowvar)
    if y is not None:
        rows = acc.concatenate(
            [rows, _variables(y, rowvar or (acc.ndim(y) == 2 and is_known(acc.shape(y)[0] == 1)))]
        )
    rows = rows.astype(acc.result_type(rows, float) if dtype is None else dtype)
    ddof = int(not bias) if ddof is None else ddof
    given = [acc.asarray(each, float) for each in (fweights, aweights) if each is not None]
    for each in given:
        require((each >= 0).all(), "the weights of cov cannot be negative")
    weights = math.prod(given[1:], start=given[0]) if given else None
    centred = rows - average(rows, 1, weights, keepdims=True)
    total = rows.shape[1] if weights is None else weights.sum()
    lost = ddof if aweights is None else ddof * (weights * given[-1]).sum() / total
    products = centred @ (centred if weights is None else centred * weights).T.conj()
    result = (products / acc.maximum(total - lost, 0)).astype(rows.dtype)
    return result[0, 0] if is_known(result.shape[0] == 1) else result


@public
def corrcoef(x: Operand, y: Operand = None, rowvar: bool = True, *, dtype: Any = None) -> Result:
    """As `numpy.corrcoef`."""
    covariance = cov(x, y, rowvar, dtype=dtype)
    if not covariance.ndim:
        return covariance / covariance
    deviations = acc.sqrt(acc.diagonal(covariance).real)
    result = covariance / deviations[:, None] / deviations
    parts = [acc.clip(part, -1, 1) for part in (result.real, result.imag)]
    return join(*parts) if acc.iscomplexobj(result) else parts[0]


def _present(x: Operand, where: Operand = True) -> Operand:
    """The mask for `where=` that leaves out NaN too."""
    return ~acc.isnan(x) & where if is_inexact(x) else where


@public
def nansum(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> Result:
    """As `numpy.nansum`."""
    return acc.sum(x, axis, dtype, keepdims, initial=initial, where=_present(x, where))


@public
def nanprod(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> Result:
    """As `numpy.nanprod`."""
    return acc.prod(x, axis, dtype, keepdims, initial=initial, where=_present(x, where))


@public
def nanmean(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    where: Operand = True,
) -> Result:
    """As `numpy.nanmean`."""
    return acc.mean(x, axis, dtype, keepdims, where=_present(x, where))


@public
def nanvar(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Operand = 0,
    keepdims: bool = False,
    where: Operand = True,
) -> Result:
    """As `numpy.nanvar`."""
    mask = _present(x, where)
    result = acc.var(x, axis, dtype, ddof=ddof, keepdims=keepdims, where=mask)
    if not is_inexact(x):
        return result
    return acc.where(acc.sum(mask, axis, keepdims=keepdims) > ddof, result, math.nan)


@public
def nanstd(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Operand = 0,
    keepdims: bool = False,
    where: Operand = True,
) -> Result:
    """As `numpy.nanstd`."""
    return acc.sqrt(nanvar(x, axis, dtype, ddof=ddof, keepdims=keepdims, where=where))


@public
def nanmin(
    x: Operand,
    axis: Any = None,
    *,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> Result:
    """As `numpy.nanmin`."""
    return reductions.reduce(acc.fmin, x, axis, keepdims, initial, where)


@public
def nanmax(
    x: Operand,
    axis: Any = None,
    *,
    keepdims: bool = False,
    initial: Operand = None,
    where: Operand = True,
) -> Result:
    """As `numpy.nanmax`."""
    return reductions.reduce(acc.fmax, x, axis, keepdims, initial, where)


def _position(
    find: Callable[..., Tracer], worst: float, x: Operand, axis: int | None, keepdims: bool
) -> Tracer:
    if is_inexact(x):
        require(acc.any(_present(x), axis).all(), "a slice has nothing but NaN")
    return find(reductions.masked(x, _present(x), worst), axis, keepdims)


@public
def nanargmin(x: Operand, axis: int | None = None, *, keepdims: bool = False) -> Result:
    """As `numpy.nanargmin`."""
    return _position(acc.argmin, math.inf, x, axis, keepdims)


@public
def nanargmax(x: Operand, axis: int | None = None, *, keepdims: bool = False) -> Result:
    """As `numpy.nanargmax`."""
    return _position(acc.argmax, -math.inf, x, axis, keepdims)


@public
def nancumsum(x: Operand, axis: int | None = None, dtype: Any = None) -> Result:
    """As `numpy.nancumsum`."""
    return acc.cumsum(reductions.masked(x, _present(x), 0), axis, dtype)


@public
def nancumprod(x: Operand, axis: int | None = None, dtype: Any = None) -> Result:
    """As `numpy.nancumprod`."""
    return acc.cumprod(reductions.masked(x, _present(x), 1), axis, dtype)
