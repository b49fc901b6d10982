"""The arguments of a call, as far as a trace depends on them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Hashable
from typing import Any, NamedTuple

import numpy as np

from acc import _native, dtypes, subclasses, trees
from acc._trace.places import Access, Owner
from acc._trace.tracer import Tracer
from acc._trace.values import parameter
from acc.array import Array

from . import devices, interop, objects
from .state import is_constant


class Kind(NamedTuple):
    """What a trace knows of an input."""

    dtype: dtypes.DType
    rank: int | None
    """None for what is passed as a scalar."""
    access: Access = Access.IMMUTABLE
    is_dense: bool = True
    is_weak: bool = False

    def declare(self, leaf: Any) -> Tracer:
        weak: dtypes.Type = float if self.dtype.kind == "f" else int
        value = parameter(weak if self.is_weak else self.dtype, shape_of(leaf, self))
        if self.rank or self.access is not Access.IMMUTABLE:
            value.place = Owner(self.access, self.is_dense)
            value.is_ordered = self.is_dense or value.ndim < 2
        return value


_WEAK = {of: Kind(np.dtype(of), None, is_weak=True) for of in (int, float)}
_as_dtype = functools.cache(dtypes.as_dtype)


def kind_of(leaf: Any) -> Kind | None:
    """None for what is not traced, but given to the function as it is."""
    if type(leaf) in _WEAK:
        return _WEAK[type(leaf)]
    if type(leaf) is Array:
        access = Access.WRITABLE if leaf.is_writable else Access.READ_ONLY
        return _kind_of_view(leaf.view, access if leaf.view.shape else Access.IMMUTABLE)
    if type(leaf) is _native.View:
        return _kind_of_view(leaf, Access.READ_ONLY)
    if weak := interop.stands_for_number(leaf):
        return _WEAK[weak]
    if isinstance(leaf, np.generic) and not isinstance(leaf, str):
        return Kind(_as_dtype(leaf.dtype), None)
    if not interop.is_array(leaf) or isinstance(leaf, type):
        return None
    subclasses.require_plain(leaf)
    if isinstance(leaf, np.ndarray):
        access = Access.WRITABLE if leaf.flags.writeable else Access.READ_ONLY
        return Kind(_as_dtype(leaf.dtype), leaf.ndim or None, access, leaf.flags.c_contiguous)
    return _kind_of_foreign(leaf)


def shape_of(leaf: Any, kind: Kind) -> tuple[int, ...] | None:
    """None for what is passed as a scalar."""
    if kind.rank is None:
        return None
    is_known = type(leaf) in (Array, _native.View) or _is_known(leaf)
    return interop.example_shape(leaf if is_known else interop.borrow(leaf, None))


def _is_known(array: Any) -> bool:
    """Whether its library is."""
    is_numpys = isinstance(array, np.ndarray)
    return is_numpys or bool(devices.library_of(array)) or interop.is_immutable(array)


def _kind_of_view(view: _native.View, access: Access) -> Kind:
    rank = len(view.shape) or (None if view.is_on_host else 0)
    return Kind(dtypes.DTYPES[view.dtype], rank, access, not view.strides)


def _kind_of_foreign(array: Any) -> Kind:
    if library := devices.library_of(array):
        access = Access.WRITABLE
        is_dense = interop.is_dense(array, library)
    elif interop.is_immutable(array):
        return Kind(_as_dtype(array.dtype), array.ndim)
    else:
        return _kind_of_view(interop.borrow(array, None), Access.READ_ONLY)
    rank = array.ndim or (None if interop.device_of(array) == devices.HOST else 0)
    return Kind(_as_dtype(array.dtype), rank, access, is_dense)


def _borrow_if_unknown(leaf: Any) -> Any:
    """Only DLPack can describe an unknown library's array, and on the host once will do."""
    if type(leaf) in (np.ndarray, Array) or not interop.is_array(leaf) or isinstance(leaf, type):
        return leaf
    is_kept = _is_known(leaf) or interop.device_of(leaf) != devices.HOST
    return leaf if is_kept else interop.borrow(leaf, None)


