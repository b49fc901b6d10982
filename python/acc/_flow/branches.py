"""`if`, and the expressions that choose: `x if c else y`, `and`, `or` and `a < b < c`."""

from __future__ import annotations

import builtins
import contextlib
import functools
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import acc
from acc import dtypes
from acc._trace import ir, knowledge, lists, paths, places, ranges
from acc._trace.tracer import Tracer
from acc._trace.values import convert, emit, require

from . import aliases, joins, staging
from .staging import RaisedError
from .state import Snapshot, Variable, refusal, variables_of

Body: TypeAlias = Callable[[], Any]
Truth: TypeAlias = "bool | Tracer"

_AMBIGUOUS = "the truth value of an array of {0} elements is ambiguous; use any() or all()"
_VALUE = Variable(None, name="the value")


def truth(value: Any) -> Truth:
    """Python's `bool`. What follows from the extents is decided now."""
    if isinstance(value := lists.latest(value), lists.TracedList):
        value = value.length()
    if type(value) is not Tracer:
        return bool(value)
    if value.ndim:
        require(value.size == 1, _AMBIGUOUS, value.size)
        value = value[(0,) * value.ndim]
    test = convert(value if dtypes.kind(value.type) == "b" else value != 0, dtypes.bool_)
    if (known := test.number()) is not None:
        return bool(known)
    flag = Tracer(test.value, dtypes.bool_, None, test.region)
    flag.bounds = ranges.FLAG
    return flag


def not_(value: Any) -> Truth:
    test = truth(value)
    return ~test if isinstance(test, Tracer) else not test


def settled(test: Truth) -> Truth:
    """Also decides what follows from constants and scalar arguments."""
    known = knowledge.value_of(test)
    return test if known is None else bool(known)


class _Path:
    """One side of a branch. What it does is recorded, and then taken back."""

    def __init__(self, body: Body, snapshot: Snapshot) -> None:
        self._snapshot, self.region = snapshot, ir.current().region_in_here()
        with staging.inside(self.region):
            self.values = {_VALUE: body()}
            self.values |= {each: each.get() for each in snapshot.changes()}
            self.updates = places.undo(self.region)
        snapshot.restore()

    def value_of(self, variable: Variable) -> joins.Maybe:
        values = self.values if variable in self.values else self._snapshot.before
        return joins.as_maybe(values[variable])

    @contextlib.contextmanager
    def resumed(self) -> Iterator[None]:
        with staging.inside(self.region):
            for array, elements in self.updates:
                places.redo(array, elements)
            yield


def _stage(test: Tracer, bodies: Sequence[Body], snapshot: Snapshot) -> Any:
    sides = [_Path(body, snapshot) for body in bodies]
    joiner, forms = joins.Joiner(snapshot), dict[Variable, joins.Form]()
    for variable in dict.fromkeys(each for side in sides for each in side.values):
        values = joins.share_none(variable, [side.value_of(variable) for side in sides])
        for side, value in zip(sides, values, strict=True):
            side.values[variable] = value
            forms[variable] = joiner.join(variable, forms.get(variable), value)
    aliases.require_intact(joiner.rebuilt, forms)
    arrays = [*{id(array): array for side in sides for array, _ in side.updates}.values()]
    given = [
        [leaf for each, form in forms.items() for leaf in joins.leaves(form, side.value_of(each))]
        for side in sides
    ]
    leaves = [leaf for leaf, _ in given[0]]
    slots = [leaf.slot for leaf in leaves] + [paths.Slot(x.type, x.shape) for x in arrays]
    for side, pairs in zip(sides, given, strict=True):
        with side.resumed():
            filled = [leaf.fill(value) for leaf, value in pairs]
            emit("scf.yield", filled + paths.fill(slots[len(leaves) :], arrays))
    results = paths.emit_control("scf.if", slots, [test], [side.region for side in sides])
    results = [*map(joins.Leaf.adopt, leaves, paths.rebind_last(arrays, results))]
    aliases.link_branch(results, [[value for _, value in values] for values in given])
    rest = iter(results)
    joined = {variable: joins.build(form, rest) for variable, form in forms.items()}
    aliases.freeze(joiner.rebuilt, [*joined.values()])
    value = joined.pop(_VALUE).value
    for variable, maybe in joined.items():
        joins.write(variable, maybe)
    snapshot.unbind_dead()
    return value


