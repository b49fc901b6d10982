"""Stencils of weather and ocean models."""

import math

import numpy as np

from .program import program


def ddx(a, dx):
    return (np.roll(a, -1, axis=1) - np.roll(a, 1, axis=1)) / (2 * dx)


def ddy(a, dy):
    return (np.roll(a, -1, axis=0) - np.roll(a, 1, axis=0)) / (2 * dy)


@program(lambda rng, n, steps: (100 + rng.random((n, n)), steps), small=(10, 12), real=(768, 50))
def shallow_water(h, steps, dx=1e4, dt=20.0, g=9.81, coriolis=1e-4):
    u = np.zeros_like(h)
    v = np.zeros_like(h)
    energy = np.empty(steps)
    for n in range(steps):
        u, v = u + dt * (coriolis * v - g * ddx(h, dx)), v - dt * (coriolis * u + g * ddy(h, dx))
        h = h - dt * (ddx(h * u, dx) + ddy(h * v, dx))
        energy[n] = 0.5 * np.mean(h * (u**2 + v**2) + g * h**2)
    return h, energy


def laplacian(a):
    return (
        a[:, 2:, 1:-1] + a[:, :-2, 1:-1] + a[:, 1:-1, 2:] + a[:, 1:-1, :-2] - 4 * a[:, 1:-1, 1:-1]
    )


def fill_halo(a, width):
    a[:, :width, :] = a[:, -2 * width : -width, :]
    a[:, -width:, :] = a[:, width : 2 * width, :]
    a[:, :, :width] = a[:, :, -2 * width : -width]
    a[:, :, -width:] = a[:, :, width : 2 * width]


@program(
    lambda rng, nz, n, steps: (rng.random((nz, n, n), dtype=np.float32), steps),
    small=(3, 10, 8),
    real=(64, 256, 20),
)
def hyperdiffusion(field, steps, alpha=1 / 32):
    out = np.copy(field)
    for step in range(steps):
        fill_halo(field, 2)
        out[:, 2:-2, 2:-2] = field[:, 2:-2, 2:-2] - alpha * laplacian(laplacian(field))
        if step < steps - 1:
            field, out = out, field
    return out


@program(
    lambda rng, n, nz: (280 + rng.random((n, n, nz)), rng.random((n, n, nz + 1)), 0.7),
    small=(4, 11),
    real=(256, 80),
)
def vertical_mixing(temperature, diffusivity, r):
    nz = temperature.shape[2]
    upper = np.ndarray(temperature.shape, dtype=temperature.dtype)
    rhs = np.ndarray(temperature.shape, dtype=temperature.dtype)
    for k in range(nz):
        a = -r * diffusivity[:, :, k] if k > 0 else 0.0
        c = -r * diffusivity[:, :, k + 1] if k < nz - 1 else 0.0
        b = 1 - a - c
        if k == 0:
            upper[:, :, k] = c / b
            rhs[:, :, k] = temperature[:, :, k] / b
        else:
            pivot = 1.0 / (b - a * upper[:, :, k - 1])
            upper[:, :, k] = c * pivot
            rhs[:, :, k] = (temperature[:, :, k] - a * rhs[:, :, k - 1]) * pivot
    temperature[:, :, -1] = rhs[:, :, -1]
    for k in range(nz - 2, -1, -1):
        temperature[:, :, k] = rhs[:, :, k] - upper[:, :, k] * temperature[:, :, k + 1]


@program(
    lambda rng, n, steps: (
        rng.random((n, n)),
        rng.normal(size=(n, n)),
        rng.normal(size=(n, n)),
        steps,
    ),
    small=(9, 7),
    real=(768, 15),
)
def semi_lagrangian(tracer, u, v, steps):
    ny, nx = tracer.shape
    rows, columns = np.mgrid[0:ny, 0:nx]
    for _ in range(steps):
        y = (rows - 0.8 * v) % ny
        x = (columns - 0.8 * u) % nx
        j0, i0 = np.floor(y).astype(int), np.floor(x).astype(int)
        j1, i1 = (j0 + 1) % ny, (i0 + 1) % nx
        wy, wx = y - j0, x - i0
        below = (1 - wx) * tracer[j0, i0] + wx * tracer[j0, i1]
        above = (1 - wx) * tracer[j1, i0] + wx * tracer[j1, i1]
        tracer = (1 - wy) * below + wy * above
    return tracer


def saturation(t, p):
    if t > 273.15:
        e = 611.2 * math.exp(17.67 * (t - 273.15) / (t - 29.65))
    else:
        e = 611.2 * math.exp(22.46 * (t - 273.15) / (t - 0.53))
    return 0.622 * e / (p - e)


def soundings(rng, columns, nz):
    t = np.linspace(230, 300, nz) + rng.normal(size=(columns, nz))
    return t, 0.01 * rng.random((columns, nz)), np.linspace(2e4, 1e5, nz)


@program(soundings, small=(7, 9), real=(5000, 60))
def condensation(t, q, pressure):
    ncol, nlev = t.shape
    rain = np.zeros(ncol)
    for i in range(ncol):
        falling = 0
        for k in range(nlev):
            excess = q[i, k] - saturation(t[i, k], pressure[k])
            if excess > 0:
                change = 0.3 * excess
            elif falling > 0:
                change = -min(falling, -0.1 * excess)
            else:
                continue
            q[i, k] -= change
            t[i, k] += 2490.0 * change
            falling += change
        rain[i] = falling
    return rain


@program(
    lambda rng, members, steps: (8 + 0.1 * rng.normal(size=(members, 40)), steps),
    small=(3, 20),
    real=(1000, 200),
)
def lorenz96(x, steps, dt=0.005, forcing=8.0):
    def tendency(x):
        return (np.roll(x, -1, 1) - np.roll(x, 2, 1)) * np.roll(x, 1, 1) - x + forcing

    spread = []
    for _ in range(steps):
        k1 = tendency(x)
        k2 = tendency(x + dt / 2 * k1)
        k3 = tendency(x + dt / 2 * k2)
        k4 = tendency(x + dt * k3)
        x = x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        spread.append(x.std(axis=0).mean())
    return x, np.array(spread)
