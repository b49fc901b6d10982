"""Has all entrants compile side by side, each with empty caches, and then times one at a time."""

import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial

import torch

from ..processes import CACHES, LateError, Process, ProcessError, forking, room, side_by_side
from .entrants import Settings
from .timing import SAMPLES, Figures, Trial

Entry = tuple[str, str]
"""A model and an entrant."""

BYTES_EACH = 10 * 10**9
"""About what the largest models take on the GPU."""
PRELOADED = (
    Trial.__module__,
    "torch._inductor.compile_fx",
    *(f"transformers.models.{name}.modeling_{name}" for name in ("gpt2", "llama", "resnet")),
)


class Runner:
    def __init__(self, process: Process, patience: float) -> None:
        self.process, self._patience = process, patience
        self._fault, self._step_seconds = "", 0.0

    @property
    def lacked_memory(self) -> bool:
        return bool(re.search("out of memory|MemoryError|ALLOC.*FAILED", self._fault))

    def _fail(self, fault: str) -> None:
        self._fault = fault
        self.process.stop()

    def get_ready(self) -> None:
        self._fault = ""
        try:
            self.process.start()
            self._step_seconds = self.process.ask("get_ready", seconds=self._patience)
        except LateError:
            self._fail(f"not ready in {self._patience:g} s")
        except ProcessError as failure:
            self._fail(str(failure))

    def measure(self, steps: int) -> Figures | str:
        if self._fault:
            return self._fault
        seconds = round(self._patience + 2 * SAMPLES * steps * self._step_seconds)
        try:
            figures: Figures = self.process.ask("measure", steps, seconds=seconds)
        except ProcessError as failure:
            self._fail(str(failure))
            return self._fault
        return figures


def _at_once(device: str) -> int:
    if device == "cpu":
        return room()
    memory: int = torch.cuda.get_device_properties(0).total_memory
    return min(room(), max(memory // BYTES_EACH, 1))


def measure(
    entries: Sequence[Entry], settings: Settings, steps: int, patience: float
) -> Iterator[tuple[Entry, Figures | str]]:
    """With the figures of each, or its fault. One that lacks memory runs again at the end."""
    began = time.perf_counter()
    os.environ.pop("TORCHINDUCTOR_COMPILE_THREADS", None)  # Inductor is to have all its workers.
    context = forking(PRELOADED, settings.device)
    runners = {
        entry: Runner(Process(partial(Trial, *entry, settings), context, CACHES), patience)
        for entry in entries
    }
    slowest_first = sorted(runners, key=lambda e: ("Inductor" not in e[1], e[1] != "acc"))
    processes = [runner.process for runner in runners.values()]
    with side_by_side(processes, _at_once(settings.device)) as pool:
        list(pool.map(Runner.get_ready, (runners[entry] for entry in slowest_first)))
        print(f"all are ready after {time.perf_counter() - began:.0f} s", file=sys.stderr)
        for entry, runner in runners.items():
            outcome = runner.measure(steps)
            if not runner.lacked_memory:
                yield entry, outcome
        for entry, runner in runners.items():
            if runner.lacked_memory:
                for process in processes:
                    process.stop()
                runner.get_ready()
                yield entry, runner.measure(steps)
