"""From a function of NumPy's or SciPy's to ours, and from its arguments to those of ours."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

import acc
from acc import columns, exports, times, trees
from acc._trace import places
from acc._trace.tracer import Tracer
from acc.locations import TraceError, located
from acc.numpy.updates import takes_out

from . import ufuncs

_NAMESPACES = {
    "numpy": "acc",
    "numpy.lib.stride_tricks": "acc",
    "numpy.linalg": "acc.numpy.linalg",
    "numpy.fft": "acc.numpy.fft",
    "scipy.special": "acc.numpy.special",
}
"""Each module of theirs, and ours with the same names."""

_HINTS = {"kind", "stable", "overwrite_input", "assume_unique", "subok", "like", "device"}
"""Parameters that choose how NumPy works, and not what it gives."""
_SYNONYMS = {"a_min": "min", "a_max": "max", "newshape": "shape"}
_NOT_GIVEN = vars(np)["_NoValue"]


def _home(function: Any) -> str | None:
    name = str(getattr(function, "__name__", ""))
    for home in _NAMESPACES:
        if (module := sys.modules.get(home)) and vars(module).get(name, module) is function:
            return home
    return None


def _full_name(function: Any) -> str:
    module = _home(function) or getattr(function, "__module__", None)
    return f"{module}.{function.__name__}" if module else str(function.__name__)


def _namesake(function: Any) -> Callable[..., Any] | None:
    module = sys.modules.get(_NAMESPACES.get(_home(function) or "", ""))
    if module is None or type(function) is type or function.__name__ not in module.__all__:
        return None
    ours = getattr(module, function.__name__)
    return ours if inspect.isfunction(ours) else None


def counterpart(function: Any) -> Callable[..., Any] | None:
    """What traces a call of one of their functions or ufunc methods. None if we lack it."""
    if type(function) is np.ufunc:
        return _namesake(function) and functools.partial(call_ufunc, function, "__call__")
    if type(function) is np.vectorize:
        is_plain = not function.signature and not function.excluded
        return acc.vectorize(function.pyfunc, function.otypes) if is_plain else None
    if inspect.isbuiltin(function) and type(ufunc := function.__self__) is np.ufunc:
        is_known = function.__name__ in ufuncs.METHODS and _namesake(ufunc)
        return functools.partial(call_ufunc, ufunc, function.__name__) if is_known else None
    return _namesake(function) and functools.partial(call, function)


class _Parameters(NamedTuple):
    all: Mapping[str, inspect.Parameter]
    positional: list[str]
    is_variadic: bool

    @staticmethod
    @functools.cache
    def of(function: Callable[..., Any]) -> _Parameters:
        try:
            found = inspect.signature(function).parameters
        except ValueError:  # It is written in C.
            return _Parameters({}, [], True)
        positional = [name for name, x in found.items() if x.kind < x.VAR_POSITIONAL]
        is_variadic = any(x.kind is x.VAR_POSITIONAL for x in found.values())
        return _Parameters(found, positional, is_variadic)

    def is_default(self, name: str, value: Any) -> bool:
        default = self.all[name].default if name in self.all else None
        return value is default or (type(value) is str and value == default)


def _our_name(name: str, theirs: _Parameters, ours: _Parameters) -> str | None:
    """The parameter of that name, else one at the same position that has no namesake."""
    if _SYNONYMS.get(name, name) in ours.all:
        return _SYNONYMS.get(name, name)
    if name in _HINTS or name in ("out", "order"):
        return None
    mine = dict(zip(theirs.positional, ours.positional, strict=False)).get(name)
    return None if mine in theirs.all else mine


def _as_array(given: Any, annotation: str) -> Any:
    """To NumPy, a list is an array and never a nest."""
    return (
        acc.asarray(given) if type(given) in exports.SEQUENCES and annotation == "Nest" else given
    )


def _in_column_order(result: Tracer) -> Tracer:
    """Only the trace knows of a layout, which decides whether a later reshape gives a view."""
    if result.ndim > 1:
        result.is_ordered = places.owner_of(result).is_dense = False
    return result


def _without_counterpart(function: Any, name: str, args: Any, kwargs: Any) -> Any:
    """NumPy can still compute with extents, as the numbers that they are."""
    message = f"acc has no {name}; write it with other functions, or call it outside acc.jit"
    args, kwargs = trees.map_leaves(
        lambda x: x.require_number(message) if type(x) is Tracer else x, (args, kwargs)
    )
    return function(*args, **kwargs)


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Traces a call of one of their functions."""
    if any(map(times.is_temporal, trees.flatten((args, kwargs), opens_times=False)[0])):
        return times.call_function(function, args, kwargs)
    if args and columns.labels_of(args[0]) is not None:
        return columns.call(call, function, *args, **kwargs)
    if (ours := _namesake(function)) is None:
        return _without_counterpart(function, _full_name(function), args, kwargs)
    theirs, mine = _Parameters.of(function), _Parameters.of(ours)
    if not theirs.is_variadic and not mine.is_variadic and len(args) <= len(theirs.positional):
        args, kwargs = (), dict(**dict(zip(theirs.positional, args, strict=False)), **kwargs)
    options, is_by_columns = {}, False
    for name, value in kwargs.items():
        if value is _NOT_GIVEN:
            continue
        if our_name := _our_name(name, theirs, mine):
            options[our_name] = columns.plain(value)
        elif name == "out" and value is not None:
            ours, options["out"] = takes_out(ours), value
        elif name == "order" and value in ("C", "K", "A", "F") and "kind" not in theirs.all:
            is_by_columns = value == "F"
        elif name not in _HINTS and not theirs.is_default(name, value):
            raise located(TraceError, f"acc's {_full_name(function)} does not take {name}=")
    positional, options = exports.map_arguments(_as_array, inspect.unwrap(ours), args, options)
    result = ours(*positional, **options)
    return _in_column_order(result) if is_by_columns else result


def call_ufunc(ufunc: np.ufunc, method: str, /, *args: Any, **kwargs: Any) -> Any:
    """Traces a call of a ufunc, or of one of its methods."""
    if any(map(times.is_temporal, args)):
        if method != "__call__" or kwargs:
            raise located(TraceError, "a ufunc of dates or durations takes only its operands")
        return times.call_ufunc(ufunc.__name__, *args)
    if (ours := _namesake(ufunc)) is None:
        return _without_counterpart(getattr(ufunc, method), _full_name(ufunc), args, kwargs)
    given = {name: x for name, x in kwargs.items() if x is not _NOT_GIVEN}
    return ufuncs.METHODS[method](ufuncs.Ufunc(ufunc, ours), *args, **given)
