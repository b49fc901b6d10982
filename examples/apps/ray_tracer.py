"""Traces rays among shiny spheres, with shadows and reflections."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import acc
import pictures
from options import positive_integer
from vectors import Vector

SUN, SKY = Vector(-0.48, 0.8, -0.36), Vector(0.55, 0.7, 0.95)
AMBIENT = 0.15
NEAR = 0.01  # A ray ignores what is closer, so that it can leave a surface.


class Spheres(NamedTuple):
    centre: Vector
    radius: Any
    colour: Vector
    shine: Any


def first_hit(spheres: Spheres, origin: Vector, direction: Vector) -> Any:
    """How far a ray goes, which may be infinitely far, and the sphere that stops it."""
    nearest, sphere = np.inf, 0
    for k, radius in enumerate(spheres.radius):
        to_centre = spheres.centre.at(k) - origin
        along = to_centre.dot(direction)
        inside = radius**2 - to_centre.dot(to_centre) + along**2
        distance = along - np.sqrt(inside) if inside > 0 else np.inf
        if NEAR < distance < nearest:
            nearest, sphere = distance, k
    return nearest, sphere


def follow(spheres: Spheres, direction: Vector, bounces: int) -> Any:
    """The light that comes to the origin from a direction."""
    origin = light = Vector(*[np.float32(0)] * 3)
    weight = np.float32(1)
    for _ in range(bounces):
        distance, k = first_hit(spheres, origin, direction)
        if distance == np.inf:
            return light + SKY * weight
        origin += direction * distance
        normal = (origin - spheres.centre.at(k)).unit()
        is_lit = first_hit(spheres, origin, SUN)[0] == np.inf
        brightness = AMBIENT + np.where(is_lit, np.maximum(normal.dot(SUN), 0), 0)
        light += spheres.colour.at(k) * (weight * (1 - spheres.shine[k]) * brightness)
        direction -= normal * (2 * direction.dot(normal))
        weight *= spheres.shine[k]
    return light


@acc.jit(contract=True)
def render(spheres: Spheres, height: int, width: int, bounces: int) -> Any:
    """The red, green and blue that an eye at the origin sees, looking along z."""

    def pixel(row: Any, column: Any) -> Any:
        x, y = (acc.astype(n, acc.float32) for n in (2 * column + 1 - width, height - 2 * row - 1))
        return follow(spheres, Vector(x, y, 2 * width).unit(), bounces)

    return acc.generate((height, width), pixel)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default="spheres.png")
    parser.add_argument("--width", type=positive_integer, default=1280)
    parser.add_argument("--height", type=positive_integer, default=720)
    parser.add_argument("--bounces", type=positive_integer, default=4)
    o = parser.parse_args()
    scene = [  # The centre, radius, colour and shine of each. The first is the ground.
        (0, -41, 8, 40, 0.8, 0.8, 0.7, 0.1),
        (0, 0, 8, 1, 0.9, 0.9, 0.9, 0.8),
        (-2.2, -0.3, 7.5, 0.8, 0.9, 0.15, 0.1, 0.25),
        (1.9, -0.5, 6.5, 0.6, 0.1, 0.3, 0.9, 0.25),
        (-0.7, -0.75, 5.5, 0.33, 0.95, 0.75, 0.1, 0.4),
    ]
    x, y, z, radius, red, green, blue, shine = np.array(scene, np.float32).T.copy()
    spheres = Spheres(Vector(x, y, z), radius, Vector(red, green, blue), shine)
    pictures.write(o.output, *render(spheres, o.height, o.width, o.bounces))


if __name__ == "__main__":
    main()
