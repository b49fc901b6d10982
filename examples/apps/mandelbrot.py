"""Draws the Mandelbrot set."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import acc
import pictures
from options import positive_integer, positive_number


@acc.jit(contract=True)
def escape_times(size: int, left: float, top: float, pixel: float, depth: int) -> Any:
    """For each pixel c, how often z becomes z² + c before it leaves the disc of radius 2."""

    def escape_time(row: Any, column: Any) -> Any:
        a = left + column.astype(acc.float32) * pixel
        b = top - row.astype(acc.float32) * pixel
        x, y, count = a, b, np.int32(0)
        while (x * x + y * y <= 4) & (count < depth):
            x, y, count = x * x - y * y + a, 2 * x * y + b, count + 1
        return count

    return acc.generate((size, size), escape_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default="mandelbrot.png")
    parser.add_argument("--size", type=positive_integer, default=1024, help="in pixels")
    parser.add_argument("--centre", type=float, nargs=2, default=[-0.7, 0], metavar=("X", "Y"))
    parser.add_argument("--span", type=positive_number, default=3.0)
    parser.add_argument("--depth", type=positive_integer, default=256)
    o = parser.parse_args()
    left, top = o.centre[0] - o.span / 2, o.centre[1] + o.span / 2
    times = np.asarray(escape_times(o.size, left, top, o.span / o.size, o.depth))
    glow = np.sqrt(times % o.depth / o.depth)
    pictures.write(o.output, 2.5 * glow**2, 1.6 * glow, glow**0.5)


if __name__ == "__main__":
    main()
