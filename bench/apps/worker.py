"""An application's own process, which keeps its contest between getting ready and being timed."""

import faulthandler
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from .contest import Contest

_entered: list[Contest] = []


def _enter(name: str, small: bool, with_peers: bool, patience: float) -> None:
    """A compiler cannot be interrupted, so a late process shows where it is and exits."""
    began = time.perf_counter()
    if with_peers:
        faulthandler.dump_traceback_later(patience, exit=True)
    try:
        _entered.append(Contest(name, small, with_peers))
    finally:
        faulthandler.cancel_dump_traceback_later()
    print(f"{name} is ready after {time.perf_counter() - began:.1f} s", file=sys.stderr)


def _measure() -> dict[str, Any]:
    return _entered[-1].measure()


class Worker:
    """Making one waits until it is ready. If its peers crash or are late, it goes on alone."""

    def __init__(self, name: str, small: bool, with_peers: bool, patience: float) -> None:
        self._faults = []
        try:
            self._start(name, small, with_peers, patience)
        except BrokenProcessPool:
            if not with_peers:
                raise
            self._faults.append(f"with peers, it crashed or was not ready in {patience:g} s")
            self._start(name, small, False, patience)

    def _start(self, *arguments: Any) -> None:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process.submit(_enter, *arguments).result()

    def measure(self) -> tuple[dict[str, Any], list[str]]:
        """Its row of the table, and what went wrong."""
        row = self._process.submit(_measure).result()
        return row, self._faults + row.pop("faults")
