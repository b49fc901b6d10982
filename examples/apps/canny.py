"""Finds the edges in a picture by Canny's method."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import acc
import pictures
from options import positive_number

NONE, WEAK, STRONG = np.arange(3, dtype=np.uint8)
GAUSSIAN = {-2: 1 / 16, -1: 4 / 16, 0: 6 / 16, 1: 4 / 16, 2: 1 / 16}
TAN_22_5 = 2**0.5 - 1


def blur(grey: Any) -> Any:
    across = acc.stencil(lambda w: sum(c * w[0, k] for k, c in GAUSSIAN.items()), grey)
    return acc.stencil(lambda w: sum(c * w[k, 0] for k, c in GAUSSIAN.items()), across)


def sobel(w: Any) -> Any:
    dx = w[-1, 1] + 2 * w[0, 1] + w[1, 1] - (w[-1, -1] + 2 * w[0, -1] + w[1, -1])
    dy = w[1, -1] + 2 * w[1, 0] + w[1, 1] - (w[-1, -1] + 2 * w[-1, 0] + w[-1, 1])
    return acc.sqrt(dx * dx + dy * dy), dx, dy


def ridge(w: Any) -> Any:
    """The gradient's magnitude where it peaks along the gradient, and 0 elsewhere."""
    magnitude, dx, dy = w[0, 0]

    def peaks(i: int, j: int) -> Any:
        return (magnitude > w[-i, -j][0]) & (magnitude >= w[i, j][0])

    is_peak = acc.where(dx * dy > 0, peaks(1, 1), peaks(1, -1))
    is_peak = acc.where(abs(dx) <= TAN_22_5 * abs(dy), peaks(1, 0), is_peak)
    is_peak = acc.where(abs(dy) <= TAN_22_5 * abs(dx), peaks(0, 1), is_peak)
    return acc.where(is_peak, magnitude, 0)


def promote(w: Any) -> Any:
    """A weak edge that touches a strong one is strong."""
    touches = sum(w[i, j] & STRONG for i in (-1, 0, 1) for j in (-1, 0, 1)) != 0
    return acc.where((w[0, 0] == WEAK) & touches, STRONG, w[0, 0])


@acc.jit(contract=True)
def find_edges(grey: Any, low: float, high: float) -> Any:
    """The ridges above `low` that are joined to one above `high`."""
    ridges = acc.stencil(ridge, acc.stencil(sobel, blur(grey)))
    edges = acc.where(ridges > high, STRONG, acc.where(ridges > low, WEAK, NONE))

    def spread(state: Any) -> Any:
        grown = acc.fori_loop(0, 8, lambda _, edges: acc.stencil(promote, edges), state[0])
        return grown, (grown != state[0]).any()

    edges, _ = acc.while_loop(lambda state: state[1], spread, (edges, True))
    return edges == STRONG


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--output", type=Path, default="edges.png")
    parser.add_argument("--low", type=positive_number, default=0.1)
    parser.add_argument("--high", type=positive_number, default=0.3)
    o = parser.parse_args()
    if o.low > o.high:
        parser.error("--low must not exceed --high")
    pictures.write(o.output, find_edges(pictures.read_grey(o.picture), o.low, o.high))


if __name__ == "__main__":
    main()
