"""NumPy's own functions and arrays, where they meet traced values.

The arrays that a function makes, as with `np.zeros`, are traced, so that they can take traced
values. If Python or another library needs the elements of one after all, `knowledge` computes them.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

import acc
from acc import dtypes, trees
from acc._call import interop
from acc._call.state import Placeholder
from acc._call.state.purity import is_pure
from acc._trace import ir, knowledge, lists, places
from acc._trace.tracer import Tracer
from acc._trace.values import convert, lift
from acc.locations import TraceError, located

from .loops import histories

_MAKERS = {
    *("zeros", "ones", "empty", "full", "zeros_like", "ones_like", "empty_like", "full_like"),
    *("array", "copy", "arange", "linspace", "eye", "identity", "tri", "indices", "meshgrid"),
}
_GRIDS = {"MGridClass": "mgrid", "OGridClass": "ogrid", "RClass": "r_", "CClass": "c_"}
_TAKE_ROWS = (np.array, np.asarray, np.stack, np.sum, np.mean, np.std, np.min, np.max)
_COMPUTING = {"cupy", "jax", "numba", "pandas", "scipy", "sklearn", "torch"}
_MOST_LISTED = 256
"""The numbers of a list that become constants of the program, and not an input."""


def is_host_array(value: Any) -> bool:
    return type(value.original if type(value) is Placeholder else value) is np.ndarray


def _is_frameworks(value: Any) -> bool:
    """Whether it is an array of PyTorch's or JAX's, which NumPy could not differentiate."""
    array = value.original if type(value) is Placeholder else value
    return interop.is_array(type(array)) and interop.framework_of([array]) in ("torch", "jax")


def _is_captured(value: Any) -> bool:
    return is_host_array(value) or _is_frameworks(value)


def _tracers(nest: Any) -> list[Tracer]:
    """Also those in slices."""
    leaves = trees.flatten(nest)[0]
    bounds = (
        x for each in leaves if type(each) is slice for x in (each.start, each.stop, each.step)
    )
    return [each for each in (*leaves, *bounds) if type(each) is Tracer]


def _has_data(nest: Any) -> bool:
    return not all(map(knowledge.follows_from_extents, _tracers(nest)))


def _on_host(function: Callable[..., Any], nest: Any, known: dict[int, Any]) -> Any:
    """Calls it with the values of some tracers, which take what it writes to those."""
    arrays: list[tuple[Tracer, Any]] = []

    def substitute(value: Any) -> Any:
        """A list stays the object that it is, since the function may change it."""
        if type(value) is tuple:
            return tuple(map(substitute, value))
        if id(value) in known and value.ndim:
            arrays.append((value, known[id(value)].copy()))
        return known.get(id(value), value)

    arguments, options = nest
    result = function(*substitute(arguments), **{k: substitute(x) for k, x in options.items()})
    for tracer, before in arrays:
        if known[id(tracer)].tobytes() != before.tobytes():
            tracer[...] = known[id(tracer)]
    return result


def given_constants(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of another library's gets NumPy's arrays and Python's numbers, if it can."""

    def call(*arguments: Any, **options: Any) -> Any:
        given = trees.flatten((*arguments, *options.values()), lambda x: type(x) is tuple)[0]
        found = {id(x): knowledge.value_of(x) for x in given if type(x) is Tracer}
        known = {key: each for key, each in found.items() if each is not None}
        try:
            return _on_host(function, (arguments, options), known)
        except (TypeError, AttributeError) as error:
            owner = function if hasattr(function, "__name__") else type(function)
            library = str(getattr(owner, "__module__", "")).partition(".")[0]
            if len(known) == len(found) or library not in _COMPUTING:
                raise
            name = f"{library}'s {owner.__name__}"
            message = f"{name} cannot take a traced array; use NumPy's or acc's functions"
            raise located(TraceError, message) from error

    return call


def is_numpys(function: Any) -> bool:
    if type(function) is BuiltinFunctionType and type(function.__self__) in (np.ndarray, np.ufunc):
        return True
    if type(function) is np.ufunc or (type(function) is type and function.__module__ == "numpy"):
        return is_pure(function)
    is_scipys = type(function) is FunctionType and str(function.__module__).startswith("scipy")
    if is_scipys or type(function) is np.vectorize:
        return acc.numpy.protocols.dispatch.counterpart(function) is not None
    return is_pure(function) and str(getattr(function, "__module__", "")).startswith("numpy")


def _ours(function: Any) -> Callable[..., Any] | None:
    if function is np.ndarray:
        return acc.zeros
    if type(function) is type:
        is_number = issubclass(function, np.number | np.bool_)
        return (lambda x: acc.astype(acc.asarray(x), function)[()]) if is_number else None
    if type(array := getattr(function, "__self__", None)) is np.ndarray:
        name = function.__name__
        return lambda *arguments, **options: getattr(lift(array), name)(*arguments, **options)
    return acc.numpy.protocols.dispatch.counterpart(function)


def _is_made_here(function: Any, arguments: tuple[Any, ...]) -> bool:
    """A scalar function has no arrays of its own, and a long list is best left to NumPy."""
    if ir.current().region.scalar_op:
        return False
    if function is np.array:
        leaves = trees.flatten(arguments[:1])[0]
        is_scalar = bool(arguments) and np.isscalar(arguments[0])
        return not is_scalar and len(leaves) <= _MOST_LISTED
    name = function.__name__
    return function is np.ndarray or (name in _MAKERS and getattr(np, name) is function)


