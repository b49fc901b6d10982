"""Nests of tuples, lists and dicts, as flat lists of their leaves. `None` holds no leaf."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple


class Structure(NamedTuple):
    """A nest without its leaves. A leaf has no `container`."""

    container: Any = None
    children: tuple[Structure, ...] = ()
    keys: tuple[Hashable, ...] = ()

    def build(self, leaves: Iterable[Any]) -> Any:
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> Any:
        if self.container is None:
            return next(leaves)
        if self.container is type(None):
            return None
        children = [child._build(leaves) for child in self.children]
        if self.container is dict:
            return dict(zip(self.keys, children, strict=True))
        return getattr(self.container, "_make", self.container)(children)

    def __str__(self) -> str:
        return repr(self.build(iter(lambda: "*", None))).replace("'*'", "*")


LEAF = Structure()


def _visit(nest: Any, leaves: list[Any]) -> Structure:
    if nest is None:
        return Structure(type(None))
    if isinstance(nest, tuple | list):
        return Structure(type(nest), tuple([_visit(child, leaves) for child in nest]))
    if isinstance(nest, dict):
        keys = tuple(sorted(nest, key=str))
        return Structure(dict, tuple([_visit(nest[key], leaves) for key in keys]), keys)
    leaves.append(nest)
    return LEAF


def flatten(nest: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _visit(nest, leaves)


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    leaves, structure = flatten(nest)
    return structure.build(map(function, leaves))


def matches(first: Structure, second: Structure) -> bool:
    """Whether two nests pair up. One kind of sequence may stand for another."""

    def outline(structure: Structure) -> tuple[Any, ...]:
        return structure.container is None, structure.keys, len(structure.children)

    return outline(first) == outline(second) and all(map(matches, first.children, second.children))
