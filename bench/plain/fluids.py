"""Fluid dynamics."""

import numpy as np

from .program import program


def bump(rng, n):
    x = np.linspace(-1, 1, n)
    return np.exp(-20 * (x[:, None] ** 2 + x**2)) + 0.01 * rng.random((n, n))


@program(
    lambda rng, n, nt: (1 + bump(rng, n), 1 + bump(rng, n), nt), small=(12, 9), real=(1024, 100)
)
def burgers(u, v, nt, nu=0.01):
    ny, nx = u.shape
    dx, dy = 2 / (nx - 1), 2 / (ny - 1)
    dt = 0.001 * dx * dy / nu
    for _ in range(nt):
        un, vn = u.copy(), v.copy()
        for new, old in ((u, un), (v, vn)):
            c = old[1:-1, 1:-1]
            new[1:-1, 1:-1] = (
                c
                - dt / dx * un[1:-1, 1:-1] * (c - old[1:-1, :-2])
                - dt / dy * vn[1:-1, 1:-1] * (c - old[:-2, 1:-1])
                + nu * dt / dx**2 * (old[1:-1, 2:] - 2 * c + old[1:-1, :-2])
                + nu * dt / dy**2 * (old[2:, 1:-1] - 2 * c + old[:-2, 1:-1])
            )
            new[0, :] = new[-1, :] = 1
            new[:, 0] = new[:, -1] = 1


def relax(psi, omega, h, sweeps):
    for _ in range(sweeps):
        psi[1:-1, 1:-1] = 0.25 * (
            psi[2:, 1:-1]
            + psi[:-2, 1:-1]
            + psi[1:-1, 2:]
            + psi[1:-1, :-2]
            + h * h * omega[1:-1, 1:-1]
        )


@program(lambda rng, n, steps: (n, steps, 100.0), small=(11, 10), real=(513, 30))
def driven_cavity(n, steps, reynolds):
    h = 1.0 / (n - 1)
    dt = min(0.2 * h * h * reynolds, 0.2 * h)
    psi = np.zeros((n, n))
    omega = np.zeros((n, n))
    for _ in range(steps):
        relax(psi, omega, h, 20)
        omega[0, :] = -2 * psi[1, :] / h**2
        omega[-1, :] = -2 * psi[-2, :] / h**2 - 2 / h
        omega[:, 0] = -2 * psi[:, 1] / h**2
        omega[:, -1] = -2 * psi[:, -2] / h**2
        u = (psi[2:, 1:-1] - psi[:-2, 1:-1]) / (2 * h)
        v = -(psi[1:-1, 2:] - psi[1:-1, :-2]) / (2 * h)
        east, west = omega[1:-1, 2:], omega[1:-1, :-2]
        north, south = omega[2:, 1:-1], omega[:-2, 1:-1]
        diffusion = (east + west + north + south - 4 * omega[1:-1, 1:-1]) / (h * h * reynolds)
        omega[1:-1, 1:-1] += dt * (diffusion - (u * (east - west) + v * (north - south)) / (2 * h))
    return psi, omega


CX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
CY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]


def channel(rng, n, steps):
    y, x = np.mgrid[:n, : 2 * n]
    solid = (x - n / 2) ** 2 + (y - n / 2) ** 2 < (n / 5) ** 2
    return WEIGHTS[:, None, None] * (1 + 0.01 * rng.random((9, n, 2 * n))), solid, steps


@program(channel, small=(8, 7), real=(256, 40))
def lattice_boltzmann(f, solid, steps, tau=0.6):
    for _ in range(steps):
        for k in range(9):
            f[k] = np.roll(f[k], (CY[k], CX[k]), axis=(0, 1))
        bounced = f[OPPOSITE]
        rho = f.sum(axis=0)
        ux = np.sum(f * CX[:, None, None], axis=0) / rho
        uy = np.sum(f * CY[:, None, None], axis=0) / rho
        feq = np.empty_like(f)
        for k, (cx, cy, w) in enumerate(zip(CX, CY, WEIGHTS)):
            cu = 3 * (cx * ux + cy * uy)
            feq[k] = rho * w * (1 + cu + 0.5 * cu**2 - 1.5 * (ux**2 + uy**2))
        f += (feq - f) / tau
        f[:] = np.where(solid, bounced, f)
    return np.hypot(ux, uy)


def euler_flux(q, gamma):
    rho, momentum, energy = q
    u = momentum / rho
    p = (gamma - 1) * (energy - 0.5 * rho * u**2)
    return np.array([momentum, momentum * u + p, (energy + p) * u]), np.abs(u) + np.sqrt(
        gamma * p / rho
    )


@program(lambda rng, n, turns: (n, 0.25 * turns / n), small=(40, 15), real=(200_000, 100))
def shock_tube(n, t_end, gamma=1.4):
    x = np.linspace(0, 1, n)
    dx = x[1] - x[0]
    q = np.zeros((3, n))
    q[0] = np.where(x < 0.5, 1.0, 0.125)
    q[2] = np.where(x < 0.5, 1.0, 0.1) / (gamma - 1)
    t = 0
    steps = 0
    while t < t_end:
        flux, speed = euler_flux(q, gamma)
        dt = 0.5 * dx / speed.max()
        if t + dt > t_end:
            dt = t_end - t
        fastest = np.maximum(speed[:-1], speed[1:])
        face = 0.5 * (flux[:, :-1] + flux[:, 1:]) - 0.5 * fastest * (q[:, 1:] - q[:, :-1])
        q[:, 1:-1] -= dt / dx * (face[:, 1:] - face[:, :-1])
        t += dt
        steps += 1
    return q, steps


@program(lambda rng, n, most: (bump(rng, n), 1e-3, most), small=(9, 200), real=(128, 30))
def poisson_sor(source, tol, max_iter, w=1.5):
    n, m = source.shape
    p = np.zeros_like(source)
    for it in range(max_iter):
        worst = 0.0
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                new = 0.25 * (p[i - 1, j] + p[i + 1, j] + p[i, j - 1] + p[i, j + 1] - source[i, j])
                change = w * (new - p[i, j])
                p[i, j] += change
                worst = max(worst, abs(change))
        if worst < tol:
            break
    return p, it + 1
