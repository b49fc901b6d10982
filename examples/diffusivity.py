"""Recovers how well a plate conducts heat at each point, from its temperature at the end of a run.

Adam fits the diffusivity, with gradients that go back through every step of the simulation.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import acc

MOST = 0.25  # The greatest diffusivity for which a step is stable.
RATE, MOMENTUM, MEMORY = 0.1, 0.9, 0.99  # Adam's.
BAR = 30


def inflow(u: Any, k: Any) -> Any:
    sides = (-1, 0), (1, 0), (0, -1), (0, 1)
    return sum((k[side] + k[0, 0]) / 2 * (u[side] - u[0, 0]) for side in sides)


@acc.jit
def simulate(diffusivity: Any, heaters: Any, steps: int) -> Any:
    def step(_: Any, u: Any) -> Any:
        return u + acc.stencil(inflow, u, diffusivity, boundary="wrap") + heaters

    return acc.fori_loop(0, steps, step, acc.zeros_like(heaters))


def bounded(logits: Any) -> Any:
    return MOST / (1 + np.exp(-logits))


def misfit(logits: Any, heaters: Any, observed: Any, steps: int) -> Any:
    error = simulate(bounded(logits), heaters, steps) - observed
    return acc.square(error).sum() / acc.square(observed).sum()


@acc.jit
def improve(state: Any, turn: int, heaters: Any, observed: Any, steps: int) -> Any:
    """The misfit, and the state after one turn of Adam. Turns count from 1."""
    logits, mean, square = state
    loss, slope = acc.value_and_grad(misfit)(logits, heaters, observed, steps)
    mean = MOMENTUM * mean + (1 - MOMENTUM) * slope
    square = MEMORY * square + (1 - MEMORY) * slope * slope
    move = mean / (1 - MOMENTUM**turn) / (acc.sqrt(square / (1 - MEMORY**turn)) + 1e-12)
    return loss, (logits - RATE * move, mean, square)


def make_plate(size: int) -> tuple[Any, Any]:
    """A plate with an insulating disc and a conducting bar, and random heaters and coolers."""
    y, x = (np.indices((size, size)) + 0.5) / size
    disc = np.exp(-((((x - 0.32) ** 2 + (y - 0.35) ** 2) / 0.03) ** 2))
    bar = np.exp(-(((x - 0.72) / 0.1) ** 4) - ((y - 0.55) / 0.3) ** 4)
    heaters = np.random.default_rng(0).standard_normal((size, size), np.float32)
    return bounded(1.2 * (bar - disc)).astype(np.float32), heaters - heaters.mean()


def show_progress(turn: int, turns: int, loss: float) -> None:
    if sys.stderr.isatty():
        line = f"\r[{'#' * (BAR * turn // turns):{BAR}}] {turn}/{turns}, misfit {loss:.2e}"
        print(line, end="\n" if turn == turns else "", file=sys.stderr, flush=True)


def draw(path: Path, *fields: Any) -> None:
    heat = 3 * np.hstack(fields) / MOST
    colours = np.clip(np.dstack([heat, heat - 1, heat - 2]), 0, 1)
    zoom = max(1, 384 // len(heat))
    pixels = np.rint(255 * colours).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)
    try:
        Image.fromarray(pixels).save(path, "PNG")
    except OSError as error:
        sys.exit(f"cannot write {path}: {error}")
    print(f"wrote {path}, with the true field on the left and the recovered one on the right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default="diffusivity.png")
    parser.add_argument("--size", type=int, default=64, help="in cells")
    parser.add_argument("--steps", type=int, default=1000, help="of each simulation")
    parser.add_argument("--turns", type=int, default=300, help="of Adam")
    o = parser.parse_args()
    if min(o.size, o.steps) < 2 or o.turns < 1:
        parser.error("--size and --steps must be at least 2, and --turns at least 1")

    truth, heaters = make_plate(o.size)
    observed = simulate(truth, heaters, o.steps)
    state = tuple(np.zeros_like(truth) for _ in range(3))
    guess = bounded(state[0])
    for turn in range(1, o.turns + 1):
        loss, state = improve(state, turn, heaters, observed, o.steps)
        show_progress(turn, o.turns, float(loss))

    found = bounded(np.asarray(state[0]))
    before, after = (np.linalg.norm(k - truth) / np.linalg.norm(truth) for k in (guess, found))
    print(f"the error in the diffusivity went from {before:.1%} to {after:.1%}")
    draw(o.output, truth, found)


if __name__ == "__main__":
    main()
