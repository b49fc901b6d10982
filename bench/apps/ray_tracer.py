"""The ray tracer, against one on whole arrays. That is NumPy's reference, and JAX's entry."""

from typing import Any

import numpy as np

from ray_tracer import AMBIENT, NEAR, SKY, SUN, Spheres, render
from vectors import Vector

from .case import Case, Peer, sample


def trace(xp: Any, spheres: Any, rows: Any, height: int, width: int, bounces: int) -> Any:
    """Vectors lie along the first axis. A ray that escapes goes on with no weight."""
    centre, radius, colour, shine = map(xp.asarray, spheres)
    sun, sky = (xp.asarray(each)[:, None, None] for each in (SUN, SKY))

    def dot(a: Any, b: Any) -> Any:
        return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]

    def distances(origin: Any, direction: Any) -> Any:
        to_centre = [centre[k][:, None, None] - origin[k] for k in range(3)]
        along = dot(to_centre, direction)
        inside = radius[:, None, None] ** 2 - dot(to_centre, to_centre) + along**2
        distance = along - xp.sqrt(xp.maximum(inside, 0))
        return xp.where((inside > 0) & (distance > NEAR), distance, xp.inf)

    x, y = xp.meshgrid(2.0 * xp.arange(width) + 1 - width, height - 2.0 * rows - 1)
    direction = xp.stack([x, y, xp.full_like(x, 2 * width)])
    direction /= xp.sqrt(dot(direction, direction))
    origin, light, weight = xp.zeros_like(direction), xp.zeros_like(direction), xp.ones_like(x)
    for _ in range(bounces):
        each = distances(origin, direction)
        k, is_hit = each.argmin(axis=0), each.min(axis=0) < xp.inf
        origin = origin + direction * xp.where(is_hit, each.min(axis=0), 0)
        normal = origin - centre[:, k]
        normal /= xp.sqrt(dot(normal, normal))
        is_lit = distances(origin, sun).min(axis=0) == xp.inf
        brightness = AMBIENT + is_lit * xp.maximum(dot(normal, sun), 0)
        light = light + weight * xp.where(is_hit, colour[:, k] * (1 - shine[k]) * brightness, sky)
        weight = weight * is_hit * shine[k]
        direction = direction - 2 * dot(direction, normal) * normal
    return light


def with_jax(spheres: Any, height: int, width: int, bounces: int) -> Any:
    import jax.numpy as jnp

    return trace(jnp, spheres, jnp.arange(height), height, width, bounces)


def case(small: bool) -> Case:
    count, height, width, bounces = (12, 35, 51, 3) if small else (64, 1080, 1920, 4)
    low, high = [-4, -2, 7, 0.3, 0, 0, 0, 0.1], [4, 2, 12, 0.9, 1, 1, 1, 0.7]
    scene = np.random.default_rng(0).uniform(low, high, (count, 8)).astype(np.float32).T.copy()
    spheres = Spheres(Vector(*scene[:3]), scene[3], Vector(*scene[4:7]), scene[7])
    rows = sample(height, 35)
    wanted = trace(np, spheres, rows, height, width, bounces)

    def check(planes: Any) -> None:
        """Rounding decides whether a few grazing rays hit."""
        is_wrong = ~(abs(np.array(planes)[:, rows] - wanted) < 1 / 255)
        np.testing.assert_array_less(is_wrong.mean(), 0.002)

    size = f"{width}x{height}, {count} spheres, {bounces} bounces"
    inputs = [spheres, height, width, bounces]
    return Case("Ray tracer", size, render, inputs, check, [Peer("JAX", with_jax)])
