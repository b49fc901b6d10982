"""The Python objects that a staged body can reach: seeing what it changes, and undoing that."""

from __future__ import annotations

import collections
import functools
import io
import operator
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import (
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from acc._trace import ir, knowledge
from acc._trace.tracer import Tracer
from acc.locations import TraceError, is_ours, located, once_per_code

from . import randomness
from .syntax import RESULT

RESULT_NAME = "the result"

ABSENT: Any = type("Absent", (), {})()
"""The value of a variable that has none."""

_ATOMS = {int, float, complex, bool, str, bytes, type(None), Tracer}
_COLLECTIONS = (list, dict, set, collections.deque, bytearray)
_LIBRARIES = (*{sysconfig.get_path(x) for x in ("stdlib", "platstdlib")}, "<frozen ")


def is_installed(file: str) -> bool:
    return file.startswith(_LIBRARIES) or "/site-packages/" in file or "/dist-packages/" in file


def is_users(module: str | None, file: str | None = None) -> bool:
    """Installed code is a library's, unless it is in the package of a function given to acc."""
    package = str(module).partition(".")[0]
    if package in ("acc", *sys.builtin_module_names):
        return False
    file = file or getattr(sys.modules.get(package), "__file__", None) or ""
    return not is_installed(file) or package in ir.current().packages


def module_of(function: FunctionType) -> str | None:
    """A decorator may have changed `__module__`."""
    name: str | None = function.__globals__.get("__name__")
    return name


@dataclass(frozen=True, eq=False)
class Variable:
    """Whatever can be assigned: a closure's cell, an item, or an attribute."""

    holder: Any
    key: Any = None
    name: str = field(default="a value")

    def __hash__(self) -> int:
        return hash((id(self.holder), self.key))

    def __eq__(self, other: object) -> bool:
        return type(other) is Variable and self.holder is other.holder and self.key == other.key

    def get(self) -> Any:
        holder, key = self.holder, self.key
        try:
            if type(holder) is CellType:
                return holder.cell_contents
            if type(key) is MemberDescriptorType:
                return key.__get__(holder)
            if isinstance(holder, type):
                return vars(holder)[key]
            return dict.get(holder, key, ABSENT) if isinstance(holder, dict) else holder[key]
        except (ValueError, AttributeError, KeyError):
            return ABSENT

    def set(self, value: Any) -> None:
        holder, key = self.holder, self.key
        if value is self.get():
            return
        if type(holder) is CellType:
            key = CellType.cell_contents
        if hasattr(type(key), "__set__"):
            key.__delete__(holder) if value is ABSENT else key.__set__(holder, value)
        elif isinstance(holder, type):
            delattr(holder, key) if value is ABSENT else setattr(holder, key, value)
        elif value is ABSENT:
            del holder[key]
        else:
            holder[key] = value


def variables_of(*functions: Any) -> dict[str, Variable]:
    """Those that they share with the scopes around them."""
    return {
        name: Variable(cell, name=RESULT_NAME if name == RESULT else f"`{name}`")
        for function in functions
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        )
    }


@once_per_code
def names_in(code: CodeType) -> tuple[str, ...]:
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(dict.fromkeys(sum(inner, code.co_names)))


def _is_replica(value: Any) -> bool:
    """A rehearsal's stand-ins fill themselves as they are read, and see to their own changes."""
    return str(type(value).__module__).startswith("acc._call.state")


def _items(collection: Any) -> list[Any]:
    if isinstance(collection, dict):
        return [*collection, *collection.values()]
    return list(collection)


def are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


class GrowthError(TraceError):
    """A staged body has changed the length of a list."""

    items: Any
    item: Any

    def __reduce__(self) -> Any:
        return TraceError, self.args


def refusal(what: str, kind: type[TraceError] = TraceError) -> TraceError:
    return located(kind, f"a branch or a loop that depends on traced values {what}")


def growth_error(items: Any, item: Any) -> GrowthError:
    error: Any = refusal(
        "can change a list's length only in a loop, by append, extend or pop, and if its items are"
        " numbers of one type or arrays of one shape and dtype; else fill an array",
        GrowthError,
    )
    error.items, error.item = items, item
    return error  # type: ignore[no-any-return]


