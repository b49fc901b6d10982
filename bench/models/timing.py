"""Timing the steps of one entrant, within its process."""

import statistics
import time
from typing import NamedTuple

import torch

from .entrants import Settings, make_step

SAMPLES = 5


class Figures(NamedTuple):
    step_seconds: float
    items: int
    compiling_seconds: float
    """What the first step takes beyond a later one."""
    first_loss: float
    last_loss: float


class Trial:
    """Between requests it leaves the memory of its activations to other processes."""

    def __init__(self, model: str, entrant: str, settings: Settings) -> None:
        self._step = make_step(model, entrant, settings)

    def _timed(self, count: int) -> tuple[float, float]:
        start = time.perf_counter()
        loss = [self._step.run() for _ in range(count)][-1].item()
        return (time.perf_counter() - start) / count, loss

    def get_ready(self) -> float:
        """Gives the seconds of the second step, which may compile too."""
        self._first_seconds, self._first_loss = self._timed(1)
        seconds, _ = self._timed(1)
        torch.cuda.empty_cache()
        return seconds

    def measure(self, steps: int) -> Figures:
        self._timed(1)
        times, losses = zip(*(self._timed(steps) for _ in range(SAMPLES)), strict=True)
        torch.cuda.empty_cache()
        each = statistics.median(times)
        compiling = max(self._first_seconds - each, 0)
        return Figures(each, self._step.items, compiling, self._first_loss, losses[-1])
