"""Compiles, checks and times drawn programs, within one process."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import acc

from ..machine import MACHINES, Array, Machine
from ..measuring import PEER_TOLERANCE, Bench, Effort, failed, footprint, pytorchs_peak
from ..results import Footprint, Outcome
from .checking import check, reference
from .entrants import EAGER, OURS, Entrant, enter
from .program import Entry


class Rules(NamedTuple):
    """How a suite's programs are compiled by each contender, and what they must give."""

    entrant: Callable[[Any, str, Machine], Entrant]
    reference: Callable[[Any, Machine, Sequence[Array]], Sequence[Array]]


EVERYDAY = Rules(enter, reference)


class Contest:
    """It keeps no arrays between requests, as many such processes share the GPU's memory.

    A request raises only if the process is of no further use.
    """

    def __init__(self, target: str, rules: Rules = EVERYDAY) -> None:
        self._machine, self._rules = MACHINES[target](), rules
        self._entered: dict[str, list[tuple[Outcome, Entrant | None]]] = {}
        self._allocate = acc.jit(lambda size: acc.zeros(size, acc.uint8), target=target)
        self._allocate(1)  # Starts the compiler up, which no program should pay for.

    def _release_memory(self) -> None:
        self._machine.wait()  # Raises if a kernel has left the GPU unusable.
        if self._machine.target == "cuda":
            self._machine.xp.cuda.empty_cache()

    def _first_call_ms(self, program: Entry, entrant: Entrant) -> float:
        stored = program.store(self._machine)
        arguments = entrant.arguments(stored)
        start = time.perf_counter()
        self._machine.wait(entrant.function(*arguments))
        return (time.perf_counter() - start) * 1e3

    def enter(self, program: Entry, name: str) -> None:
        outcome, entrant = Outcome(name), None
        try:
            entrant = self._rules.entrant(program, name, self._machine)
            if name not in EAGER:
                outcome.compile_ms = self._first_call_ms(program, entrant)
        except Exception as failure:
            outcome, entrant = failed(name, failure), None
        self._release_memory()
        self._entered.setdefault(program.name, []).append((outcome, entrant))

    def _our_footprint(self, call: Callable[[], Any]) -> tuple[Footprint, Any]:
        """The peak of a process never falls, so a ballast first brings the live bytes up to it."""
        used = acc.statistics(self._machine.target)
        _ballast = self._allocate(used.peak_bytes - used.live_bytes + 1)
        return footprint(call, self._machine.target)

    def _call(self, name: str, call: Callable[[], Any]) -> tuple[Footprint | None, Any]:
        if name == OURS:
            return self._our_footprint(call)
        if name == "JAX" or self._machine.target != "cuda":
            return None, call()
        peak, result = pytorchs_peak(call, "cuda")
        return Footprint(0, peak), result

    def _checked_call(
        self,
        program: Entry,
        outcome: Outcome,
        entrant: Entrant,
        stored: Sequence[Array],
        wanted: Sequence[Array],
    ) -> Callable[[], Any]:
        call = partial(entrant.function, *entrant.arguments(stored))
        self._machine.wait()
        outcome.footprint, results = self._call(outcome.name, call)
        if entrant.peak_bytes:
            own = outcome.footprint if outcome.name == OURS else None
            launches, peak = (own.launches, own.peak_bytes) if own else (0, 0)
            outcome.footprint = Footprint(launches, peak + entrant.peak_bytes(*call.args))
        self._machine.wait(results)
        least = 0 if outcome.name == OURS else PEER_TOLERANCE
        for result, right in zip(results, wanted, strict=True):
            found = self._machine.adopt(entrant.finish(result))
            error, is_allowed = check(program, found, right, least)
            outcome.error = max(outcome.error, error)
            outcome.result_bytes += found.nbytes
            if not is_allowed:
                outcome.fault = f"wrong result: the error is {error:.2g}"
        return call

    def measure(self, program: Entry, effort: Effort) -> list[Outcome]:
        entered = self._entered.pop(program.name, [])
        self._release_memory()
        stored = program.store(self._machine)
        wanted = self._rules.reference(program, self._machine, stored)
        self._release_memory()
        right = []
        for outcome, entrant in entered:
            try:
                if entrant:
                    call = self._checked_call(program, outcome, entrant, stored, wanted)
                    right += [] if outcome.fault else [(outcome, call)]
            except Exception as failure:
                outcome.fault = failed(outcome.name, failure).fault
        del wanted
        times = Bench(self._machine, {}, (), effort).milliseconds([call for _, call in right])
        for (outcome, _), ms in zip(right, times, strict=True):
            outcome.ms = ms
            outcome.compile_ms = outcome.compile_ms and max(outcome.compile_ms - ms, 0)
        return [outcome for outcome, _ in entered]
