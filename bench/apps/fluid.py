"""Stable fluids, against Jacobi's sweeps in Fourier space and SciPy's interpolation."""

from typing import Any

import numpy as np
from scipy import fft, ndimage

from fluid import SWEEPS, simulate

from .case import Case, Peer


def reference(u: Any, v: Any, dye: Any, viscosity: float, steps: int) -> Any:
    ky = 2 * np.pi * fft.fftfreq(u.shape[0])[:, None]
    kx = 2 * np.pi * fft.rfftfreq(u.shape[1])

    def gain(weight: float, diagonal: float) -> Any:
        """What the sweeps multiply each wave by."""
        x, around = 1.0, 2 * np.cos(kx) + 2 * np.cos(ky)
        for _ in range(SWEEPS):
            x = (1 + weight * around * x) / diagonal
        return x

    diffusion, poisson = gain(viscosity, 1 + 4 * viscosity), gain(1, 4)

    def project(flow: Any, scale: Any) -> Any:
        waves = [fft.rfft2(each) * scale for each in flow]
        pressure = poisson * (np.sin(kx) * waves[0] + np.sin(ky) * waves[1])
        waves = [waves[0] - np.sin(kx) * pressure, waves[1] - np.sin(ky) * pressure]
        return [fft.irfft2(each, dye.shape) for each in waves]

    for _ in range(steps):
        u, v = project((u, v), diffusion)
        upstream = np.indices(u.shape) - np.array([v, u])
        u, v, dye = (
            ndimage.map_coordinates(each, upstream, order=1, mode="grid-wrap")
            for each in (u, v, dye)
        )
        u, v = project((u, v), 1)
    return u, v, dye


def with_jax(u: Any, v: Any, dye: Any, viscosity: float, steps: int) -> Any:
    import jax
    import jax.numpy as jnp
    from jax.scipy.ndimage import map_coordinates

    def relax(b: Any, weight: float, diagonal: float) -> Any:
        def sweep(_: Any, x: Any) -> Any:
            around = sum(jnp.roll(x, shift, axis) for axis in (0, 1) for shift in (1, -1))
            return (b + weight * around) * (1 / diagonal)

        return jax.lax.fori_loop(0, SWEEPS, sweep, b, unroll=2)

    def slope(field: Any, axis: int) -> Any:
        return (jnp.roll(field, -1, axis) - jnp.roll(field, 1, axis)) / 2

    def project(u: Any, v: Any) -> Any:
        pressure = relax(-(slope(u, 1) + slope(v, 0)), 1, 4)
        return u - slope(pressure, 1), v - slope(pressure, 0)

    def step(_: Any, state: Any) -> Any:
        u, v, dye = state
        u, v = project(*(relax(each, viscosity, 1 + 4 * viscosity) for each in (u, v)))
        rows, columns = jnp.indices(u.shape)
        upstream = [rows - v, columns - u]
        u, v, dye = (map_coordinates(each, upstream, 1, "wrap") for each in (u, v, dye))
        return *project(u, v), dye

    return jax.lax.fori_loop(0, steps, step, (u, v, dye))


def case(small: bool) -> Case:
    shape, steps = (23, 37) if small else (2048, 2048), 2
    noise = np.random.default_rng(0).standard_normal((3, *shape), np.float32)
    u, v, dye = (10 * ndimage.gaussian_filter(each, 2, mode="wrap") for each in noise)
    inputs = u, v, dye, 0.1, steps
    wanted = reference(*inputs)

    def check(fields: Any) -> None:
        np.testing.assert_allclose(fields, wanted, atol=1e-4 if small else 2e-3)

    size = f"{shape[1]}x{shape[0]}, {steps} steps"
    return Case("Stable fluids", size, simulate, inputs, check, [Peer("JAX", with_jax)])
