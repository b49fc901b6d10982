"""Checks and times the contenders for a workload, all in the same way.

A sample is the wall time that each call adds to a series made back to back, up to the end of
its work. Contenders take turns, so that drift in the clocks meets all alike.
"""

import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import acc

from . import references
from .machine import Machine, leaves
from .peers import Contender, Peer
from .results import Footprint, Outcome, Result
from .workloads import Workload

# Peers that add in f32 by atomics drift further than acc may.
PEER_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Effort:
    samples: int = 7
    sample_ms: float = 20
    limit_ms: float = 250
    """A contender is sampled no further once it has taken this long."""


def failed(name: str, failure: Exception) -> Outcome:
    return Outcome(name, fault=f"{type(failure).__name__}: {failure}"[:400])


def pytorchs_peak(call: Callable[[], Any], target: str) -> tuple[int, Any]:
    """The most bytes that a call takes from PyTorch's pool on the GPU, with its result."""
    torch = sys.modules.get("torch")
    if target != "cuda" or not torch or not torch.cuda.is_initialized():
        return 0, call()
    torch.cuda.reset_peak_memory_stats()
    before, result = torch.cuda.memory_allocated(), call()
    return torch.cuda.max_memory_allocated() - before, result


def footprint(call: Callable[[], Any], target: str) -> tuple[Footprint, Any]:
    """With the call's result. The peak of a process never falls, so make no call before it.

    A call on tensors takes its memory from PyTorch's pool.
    """
    before = acc.statistics(target)
    lent, result = pytorchs_peak(call, target)
    after = acc.statistics(target)
    peak = after.peak_bytes - before.live_bytes + lent
    return Footprint(after.launches - before.launches, peak), result