class Snapshot:
    def __init__(self, roots: Iterable[Any], dead: Iterable[Variable] = ()) -> None:
        self.before: dict[Variable, Any] = {each: each.get() for each in dead}
        self._dead = set(self.before)
        self._collections: list[tuple[Any, list[Any]]] = []
        self._arrays: list[tuple[Any, Any]] = []
        self._sources: list[tuple[randomness.Source, Any]] = []
        self._seen: dict[int, Any] = {}
        self.is_loop = False
        self.has_iterator = False
        """One that a body advances cannot be put back."""
        self.watch(roots)

    def has(self, value: Any) -> bool:
        """Whether the object was there before."""
        return id(value) in self._seen

    def watch_globals(self, function: FunctionType) -> None:
        """Of a function that is about to be called."""
        self.watch(self._globals(function))

    def watch(self, roots: Iterable[Any]) -> None:
        pending = list(roots)
        while pending:
            value = pending.pop()
            if type(value) is Variable:
                if value not in self.before:
                    pending.append(self.before.setdefault(value, value.get()))
            elif type(value) not in _ATOMS and id(value) not in self._seen:
                self._seen[id(value)] = value
                pending += () if _is_replica(value) else self._parts(value)

    def _globals(self, function: FunctionType) -> Iterator[Variable]:
        names, scopes = names_in(function.__code__), [function.__globals__]
        for scope in scopes if not _is_replica(scopes[0]) else ():
            for name in names:
                yield Variable(scope, name, f"`{name}`")
                module = scope.get(name)
                is_new = type(module) is ModuleType and not any(vars(module) is x for x in scopes)
                if is_new and is_users(module.__name__):  # type: ignore[union-attr]
                    scopes.append(vars(module))

    def _parts(self, value: Any) -> Iterable[Any]:
        """What it holds. Remembers what may change."""
        kind = type(value)
        if kind is FunctionType:
            cells = variables_of(value).values()
            if is_ours(value.__code__):
                return [each.get() for each in cells]
            if not is_users(module_of(value), value.__code__.co_filename):
                return ()
            return (
                *cells,
                *self._globals(value),
                value.__defaults__,
                value.__kwdefaults__,
                vars(value),
            )
        if kind is MethodType:
            return value.__func__, value.__self__
        if kind is functools.partial:
            return value.func, value.args, value.keywords
        if kind in (property, staticmethod, classmethod):
            return (value.fget, value.fset) if kind is property else [value.__func__]
        if issubclass(kind, np.ndarray):
            trace = ir.current()
            if trace.snapshots and value.flags.writeable and id(value) not in trace.captures.lent:
                self._arrays.append((value, value.copy()))
            return ()
        if issubclass(kind, type):
            classes = [each for each in value.__mro__ if is_users(each.__module__)]
            return [Variable(each, name, f"`{name}`") for each in classes for name in vars(each)]
        if source := randomness.source_of(value):
            self._sources.append((source, source.get_state()))
        if source or kind is ModuleType:
            return ()
        if kind.__name__ == "builtin_function_or_method":
            return [value.__self__]
        return *self._contents(value), *self._attributes(value)

    def _contents(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if issubclass(kind, _COLLECTIONS):
            self._collections.append((value, items := _items(value)))
            return items
        if hasattr(kind, "__next__") and not issubclass(kind, io.IOBase):
            self.has_iterator = True
        return value if issubclass(kind, tuple | frozenset) else ()

    def _attributes(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        own = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else None
        if is_users(kind.__module__) or kind is SimpleNamespace:
            members = (x for each in kind.__mro__[:-1] for x in vars(each).values())
            slots = [
                x for x in members if type(x) is MemberDescriptorType and x.__name__[:2] != "__"
            ]
            return kind, own, *(Variable(value, x, f"`{x.__name__}`") for x in slots)
        if not own:
            return ()
        if not kind.__module__.startswith("acc.") and not self.has(own):
            # A library's object may be assigned to, but its methods are not called.
            self._seen[id(own)] = own
            self._collections.append((own, _items(own)))
        return [own.get("__wrapped__")]

    def changes(self) -> list[Variable]:
        """The live variables that have been assigned. Raises if anything else has changed."""
        found = [x for x, old in self.before.items() if x.get() is not old and x not in self._dead]
        for collection, old in self._collections:
            if not are_same(now := _items(collection), old):
                found += self._assigned(collection, old, now)
        if any(array.tobytes() != old.tobytes() for array, old in self._arrays):
            raise refusal("cannot update an array that NumPy holds; pass it as an argument")
        if any(randomness.has_drawn(*each) for each in self._sources):
            raise refusal("cannot draw random numbers; draw them before it, or use acc.random")
        return [*dict.fromkeys(found)]

    def _assigned(self, collection: Any, old: list[Any], now: list[Any]) -> Iterator[Variable]:
        count = len(old) // 2 if isinstance(collection, dict) else 0
        has_keys = len(old) == len(now) and are_same(old[:count], now[:count])
        if not has_keys or not isinstance(collection, list | dict):
            if type(collection) is list:
                raise growth_error(collection, max(now, old, key=len)[-1])
            what = type(collection).__name__
            raise refusal(f"cannot add to a {what}, or take from it; fill an array instead")
        keys = old[:count] or range(len(old))
        for key, first, second in zip(keys, old[count:], now[count:], strict=True):
            if first is not second:
                self.before.setdefault(variable := Variable(collection, key, f"`{key}`"), first)
                yield variable

    def variables(self) -> Iterator[Variable]:
        yield from self.before
        for each, _ in self._collections:
            keys = each if isinstance(each, dict) else range(len(each) if type(each) is list else 0)
            yield from (Variable(each, key) for key in keys)

    def unbind_dead(self) -> None:
        for variable in self._dead:
            variable.set(ABSENT)

    def restore(self) -> None:
        for collection, old in self._collections:
            if not are_same(_items(collection), old):
                collection.clear()
                if isinstance(collection, dict):
                    for key, value in zip(old, old[len(old) // 2 :], strict=False):
                        collection[key] = value
                else:
                    (collection.update if isinstance(collection, set) else collection.extend)(old)
        for variable, value in self.before.items():
            variable.set(value)
        for array, old in self._arrays:
            array[...] = old
        for source, state in self._sources:
            if randomness.has_drawn(source, state):
                source.set_state(state)


def release(*roots: Any) -> None:
    """Gives the objects that outlive a call their own values for the traced ones that they hold.

    So a cache that a function fills with `np.arange(n)` holds NumPy's array.
    """

    def known(leaf: Any) -> Any:
        is_current = type(leaf) is Tracer and leaf.region is ir.current().entry
        value = knowledge.value_of(leaf) if is_current else None
        return leaf if value is None else value

    for variable in list(Snapshot(roots).variables()):
        value = variable.get()
        if type(value) is Tracer:
            variable.set(known(value))
        elif type(value) is tuple and any(type(each) is Tracer for each in value):
            variable.set(tuple(map(known, value)))
