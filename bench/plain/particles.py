"""Particles."""

import math

import numpy as np

from .program import program


def accelerations(pos, mass, softening):
    d = pos[None, :, :] - pos[:, None, :]
    r2 = (d**2).sum(axis=-1) + softening**2
    return np.einsum("ijk,ij,j->ik", d, r2**-1.5, mass)


@program(
    lambda rng, n, steps: (
        rng.normal(size=(n, 3)),
        rng.normal(size=(n, 3)),
        rng.random(n) / n,
        steps,
    ),
    small=(7, 9),
    real=(1000, 10),
)
def leapfrog(pos, vel, mass, steps, dt=0.01):
    vel -= np.average(vel, axis=0, weights=mass)
    a = accelerations(pos, mass, 0.1)
    kinetic = np.zeros(steps)
    for i in range(steps):
        vel += a * dt / 2
        pos += vel * dt
        a = accelerations(pos, mass, 0.1)
        vel += a * dt / 2
        kinetic[i] = 0.5 * np.sum(mass[:, None] * vel**2)
    return kinetic


def lattice(rng, side):
    cells = np.indices((side,) * 3).reshape(3, -1).T
    return 1.1 * cells + 0.1 * rng.random(cells.shape), 1.1 * side


@program(lattice, small=(3,), real=(8,))
def lennard_jones(pos, box, cutoff=1.6):
    n = pos.shape[0]
    force = np.zeros((n, 3))
    energy = 0.0
    for i in range(n - 1):
        for j in range(i + 1, n):
            d = pos[i] - pos[j]
            d -= box * np.round(d / box)
            r2 = d @ d
            if r2 >= cutoff**2:
                continue
            inv6 = 1 / r2**3
            energy += 4 * inv6 * (inv6 - 1)
            f = 24 * inv6 * (2 * inv6 - 1) / r2 * d
            force[i] += f
            force[j] -= f
    return force, energy


@program(
    lambda rng, n, cells, steps: (rng.random(n) * cells, rng.normal(size=n), cells, steps),
    small=(50, 8, 7),
    real=(1_000_000, 512, 10),
)
def particle_in_cell(x, v, cells, steps, dt=0.1):
    for _ in range(steps):
        left = x.astype(np.int64)
        right = (left + 1) % cells
        w = x - left
        rho = np.zeros(cells)
        np.add.at(rho, left, 1 - w)
        np.add.at(rho, right, w)
        field = np.cumsum(rho / rho.mean() - 1)
        field -= field.mean()
        v += dt * (field[left] * (1 - w) + field[right] * w)
        x = np.mod(x + dt * v, cells)
    return x, v


@program(
    lambda rng, n, steps: (rng.random((n, 2)), rng.normal(size=(n, 2)), steps),
    small=(20, 15),
    real=(500_000, 30),
)
def bouncing_balls(pos, vel, steps, dt=0.05):
    bounces = 0
    for _ in range(steps):
        vel[:, 1] -= 9.81 * dt
        pos += dt * vel
        outside = (pos < 0) | (pos > 1)
        vel[outside] *= -0.9
        np.clip(pos, 0, 1, out=pos)
        bounces += np.count_nonzero(outside)
    return bounces


@program(
    lambda rng, n, sweeps: (rng.choice([-1, 1], (n, n)), rng.random((sweeps, n, n)), 0.4),
    small=(7, 3),
    real=(128, 15),
)
def ising(spins, noise, beta):
    n = len(spins)
    accepted = 0
    for u in noise:
        for i in range(n):
            for j in range(n):
                around = (
                    spins[i - 1, j]
                    + spins[(i + 1) % n, j]
                    + spins[i, j - 1]
                    + spins[i, (j + 1) % n]
                )
                delta = 2 * spins[i, j] * around
                if delta <= 0 or u[i, j] < math.exp(-beta * delta):
                    spins[i, j] *= -1
                    accepted += 1
    return accepted / noise.size, spins.mean()
