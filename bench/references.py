"""What each program must give, computed in f64 or exactly, by NumPy or by eager PyTorch."""

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import programs
from .machine import Array, cast, is_float, leaves, namespace


def widen(value: Any) -> Any:
    return cast(value, "float64") if hasattr(value, "dtype") and is_float(value) else value


def error(found: Sequence[Array], wanted: Any, floor: float) -> float:
    """The greatest `|found - wanted| / (|wanted| + floor)`. Unequal integers give infinity."""
    worst = 0.0
    for ours, right in zip(found, leaves(wanted), strict=True):
        if tuple(ours.shape) != tuple(right.shape):
            return math.inf
        if (ours == right).all():
            continue
        if not is_float(right):
            return math.inf
        greatest = float((abs(ours - right) / (abs(right) + floor)).max())
        worst = max(worst, math.inf if math.isnan(greatest) else greatest)
    return worst


def functions(like: Array) -> Any:
    """Those that programs take from `xp`."""
    xp = namespace(like)
    return SimpleNamespace(
        sqrt=xp.sqrt,
        log=xp.log,
        exp=xp.exp,
        rsqrt=lambda x: 1 / xp.sqrt(x),
        erf=np.vectorize(math.erf) if xp is np else xp.erf,
    )


def exp(x: Array) -> Array:
    return namespace(x).exp(x)


def black_scholes(u: Array, v: Array) -> Any:
    return programs.black_scholes(u, v, functions(u))


def softmax(x: Array) -> Array:
    e = exp(x)
    return e / e.sum(-1)[:, None]


def recurrence(a: Array, b: Array) -> Array:
    """By doubling, until what lies further back has decayed to nothing."""
    a, b, reach = a + 0, b + 0, 1
    while reach < a.shape[-1] and a[..., reach:].max() > 1e-17:
        late, early = np.s_[..., reach:], np.s_[..., :-reach]
        b[late] += a[late] * b[early]
        a[late] = a[late] * a[early]
        reach *= 2
    return b


def selective_scan(a: Array, delta: Array, b: Array, c: Array, u: Array) -> Array:
    """Step by step."""
    xp, state, outputs = namespace(a), 0, []
    for t in range(u.shape[-1]):
        dt = delta[:, :, None, t]
        state = xp.exp(-a * dt) * state + dt * u[:, :, None, t] * b[:, None, :, t]
        outputs.append((state * c[:, None, :, t]).sum(2))
    return xp.stack(outputs, -1)


def totals_before(x: Array) -> Array:
    xp = namespace(x)
    return xp.concatenate([xp.zeros_like(x[:1]), x]).cumsum(0, dtype=x.dtype)


def running_sums(x: Array, axis: int) -> Array:
    """By one flat scan, since PyTorch takes seconds to scan some shapes along an axis."""
    if axis == 0:
        return running_sums(x.T, 1).T
    totals = x.reshape(-1).cumsum(0, dtype=x.dtype).reshape(x.shape)
    return totals - (totals[:, :1] - x[:, :1])


def segmented_running_sums(offsets: Array, x: Array) -> Array:
    xp, totals = namespace(x), totals_before(x)
    positions = totals_before(xp.ones_like(x, dtype=offsets.dtype))[:-1]
    segments = xp.searchsorted(offsets, positions, side="right") - 1
    return totals[1:] - totals[offsets[segments]]


def segmented_sum(offsets: Array, x: Array) -> Array:
    totals = totals_before(x)[offsets]
    return totals[1:] - totals[:-1]


def spmv(offsets: Array, columns: Array, values: Array, x: Array) -> Array:
    return segmented_sum(offsets, values * x[columns])


def histogram(keys: Array, bins: int) -> Array:
    return namespace(keys).bincount(keys, minlength=bins)


def scatter_add(keys: Array, x: Array, bins: int) -> Array:
    return namespace(keys).bincount(keys, x, minlength=bins)


def five_points(padded: Array) -> Array:
    p, fifth = padded, 0.20000000298023224  # The f32 nearest to 0.2.
    return fifth * (p[1:-1, 1:-1] + p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:])


def stencil(u: Array) -> Array:
    xp = namespace(u)
    u = xp.concatenate([u[:1], u, u[-1:]], 0)
    return five_points(xp.concatenate([u[:, :1], u, u[:, -1:]], 1))


def heat(u: Array, steps: int) -> Array:
    for _ in range(steps):
        u = stencil(u)
    return u


def nbody(x: Array, y: Array, z: Array, mass: Array) -> list[Array]:
    bodies, batch = (x, y, z), 2048
    parts = [
        programs.pull(tuple(p[i : i + batch] for p in bodies), bodies, mass, functions(x))
        for i in range(0, len(x), batch)
    ]
    return [namespace(x).concatenate(axis) for axis in zip(*parts, strict=True)]


def of(program: Callable[..., Any]) -> Callable[..., Any]:
    """The function here that has the program's name, or else the program itself, run eagerly."""
    function = globals().get(program.__name__, program)
    return lambda *inputs: function(*map(widen, inputs))
