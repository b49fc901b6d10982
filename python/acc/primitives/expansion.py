"""Expanding: scans that lay runs of elements end to end."""

from __future__ import annotations

from collections.abc import Callable

from acc._trace.tracer import Nest, Operand, Tracer
from acc._trace.values import as_axis, as_index, lift, read, require, scalar
from acc.exports import public
from acc.numpy.broadcasting import stretch
from acc.numpy.elementwise import astype, maximum, minimum, where
from acc.numpy.indexing import take
from acc.numpy.shapes import arange, asarray, zeros
from acc.numpy.views import ravel

from . import arrays
from .arrays import backpermute
from .collectives import permute, scan


def _add_counts(left: Tracer, right: Tracer) -> Tracer:
    """A negative count takes over the sum, so that the host has only one number to wait for."""
    return lift(where((left | right) < 0, minimum(left, right), left + right))


def _owners(sizes: Tracer) -> tuple[Tracer, Tracer]:
    """For runs of these sizes laid end to end: the run at each position, and each run's start."""
    as_index(astype(0, sizes.dtype), "a count")
    sizes = astype(sizes, int)
    starts, total = scan(_add_counts, sizes, 0, exclusive=True)
    total = scalar(total)
    require(total >= 0, "a count is negative: {0}", total)
    runs = arange(sizes.shape[0])
    heads = permute(None, zeros(total, int), starts, runs, where=sizes > 0, unique=True)
    return scan(maximum, heads), starts


@public
def expand(
    size: Callable[[Nest], Operand], element: Callable[[Nest, Tracer], Nest], xs: Nest
) -> Nest:
    """Replaces each `x` of a vector by `element(x, k)` for k in `range(size(x))`."""
    owners, starts = _owners(arrays.map(size, xs))
    sources = backpermute((xs, starts), owners.shape, lambda i: read(owners, [i]))
    positions = arange(owners.shape[0])
    return arrays.map(lambda pair, i: element(pair[0], i - pair[1]), sources, positions)


@public
def repeat(x: Operand, repeats: Operand, axis: int | None = None) -> Tracer:
    """As `numpy.repeat`."""
    array = ravel(x) if axis is None else lift(x)
    axis = as_axis(axis or 0, array.ndim)
    extent = array.shape[axis]
    if isinstance(repeats, list | tuple) or lift(repeats).ndim:
        return take(array, _owners(stretch(asarray(repeats), (extent,)))[0], axis)
    count = as_index(repeats, "a count")
    require(count >= 0, "a count is negative: {0}", count)
    shape = [n * count if k == axis else n for k, n in enumerate(array.shape)]
    divisor = maximum(count, 1)
    return lift(
        backpermute(
            array,
            shape,
            lambda *index: [i // divisor if k == axis else i for k, i in enumerate(index)],
        )
    )
