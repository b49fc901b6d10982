"""Sorting: a stable radix sort, and a count of the smaller keys for short rows.

A pass of the radix sort sends each key to the sum of three counts:

  the keys before it in its group of 32 that have its digit;
  those in the earlier groups of its tile;
  those in earlier tiles, and all the keys with smaller digits.

The first needs no scan. For each bit of the digit, a word marks the group's keys that lack it, as a
warp's ballot would. The keys that have some digit are then a mask.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from acc import dtypes
from acc._trace.tracer import Extent, Operand, Tracer, count_elements
from acc._trace.values import convert, entries, lift, read, scalar_op
from acc.primitives.arrays import compute, generate
from acc.primitives.collectives import fold, permute_by, scan
from acc.primitives.control import cond, fori_loop

from .elementwise import astype, bitwise_count, isnan, minimum, where
from .shapes import least, zeros_like
from .views import moveaxis, ravel, reshape, view

_DIGIT_BITS = 4
_GROUP = 32
_GROUPS_IN_TILE = 32
_LONGEST_COUNTED = 64
"""Up to this length, comparing all the pairs in a row is less work than the passes."""

_Fields: TypeAlias = list[Tracer]
"""The keys, then what moves with them."""


def _ordered_bits(x: Tracer) -> Tracer:
    """An unsigned integer that sorts as NumPy sorts `x`: zeros together, and NaN last."""
    width, kind = 8 * x.dtype.itemsize, dtypes.kind(x.dtype)
    bits, sign = view(x, dtypes.unsigned(width)), 1 << (width - 1)
    if kind != "f":
        return bits ^ sign if kind == "i" else bits
    return lift(where(isnan(x), 2**width - 1, where(x < 0, ~bits, bits | sign)))


def _peek(array: Tracer, index: Sequence[Extent]) -> Tracer:
    """An element at an index that is in bounds for any keys, though the compiler cannot tell."""
    offset = index[0]
    for i, extent in zip(index[1:], array.shape[1:], strict=True):
        offset = offset * extent + i
    return scalar_op(f"acc.read {array.name}{entries([offset])} : {array.mlir_type}", array.type)


def _move(fields: _Fields, into: _Fields, position: Callable[..., Tracer]) -> Any:
    """Sends the element at each index to a position in its row."""
    return permute_by(None, into, fields, lambda *i: (True, (*i[:-1], position(*i))), unique=True)


def _count_smaller(fields: _Fields) -> Any:
    keys = fields[0]

    def comes_before(*index: Tracer) -> Tracer:
        *row, i, j = index
        own, other = (_ordered_bits(read(keys, [*row, k])) for k in (i, j))
        return astype((other < own) | ((other == own) & (j < i)), dtypes.int32)

    pairs = generate((*keys.shape, keys.shape[-1]), comes_before)
    ranks = fold(operator.add, pairs, 0, associative=True)
    return _move(fields, list(map(zeros_like, fields)), lambda *index: read(ranks, index))


def _each(combine: Callable[[Tracer, Tracer], Tracer]) -> Callable[[_Fields, _Fields], _Fields]:
    return lambda left, right: list(map(combine, left, right))


def _split(place: Tracer, fields: _Fields, into: _Fields) -> Any:
    """One stable pass over the last axis, by a digit of the keys."""
    keys, digits, word = fields[0], 2**_DIGIT_BITS, dtypes.unsigned(_GROUP)
    *rows, length = keys.shape
    tile_size = _GROUP * _GROUPS_IN_TILE
    tiles = (length + (tile_size - 1)) // tile_size
    groups = least((length + (_GROUP - 1)) // _GROUP, _GROUPS_IN_TILE)  # Fewer in a lone tile.

    def digit_of(key: Tracer) -> Tracer:
        return astype((_ordered_bits(key) >> place * _DIGIT_BITS) & (digits - 1), dtypes.uint32)

    def first_voter(group: Tracer) -> Tracer:
        """A group that would pass the end steps back, so that no read needs a test."""
        return minimum(group * _GROUP, length - _GROUP)

    def vote(*index: Tracer) -> _Fields:
        *row, group, lane = index
        digit = digit_of(_peek(keys, [*row, first_voter(group) + lane]))
        own = astype(1, word) << astype(lane, word)
        return [where(digit & (1 << bit) == 0, own, 0) for bit in range(_DIGIT_BITS)]

    def realign(*index: Tracer) -> _Fields:
        """This leaves the greatest digit past the end, where it displaces no key."""
        excess = index[-1] * _GROUP - first_voter(index[-1])
        return [read(each, index) >> astype(excess, word) for each in voted]

    shape = *rows, tiles * groups
    votes = generate((*shape, _GROUP), vote)
    voted = fold(_each(operator.or_), votes, [0] * _DIGIT_BITS, associative=True)
    ballots = compute(generate(shape, realign))

    def having(digit: Tracer, group: Sequence[Tracer]) -> Tracer:
        """The mask of a group's keys that have this digit."""
        flips = (-astype((digit >> bit) & 1, word) for bit in range(_DIGIT_BITS))
        agreeing = (_peek(each, group) ^ flip for each, flip in zip(ballots, flips, strict=True))
        return functools.reduce(operator.and_, agreeing)

    def count(*index: Tracer) -> Tracer:
        *row, tile, group, digit = index
        mask = having(digit, [*row, tile * _GROUPS_IN_TILE + group])
        return astype(bitwise_count(mask), dtypes.uint16)

    counts = generate((*rows, tiles, groups, digits), count)
    in_tile, totals = scan(operator.add, counts, 0, axis=-2, exclusive=True, associative=True)
    by_digit = reshape(astype(moveaxis(totals, -1, -2), int), (*rows, digits * tiles))
    starts, _ = scan(operator.add, by_digit, 0, exclusive=True, associative=True)

    def position(*index: Tracer) -> Tracer:
        *row, i = index
        digit, group, tile = digit_of(read(keys, index)), i // _GROUP, i // tile_size
        earlier = (astype(1, word) << astype(i % _GROUP, word)) - 1
        near = bitwise_count(having(digit, [*row, group]) & earlier)
        column = convert(digit, int)
        before = near + _peek(in_tile, [*row, tile, group % _GROUPS_IN_TILE, column])
        return _peek(starts, [*row, column * tiles + tile]) + before

    return _move(fields, into, position)


