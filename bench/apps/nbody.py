"""One step of n bodies, against NumPy in double precision."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nbody import SOFTENING, simulate
from vectors import Vector

from .case import Case, Peer, sample


def accelerations(position: Any, mass: Any, body: int) -> Any:
    apart = position - position[:, [body]]
    return apart @ (mass / (np.square(apart).sum(axis=0) + SOFTENING) ** 1.5)


def _simulate(rsqrt: Callable[[Any], Any], *inputs: Any) -> Any:
    position, velocity, mass, dt, steps = inputs
    for _ in range(steps):
        apart = [p[None] - p[:, None] for p in position]
        closeness = rsqrt(apart[0] ** 2 + apart[1] ** 2 + apart[2] ** 2 + SOFTENING)
        pull = mass * closeness * closeness * closeness
        velocity = [v + (apart[k] * pull).sum(1) * dt for k, v in enumerate(velocity)]
        position = [p + velocity[k] * dt for k, p in enumerate(position)]
    return position, velocity


def with_jax(*inputs: Any) -> Any:
    import jax

    return _simulate(jax.lax.rsqrt, *inputs)


def with_torch(*inputs: Any) -> Any:
    import torch

    return _simulate(torch.rsqrt, *inputs)


def case(small: bool) -> Case:
    count, dt, rng = 203 if small else 2**15, 0.1, np.random.default_rng(0)
    position, velocity = rng.standard_normal((2, 3, count), np.float32)
    mass = rng.random(count, np.float32) * 10 / count

    def check(state: Any) -> None:
        at, exact = sample(count, 256), position.astype(float)
        kicked = velocity[:, at] + dt * np.transpose([accelerations(exact, mass, k) for k in at])
        wanted = [exact[:, at] + dt * kicked, kicked]
        np.testing.assert_allclose(np.array(state)[..., at], wanted, atol=1e-5)

    inputs = [Vector(*position), Vector(*velocity), mass, dt, 1]
    peers = [Peer("JAX", with_jax), Peer("Inductor", with_torch)]
    return Case("n-body", f"{count:,} bodies, 1 step", simulate, inputs, check, peers)
