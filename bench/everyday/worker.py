"""A process that holds the contest of a few programs, and is replaced if it crashes or hangs."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from ..measuring import Effort
from ..processes import Process, ProcessError
from ..results import Outcome
from .contest import EVERYDAY, Contest, Rules
from .entrants import OURS
from .program import Entry

E = TypeVar("E", bound=Entry)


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
        self.process = Process(partial(Contest, target, rules))
        self._names, self._patience = (OURS, *peers), patience
        self._faults: dict[str, dict[str, str]] = {program.name: {} for program in programs}

    def close(self) -> None:
        self.process.close()

    def _ask(self, method: str, *arguments: Any) -> Any:
        try:
            return self.process.ask(method, *arguments, seconds=self._patience)
        except ProcessError:
            self.process.stop()
            raise

    def _enter_all(self) -> None:
        for program in self.programs:
            for name in self._names:
                try:
                    if name not in self._faults[program.name]:
                        self._ask("enter", program, name)
                except ProcessError as failure:
                    self._faults[program.name][name] = str(failure)
                    return

    def get_ready(self) -> None:
        while not self.process.is_running:
            self.process.start()
            self._enter_all()

    def measure_next(self, effort: Effort) -> list[Outcome]:
        """acc's outcome comes first."""
        program = self.programs[0]
        try:
            self.get_ready()
            outcomes = self._ask("measure", program, effort)
        except ProcessError as failure:
            return [Outcome(OURS, fault=f"while all were checked and timed: {failure}")]
        finally:
            del self.programs[0]
        outcomes += [Outcome(name, fault=text) for name, text in self._faults[program.name].items()]
        return sorted(outcomes, key=lambda outcome: self._names.index(outcome.name))
