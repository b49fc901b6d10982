"""Timing one entrant, in a process of its own and with empty caches."""

import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from .entrants import Settings, make_step

CACHES = "ACC_CACHE_DIR", "CUDA_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"
SAMPLES = 5


def measure(model: str, entrant: str, settings: Settings, steps: int) -> str:
    """The cells of a row. Compiling is what the first step takes beyond a later one."""
    step = make_step(model, entrant, settings)

    def timed(count: int) -> tuple[float, float]:
        start = time.perf_counter()
        loss = [step.run() for _ in range(count)][-1].item()
        return (time.perf_counter() - start) / count, loss

    first, first_loss = timed(1)
    timed(2)
    times, losses = zip(*(timed(steps) for _ in range(SAMPLES)), strict=True)
    each = statistics.median(times)
    speed = f"{1e3 * each:.2f} | {step.items / each:,.0f}"
    return f"{speed} | {first - each:.1f} | {first_loss:.4f} | {losses[-1]:.4f}"


def measure_apart(model: str, entrant: str, settings: Settings, steps: int) -> str:
    spawning = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, spawning) as pool:
        os.environ.update({name: f"{scratch}/{name}" for name in CACHES})
        try:
            return pool.submit(measure, model, entrant, settings, steps).result()
        except Exception as error:
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
            return f"{reason[:100]} | | | |"
