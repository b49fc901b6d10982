"""Nests of tuples, lists and dicts, as flat lists of their leaves. `None` holds no leaf."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

_CONTAINERS = frozenset([tuple, list, dict, OrderedDict, defaultdict, Counter])


class Structure(NamedTuple):
    """A nest without its leaves. A leaf has no `container`."""

    container: Any = None
    children: tuple[Structure, ...] = ()
    keys: tuple[Hashable, ...] | None = None
    """A dict's, in their order."""
    factory: Any = None
    """A defaultdict's."""

    def build(self, leaves: Iterable[Any]) -> Any:
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> Any:
        if self.container is None:
            return next(leaves)
        if self.container is type(None):
            return None
        children = [child._build(leaves) for child in self.children]
        if self.keys is None:
            return getattr(self.container, "_make", self.container)(children)
        items = dict(zip(self.keys, children, strict=True))
        is_default = issubclass(self.container, defaultdict)
        return self.container(self.factory, items) if is_default else self.container(items)

    def __str__(self) -> str:
        return repr(self.build(iter(lambda: "*", None))).replace("'*'", "*")


LEAF = Structure()


def is_container(nest: Any) -> bool:
    """A subclass counts if its items are all that it takes to build it again."""
    kind = type(nest)
    if kind in _CONTAINERS:
        return True
    if not issubclass(kind, tuple | list | dict) or getattr(nest, "__dict__", None):
        return False
    base = next(each for each in kind.__mro__ if each in _CONTAINERS)
    makers = ("__new__", "__init__")
    return hasattr(kind, "_make") or all(getattr(kind, x) == getattr(base, x) for x in makers)


def children_of(container: Any) -> Iterable[Any]:
    return container.values() if isinstance(container, dict) else container


def _visit(nest: Any, leaves: list[Any], is_branch: Callable[[Any], bool]) -> Structure:
    if nest is None:
        return Structure(type(None))
    if not is_branch(nest):
        leaves.append(nest)
        return LEAF
    children = tuple([_visit(child, leaves, is_branch) for child in children_of(nest)])
    if not isinstance(nest, dict):
        return Structure(type(nest), children)
    factory = nest.default_factory if isinstance(nest, defaultdict) else None
    return Structure(type(nest), children, tuple(nest), factory)


def flatten(
    nest: Any, is_branch: Callable[[Any], bool] = is_container
) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _visit(nest, leaves, is_branch)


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
    if structure.container is None:
        leaves.append(nest)
        return nest is not None and not is_container(nest)
    if nest is None or structure.container is type(None):
        return nest is None and structure.container is type(None)
    if not is_container(nest) or len(nest) != len(structure.children):
        return False
    if structure.keys is None:
        children = None if isinstance(nest, dict) else nest
    else:
        has_keys = isinstance(nest, dict) and nest.keys() == set(structure.keys)
        children = [nest[key] for key in structure.keys] if has_keys else None
    pairs = zip(structure.children, children or (), strict=False)
    return children is not None and all(_pair(*pair, leaves) for pair in pairs)


def flatten_like(structure: Structure, nest: Any) -> list[Any] | None:
    """The leaves that pair with a structure's, or None if the nest does not fit it.

    Dicts pair by key, and one kind of sequence may stand for another.
    """
    leaves: list[Any] = []
    return leaves if _pair(structure, nest, leaves) else None
