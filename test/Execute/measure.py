"""What a run costs."""

import gc
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    launches: int
    copies: int
    peak_bytes: int
    leaked_bytes: int


def cost_of(target, run):
    """Counts what `run` does, beyond the memory that was in use before it."""
    gc.collect()
    target.reset_peak()
    before = target.statistics()
    run()
    after = target.statistics()
    return Cost(
        after.launches - before.launches,
        after.copies - before.copies,
        after.peak_bytes - before.live_bytes,
        after.live_bytes - before.live_bytes,
    )


def seconds(target, run):
    """The best of a few runs."""
    times = []
    for _ in range(7):
        start = time.perf_counter()
        run()
        target.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)
