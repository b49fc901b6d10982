"""A process that holds the contest of a few programs, and is replaced if it crashes or hangs."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..measuring import Effort, failed
from ..results import Outcome
from .contest import EVERYDAY, Contest, Rules
from .entrants import OURS
from .program import Entry

_STARTING_SECONDS = 120
E = TypeVar("E", bound=Entry)


class WorkerError(Exception):
    """The process has ended."""


def _serve(pipe: Connection, target: str, rules: Rules) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends this process.
    for name in ("ACC_CACHE_DIR", "CUDA_CACHE_PATH"):  # A first call is to find them empty.
        if folder := os.environ.get(name):
            os.environ[name] = tempfile.mkdtemp(dir=Path(folder).parent)
    try:
        contest = Contest(target, rules)
        pipe.send(None)
        while True:
            method, arguments = pipe.recv()
            pipe.send(getattr(contest, method)(*arguments))
    except EOFError:
        pass
    except Exception as failure:
        pipe.send(WorkerError(failed("", failure).fault))


class Worker(Generic[E]):
    """A contender that ends the process is left out of that program when the next one starts."""

    def __init__(
        self,
        programs: Sequence[E],
        target: str,
        peers: Sequence[str],
        patience: float,
        rules: Rules = EVERYDAY,
    ) -> None:
        self.programs = list(programs)
        """Those that are not yet measured."""
        self._target, self._names, self._patience = target, (OURS, *peers), patience
        self._rules = rules
        self._faults: dict[str, dict[str, str]] = {program.name: {} for program in programs}
        self._process: BaseProcess | None = None
        self._lock, self._is_closed = threading.Lock(), False

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        with self._lock:
            if self._is_closed:
                raise WorkerError("the run was cut short")
            self._pipe, theirs = context.Pipe()
            setting = theirs, self._target, self._rules
            self._process = context.Process(target=_serve, args=setting, daemon=True)
            self._process.start()
            theirs.close()
        self._exchange(None, _STARTING_SECONDS)

    def _stop(self) -> None:
        with self._lock:
            if self._process:
                self._process.kill()
                self._process.join(10)
            self._process = None

    def close(self) -> None:
        """Any thread may call this."""
        self._is_closed = True
        self._stop()

    def _exchange(self, request: Any, seconds: float) -> Any:
        try:
            if request:
                self._pipe.send(request)
            is_on_time = self._pipe.poll(seconds)
            answer = self._pipe.recv() if is_on_time else WorkerError(f"took over {seconds:g} s")
        except (EOFError, OSError):
            answer = WorkerError("the process crashed")
        if isinstance(answer, WorkerError):
            self._stop()
            raise answer
        return answer

    def _enter_all(self) -> None:
        for program in self.programs:
            for name in self._names:
                try:
                    if name not in self._faults[program.name]:
                        self._exchange(("enter", (program, name)), self._patience)
                except WorkerError as failure:
                    self._faults[program.name][name] = str(failure)
                    return

    def get_ready(self) -> None:
        while not self._process:
            self._start()
            self._enter_all()

    def measure_next(self, effort: Effort) -> list[Outcome]:
        """acc's outcome comes first."""
        program = self.programs[0]
        try:
            self.get_ready()
            outcomes = self._exchange(("measure", (program, effort)), self._patience)
        except WorkerError as failure:
            return [Outcome(OURS, fault=f"while all were checked and timed: {failure}")]
        finally:
            del self.programs[0]
        outcomes += [Outcome(name, fault=text) for name, text in self._faults[program.name].items()]
        return sorted(outcomes, key=lambda outcome: self._names.index(outcome.name))
