"""Moves bodies that all attract one another."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import acc
import pictures
from options import positive_integer, positive_number
from vectors import Vector

SOFTENING = 0.01  # Added to squared distances, so that close bodies pull finitely.


def accelerations(position: Vector, mass: Any) -> Vector:
    """Written on n x n arrays of pairs, which are never stored."""
    apart = position.at(None, ...) - position.at(..., None)
    pulls = apart * (mass * acc.rsqrt(apart.dot(apart) + SOFTENING) ** 3)
    return Vector(*(pull.sum(axis=1) for pull in pulls))


@acc.jit(contract=True)
def simulate(position: Vector, velocity: Vector, mass: Any, dt: float, steps: int) -> Any:
    """The positions and velocities after steps of the semi-implicit Euler method."""
    for _ in range(steps):
        velocity += accelerations(position, mass) * dt
        position += velocity * dt
    return position, velocity


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} Draws a spinning disc of them.")
    parser.add_argument("--output", type=Path, default="nbody.png")
    parser.add_argument("--bodies", type=positive_integer, default=4096)
    parser.add_argument("--steps", type=positive_integer, default=200)
    parser.add_argument("--dt", type=positive_number, default=0.02)
    o = parser.parse_args()
    x, y, z = np.random.default_rng(0).standard_normal((3, o.bodies), np.float32) / 2
    mass = np.full(o.bodies, 1 / o.bodies, np.float32)
    position, _ = simulate(Vector(x, y, z / 20), Vector(-y, x, 0 * z) * 0.7, mass, o.dt, o.steps)
    counts, _, _ = np.histogram2d(position.y.tolist(), position.x.tolist(), 512, [(-3, 3)] * 2)
    pictures.write(o.output, np.sqrt(counts / 2))


if __name__ == "__main__":
    main()
