"""Loops by hand for Numba's parallel mode. Like acc, they may reassociate sums and contract."""

import importlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..machine import Array
from . import Contender

numba = importlib.import_module("numba")
prange, f32 = numba.prange, np.float32
CHUNKS = 4 * numba.get_num_threads()
TILE = 32

FUNCTIONS: dict[str, Callable[..., Any]] = {}


def parallel(function: Callable[..., Any]) -> Callable[..., Any]:
    options = {"parallel": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    FUNCTIONS[function.__name__] = numba.njit(function, **options)
    return FUNCTIONS[function.__name__]


chunk = numba.njit(lambda x, k: x[len(x) * k // CHUNKS : len(x) * (k + 1) // CHUNKS])


@parallel
def exp(x: Array) -> Array:
    return np.exp(x)


@parallel
def saxpy(x: Array, y: Array) -> Array:
    return f32(2.5) * x + y


@parallel
def dot(x: Array, y: Array) -> Array:
    total = f32(0)
    for i in prange(len(x)):
        total += x[i] * y[i]
    return total


@parallel
def argmax(x: Array) -> Array:
    best = np.empty(CHUNKS, np.int64)
    for k in prange(CHUNKS):
        best[k] = len(x) * k // CHUNKS + chunk(x, k).argmax()
    return best[x[best].argmax()]


@parallel
def row_sums(x: Array) -> Array:
    out = np.empty(len(x), f32)
    for i in prange(len(x)):
        total = f32(0)
        for j in range(x.shape[1]):
            total += x[i, j]
        out[i] = total
    return out


@parallel
def column_sums(x: Array) -> Array:
    totals = np.zeros((CHUNKS, x.shape[1]), f32)
    for k in prange(CHUNKS):
        for row in chunk(x, k):
            for j in range(len(row)):
                totals[k, j] += row[j]
    return totals.sum(0)


@parallel
def transpose(x: Array) -> Array:
    rows, columns = x.shape
    out = np.empty((columns, rows), f32)
    for band in prange((columns + TILE - 1) // TILE):
        for top in range(0, rows, TILE):
            for j in range(band * TILE, min((band + 1) * TILE, columns)):
                for i in range(top, min(top + TILE, rows)):
                    out[j, i] = x[i, j]
    return out


@parallel
def prefix_sum(x: Array) -> Array:
    out, totals = np.empty_like(x), np.zeros(CHUNKS + 1, f32)
    for k in prange(CHUNKS):
        totals[k + 1] = chunk(x, k).sum()
    starts = totals.cumsum()
    for k in prange(CHUNKS):
        source, destination, total = chunk(x, k), chunk(out, k), starts[k]
        for i in range(len(source)):
            total += source[i]
            destination[i] = total
    return out


@parallel
def histogram(keys: Array, bins: int) -> Array:
    counts = np.zeros((CHUNKS, bins), np.int32)
    for k in prange(CHUNKS):
        for key in chunk(keys, k):
            counts[k, key] += 1
    return counts.sum(0)


@parallel
def keep_half(x: Array) -> Array:
    counts = np.zeros(CHUNKS + 1, np.int64)
    for k in prange(CHUNKS):
        count = 0
        for value in chunk(x, k):
            count += value < f32(0.5)
        counts[k + 1] = count
    starts = counts.cumsum()
    out = np.empty(starts[-1], f32)
    for k in prange(CHUNKS):
        at, end = starts[k], starts[k + 1]
        for value in chunk(x, k):
            if at == end:
                break
            out[at] = value  # No branch depends on the value.
            at += value < f32(0.5)
    return out


@parallel
def black_scholes(u: Array, v: Array) -> tuple[Array, Array]:
    calls, puts, half, root = np.empty_like(u), np.empty_like(u), f32(0.5), f32(0.5**0.5)
    for i in prange(len(u)):
        spot, strike = f32(5) + f32(25) * u[i], f32(1) + f32(99) * v[i]
        years = f32(0.25) + f32(0.1) * strike
        spread = f32(0.3) * math.sqrt(years)
        d = (math.log(spot / strike) + f32(0.065) * years) / spread
        p, q = half + half * math.erf(d * root), half + half * math.erf((d - spread) * root)
        discounted = strike * math.exp(f32(-0.02) * years)
        calls[i] = spot * p - discounted * q
        puts[i] = calls[i] - spot + discounted
    return calls, puts


@parallel
def softmax(x: Array) -> Array:
    out = np.empty_like(x)
    for i in prange(len(x)):
        greatest, total = x[i].max(), f32(0)
        for j in range(x.shape[1]):
            out[i, j] = math.exp(x[i, j] - greatest)
            total += out[i, j]
        for j in range(x.shape[1]):
            out[i, j] /= total
    return out


@parallel
def spmv(offsets: Array, columns: Array, values: Array, x: Array) -> Array:
    out = np.empty(len(offsets) - 1, f32)
    for i in prange(len(out)):
        total = f32(0)
        for k in range(offsets[i], offsets[i + 1]):
            total += values[k] * x[columns[k]]
        out[i] = total
    return out


@parallel
def step(u: Array, out: Array) -> Array:
    for k in prange(len(u)):
        i = np.int64(k)
        above, row, below, new = u[max(i - 1, 0)], u[i], u[min(i + 1, len(u) - 1)], out[i]
        for j in range(len(row) - 2):
            new[j + 1] = f32(0.2) * (row[j] + row[j + 1] + row[j + 2] + above[j + 1] + below[j + 1])
        new[0] = f32(0.2) * (row[0] + row[0] + row[1] + above[0] + below[0])
        new[-1] = f32(0.2) * (row[-2] + row[-1] + row[-1] + above[-1] + below[-1])
    return out


def heat(u: Array, steps: int) -> Array:
    buffers = np.empty_like(u), np.empty_like(u)
    for k in range(steps):
        u = step(u, buffers[k % 2])
    return u


FUNCTIONS.update(heat=heat, stencil=partial(heat, steps=1))


@parallel
def nbody(x: Array, y: Array, z: Array, mass: Array) -> tuple[Array, Array, Array]:
    ax, ay, az = np.empty_like(x), np.empty_like(x), np.empty_like(x)
    for i in prange(len(x)):
        sx, sy, sz = f32(0), f32(0), f32(0)
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            r = f32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + f32(1e-3))
            strength = mass[j] * r * r * r
            sx, sy, sz = sx + dx * strength, sy + dy * strength, sz + dz * strength
        ax[i], ay[i], az[i] = sx, sy, sz
    return ax, ay, az


def contenders(program: str, inputs: tuple[Any, ...]) -> Iterator[Contender]:
    if program in FUNCTIONS:
        yield Contender("Numba", partial(FUNCTIONS[program], *inputs))
