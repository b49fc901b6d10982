"""`sum(f(x) for x in xs)` and its kin, and list comprehensions, which are loops too."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from acc._flow import branches
from acc._flow.calls import callee
from acc._trace import integers, ir, knowledge
from acc._trace.tracer import Tracer
from acc._trace.values import require

from . import statements
from .sequences import Counted, counted

Term: TypeAlias = Callable[[Any], Any]

_MOST_UNROLLED = 32


def reduce(function: Any, iterable: Any, term: Term, is_lazy: bool, *skips: Term) -> Any:
    """`is_lazy` tells a generator from a list. An item is left out if one of `skips` says so."""
    is_builtin = any(function is each for each in ([sum] if skips else [sum, min, max, any, all]))
    if not is_builtin or ir.active.get() is None or (function in (any, all) and not is_lazy):
        terms = (term(item) for item in iterable if not any(skip(item) for skip in skips))
        return callee(function)(terms if is_lazy else [*terms])
    if function in (any, all):
        return _quantify(function is all, iterable, term)
    return _add(iterable, term, skips) if function is sum else _extreme(function, iterable, term)


def choose(function: Any, iterable: Any, key: Term | None) -> Any:
    """`max(iterable, key=key)`, or the same with `min`."""
    items = counted(iterable) if ir.active.get() else None
    is_listed = type(iterable) in (list, tuple) and iterable and ir.active.get()
    if (
        key is None
        or (function is not max and function is not min)
        or (items is None and not is_listed)
    ):
        return callee(function)(iterable, key=key)
    if items is not None:
        require(items.count > 0, f"{function.__name__} is given an empty sequence")
    best = iterable[0] if items is None else items.item(0)
    record = callee(key)(best)

    def turn(item: Any) -> None:
        nonlocal best, record
        score, kept = callee(key)(item), (best, record)
        beats = branches.truth(score > record if function is max else score < record)
        best, record = branches.branch(
            beats, lambda: (item, score), lambda: kept, [item, score, kept]
        )

    if items is None or (type(record) is not Tracer and type(items.count) is int):
        for item in iterable[1:] if items is None else itertools.islice(items, 1, None):
            turn(item)
    else:
        statements.run(Counted(items.count - 1, lambda k: items.item(k + 1)), turn)
    return best


def collect(iterable: Any, term: Term, *skips: Term) -> Any:
    """A list comprehension. It becomes a loop if it is long and from arrays, or depends on data."""
    items = counted(iterable) if ir.active.get() and not ir.current().region.scalar_op else None
    if items is None:
        return [term(item) for item in iterable if not any(skip(item) for skip in skips)]
    found: Any = []

    def add(item: Any, skip: Term | None = None, *others: Term) -> None:
        if skip is None:
            found.append(term(item))
        else:
            branches.branch(skip(item), lambda: None, lambda: add(item, *others), [add])

    def turn(item: Any) -> None:
        nonlocal found  # The loop may put a traced list in its place.
        add(item, *skips)

    start, count = 0, knowledge.value_of(items.count)
    for item in () if count is None else iterable:
        tests = (branches.settled(skip(item)) for skip in skips)
        is_skipped = next((each for each in tests if each is not False), False)
        is_long = count > _MOST_UNROLLED and len(found) == 1 == start and not skips
        if type(is_skipped) is Tracer or (is_long and _is_from_arrays(found[0])):
            break
        found += [] if is_skipped else [term(item)]
        start += 1
    if start != count:
        rest = (items.count if count is None else count) - start
        statements.run(Counted(rest, lambda k: items.item(k + start)), turn, appends=True)
    return found


def _is_from_arrays(item: Any) -> bool:
    return type(item) is Tracer and not integers.is_pythons(item)


def _add(iterable: Any, term: Term, skips: Sequence[Term]) -> Any:
    total: Any = 0

    def plus(item: Any, skip: Term | None = None, *others: Term) -> Any:
        if skip is None:
            return total + term(item)
        return branches.branch(
            skip(item), lambda: total, lambda: plus(item, *others), [term, skips]
        )

    def turn(item: Any) -> None:
        nonlocal total
        total = plus(item, *skips)

    statements.run(iterable, turn)
    return total


def _extreme(function: Any, iterable: Any, term: Term) -> Any:
    items = counted(iterable)
    if items is None or branches.truth(items.count > 0) is False:
        return callee(function)([term(item) for item in iterable])
    require(items.count > 0, f"{function.__name__} is given an empty sequence")
    best = term(items.item(0))

    def turn(item: Any) -> None:
        nonlocal best
        best = callee(function)(best, term(item))

    statements.run(Counted(items.count - 1, lambda k: items.item(k + 1)), turn)
    return best


def _quantify(is_all: bool, iterable: Any, term: Term) -> Any:
    """No term is computed once the answer is known."""
    is_open: Any = True

    def turn(item: Any) -> None:
        nonlocal is_open
        test = branches.truth if is_all else branches.not_
        is_open = branches.and_(is_open, lambda: test(term(item)))

    if counted(iterable) is None:
        for item in iterable:
            turn(item)
            if is_open is False:
                break
    else:
        statements.run(iterable, turn)
    return is_open if is_all else branches.not_(is_open)