class _Static:
    """Keeps a number, an array or a nest from being traced."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Statics:
    """Finds the arguments that `static_argnames` names."""

    def __init__(self, function: Callable[..., Any], names: Collection[str]) -> None:
        parameters = inspect.signature(function).parameters if names else {}
        if unknown := set(names) - set(parameters):
            raise ValueError(f"static_argnames has {sorted(unknown)}, which are not parameters")
        self._given: dict[int | str, bool] = {}
        self._rest = {int: False, str: False}
        for position, (name, each) in enumerate(parameters.items()):
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                self._rest[int if each.kind is each.VAR_POSITIONAL else str] = name in names
            else:
                self._given[name] = name in names
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
                self._given[position] = name in names

    def mark(self, key: int | str, value: Any) -> Any:
        is_static = (
            value is None or type(value) is str or self._given.get(key, self._rest[type(key)])
        )
        return _Static(value) if is_static else value

    def mark_all(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return (
            tuple([self.mark(*each) for each in enumerate(args)]),
            {name: self.mark(name, value) for name, value in kwargs.items()},
        )


class Arguments:
    def __init__(self, nest: Any, is_opened: bool = False) -> None:
        """The nest is from `Statics.mark_all`."""
        self.nest, self.is_opened = nest, is_opened
        is_branch = objects.is_branch if is_opened else trees.is_container
        marked, self.structure = trees.flatten(nest, is_branch)
        marked = list(map(_borrow_if_unknown, marked))
        self._settings = {k for k, leaf in enumerate(marked) if type(leaf) is complex}
        """The positions of complex numbers, and of all Python's numbers in dataclasses.

        These stay Python's, and become inputs of the program if they vary, as globals do.
        """
        if not self.is_flat and any(type(leaf) in _WEAK for leaf in marked):
            within = enumerate(self.structure.within_records())
            self._settings |= {
                k for k, is_within in within if is_within and type(marked[k]) in _WEAK
            }
        self.kinds = [
            None if type(leaf) is _Static or k in self._settings else kind_of(leaf)
            for k, leaf in enumerate(marked)
        ]
        self.leaves = [leaf.value if type(leaf) is _Static else leaf for leaf in marked]

    @property
    def key(self) -> Hashable:
        """Calls that differ in this cannot share a trace."""
        return self.structure, *[kind or self._describe(k) for k, kind in enumerate(self.kinds)]

    @property
    def constants(self) -> Hashable:
        found = (self._describe(k) for k, kind in enumerate(self.kinds) if not kind)
        return tuple(each for each in found if isinstance(each, str))

    def _describe(self, position: int) -> object:
        leaf = self.leaves[position]
        return repr(leaf) if is_constant(leaf) and position not in self._settings else type(leaf)

    @property
    def is_flat(self) -> bool:
        """Whether the leaves are just the positional arguments."""
        positional, named = self.structure.children
        return not named.children and all(each == trees.LEAF for each in positional.children)

    def opened(self) -> Arguments | None:
        """With their objects taken apart, if they have any and that can be done."""
        has_objects = any(map(objects.is_plain, self.leaves))
        if self.is_opened or not has_objects or not objects.are_apart(self.nest):
            return None
        try:
            return Arguments(self.nest, is_opened=True)
        except TypeError:  # An attribute is an array that acc cannot take.
            return None

    def originals(self) -> dict[int, int]:
        """For the position of each array among the leaves, the first at which it is given."""
        firsts: dict[int, int] = {}
        arrays = (k for k, x in enumerate(self.leaves) if self.kinds[k] and interop.is_array(x))
        return {k: firsts.setdefault(id(self.leaves[k]), k) for k in arrays}
