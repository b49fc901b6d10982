"""Histograms, as scatters that add."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import acc
from acc import dtypes
from acc._trace.tracer import Extent, Operand, Tracer
from acc._trace.values import as_index, require
from acc.exports import Result, public
from acc.locations import TraceError, located

from .common import of_rank, on_axis, require_equal


class _Bins(NamedTuple):
    edges: Tracer
    number: Extent
    is_uniform: bool

    @classmethod
    def of(cls, values: Tracer, bins: Any, limits: Any, dtype: Any = None) -> _Bins:
        if isinstance(bins, str):
            raise located(TraceError, f"acc has no bins={bins!r}; give their number or their edges")
        if acc.iscomplexobj(values):
            raise located(TypeError, "a histogram needs real numbers")
        if acc.ndim(bins):
            edges = of_rank(bins, "a histogram's bins", 1, 1)
            require(~(edges[:-1] > edges[1:]).any(), "the edges of the bins must not fall")
            return cls(edges, edges[1:].shape[0], False)
        count = as_index(bins, "the number of bins")
        require(count > 0, "a histogram cannot have {0} bins", count)
        low, high = _extremes(values) if limits is None else limits
        is_valid = acc.isfinite(low) & acc.isfinite(high) & (low <= high)
        require(is_valid, "the range of a histogram must be finite, and must not fall")
        of = dtypes.inexact(acc.result_type(low, high, values)) if dtype is None else dtype
        low, high = (
            acc.where(low == high, end + by, end) for end, by in ((low, -0.5), (high, 0.5))
        )
        return cls(acc.linspace(low, high, count + 1, dtype=of), count, True)

    def find(self, values: Tracer) -> tuple[Tracer, Tracer]:
        """The bin of each value, and whether it has one. The last bin includes its end."""
        edges, last = self.edges, self.number - 1
        is_inside = (values >= edges[0]) & (values <= edges[-1])
        if not self.is_uniform:
            return acc.minimum(acc.searchsorted(edges, values, "right") - 1, last), is_inside
        scaled = (values - edges[0]) * (self.number / (edges[-1] - edges[0]))
        guess = acc.clip(scaled.astype(int), 0, last)
        # Rounding may have put a value just beyond an edge.
        return acc.minimum(
            guess - (values < edges[guess]) + (values >= edges[guess + 1]), last
        ), is_inside


def _extremes(values: Tracer) -> tuple[Tracer, Tracer]:
    """0 and 1 if there are no values."""
    values = acc.astype(values, dtypes.inexact(values.dtype))
    is_empty = values.shape[0] == 0
    low, high = values.min(initial=acc.inf), values.max(initial=-acc.inf)
    return acc.where(is_empty, 0, low), acc.where(is_empty, 1, high)


def _count(columns: Sequence[Tracer], axes: Sequence[_Bins], weights: Operand) -> Tracer:
    amounts = acc.astype(1, int) if weights is None else acc.ravel(weights)
    for other in [*columns[1:], *([] if weights is None else [amounts])]:
        require_equal(columns[0].shape[0], other.shape[0], "a histogram")
    index, tests = zip(*map(_Bins.find, axes, columns), strict=True)
    is_inside = tests[0]
    for test in tests[1:]:
        is_inside = is_inside & test
    empty = acc.zeros([bins.number for bins in axes], amounts.dtype)
    return acc.asarray(
        acc.permute(operator.add, empty, index, amounts, is_inside, associative=True)
    )


def _density(counts: Tracer, axes: Sequence[_Bins]) -> Tracer:
    result = counts / counts.sum()
    for k, bins in enumerate(axes):
        result = result / on_axis(acc.diff(bins.edges).astype(float), k, len(axes))
    return result


@public
def histogram_bin_edges(x: Operand, bins: Operand = 10, range: Any = None) -> Result:
    """As `numpy.histogram_bin_edges`, for a number of bins or their edges."""
    return _Bins.of(acc.ravel(x), bins, range).edges


@public
def histogram(
    x: Operand,
    bins: Operand = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand = None,
) -> Result:
    """As `numpy.histogram`, for a number of bins or their edges."""
    values = acc.ravel(x)
    axes = [_Bins.of(values, bins, range)]
    counts = _count([values], axes, weights)
    return _density(counts, axes) if density else counts, axes[0].edges


@public
def histogramdd(
    sample: Sequence[Operand],
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand = None,
) -> Result:
    """As `numpy.histogramdd`."""
    if isinstance(sample, list | tuple):
        of = acc.result_type(*sample)
        columns = [acc.ravel(each).astype(of) for each in sample]
    else:
        columns = list(acc.atleast_2d(of_rank(sample, "histogramdd", 1, 2).T))
    each_bins = list(bins) if acc.ndim(bins) else [bins] * len(columns)
    limits = [None] * len(columns) if range is None else list(range)
    if not len(columns) == len(each_bins) == len(limits):
        raise located(ValueError, f"expected bins and a range for each of {len(columns)} axes")
    axes = [
        _Bins.of(column, its_bins, ends, float if ends is not None else None)
        for column, its_bins, ends in zip(columns, each_bins, limits, strict=True)
    ]
    counts = _count(columns, axes, None if weights is None else acc.astype(weights, float))
    counts = _density(counts, axes) if density else counts.astype(float)
    return counts, [each.edges for each in axes]


@public
def histogram2d(
    x: Operand,
    y: Operand,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Operand = None,
) -> Result:
    """As `numpy.histogram2d`."""
    if acc.ndim(bins) and acc.shape(bins)[0] != 2:
        bins = [bins, bins]
    counts, edges = histogramdd([x, y], bins, range, density, weights)
    return counts, *edges