def _with_lists_known(nest: Any, known: dict[int, Any]) -> Any:
    """NumPy only reads a list, so it may get a copy."""

    def substitute(value: Any) -> Any:
        return (
            trees.map_leaves(lambda x: known.get(id(x), x), value) if type(value) is list else value
        )

    arguments, options = nest
    return tuple(map(substitute, arguments)), {k: substitute(x) for k, x in options.items()}


def _first_that_works(
    ours: Callable[..., Any] | None, theirs: Callable[..., Any], nest: Any
) -> Any:
    """NumPy does what we cannot, as long as no argument depends on data."""
    arguments, options = nest
    try:
        if ours:
            return ours(*arguments, **options)
        failure = None
    except TypeError as error:
        failure = error
    known = {id(each): knowledge.value_of(each) for each in _tracers(nest)}
    if not any(each is None for each in known.values()):
        return _on_host(theirs, _with_lists_known(nest, known), known)
    if failure:
        raise failure
    return theirs(*arguments, **options)


def _of_rows(function: Any, rows: Tracer, *arguments: Any, **options: Any) -> Any:
    if function in (np.concatenate, np.vstack) and rows.ndim > 1 and not (arguments or options):
        is_stacked = function is np.vstack and rows.ndim == 2
        return rows if is_stacked else rows.reshape(rows.shape[0] * rows.shape[1], *rows.shape[2:])
    if function is not np.stack:
        return counterpart(function)(rows, *arguments, **options)
    if len(arguments) + len(options) > 1 or options.keys() - {"axis"}:
        return np.stack([*rows], *arguments, **options)
    return acc.moveaxis(rows, 0, arguments[0] if arguments else options.get("axis", 0)).copy()


def _lift_frameworks(argument: Any) -> Any:
    if type(argument) in (list, tuple):
        return type(argument)(map(_lift_frameworks, argument))
    return lift(argument) if _is_frameworks(argument) else argument


def counterpart(function: Any) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(first := lists.latest(arguments[0]), lists.TracedList):
            return _of_rows(function, first.as_array().copy(), *arguments[1:], **options)
        if function in _TAKE_ROWS and arguments and histories.has_rows(arguments[0]):
            return _of_rows(function, histories.stacked(arguments[0]), *arguments[1:], **options)
        if any(map(_is_frameworks, trees.flatten(arguments)[0])) and _ours(function):
            arguments = tuple(_lift_frameworks(each) for each in arguments)
        nest = arguments, options
        is_cast = type(function) is type and function is not np.ndarray
        is_traced = (
            _has_data(nest) if is_cast or function in (np.prod, np.array) else _tracers(nest)
        )
        if is_traced or _is_made_here(function, arguments):
            return _first_that_works(_ours(function), function, nest)
        return function(*arguments, **options)

    return call


def updatable(box: list[Any]) -> Any:
    """Takes the value of an expression that is assigned to a variable which is updated.

    A NumPy array that nothing else refers to becomes a traced one. The box holds the only other
    reference.
    """
    value, trace = box.pop(), ir.active.get()
    if type(value) is not np.ndarray or not trace:
        return value
    if not (value.ndim and value.flags.owndata and value.flags.writeable):
        return value
    if not any(value.dtype == each for each in dtypes.DTYPES):
        return value
    elements, original = value.copy("K"), weakref.ref(value)
    del value
    if (shared := original()) is not None:
        return shared
    return places.copy(lift(elements), places.Access.WRITABLE)


def _look_up(table: Sequence[Any], index: Tracer) -> Any:
    """In a table of ints, of floats, or of tuples of them."""
    kinds = set(map(type, table))
    if kinds == {tuple} and len(set(map(len, table))) == 1:
        return tuple(_look_up(column, index) for column in zip(*table, strict=True))
    if kinds in ({int}, {float}):
        return convert(acc.asarray(table)[index], kinds.pop())
    return table[operator.index(index)]


class _Subscripted:
    """Takes traced subscripts for an array, a list or a tuple of Python's."""

    def __init__(self, container: Any) -> None:
        self._container = container

    def __getitem__(self, key: Any) -> Any:
        container = self._container
        if type(key) is int or not _has_data(key):
            return container[key]
        if _is_captured(container):
            return lift(container)[key]
        if type(key) is not Tracer or (known := knowledge.value_of(key)) is not None:
            return container[known if type(key) is Tracer else key]
        return _look_up(container, key)

    def __setitem__(self, key: Any, values: Any) -> None:
        container = self._container
        if _is_captured(container) and _has_data((key, values)):
            known = (knowledge.value_of(each) for each in _tracers((key, values)))
            if _is_frameworks(container) or any(each is None for each in known):
                container = lift(container)
        container[key] = values

    def __delitem__(self, key: Any) -> None:
        del self._container[key]


class _Grid:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getitem__(self, key: Any) -> Any:
        theirs, ours = (partial(operator.getitem, getattr(x, self._name)) for x in (np, acc))
        if ir.current().region.scalar_op:
            return theirs(key)
        return _first_that_works(ours, theirs, ((key,), {}))


def subscripted(container: Any) -> Any:
    kind = type(container := lists.latest(container))
    if kind is Tracer or ir.active.get() is None:
        return container
    if kind in (list, tuple) or _is_captured(container):
        return _Subscripted(container)
    if kind.__name__ in _GRIDS and kind.__module__.startswith("numpy"):
        return _Grid(_GRIDS[kind.__name__])
    return container
