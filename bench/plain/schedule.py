"""Gets all contenders ready side by side, and then times one at a time."""

import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..measuring import Effort
from ..processes import Context, LateError, Process, ProcessError, side_by_side
from ..results import Outcome
from .clocks import Lap
from .contest import ACC, Contender, Contest, save_reference
from .program import Size

NOT_READY = "not ready"
GRACE_SECONDS = 3.0
"""How long a peer may go on past its limit before its process is ended."""
CHECKING_SECONDS = 60
SHARED_SECONDS = 15
"""After so long, a first call of acc's is put off until it has the GPU to itself."""


@dataclass(frozen=True)
class Setting:
    target: str
    size: Size
    effort: Effort
    patience: float
    """The seconds for getting a program ready, and for any one call."""
    limit_ms: float
    """At which a peer's call is cut off."""
    at_once: int
    context: Context


class Crew:
    """One contender's process for a few programs. If it ends, the others enter a new one."""

    def __init__(
        self,
        contender: Contender,
        names: Sequence[str],
        setting: Setting,
        reference: Callable[[str], Path],
    ) -> None:
        self.names, self._label = names, contender.name
        self._setting, self._reference = setting, reference
        contest = partial(Contest, contender, setting.target, setting.size)
        self.process = Process(contest, setting.context)
        self._first_calls: dict[str, Lap] = {}
        """Of the programs that are in the process."""
        self._faults: dict[str, str] = {}
        self._limit_ms = self._shared_limit_ms = setting.limit_ms
        if not contender.name:
            self._limit_ms = self._shared_limit_ms = math.inf
            if setting.at_once > 1:
                self._shared_limit_ms = min(SHARED_SECONDS, setting.patience / 2) * 1e3

    def _check(self, name: str) -> None:
        self.process.ask("check", self._reference(name), seconds=CHECKING_SECONDS)

    def _enter(self, name: str) -> None:
        if not self.process.is_running:
            self.process.start()
        patience = self._setting.patience
        try:
            first = self.process.ask("enter", name, self._shared_limit_ms, seconds=patience)
        except LateError:
            raise ProcessError(f"{NOT_READY} in {patience:g} s") from None
        if not first.is_cut_off:
            self._check(name)
        self._first_calls[name] = first

    def _leave(self, name: str) -> None:
        self._first_calls.pop(name, None)
        try:
            self.process.ask("leave", name, seconds=CHECKING_SECONDS)
        except ProcessError:
            self.process.stop()
            self._first_calls.clear()

    def get_ready(self) -> None:
        while absent := [n for n in self.names if n not in self._first_calls | self._faults]:
            try:
                self._enter(absent[0])
            except ProcessError as failure:
                self._faults[absent[0]] = str(failure)
                self._leave(absent[0])
        if not self._first_calls:
            self.process.stop()

    def _call(self, name: str, limit_ms: float = math.inf) -> Lap:
        seconds = min(self._limit_ms / 1e3 + GRACE_SECONDS, self._setting.patience)
        try:
            lap: Lap = self.process.ask("call", name, limit_ms, seconds=seconds)
        except LateError:  # It may have been compiling, so this is no bound on its time.
            raise ProcessError(f"{NOT_READY}: a call gave no answer in {seconds:g} s") from None
        return lap

    def _time(self, name: str) -> Outcome:
        """Only a contender that has never finished within its limit is cut off."""
        if name not in self._first_calls:
            self._enter(name)
        first = self._first_calls[name]
        first_ms = first.ms + first.compiling_ms
        if first.is_cut_off:
            alone = self._call(name, limit := self._limit_ms)
            if alone.is_cut_off:
                return Outcome(self._label, fault=f"over {limit:,.0f} ms", over_ms=limit)
            self._check(name)
            first_ms += alone.ms + alone.compiling_ms
        effort = self._setting.effort
        times: list[float] = []
        while len(times) < effort.samples and sum(times) < effort.limit_ms:
            times.append(self._call(name).ms)
        ms = statistics.median(times)
        return Outcome(self._label, ms, compile_ms=max(first_ms - ms, 0))

    def measure(self, name: str) -> Outcome:
        if name in self._faults:
            return Outcome(self._label, fault=self._faults[name])
        try:
            outcome = self._time(name)
        except ProcessError as failure:
            outcome = Outcome(self._label, fault=str(failure))
        self._leave(name)
        return outcome


def _run(process: Process) -> None:
    with closing(process):
        process.start()


def measure(
    names: Sequence[str], peers: Sequence[Contender], setting: Setting
) -> Iterator[tuple[str, list[Outcome]]]:
    """The outcomes of each program, with acc's first. The peers start in the order given."""
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:

        def reference(name: str) -> Path:
            if failure := saved[name].exception():
                raise ProcessError(f"NumPy gave no reference: {failure}")
            return Path(scratch, name)

        savers = [
            Process(partial(save_reference, n, setting.size, Path(scratch, n)), setting.context)
            for n in names
        ]
        crews = []
        for contender in ACC, *peers:
            count = len(names) if contender.is_often_late else min(setting.at_once, len(names))
            crews += [Crew(contender, names[k::count], setting, reference) for k in range(count)]

        with side_by_side([*savers, *(crew.process for crew in crews)], setting.at_once) as pool:
            saved = {n: pool.submit(_run, saver) for n, saver in zip(names, savers, strict=True)}
            list(pool.map(Crew.get_ready, crews))
            wait(saved.values())
            if len(names) > 1:
                print(f"all are ready after {time.perf_counter() - began:.0f} s", file=sys.stderr)
            for name in names:
                yield name, [crew.measure(name) for crew in crews if name in crew.names]