def _check(test: Tracer, statement: str) -> None:
    if ir.current().region.scalar_op:
        raise refusal("cannot raise in a scalar function")
    require(test, f"`{statement}` has raised".replace("{", "(").replace("}", ")"))


def as_raised(error: ValueError) -> Exception:
    """The program's error, with the class that Python would raise if it is a built-in one."""
    found = re.search(r": error: `(?:assert |raise (\w+)).*` has raised", str(error))
    kind = found and getattr(builtins, found[1] or "AssertionError", None)
    is_plain = isinstance(kind, type) and issubclass(kind, Exception) and "Unicode" not in str(kind)
    return kind(str(error)) if is_plain else error  # type: ignore[misc]


def branch(
    test: Truth, then: Body, otherwise: Body, roots: Iterable[Any], dead: Iterable[Variable] = ()
) -> Any:
    """Gives what the body that runs returns. The bodies can change only what the roots reach."""
    if not isinstance(test, Tracer):
        return then() if test else otherwise()
    entered: list[Body] = []

    def enter(body: Body) -> Any:
        entered.append(body)
        return body()

    try:
        with staging.attempt(roots, dead) as snapshot:
            return _stage(test, [functools.partial(enter, x) for x in (then, otherwise)], snapshot)
    except Exception as error:
        failure = error
    if isinstance(failure, RaisedError):
        # `if c: raise` becomes a check, and no branch.
        _check(~test if entered[-1] is then else test, failure.statement)
        return otherwise() if entered[-1] is then else then()
    if isinstance(known := settled(test), Tracer):
        raise failure
    return then() if known else otherwise()


def if_(value: Any, then: Body, otherwise: Body, dead: Sequence[str] = ()) -> Any:
    test = truth(value)
    if not isinstance(test, Tracer):
        return then() if test else otherwise()
    variables, staged = variables_of(then, otherwise), ir.current().branches
    # A recursion on numbers that can be known ends where it does in Python.
    test = settled(test) if then.__code__ in staged else test
    staged.append(then.__code__)
    try:
        unread = [variables[name] for name in dead if name in variables]
        return branch(test, then, otherwise, [then, otherwise], unread)
    finally:
        staged.pop()


def and_(left: Any, right: Body) -> Any:
    test = truth(left)
    return branch(test, right, lambda: False if _is_flag(left) else left, [right, left])


def or_(left: Any, right: Body) -> Any:
    test = truth(left)
    return branch(test, lambda: True if _is_flag(left) else left, right, [right, left])


def _is_flag(value: Any) -> bool:
    return type(value) is Tracer and value.python_type is bool


def chain(left: Any, operand: Body, compare: Callable[[Any, Any], Any], *links: Any) -> Any:
    """`left < operand() < ...`, where the further operands and comparisons alternate likewise."""
    right = operand()
    result = compare(left, right)
    return and_(result, lambda: chain(right, *links)) if links else result


def is_in(item: Any, collection: Any) -> Any:
    if type(collection) is Tracer:
        return truth(acc.any(collection == item))
    is_listed = type(collection) in (tuple, list, set, frozenset)
    if is_listed and type(item) is Tracer and not item.ndim and item.number() is None:
        return functools.reduce(operator.or_, (truth(item == x) for x in collection), False)
    return item in collection


def assert_(value: Any, statement: str, message: Body | None = None) -> None:
    if isinstance(test := truth(value), Tracer):
        _check(test, statement)
    elif not test:
        staging.raising(statement)
        raise AssertionError(*[message()] if message else ())
