"""Stirs dye into a fluid by Stam's stable fluids, on a grid that wraps round."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import acc
import pictures
from options import positive_integer, positive_number

SWEEPS = 20


def relax(b: Any, weight: Any, diagonal: Any) -> Any:
    """Solves diagonal * x - weight * (the sum of x's neighbours) = b, by Jacobi's method."""
    x = b
    for _ in range(SWEEPS):
        around = acc.stencil(lambda w: w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1], x, boundary="wrap")
        x = (b + weight * around) * (1 / diagonal)
    return x


def slopes(field: Any) -> Any:
    return acc.stencil(
        lambda w: ((w[0, 1] - w[0, -1]) / 2, (w[1, 0] - w[-1, 0]) / 2), field, boundary="wrap"
    )


def project(u: Any, v: Any) -> Any:
    """Takes from a flow the part that would compress the fluid."""
    dx, dy = slopes(relax(-(slopes(u)[0] + slopes(v)[1]), 1, 4))
    return u - dx, v - dy


def advect(fields: Any, u: Any, v: Any) -> Any:
    """Each cell takes what lay one step upstream, interpolated between four cells."""
    rows, columns = u.shape

    def upstream(row: Any, column: Any) -> Any:
        y, x = -v[row, column], -u[row, column]
        i, j = row + acc.floor(y).astype(int), column + acc.floor(x).astype(int)
        s, t = y - acc.floor(y), x - acc.floor(x)

        def along(field: Any, i: Any) -> Any:
            return (1 - t) * field[i % rows, j % columns] + t * field[i % rows, (j + 1) % columns]

        return [(1 - s) * along(field, i) + s * along(field, i + 1) for field in fields]

    return acc.generate(u.shape, upstream)


@acc.jit(contract=True)
def simulate(u: Any, v: Any, dye: Any, viscosity: float, steps: int) -> Any:
    """u flows along rows and v down columns, in cells for each step."""
    for _ in range(steps):
        u, v = project(*(relax(each, viscosity, 1 + 4 * viscosity) for each in (u, v)))
        u, v, dye = advect((u, v, dye), u, v)
        u, v = project(u, v)
    return u, v, dye


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} Draws a jet that curls up.")
    parser.add_argument("--output", type=Path, default="fluid.png")
    parser.add_argument("--size", type=positive_integer, default=256, help="in cells")
    parser.add_argument("--steps", type=positive_integer, default=300)
    parser.add_argument("--viscosity", type=positive_number, default=0.01)
    o = parser.parse_args()
    y, x = np.indices((o.size, o.size), np.float32) / o.size
    jet = (abs(y - 0.5) < 0.12).astype(np.float32)
    _, _, dye = simulate(jet - 0.4, 0.05 * np.sin(4 * np.pi * x), jet, o.viscosity, o.steps)
    shade = np.asarray(dye)
    pictures.write(o.output, shade**0.7, shade**1.5, 0.25 + 0.3 * shade)


if __name__ == "__main__":
    main()
