"""Runs the heat equation in a block with cold walls, until the temperature settles."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import acc
import pictures
from options import positive_integer, positive_number

RATE = 0.16  # The time step, which is stable below 1/6.
ROUND = 50  # The steps between tests for convergence.


def laplacian(w: Any) -> Any:
    around = w[-1, 0, 0] + w[1, 0, 0] + w[0, -1, 0] + w[0, 1, 0] + w[0, 0, -1] + w[0, 0, 1]
    return around - 6 * w[0, 0, 0]


@acc.jit(contract=True)
def settle(source: Any, tolerance: float, most_steps: int) -> Any:
    """The temperature once a round moves it by at most `tolerance` of its peak, and the steps."""
    u, steps = np.zeros_like(source), 0
    while steps < most_steps:
        old = u
        for _ in range(ROUND):
            u = u + RATE * (acc.stencil(laplacian, u, boundary=acc.constant(0)) + source)
        steps += ROUND
        if not abs(u - old).max() > tolerance * abs(u).max():
            break
    return u, steps


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} Draws a cut through two heaters.")
    parser.add_argument("--output", type=Path, default="heat.png")
    parser.add_argument("--size", type=positive_integer, default=64, help="in cells")
    parser.add_argument("--tolerance", type=positive_number, default=1e-4)
    parser.add_argument("--most-steps", type=positive_integer, default=1_000_000)
    o = parser.parse_args()
    z, y, x = (np.indices((o.size,) * 3, np.float32) + 0.5) / o.size
    source = sum(np.exp(-200 * ((x - c) ** 2 + (y - c) ** 2 + (z - 0.5) ** 2)) for c in (0.3, 0.6))
    temperature, steps = map(np.asarray, settle(source, o.tolerance, o.most_steps))
    outcome = "settled" if steps < o.most_steps else "stopped"
    print(f"{outcome} after {steps} steps, with a peak of {temperature.max():.4g}")
    cut = 3 * temperature[o.size // 2] / temperature.max()
    pictures.write(o.output, cut, cut - 1, cut - 2)


if __name__ == "__main__":
    main()
