"""The arrays that a function uses but is not given, which become further inputs of its program.

The program reads them after the whole function has been traced. So unless a rehearsal has shown
that the function leaves an array alone, it gets a copy from the time of each use.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from acc._trace import ir, places
from acc._trace.tracer import Tracer
from acc.locations import TraceError, located

from . import devices
from .arguments import Kind, kind_of
from .state import Placeholder


class Capture(NamedTuple):
    array: Any
    """What the program is given."""
    kind: Kind
    tracer: Tracer
    memory: Callable[[], Any]
    """The array whose memory it stands for, or None once nothing else has that."""
    is_lent: bool

    def require_unshared(self) -> None:
        if not self.is_lent and self.memory() is not None:
            raise located(
                TraceError,
                "this array is captured or made by NumPy, so it can take traced values only if"
                " acc alone computes with it and the function has no other effects; make it with"
                " acc's functions, or pass it as an argument, by itself or in a list or dict",
            )


def _base(array: Any) -> Any:
    while isinstance(array, np.ndarray) and isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _snapshot(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np.array(array, order="C") if _base(array).flags.writeable else array
    if (library := devices.library_of(array)) == "torch":
        # The copy also serves the uses that follow a `no_grad` block.
        with sys.modules["torch"].enable_grad():
            return array.clone()
    return array.copy() if library else array


def have_same_elements(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        return False
    if isinstance(first, np.ndarray):
        return bool(first.tobytes() == second.tobytes())
    is_equal = (first == second) & (1 / first == 1 / second)
    return bool((is_equal | ((first != first) & (second != second))).all())


class Captures:
    def __init__(self, lent: Collection[int] = ()) -> None:
        self.lent = lent
        """The `id` of each array that needs no copy."""
        self._latest: dict[int, tuple[Callable[[], Any], Capture]] = {}
        self.all: list[Capture] = []
        self.hosts: dict[ir.Value, Any] = {}
        """The parameters whose elements NumPy has, each with the array or its placeholder."""

    def capture(self, given: Any) -> Tracer:
        is_lent = type(given) is Placeholder or id(given) in self.lent
        array = given.original if type(given) is Placeholder else given
        if id(array) in self._latest:
            original, known = self._latest[id(array)]
            if original() is array and have_same_elements(known.array, array):
                return known.tracer
        kind = kind_of(array)
        assert kind is not None
        kept = array if is_lent else _snapshot(array)
        original = memory = lambda: array
        if kept is not array:
            original = weakref.ref(array)
            is_whole = isinstance(array, np.ndarray) and _base(array).flags.owndata
            memory = weakref.ref(_base(array)) if is_whole else memory
        capture = Capture(kept, kind, kind.declare(array), memory, is_lent)
        if not is_lent and capture.tracer.place:
            places.owner_of(capture.tracer).before_store = capture.require_unshared
        if capture.tracer.place:
            owner = places.owner_of(capture.tracer)
            owner.depth, owner.is_input = 0, True
        if type(array) is np.ndarray and array.ndim:
            self.hosts[capture.tracer.value] = given if is_lent else kept
        self._latest[id(array)] = original, capture
        self.all.append(capture)
        return capture.tracer

    def release(self) -> list[Capture]:
        """Gives them up, so that a trace which is kept keeps no array alive."""
        captures, self.all, self._latest, self.hosts = self.all, [], {}, {}
        return captures
