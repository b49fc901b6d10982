"""Tracing a body in such a way that it can be taken back."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from acc._trace import ir, places
from acc.locations import TraceError, located, user_location

from .state import Snapshot, Variable, refusal

_DEEPEST = 64
"""Staged statements within each other. Only a recursion gets that far."""


class RaisedError(TraceError):
    """A staged body has come to a `raise`, which may or may not be reached when it runs."""

    statement: str


def forbid(what: str) -> None:
    """Comes before anything that must happen as often as it does in Python."""
    if (trace := ir.active.get()) and trace.snapshots:
        raise located(
            TraceError, f"this {what}, so it cannot depend on a traced condition or count"
        )


def raising(statement: str) -> None:
    if (trace := ir.active.get()) and trace.snapshots:
        error = located(RaisedError, f"`{statement}` cannot depend on traced values here")
        error.statement = statement
        raise error


def require_no_iterator(snapshot: Snapshot) -> None:
    if snapshot.has_iterator:
        raise refusal("cannot use an iterator or a generator from outside it")


@contextlib.contextmanager
def attempt(roots: Iterable[Any], dead: Iterable[Variable]) -> Iterator[Snapshot]:
    """Unless it succeeds, all that happens in it is undone."""
    trace, snapshot = ir.current(), Snapshot((), dead)
    if len(trace.snapshots) == _DEEPEST:
        raise refusal("cannot be recursive without end; write a loop")
    if trace.unstaged and user_location() in trace.unstaged:
        raise refusal("leaves it open which array is which")
    start = len(trace.journal)
    trace.snapshots.append(snapshot)
    try:
        snapshot.watch(roots)
        require_no_iterator(snapshot)
        yield snapshot
    except BaseException:
        snapshot.restore()
        while len(trace.journal) > start:
            trace.journal.pop()()
        raise
    finally:
        trace.snapshots.pop()
        if not trace.snapshots:
            trace.journal.clear()


@contextlib.contextmanager
def inside(region: ir.Region) -> Iterator[None]:
    """Whatever happens, the arrays from outside have their old elements afterwards."""
    with ir.current().inside(region):
        try:
            yield
        finally:
            places.restore(region)
