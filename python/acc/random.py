"""Counter-based random numbers, by Philox4x32-10.

A number is a function of an integer key and of its row-major position, so the bits are the
same on every target and there is no state. `fold_in` derives independent keys. With the
default shape these give a scalar, and so work inside scalar functions too.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import dtypes
from ._trace import ranges
from ._trace.tracer import Operand, Tracer
from ._trace.values import as_shape, checked, is_number, require, scalar, type_of
from .dtypes import uint32, uint64
from .exports import public
from .locations import located
from .numpy.elementwise import astype, cos, log1p, maximum, sqrt, where
from .numpy.views import reshape
from .primitives.arrays import generate

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85


def _word(x: Operand) -> Tracer:
    return astype(int(x) % 2**64 if is_number(x) else x, uint64)


def _halves(x: Operand) -> list[Tracer]:
    wide = _word(x)
    return [astype(wide, uint32), astype(wide >> 32, uint32)]


def philox(counter: Sequence[Operand], key: Sequence[Operand]) -> list[Tracer]:
    """The block cipher itself: four uint32 words from four of counter and two of key."""
    words, keys = [astype(x, uint32) for x in counter], [astype(x, uint32) for x in key]
    for _ in range(10):
        low0, high0 = _halves(astype(words[0], uint64) * _MULTIPLIERS[0])
        low1, high1 = _halves(astype(words[2], uint64) * _MULTIPLIERS[1])
        words = [high1 ^ words[1] ^ keys[0], low1, high0 ^ words[3] ^ keys[1], low0]
        keys = [each + step for each, step in zip(keys, _KEY_STEPS, strict=True)]
    return words


def _block(key: Operand, position: Operand, domain: int) -> list[Tracer]:
    words = [astype(x, uint64) for x in philox([*_halves(position), domain, 0], _halves(key))]
    return [words[0] | words[1] << 32, words[2] | words[3] << 32]


@public
def fold_in(key: Operand, data: Operand) -> Tracer:
    """A new key for each integer, such as a step's number or an element's index."""
    return _block(key, data, domain=1)[0]


def _draw(key: Operand, shape: Any, shape_bits: Callable[[Tracer, Tracer], Tracer]) -> Tracer:
    def at(position: Operand) -> Tracer:
        return shape_bits(*_block(key, position, domain=0))

    extents = as_shape(shape)
    if not extents:
        return at(0)
    return reshape(generate(functools.reduce(operator.mul, extents), at), extents)


def _fraction(random_bits: Tracer, dtype: Any) -> Tracer:
    """As many of the top bits as the type holds exactly, so that 1 is never reached."""
    to = dtypes.as_dtype(dtype)
    digits = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}.get(dtypes.name(to))
    if digits is None:
        raise located(TypeError, f"expected a float dtype, not {to}")
    return astype(random_bits >> (64 - digits), to) * 2.0**-digits


@public
def bits(key: Operand, shape: Any = ()) -> Tracer:
    """Uniform uint64 values."""
    return _draw(key, shape, lambda first, _: first)


@public
def uniform(key: Operand, shape: Any = (), dtype: Any = float) -> Tracer:
    """Uniform in [0, 1)."""
    return _draw(key, shape, lambda first, _: _fraction(first, dtype))


@public
def normal(key: Operand, shape: Any = (), dtype: Any = float) -> Tracer:
    """Standard normal, by the Box-Muller transform."""
    work = dtypes.accumulator(dtypes.as_dtype(dtype))

    def transform(first: Tracer, second: Tracer) -> Tracer:
        radius = sqrt(-2 * log1p(-_fraction(first, work)))
        return astype(radius * cos(math.tau * _fraction(second, work)), dtype)

    return _draw(key, shape, transform)


@public
def integers(
    key: Operand, low: Operand, high: Operand, shape: Any = (), dtype: Any = int
) -> Tracer:
    """Uniform in [low, high), with a bias below (high - low) / 2**64."""
    to = dtypes.as_dtype(dtype)
    if any(dtypes.kind(each) in "fc" for each in (type_of(low), type_of(high), to)):
        raise located(TypeError, "random integers need integers as their limits and dtype")
    low, high = (int(n) if is_number(n) else scalar(n) for n in (low, high))
    limits = ranges.limits(to)
    is_valid = (limits.low <= low) & (low < high) & (high <= limits.high + 1)
    message = f"random integers need {limits.low} <= low < high <= {limits.high + 1} for {to}"
    start = _word(low)
    if isinstance(is_valid, Tracer):
        start = checked(start, is_valid, "size", message)
    else:
        require(is_valid, message)
    # A span of 2**64 has wrapped to 0.
    span = _word(high) - start
    divisor, is_full = maximum(span, 1), span == 0
    return _draw(key, shape, lambda x, _: astype(start + where(is_full, x, x % divisor), to))