def _radix_sort(fields: _Fields) -> Any:
    """Each pass overwrites the source of the one before, so nothing is filled again."""
    passes = -(-dtypes.bits(fields[0].dtype) // _DIGIT_BITS)

    def step(place: Tracer, buffers: tuple[_Fields, _Fields]) -> Any:
        source, spare = buffers
        return _split(place, source, spare), source

    return fori_loop(0, passes, step, (fields, list(map(zeros_like, fields))))[0]


def _sort_along(axis: int | None, x: Operand, carry: Callable[[Tracer], _Fields]) -> Tracer:
    """Sorts the fields that `carry` makes of the keys, and gives the last of them."""
    if axis is None:
        return _sort_along(0, ravel(x), carry)
    keys = moveaxis(x, axis, -1)
    shape, length = keys.shape, keys.shape[-1]
    fields = carry(reshape(keys, (count_elements(shape[:-1]), length)) if keys.ndim > 2 else keys)
    last = cond(length <= _LONGEST_COUNTED, _count_smaller, _radix_sort, fields)[-1]
    return moveaxis(reshape(last, shape) if keys.ndim > 2 else last, -1, axis)


def sort(x: Operand, axis: int | None = -1) -> Tracer:
    """As `numpy.sort`, and stable."""
    return _sort_along(axis, x, lambda keys: [keys])


def argsort(x: Operand, axis: int | None = -1) -> Tracer:
    """As `numpy.argsort` with `stable=True`."""
    return _sort_along(axis, x, lambda keys: [keys, generate(keys.shape, lambda *i: i[-1])])
