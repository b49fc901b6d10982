"""Sorting and expanding: scans that decide where each element goes."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from . import dtypes, primitives
from .broadcasting import stretch_to
from .collectives import fold, permute, scan
from .control import fori_loop
from .elementwise import astype, isnan, maximum, minimum, view, where
from .indexing import take
from .primitives import backpermute, generate
from .shapes import arange, asarray, moveaxis, ravel, zeros, zeros_like
from .tracer import Nest, Operand, Tracer
from .values import as_axis, as_index, lift, read, require

_DIGIT_BITS = 2
_DIGITS = range(2**_DIGIT_BITS)


def _ordered_bits(x: Tracer) -> Tracer:
    """An unsigned integer that sorts as NumPy sorts `x`: zeros together, and NaN last."""
    width, kind = 8 * x.dtype.itemsize, dtypes.kind(x.dtype)
    bits, sign = view(x, dtypes.unsigned(width)), 1 << (width - 1)
    if kind != "f":
        return bits ^ sign if kind == "i" else bits
    return lift(where(isnan(x), 2**width - 1, where(x < 0, ~bits, bits | sign)))


def _add(left: list[Tracer], right: list[Tracer]) -> list[Tracer]:
    return list(map(operator.add, left, right))


def _split(place: Tracer, fields: list[Tracer]) -> Any:
    """One stable pass over the last axis, by a digit of the first field."""

    def classify(key: Tracer) -> list[Tracer]:
        digit = (_ordered_bits(key) >> (place * _DIGIT_BITS)) & _DIGITS[-1]
        return [astype(digit == each, int) for each in _DIGITS]

    members, none = primitives.map(classify, fields[0]), [0] * len(_DIGITS)
    counts = fold(_add, members[:-1], none[:-1])
    ranks, _ = scan(_add, members, none, exclusive=True)

    def destination(*index: Tracer) -> tuple[Tracer, ...]:
        row, start, position = index[:-1], lift(0), lift(0)
        for digit in _DIGITS:
            position += read(members[digit], index) * (start + read(ranks[digit], index))
            start += read(counts[digit], row) if digit < len(counts) else 0
        return (*row, position)

    targets = generate(fields[0].shape, destination)
    return permute(None, [zeros_like(field) for field in fields], targets, fields, unique=True)


def _radix_sort(fields: list[Tracer]) -> list[Tracer]:
    passes = -(-dtypes.bits(fields[0].dtype) // _DIGIT_BITS)
    return list(fori_loop(0, passes, _split, fields))


def sort(x: Operand, axis: int | None = -1) -> Tracer:
    """As `numpy.sort`: a stable radix sort."""
    if axis is None:
        return sort(ravel(x))
    return moveaxis(_radix_sort([moveaxis(x, axis, -1)])[0], -1, axis)


def argsort(x: Operand, axis: int | None = -1) -> Tracer:
    """As `numpy.argsort` with `stable=True`."""
    if axis is None:
        return argsort(ravel(x))
    keys = moveaxis(x, axis, -1)
    return moveaxis(
        _radix_sort([keys, generate(keys.shape, lambda *index: index[-1])])[1], -1, axis
    )


def _owners(sizes: Tracer) -> tuple[Tracer, Tracer]:
    """For runs of these sizes laid end to end: the run at each position, and each run's start."""
    as_index(astype(0, sizes.dtype), "a count")
    sizes = astype(sizes, int)
    smallest = fold(minimum, sizes, 0)
    require(smallest >= 0, "a count is negative: {0}", smallest)
    starts, total = scan(operator.add, sizes, 0, exclusive=True)
    runs = arange(sizes.shape[0])
    heads = permute(None, zeros(total, int), starts, runs, where=sizes > 0, unique=True)
    return scan(maximum, heads), starts


def expand(
    size: Callable[[Nest], Operand], element: Callable[[Nest, Tracer], Nest], xs: Nest
) -> Nest:
    """Replaces each `x` of a vector by `element(x, k)` for k in `range(size(x))`."""
    owners, starts = _owners(primitives.map(size, xs))
    sources = backpermute((xs, starts), owners.shape, lambda i: read(owners, [i]))
    positions = arange(owners.shape[0])
    return primitives.map(lambda pair, i: element(pair[0], i - pair[1]), sources, positions)


def repeat(x: Operand, repeats: Operand, axis: int | None = None) -> Tracer:
    """As `numpy.repeat`."""
    array = ravel(x) if axis is None else lift(x)
    axis = as_axis(axis or 0, array.ndim)
    extent = array.shape[axis]
    if isinstance(repeats, list | tuple) or lift(repeats).ndim:
        return take(array, _owners(stretch_to(asarray(repeats), (extent,)))[0], axis)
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
