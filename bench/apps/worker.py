"""An application's own process, which keeps its contest between getting ready and being timed."""

import faulthandler
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from ..measuring import Effort
from ..results import Outcome, Result
from .contest import Contest

_entered: list[Contest] = []


def _enter(name: str, target: str, small: bool, with_peers: bool, patience: float) -> None:
    """A compiler cannot be interrupted, so a late process shows where it is and exits."""
    began = time.perf_counter()
    if with_peers:
        faulthandler.dump_traceback_later(patience, exit=True)
    try:
        _entered.append(Contest(name, target, small, with_peers))
    finally:
        faulthandler.cancel_dump_traceback_later()
    print(f"{name} is ready after {time.perf_counter() - began:.1f} s", file=sys.stderr)


def _measure(effort: Effort) -> Result:
    return _entered[-1].measure(effort)


class Worker:
    """Making one waits until it is ready. If its peers crash or are late, it goes on alone."""

    def __init__(
        self, name: str, target: str, small: bool, with_peers: bool, patience: float
    ) -> None:
        self._absent = []
        try:
            self._start(name, target, small, with_peers, patience)
        except BrokenProcessPool:
            if not with_peers:
                raise
            fault = f"crashed or were not ready in {patience:g} s"
            self._absent.append(Outcome("the peers", fault=fault))
            self._start(name, target, small, False, patience)

    def _start(self, *arguments: Any) -> None:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process.submit(_enter, *arguments).result()

    def measure(self, effort: Effort) -> Result:
        result = self._process.submit(_measure, effort).result()
        result.peers += self._absent
        return result
