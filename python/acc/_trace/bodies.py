"""Noticing that a branch or a loop's body has changed a Python object.

That happens once, while the body is traced, however often it runs. So it is refused, except for
the lists, dicts and variables that were there before the call, which serve as logs and caches.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import operator
import zlib
from collections.abc import Iterable, Iterator
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from acc.locations import TraceError, is_ours, located

from . import ir
from .tracer import Tracer

_MOST_WATCHED = 1000
_COLLECTIONS = (list, dict, set, collections.deque, CellType)


def _parts(value: Any) -> list[Any]:
    """What an object holds, as far as a function that has it could reach."""
    kind = type(value)
    if kind is Tracer or issubclass(kind, type | ModuleType):
        return []
    if kind is FunctionType:
        code, scope = value.__code__, value.__globals__
        named = [scope[name] for name in code.co_names if name in scope]
        return [] if is_ours(code) else [*(value.__closure__ or ()), value.__defaults__, *named]
    if kind is CellType:
        return [] if value == CellType() else [value.cell_contents]
    if kind is MethodType:
        return [value.__func__, value.__self__]
    if kind is functools.partial:
        return [value.func, value.args, value.keywords]
    if issubclass(kind, dict):
        return [*dict.keys(value), *dict.values(value)]
    if issubclass(kind, tuple | list | set | collections.deque):
        return list(value)
    is_librarys = kind.__module__.partition(".")[0] in ("acc", "logging", "threading")
    return list(vars(value).values()) if kind.__dictoffset__ and not is_librarys else []


def _reachable(roots: Iterable[Any]) -> list[Any]:
    """The nearest come first."""
    found = list(roots)
    seen = set(map(id, found))
    for value in found:
        for part in _parts(value) if len(found) < _MOST_WATCHED else ():
            if id(part) not in seen and type(part) not in (Tracer, int, float, str):
                seen.add(id(part))
                found.append(part)
    return found


def _checksum(array: np.ndarray[Any, Any]) -> int:
    return zlib.crc32(array.tobytes())


def _has_changed(value: Any, before: list[Any]) -> bool:
    now = _parts(value)
    if not issubclass(type(value), _COLLECTIONS):
        now = now[: len(before)]  # A new attribute is most likely a cached property.
    return len(now) != len(before) or not all(map(operator.is_, now, before))


def _refuse(kind: type) -> TraceError:
    what = "nonlocal variable" if kind is CellType else f"Python {kind.__name__}"
    return located(
        TraceError,
        f"this branch or loop changes a {what}, which would happen once however often it runs;"
        " return the new value, or update one of acc's arrays in place",
    )


@contextlib.contextmanager
def watching(*roots: Any) -> Iterator[None]:
    """The roots are the body's functions, and what they are given."""
    trace = ir.current()
    watched = _reachable(roots) if trace.function else []
    contents = [(x, _parts(x)) for x in watched if type(x) is not FunctionType]
    arrays = [x for x in watched if type(x) is np.ndarray and x.flags.writeable]
    sums = [(x, _checksum(x)) for x in arrays if id(x) not in trace.captures.lent]
    yield
    if any(_checksum(array) != before for array, before in sums):
        raise _refuse(np.ndarray)
    if changed := [value for value, before in contents if _has_changed(value, before)]:
        outer = {id(x) for x in _reachable([trace.function]) if issubclass(type(x), _COLLECTIONS)}
        for value in changed:
            if id(value) not in outer:
                raise _refuse(type(value))
