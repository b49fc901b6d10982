"""Binary searches, and the sets of an array's elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import acc
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import as_axis, as_index, read, require
from acc.exports import Result, public
from acc.locations import located
from acc.numpy.elementwise import apply
from acc.numpy.shapes import greatest

from .common import of_rank, require_among


def _precedes(a: Tracer, b: Tracer) -> Tracer:
    """In the order of a sort, where NaN is last."""
    return (a < b) | (acc.isnan(b) & ~acc.isnan(a))


@public
def searchsorted(x: Operand, values: Operand, side: str = "left", sorter: Operand = None) -> Result:
    """As `numpy.searchsorted`."""
    require_among(side, ("left", "right"), "the side")
    table = of_rank(x, "searchsorted", 1, 1)
    table, sought = table if sorter is None else table[sorter], acc.asarray(values)
    of, n = acc.result_type(table, sought), table.shape[0]
    turns = as_index(64 - acc.count_leading_zeros(n))

    def search(value: Tracer) -> Tracer:
        """Finds the count of earlier elements a bit at a time, so all searches take as long."""

        def step(turn: Tracer, count: Tracer) -> Any:
            more = count + (acc.astype(1, int) << (turns - 1 - turn))
            element = read(table, [acc.minimum(more, n) - 1]).astype(of)
            is_earlier = _precedes(element, value) if side == "left" else ~_precedes(value, element)
            return acc.where(is_earlier & (more <= n), more, count)

        return acc.astype(acc.fori_loop(0, turns, step, acc.astype(0, int)), int)

    return apply(search, [sought], [of])


@public
def digitize(x: Operand, bins: Operand, right: bool = False) -> Result:
    """As `numpy.digitize`."""
    edges, side = of_rank(bins, "digitize", 1, 1), "left" if right else "right"
    rises = ~_precedes(edges[1:], edges[:-1]).any()
    require(rises | ~_precedes(edges[:-1], edges[1:]).any(), "the bins must rise or fall")
    found = searchsorted(acc.where(rises, edges, edges[::-1]), x, side)
    return acc.where(rises, found, edges.shape[0] - found)


@public
def lexsort(keys: Sequence[Operand], axis: int = -1) -> Result:
    """As `numpy.lexsort`."""
    return acc.argsort(tuple(acc.asarray(key) for key in keys)[::-1], axis)


def _starts_run(keys: Sequence[Tracer], equal_nan: bool) -> Tracer:
    """For each element of sorted keys, whether it differs from the one before."""

    def differs(i: Tracer) -> Tracer:
        result = i == 0
        for key in keys:
            a, b = read(key, [i]), read(key, [acc.maximum(i - 1, 0)])
            result = result | ((a != b) & ~(acc.isnan(a) & acc.isnan(b) & equal_nan))
        return acc.astype(result, bool)

    return acc.asarray(acc.generate(keys[0].shape, differs))


@public
def unique(
    x: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Result:
    """As `numpy.unique`. The values are always sorted."""
    array = acc.asarray(x)
    axis = None if axis is None else as_axis(axis, array.ndim)
    is_flat = axis is None or array.ndim == 1
    if is_flat:
        keys: tuple[Tracer, ...] = (acc.ravel(array),)
    else:
        rows = acc.moveaxis(array, axis, 0)
        keys = tuple(rows.reshape(rows.shape[0], acc.size(rows, [*range(1, rows.ndim)])).T)
        if not keys:
            raise located(ValueError, "unique cannot compare slices that have no elements")
    n = keys[0].shape[0]
    if return_index or return_inverse or not is_flat:
        keys, order = acc.sort(keys, values=acc.arange(n))
    else:
        keys = acc.sort(keys)
    is_first = _starts_run(keys, equal_nan and is_flat)
    starts = acc.flatnonzero(is_first)
    results = [keys[0][starts] if is_flat else acc.take(array, order[starts], axis)]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        inverse = acc.permute(None, acc.zeros(n, int), order, acc.cumsum(is_first) - 1, unique=True)
        results.append(inverse.reshape(array.shape) if is_flat else inverse)
    if return_counts:
        results.append(acc.diff(starts, append=n))
    return results[0] if len(results) == 1 else tuple(results)


class UniqueAll(NamedTuple):
    values: Result
    indices: Result
    inverse_indices: Result
    counts: Result


class UniqueCounts(NamedTuple):
    values: Result
    counts: Result


class UniqueInverse(NamedTuple):
    values: Result
    inverse_indices: Result


@public
def unique_all(x: Operand) -> UniqueAll:
    """As `numpy.unique_all`."""
    return UniqueAll(*unique(x, True, True, True, equal_nan=False))


@public
def unique_counts(x: Operand) -> UniqueCounts:
    """As `numpy.unique_counts`."""
    return UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


@public
def unique_inverse(x: Operand) -> UniqueInverse:
    """As `numpy.unique_inverse`."""
    return UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


@public
def unique_values(x: Operand) -> Result:
    """As `numpy.unique_values`. They are sorted."""
    return unique(x, equal_nan=False)


@public
def isin(x: Operand, test_elements: Operand, *, invert: bool = False) -> Result:
    """As `numpy.isin`."""
    table = acc.sort(acc.ravel(test_elements))
    n = table.shape[0]
    nearest = acc.pad(table, (0, greatest(1 - n, 0)))[
        acc.minimum(searchsorted(table, x), greatest(n - 1, 0))
    ]
    return ((nearest == acc.asarray(x)) & (n > 0)) ^ bool(invert)


@public
def union1d(x: Operand, y: Operand) -> Result:
    """As `numpy.union1d`."""
    return unique(acc.append(x, y))


@public
def intersect1d(x: Operand, y: Operand, *, return_indices: bool = False) -> Result:
    """As `numpy.intersect1d`."""
    values = unique(x).astype(acc.result_type(x, y))
    common = values[isin(values, y)]
    if not return_indices:
        return common
    tables = (unique(each, return_index=True) for each in (x, y))
    return common, *(first[searchsorted(table, common)] for table, first in tables)


@public
def setdiff1d(x: Operand, y: Operand, assume_unique: bool = False) -> Result:
    """As `numpy.setdiff1d`."""
    values = acc.ravel(x) if assume_unique else unique(x)
    return values[isin(values, y, invert=True)]


@public
def setxor1d(x: Operand, y: Operand) -> Result:
    """As `numpy.setxor1d`."""
    return acc.sort(acc.append(setdiff1d(x, y), setdiff1d(y, x)))
