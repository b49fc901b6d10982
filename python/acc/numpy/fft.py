"""Discrete Fourier transforms, as in `numpy.fft`. A trace is kept for one length."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import acc
from acc import dtypes
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import as_axes, as_axis, require
from acc.exports import Result, public
from acc.locations import located
from acc.primitives import structured

from .routines.common import along, on_axis, replaced, require_among
from .routines.complexes import join

_SWAPPED = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}


def _length(n: Any) -> int:
    length = operator.index(n)
    require(length > 0, "a Fourier transform cannot have {0} points", length)
    return length


def _fitted(x: Operand, n: int, axis: int, kind: complex) -> Tracer:
    """As floats or complex numbers, like `kind`, and cut or padded with zeros to n elements."""
    array = acc.asarray(x)
    array = array.astype(dtypes.accumulator(acc.result_type(dtypes.inexact(array.dtype), kind)))
    if (have := operator.index(array.shape[axis])) >= n:
        return array if have == n else array[along(axis, slice(n))]
    return acc.pad(array, [(0, (n - have) * (k == axis)) for k in range(array.ndim)])


def _normalized(result: Tracer, n: int, norm: str | None, is_inverse: bool) -> Tracer:
    require_among(norm, _SWAPPED, "norm")
    if norm != "ortho" and (norm == "forward") == is_inverse:
        return result
    scale = 1 / (math.sqrt(n) if norm == "ortho" else n)
    return acc.asarray(join(result.real * scale, result.imag * scale))


def _transform(x: Operand, n: int | None, axis: int, norm: str | None, is_inverse: bool) -> Tracer:
    axis = as_axis(axis, acc.ndim(x))
    n = _length(acc.shape(x)[axis] if n is None else n)
    result = structured.fft(_fitted(x, n, axis, 1j), n, axis, is_inverse)
    return _normalized(result, n, norm, is_inverse)


def _butterfly(terms: Tracer, axis: int, half: int, is_inverse: bool) -> Tracer:
    """From the transform of `x[0::2] + 1j * x[1::2]` to twice that of a real x, or the reverse.

    Both take the terms from 0 to `half`, and the reverse gives one fewer. With this, a real
    transform needs half the length.
    """
    count = half if is_inverse else half + 1
    k = on_axis(acc.arange(count), axis, terms.ndim)
    # Both parts are sines, so that they are exact at the ends.
    sine = acc.sin(acc.minimum(k, half - k) * (math.pi / half))
    cosine = acc.sin((half - 2 * k) * (math.pi / (2 * half)))
    root = acc.compute(join(-sine, cosine if is_inverse else -cosine).astype(terms.dtype))
    mirrored = acc.flip(terms, axis)[along(axis, slice(count))].conj()
    terms = terms[along(axis, slice(count))]
    return acc.asarray(terms + mirrored + root * (terms - mirrored))


@public
def fft(x: Operand, n: int | None = None, axis: int = -1, norm: str | None = None) -> Result:
    """As `numpy.fft.fft`."""
    return _transform(x, n, axis, norm, is_inverse=False)


@public
def ifft(x: Operand, n: int | None = None, axis: int = -1, norm: str | None = None) -> Result:
    """As `numpy.fft.ifft`."""
    return _transform(x, n, axis, norm, is_inverse=True)


@public
def rfft(x: Operand, n: int | None = None, axis: int = -1, norm: str | None = None) -> Result:
    """As `numpy.fft.rfft`."""
    if acc.iscomplexobj(x):
        raise located(TypeError, "rfft needs real numbers; use fft")
    axis = as_axis(axis, acc.ndim(x))
    n = _length(acc.shape(x)[axis] if n is None else n)
    if n % 2:
        return fft(x, n, axis, norm)[along(axis, slice(n // 2 + 1))].copy()
    samples = _fitted(x, n, axis, 1.0)
    pairs = join(*(samples[along(axis, slice(k, None, 2))] for k in (0, 1)))
    packed = structured.fft(pairs, n // 2, axis, is_inverse=False)
    terms = acc.concatenate([packed, packed[along(axis, slice(1))]], axis)
    twice = _butterfly(terms, axis, n // 2, is_inverse=False)
    return _normalized(join(twice.real / 2, twice.imag / 2), n, norm, is_inverse=False)


@public
def irfft(x: Operand, n: int | None = None, axis: int = -1, norm: str | None = None) -> Result:
    """As `numpy.fft.irfft`."""
    axis = as_axis(axis, acc.ndim(x))
    n = _length(2 * (acc.shape(x)[axis] - 1) if n is None else n)
    terms, of = _fitted(x, n // 2 + 1, axis, 1j), dtypes.real(dtypes.inexact(acc.result_type(x)))
    if n % 2:
        mirrored = terms[along(axis, slice(None, 0, -1))].conj()
        return ifft(acc.concatenate([terms, mirrored], axis), n, axis, norm).real.astype(of)
    k = on_axis(acc.arange(n // 2 + 1), axis, terms.ndim)
    terms = join(terms.real, acc.where((k == 0) | (k == n // 2), 0, terms.imag))
    packed = _butterfly(terms, axis, n // 2, is_inverse=True)
    pairs = _normalized(structured.fft(packed, n // 2, axis, True), n, norm, is_inverse=True)
    return (
        acc.stack([pairs.real, pairs.imag], axis + 1, dtype=of)
        .copy()
        .reshape(replaced(terms.shape, axis, n))
    )


@public
def hfft(x: Operand, n: int | None = None, axis: int = -1, norm: str | None = None) -> Result:
    """As `numpy.fft.hfft`."""
    return irfft(acc.conjugate(x), n, axis, _SWAPPED.get(norm, norm))


@public
def ihfft(x: Operand, n: int | None = None, axis: int = -1, norm: str | None = None) -> Result:
    """As `numpy.fft.ihfft`."""
    return rfft(x, n, axis, _SWAPPED.get(norm, norm)).conj()


def _plan(
    x: Operand, s: Sequence[int] | None, axes: Sequence[int] | None
) -> list[tuple[int | None, int]]:
    """The length and the axis of each transform."""
    axes = range(-(acc.ndim(x) if s is None else len(s)), 0) if axes is None else axes
    lengths: Sequence[int | None] = [None] * len(axes) if s is None else s
    if len(lengths) != len(axes) or not axes:
        raise located(ValueError, f"cannot pair {len(lengths)} lengths with {len(axes)} axes")
    return [(int(acc.size(x, k)) if n == -1 else n, k) for n, k in zip(lengths, axes, strict=True)]


def _each(
    x: Operand, plan: Sequence[tuple[int | None, int]], norm: str | None, is_inverse: bool
) -> Result:
    for n, axis in reversed(plan):
        x = _transform(x, n, axis, norm, is_inverse)
    return x


@public
def fftn(x: Operand, s: Any = None, axes: Any = None, norm: str | None = None) -> Result:
    """As `numpy.fft.fftn`."""
    return _each(x, _plan(x, s, axes), norm, is_inverse=False)


@public
def ifftn(x: Operand, s: Any = None, axes: Any = None, norm: str | None = None) -> Result:
    """As `numpy.fft.ifftn`."""
    return _each(x, _plan(x, s, axes), norm, is_inverse=True)


@public
def rfftn(x: Operand, s: Any = None, axes: Any = None, norm: str | None = None) -> Result:
    """As `numpy.fft.rfftn`."""
    *others, (n, last) = _plan(x, s, axes)
    return _each(rfft(x, n, last, norm), others, norm, is_inverse=False)


@public
def irfftn(x: Operand, s: Any = None, axes: Any = None, norm: str | None = None) -> Result:
    """As `numpy.fft.irfftn`."""
    *others, (n, last) = _plan(x, s, axes)
    return irfft(_each(x, others, norm, is_inverse=True), n, last, norm)


@public
def fft2(x: Operand, s: Any = None, axes: Any = (-2, -1), norm: str | None = None) -> Result:
    """As `numpy.fft.fft2`."""
    return fftn(x, s, axes, norm)


@public
def ifft2(x: Operand, s: Any = None, axes: Any = (-2, -1), norm: str | None = None) -> Result:
    """As `numpy.fft.ifft2`."""
    return ifftn(x, s, axes, norm)


@public
def rfft2(x: Operand, s: Any = None, axes: Any = (-2, -1), norm: str | None = None) -> Result:
    """As `numpy.fft.rfft2`."""
    return rfftn(x, s, axes, norm)


@public
def irfft2(x: Operand, s: Any = None, axes: Any = (-2, -1), norm: str | None = None) -> Result:
    """As `numpy.fft.irfft2`."""
    return irfftn(x, s, axes, norm)


@public
def fftfreq(n: Operand, d: Operand = 1.0, *, dtype: Any = None, device: Any = None) -> Result:
    """As `numpy.fft.fftfreq`."""
    k = acc.arange(n)
    return acc.astype(
        acc.where(2 * k < n, k, k - n) * (1.0 / (n * d)), float if dtype is None else dtype
    )


@public
def rfftfreq(n: Operand, d: Operand = 1.0, *, dtype: Any = None, device: Any = None) -> Result:
    """As `numpy.fft.rfftfreq`."""
    return acc.astype(acc.arange(n // 2 + 1) * (1.0 / (n * d)), float if dtype is None else dtype)


def _shift(x: Operand, axes: Any, direction: int) -> Tracer:
    shape = acc.shape(x)
    axes = as_axes(axes, len(shape))
    return acc.roll(x, [shape[k] // 2 * direction for k in axes], axes)


@public
def fftshift(x: Operand, axes: Any = None) -> Result:
    """As `numpy.fft.fftshift`."""
    return _shift(x, axes, 1)


@public
def ifftshift(x: Operand, axes: Any = None) -> Result:
    """As `numpy.fft.ifftshift`."""
    return _shift(x, axes, -1)