class Bench:
    def __init__(
        self, machine: Machine, peers: dict[str, Peer], tunings: Sequence[str], effort: Effort
    ) -> None:
        self.machine, self.peers, self.tunings, self.effort = machine, peers, tunings, effort
        self._compiled_ahead: dict[Callable[..., Any], list[Any]] = {}

    def _timed(self, call: Callable[[], Any], calls: int = 1) -> tuple[float, Any]:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        self.machine.wait(result := call())
        return (time.perf_counter() - start) * 1e3 / calls, result

    def _sample(self, call: Callable[[], Any], calls: int = 1) -> float:
        return self._timed(call, calls)[0]

    def _steady_sample(self, call: Callable[[], Any], calls: int) -> float:
        """Leaves out the delay in starting and ending, which is longest for JAX and Inductor."""
        if calls < 4:
            return self._sample(call, calls)
        one = min(self._sample(call), self._sample(call))
        many = self._sample(call, calls + 1) * (calls + 1)
        return (many - one) / calls if many > one else one

    def _calls_per_sample(self, call: Callable[[], Any]) -> int:
        once = self._sample(call)
        if once < self.effort.sample_ms:  # A second call may still be growing its memory pool.
            once = self._sample(call)
        if once < self.effort.sample_ms / 20:  # Too short to tell from the wait.
            once = self._sample(call, 10)
        return math.ceil(self.effort.sample_ms / once)

    def milliseconds(self, calls: Sequence[Callable[[], Any]]) -> list[float]:
        """The median of each one's samples."""
        counts = [self._calls_per_sample(call) for call in calls]
        samples: list[list[float]] = [[] for _ in calls]
        for _ in range(self.effort.samples):
            for call, count, taken in zip(calls, counts, samples, strict=True):
                if sum(taken) * count < self.effort.limit_ms:
                    taken.append(self._steady_sample(call, count))
        return [statistics.median(taken) for taken in samples]

    def copy_bandwidth(self, n: int) -> float:
        """Bytes read and written in a millisecond, by a copy of n floats at its best."""
        source, destination = self.machine.uniform(n), self.machine.uniform(n)
        copy = partial(self.machine.copy, source, destination)
        return 8 * n / min(self._steady_sample(copy, 20) for _ in range(2 + self.effort.samples))

    def _jit(self, workload: Workload, tuning: str) -> Any:
        options = {"contract": True, "fast_math": workload.fast_math, "tuning": tuning}
        return acc.jit(workload.program, target=self.machine.target, **options)

    def functions(self, workload: Workload) -> list[Any]:
        """One for each tuning. They are new, so that no row's code depends on an earlier row."""
        shared = self._compiled_ahead.get(workload.program)
        return shared or [self._jit(workload, tuning) for tuning in self.tunings]

    def inputs(self, workload: Workload) -> tuple[Any, ...]:
        self.machine.reset()
        inputs = workload.inputs(self.machine)
        self.machine.wait()
        return inputs

    def compile_ahead(self, workloads: Sequence[Workload]) -> None:
        """Runs a third of those that have no peer, with a thread for each program.

        Only running them makes the driver compile the kernels that their shapes choose. Those
        with the same program then share its functions.
        """
        groups: dict[Any, list[Workload]] = {}
        for workload in workloads:
            if workload.peers == ():
                self._compiled_ahead[workload.program] = self.functions(workload)
                for function in self.functions(workload):
                    groups.setdefault(function, []).append(workload)

        def warm(function: Any) -> None:
            for workload in groups[function][::3]:
                self.machine.wait(function(*workload.inputs(self.machine)))

        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 12)) as pool:
            for function in groups:
                pool.submit(warm, function)  # A failure shows again when it is measured.

    def _first_call(self, contender: Contender, wanted: Any, floor: float) -> Outcome:
        try:
            first_ms, result = self._timed(contender.call)
            found = [self.machine.adopt(leaf) for leaf in leaves(contender.finish(result))]
            error = references.error(found, wanted, floor)
        except Exception as failure:
            return failed(contender.name, failure)
        traffic = sum(array.nbytes for array in found)
        return Outcome(contender.name, error=error, compile_ms=first_ms, result_bytes=traffic)

    def _race(
        self, workload: Workload, inputs: tuple[Any, ...], contenders: Sequence[Contender]
    ) -> list[Outcome]:
        wanted = (workload.reference or references.of(workload.program))(*inputs)
        self.machine.trim()
        outcomes = []
        for k, contender in enumerate(contenders):
            self.machine.wait()
            outcome = self._first_call(contender, wanted, workload.floor)
            tolerance = workload.tolerance if k < len(self.tunings) else PEER_TOLERANCE
            if outcome.error > tolerance:
                outcome.fault = f"wrong result: the error is {outcome.error:.2g}"
            outcomes.append(outcome)
        del wanted

        running = [(c, o) for c, o in zip(contenders, outcomes, strict=True) if o.compile_ms]
        times = self.milliseconds([contender.call for contender, _ in running])
        for (_, outcome), ms in zip(running, times, strict=True):
            outcome.ms, outcome.compile_ms = ms, max((outcome.compile_ms or 0) - ms, 0)
        return outcomes

    def run(self, workload: Workload, *, time_compiler: bool = False) -> Result:
        inputs, functions = self.inputs(workload), self.functions(workload)
        if len(functions) > 1:
            with ThreadPoolExecutor() as pool:  # A failure shows again in the first call.
                for function in functions:
                    pool.submit(function.explain, *inputs)

        pairs = zip(self.tunings, functions, strict=True)
        ours = [Contender(tuning, partial(function, *inputs)) for tuning, function in pairs]
        theirs: list[Contender] = []
        absent = []
        for name, peer in self.peers.items():
            try:
                if workload.peers is None or name in workload.peers:
                    theirs += peer(workload.program.__name__, inputs)
            except Exception as failure:
                absent.append(failed(name, failure))
        outcomes = self._race(workload, inputs, ours + theirs) + absent

        first = outcomes[0]
        is_cold = len(functions) == 1 and functions[0].cache_info().compiles > 0
        if time_compiler and is_cold and first.ms:
            again = partial(self._jit(workload, self.tunings[0]), *inputs)
            first.cached_ms = max(self._sample(again) - first.ms, 0)
        else:
            for outcome in outcomes[: len(ours)]:
                outcome.compile_ms = None
        traffic = sum(getattr(array, "nbytes", 0) for array in inputs)
        traffic += max(outcome.result_bytes for outcome in outcomes[: len(ours)])
        return Result(workload.name, traffic, outcomes[: len(ours)], outcomes[len(ours) :])

    def run_once(self, workload: Workload) -> None:
        """One call for each tuning, and nothing else, between the profiler's start and stop."""
        inputs = self.inputs(workload)
        for function in self.functions(workload):
            with self.machine.profiled():
                self.machine.wait(function(*inputs))
