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

    def try_sphere(k: Any, best: Any) -> Any:
        to_centre = spheres.centre.at(k) - origin
        along = to_centre.dot(direction)
        inside = spheres.radius[k] ** 2 - to_centre.dot(to_centre) + along**2
        distance = acc.cond(inside > 0, lambda: along - acc.sqrt(inside), lambda: acc.inf)
        return acc.where((distance > NEAR) & (distance < best[0]), (distance, k), best)

    return acc.fori_loop(0, spheres.radius.shape[0], try_sphere, (acc.inf, 0))


def follow(spheres: Spheres, direction: Vector, bounces: int) -> Any:
    """The light that comes to the origin from a direction."""

    def bounce(ray: Any) -> Any:
        left, origin, direction, weight, light = ray
        distance, k = first_hit(spheres, origin, direction)

        def reflect() -> Any:
            point = origin + direction * distance
            normal = (point - spheres.centre.at(k)).unit()
            is_lit = first_hit(spheres, point, SUN)[0] == acc.inf
            brightness = AMBIENT + acc.where(is_lit, acc.maximum(normal.dot(SUN), 0), 0)
            scattered = spheres.colour.at(k) * (weight * (1 - spheres.shine[k]) * brightness)
            onward = direction - normal * (2 * direction.dot(normal))
            return left - 1, point, onward, weight * spheres.shine[k], light + scattered

        def escape() -> Any:
            return 0, origin, direction, weight, light + SKY * weight

        return acc.cond(distance < acc.inf, reflect, escape)

    zero = Vector(*np.zeros(3, np.float32))
    start = bounces, zero, direction, np.float32(1), zero
    return acc.while_loop(lambda ray: ray[0] > 0, bounce, start)[-1]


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
