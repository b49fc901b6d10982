"""Nests of tuples, lists, dicts and dataclasses, as flat lists of their leaves.

`None` and strings hold no leaf. A column of pandas counts as its array, and an array of dates or of
durations as its integers.
"""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import acc

from . import columns, times
from ._trace import lists

_CONTAINERS = frozenset([tuple, list, dict, OrderedDict, defaultdict, Counter])
_CONSTANTS = (type(None), str)
_WRAPPERS = (times.with_unit, columns.with_labels, lists.as_list)


def is_record(kind: Any) -> bool:
    return hasattr(kind, "__dataclass_fields__")


class Structure(NamedTuple):
    """A nest without its leaves. A leaf has no `container`."""

    container: Any = None
    children: tuple[Structure, ...] = ()
    keys: tuple[Hashable, ...] | None = None
    """A dict's, or the attributes of a dataclass, in their order."""
    factory: Any = None
    """That of a defaultdict, a string's text, the dtype of dates or of a traced list, or labels."""

    def build(self, leaves: Iterable[Any]) -> Any:
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> Any:
        if self.container is None:
            return next(leaves)
        if self.container in _CONSTANTS:
            return self.factory
        children = [child._build(leaves) for child in self.children]
        if self.container in _WRAPPERS:
            return self.container(self.factory, *children)
        if self.keys is None:
            return getattr(self.container, "_make", self.container)(children)
        items = dict(zip(self.keys, children, strict=True))
        if not issubclass(self.container, dict):
            return refill(object.__new__(self.container), items)
        is_default = issubclass(self.container, defaultdict)
        return self.container(self.factory, items) if is_default else self.container(items)

    def containers_in(self, nest: Any) -> Iterator[Any]:
        """Those of a nest that has this structure, each before those that it holds."""
        if self.container not in (None, *_CONSTANTS, *_WRAPPERS):
            yield nest
            for structure, child in zip(self.children, children_of(nest), strict=True):
                yield from structure.containers_in(child)

    def within_records(self, is_within: bool = False) -> Iterator[bool]:
        """For each leaf, whether it lies in a dataclass."""
        if self.container is None:
            yield is_within
        is_within = is_within or (self.keys is not None and not issubclass(self.container, dict))
        for child in self.children:
            yield from child.within_records(is_within)

    def __str__(self) -> str:
        return repr(self.build(iter(lambda: "*", None))).replace("'*'", "*")


LEAF = Structure()


def _attributes(record: Any) -> dict[str, Any]:
    if hasattr(record, "__dict__") and not hasattr(record, "__slots__"):
        return dict(vars(record))
    return {
        name: getattr(record, name) for name in record.__dataclass_fields__ if hasattr(record, name)
    }


def _holds_array(nest: Any, outer: tuple[int, ...] = ()) -> bool | None:
    """None if it lies within itself."""
    if id(nest) in outer:
        return None
    if type(nest) not in _CONTAINERS and not isinstance(nest, tuple) and not is_record(type(nest)):
        kind = type(nest)
        return (
            kind in (acc.Tracer, times.Times)
            or hasattr(kind, "__dlpack__")
            or columns.is_column(kind)
        )
    found = [_holds_array(child, (*outer, id(nest))) for child in children_of(nest)]
    return None if None in found else any(found)


def is_container(nest: Any) -> bool:
    """A subclass counts if its items are all that it takes to build it again.

    A dataclass counts if it holds an array. Any other is a setting, which stays the object it is.
    """
    kind = type(nest)
    if kind in _CONTAINERS:
        return True
    if not issubclass(kind, tuple | list | dict):
        return is_record(kind) and bool(_holds_array(nest))
    if getattr(nest, "__dict__", None):
        return False
    base = next(each for each in kind.__mro__ if each in _CONTAINERS)
    makers = ("__new__", "__init__")
    return hasattr(kind, "_make") or all(getattr(kind, x) == getattr(base, x) for x in makers)


def contents_of(container: Any) -> Any:
    """The container itself, or a dict of the attributes of a dataclass."""
    return container if issubclass(type(container), tuple | list | dict) else _attributes(container)


def refill(container: Any, contents: Any) -> Any:
    """Gives a list, a dict or a dataclass other contents."""
    if isinstance(container, list):
        container[:] = contents
    elif isinstance(container, dict):
        container.clear()
        for key, value in contents.items():
            container[key] = value
    else:
        for name in getattr(container, "__dict__", {}).keys() - contents.keys():
            object.__delattr__(container, name)
        for name, value in contents.items():
            object.__setattr__(container, name, value)
    return container


def children_of(container: Any) -> Iterable[Any]:
    contents = contents_of(container)
    return contents.values() if isinstance(contents, dict) else contents


def _visit(
    nest: Any,
    leaves: list[Any],
    is_branch: Callable[[Any], bool],
    opens_times: bool,
    indexes: list[Any],
) -> Structure:
    kind = type(nest := lists.latest(nest))
    if kind in _CONSTANTS:
        return Structure(kind, factory=nest)
    if issubclass(kind, lists.TracedList):
        leaves.append(nest.as_array())
        return Structure(lists.as_list, (LEAF,), factory=nest.type)
    if is_branch(nest):
        children = tuple(
            [_visit(x, leaves, is_branch, opens_times, indexes) for x in children_of(nest)]
        )
        if issubclass(kind, tuple | list):
            return Structure(kind, children)
        factory = nest.default_factory if issubclass(kind, defaultdict) else None
        return Structure(kind, children, tuple(contents_of(nest)), factory)
    leaf = nest.to_numpy() if columns.is_column(kind) else nest
    if opens_times and times.is_temporal(leaf):
        leaves.append(times.ticks_of(leaf))
        return Structure(times.with_unit, (LEAF,), factory=leaf.dtype)
    leaves.append(leaf)
    if leaf is not nest and hasattr(nest, "iloc"):
        return Structure(
            columns.with_labels, (LEAF,), factory=columns.identify(nest.index, indexes)
        )
    return LEAF


def flatten(
    nest: Any, is_branch: Callable[[Any], bool] = is_container, opens_times: bool = True
) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _visit(nest, leaves, is_branch, opens_times, [])


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    leaves, structure = flatten(nest)
    return structure.build(map(function, leaves))


def containers(nest: Any, is_branch: Callable[[Any], bool] = is_container) -> Iterator[Any]:
    """The nest's containers, each before those that it holds."""
    if is_branch(nest):
        yield nest
        for child in children_of(nest):
            yield from containers(child, is_branch)


def _pair(structure: Structure, nest: Any, leaves: list[Any]) -> bool:
    if not is_container(nest) and not (structure.keys and type(nest) is structure.container):
        found, its_structure = flatten(nest)
        leaves += found
        return structure == its_structure
    contents = contents_of(nest)
    if structure.container in (None, *_WRAPPERS, *_CONSTANTS) or len(contents) != len(
        structure.children
    ):
        return False
    if structure.keys is None:
        children = None if isinstance(contents, dict) else contents
    else:
        has_keys = isinstance(contents, dict) and contents.keys() == set(structure.keys)
        children = [contents[key] for key in structure.keys] if has_keys else None
    pairs = zip(structure.children, children or (), strict=False)
    return children is not None and all(_pair(*pair, leaves) for pair in pairs)


def flatten_like(structure: Structure, nest: Any) -> list[Any] | None:
    """The leaves that pair with a structure's, or None if the nest does not fit it.

    Dicts pair by key, and one kind of sequence may stand for another.
    """
    leaves: list[Any] = []
    return leaves if _pair(structure, nest, leaves) else None
