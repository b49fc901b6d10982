"""Awkward shapes, segment lengths and element values."""

import math
from random import Random

import numpy as np

from .ir import FLOATS, WIDTHS

# Warps, blocks and tiles end at these.
THRESHOLDS = tuple(
    2**k for k in (3, 4, 5, 5, 6, 6, 7, 8, 8, 9, 10, 10, 11, 12, 13, 13, *range(14, 22))
)
RANK_WEIGHTS = (3, 34, 32, 15, 8, 2, 2, 2, 2)


def rank(rng: Random, least: int = 0) -> int:
    return rng.choices(range(least, len(RANK_WEIGHTS)), RANK_WEIGHTS[least:])[0]


def extent(rng: Random, most: int) -> int:
    """An extent of at most `most`, or of 1 if there is no room."""
    roll = rng.random()
    thresholds = [n for n in THRESHOLDS if n < most]
    if roll < 0.03:
        return 0
    if roll < 0.10 or most < 2:
        return 1
    if roll < 0.33 or not thresholds:
        return rng.randint(2, min(most, 7))
    if roll < 0.48:
        return rng.randint(2, min(most, 70))
    if roll < 0.85:
        return max(rng.choices(thresholds, k=3)) + rng.choice((-1, 0, 1))
    return rng.randint(most // 8 + 1, most)


def shape(rng: Random, rank: int, most: int) -> tuple[int, ...]:
    """Any axis may be the long one; the others share what is left of `most` elements."""
    extents = []
    for remaining in reversed(range(rank)):
        extents.append(extent(rng, max(most >> remaining, 2)))
        most //= max(extents[-1], 1)
    rng.shuffle(extents)
    return tuple(extents)


def factors(rng: Random, count: int, rank: int) -> list[int]:
    """`rank` extents whose product is `count`."""
    extents = []
    for _ in range(rank - 1):
        divisors = [n for n in range(1, math.isqrt(count) + 1) if count % n == 0]
        extents.append(rng.choice(divisors or [1, 2, 3]))
        count //= extents[-1]
    extents.append(count)
    rng.shuffle(extents)
    return extents


def bulk(rng: Random) -> np.random.RandomState:
    """`RandomState` gives the same stream in every version of NumPy."""
    return np.random.RandomState(rng.getrandbits(32))


def lengths(rng: Random, total: int, allow_empty: bool) -> np.ndarray:
    """Segment lengths that add up to `total`: scattered, equal, or huge among tiny."""
    if total == 0:
        return np.zeros(rng.randint(0, 3) if allow_empty else 0, np.int64)
    count = max(extent(rng, total + 3), 1)
    style = rng.choice(("scattered", "scattered", "equal", "skewed"))
    if style == "equal":
        cuts = np.arange(1, count) * (total // count)
    else:
        reach = min(total, count) if style == "skewed" else total
        cuts = np.sort(bulk(rng).randint(0, reach + 1, count - 1))
    found = np.diff([0, *cuts, total]).astype(np.int64)
    found = np.roll(found, rng.randrange(count))
    return found if allow_empty else found[found > 0]


def data(rng: Random, shape: tuple[int, ...], element: str) -> np.ndarray:
    source = bulk(rng)
    if element == "i1":
        return np.asarray(source.random_sample(shape) < rng.choice((0.02, 0.5, 0.5, 0.98)))
    if element in FLOATS:
        reach = rng.choice((1, 3, 9))
        return np.asarray(source.randint(-reach, reach + 1, shape) / rng.choice((1, 1, 1, 2)))
    half = 2 ** (WIDTHS[element] - 1)
    style = rng.choice(("small", "small", "few", "full", "full", "edges"))
    if style == "edges":
        return np.asarray(source.choice([-half, 1 - half, -1, 0, 1, 2, half - 1], shape))
    low, high = {"small": (-20, 100), "few": (0, 4), "full": (-half, half)}[style]
    return np.asarray(source.randint(low, high, shape, np.int64))
