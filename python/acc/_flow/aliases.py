"""The arrays that a result of a branch or a loop may be.

After `y = a if c else b`, `y` is one of two arrays in Python, but a third value in the program.
That makes no difference until one of them is updated, and from then on the others are in doubt.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from acc import trees
from acc._call import interop
from acc._trace import ir, places
from acc._trace.places import Access, Check, Owner
from acc._trace.tracer import Tracer
from acc._trace.values import lift
from acc.locations import Location, TraceError, user_location

from .state import Variable, are_same, refusal

_ADVICE = "assign a copy, as in `y = x.copy()`, or the elements, as in `y[...] = x`"


def owner_of(value: Any) -> Owner | None:
    """None unless it is an array that something could update."""
    if type(value) is not Tracer and not (interop.is_array(value) and value.ndim):
        return None
    owner = places.owner_of(lift(value))
    return None if owner.access is Access.IMMUTABLE else owner


def reach(owner: Owner | None) -> set[Owner]:
    """It, and all that may share its memory."""
    return {owner, *owner.sharers()} if owner else set()


class UndecidedError(TraceError):
    """It would not have arisen if Python had run the statement itself."""

    def __init__(self, statement: Location, message: str) -> None:
        super().__init__(f"{statement}: error: {message}")
        self.statement = statement

    def __reduce__(self) -> Any:
        return TraceError, self.args


def undecided() -> Check:
    where = user_location()

    def refuse() -> None:
        raise UndecidedError(
            where,
            "after this statement two arrays may or may not be the same, and one is needed after"
            f" the other has been updated; {_ADVICE}",
        )

    return refuse


def shared() -> TraceError:
    return refusal(f"updates an array that may or may not be the same as another; {_ADVICE}")


def link(result: Tracer, others: Iterable[Owner], check: Check) -> None:
    if owner := owner_of(result):
        for other in others:
            owner.aliases[other] = other.aliases[owner] = check


def link_branch(results: Sequence[Tracer], paths: Sequence[Sequence[Any]]) -> None:
    """Each path has the value that it gives for each result."""
    check, owners = undecided(), [*map(owner_of, results)]
    reached = [[(each, reach(each)) for each in map(owner_of, values)] for values in paths]
    for path in reached:
        for result, (_, others) in zip(results, path, strict=True):
            link(result, others, check)
        for j, k in itertools.combinations(range(len(results)), 2):
            if path[j][0] in path[k][1] and (owner := owners[k]):
                link(results[j], [owner], check)


def require_intact(containers: Collection[Any], changed: Iterable[Variable]) -> None:
    """The containers are those for which a result holds a copy."""
    if any(each.holder is x for each in changed for x in containers):
        raise refusal("cannot both change a list or a dict and choose between it and another")


def freeze(originals: Collection[Any], results: Any) -> None:
    """In Python, a list or a dict among the results may be one of the originals.

    So a later change to either would have to reach the other.
    """
    if not originals:
        return
    copies = [x for x in trees.containers(results) if not isinstance(x, tuple)]
    frozen = [(x, [*trees.children_of(x)]) for x in (*originals, *copies)]
    where = user_location()

    def check() -> None:
        if not all(are_same([*trees.children_of(x)], items) for x, items in frozen):
            raise UndecidedError(
                where,
                "this statement chooses between lists or dicts, and one of them is changed later;"
                " choose between copies of them",
            )

    trace = ir.current()
    trace.final_checks.append(check)
    trace.journal.append(trace.final_checks.pop)
