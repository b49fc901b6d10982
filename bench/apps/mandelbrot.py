"""Mandelbrot, against NumPy's complex numbers."""

from typing import Any

import numpy as np

from mandelbrot import escape_times

from .case import Case, Peer, sample


def reference(c: Any, depth: int) -> Any:
    z, counts = c.copy(), np.zeros(c.shape, int)
    for _ in range(depth):
        inside = abs(z) <= 2
        z[inside] = z[inside] ** 2 + c[inside]
        counts += inside
    return counts


def with_jax(size: int, left: float, top: float, pixel: float, depth: int) -> Any:
    """Unrolling lets XLA keep many steps in one kernel."""
    import jax
    import jax.numpy as jnp

    a, b = jnp.meshgrid(left + jnp.arange(size) * pixel, top - jnp.arange(size) * pixel)

    def step(_: Any, state: Any) -> Any:
        z, counts = state
        return z * z + jax.lax.complex(a, b), counts + (z.real**2 + z.imag**2 <= 4)

    start = jax.lax.complex(a, b), jnp.zeros(a.shape, jnp.int32)
    return jax.lax.fori_loop(0, depth, step, start, unroll=32)[1]


def case(small: bool) -> Case:
    size, depth = (75, 40) if small else (4096, 256)
    left, top, pixel = -2.2, 1.5, 3 / size

    def check(counts: Any) -> None:
        """Orbits near the set's border are chaotic, so rounding changes a few counts."""
        rows = sample(size, 75)
        c = left + np.arange(size) * pixel + 1j * (top - rows[:, None] * pixel)
        np.testing.assert_array_less(np.mean(counts[rows] != reference(c, depth)), 0.003)

    inputs, peers = [size, left, top, pixel, depth], [Peer("JAX", with_jax)]
    return Case("Mandelbrot", f"{size}², depth {depth}", escape_times, inputs, check, peers)
