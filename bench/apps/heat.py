"""The heat equation, against its solution in closed form by SciPy's sine transform."""

from typing import Any

import numpy as np
from scipy import fft

from heat import RATE, ROUND, settle

from .case import Case, Peer


def reference(source: Any, steps: list[int]) -> list[Any]:
    """The temperature after each number of steps. Every sine wave settles at its own rate."""
    angles = np.ix_(*(np.pi * np.arange(1, n + 1) / (n + 1) for n in source.shape))
    decay = sum(2 - 2 * np.cos(angle) for angle in angles)
    steady = fft.dstn(source.astype(float), 1) / decay
    return [fft.idstn(steady * (1 - (1 - RATE * decay) ** n), 1) for n in steps]


def with_jax(source: Any, tolerance: float, most_steps: int) -> Any:
    import jax
    import jax.numpy as jnp

    def step(_: Any, u: Any) -> Any:
        p, m = jnp.pad(u, 1), slice(1, -1)
        around = p[:-2, m, m] + p[2:, m, m] + p[m, :-2, m] + p[m, 2:, m]
        return u + RATE * (around + p[m, m, :-2] + p[m, m, 2:] - 6 * u + source)

    def advance(state: Any) -> Any:
        old, steps, _ = state
        new = jax.lax.fori_loop(0, ROUND, step, old, unroll=10)
        return new, steps + ROUND, abs(new - old).max() > tolerance * abs(new).max()

    start = jnp.zeros_like(source), 0, True
    return jax.lax.while_loop(lambda state: state[2] & (state[1] < most_steps), advance, start)[:2]


def case(small: bool) -> Case:
    shape, tolerance = (5, 9, 13) if small else (32, 512, 512), 1e-3
    source = np.random.default_rng(0).random(shape, np.float32)

    def check(result: Any) -> None:
        """It is right for the steps that it took, and stopped as soon as it could."""
        temperature, steps = result
        last, old, older = reference(source, [max(int(steps) - k * ROUND, 0) for k in range(3)])
        np.testing.assert_allclose(temperature, last, atol=1e-4 * last.max())
        np.testing.assert_array_less((last - old).max(), 1.01 * tolerance * last.max())
        np.testing.assert_array_less(0.99 * tolerance * old.max(), (old - older).max())

    size, inputs = "x".join(map(str, shape)), [source, tolerance, 100_000]
    return Case("Heat in 3-D", size, settle, inputs, check, [Peer("JAX", with_jax)])
