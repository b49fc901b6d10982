"""Replicas of dicts and modules, which guard only the items that are looked up."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .guards import MISSING, Source
from .purity import is_constant

if TYPE_CHECKING:
    from .world import World


class _Origin:
    def __init__(self, world: World, source: Source) -> None:
        self.world, self.source = world, source
        self.items: dict[Any, Any] = {}
        self.absent: set[Any] = set()
        self.is_exhausted = False


class Dict(dict[Any, Any]):
    """One that has no origin is an ordinary dict."""

    __slots__ = ("_origin",)
    _origin: _Origin

    @classmethod
    def of(cls, world: World, source: Source) -> Dict:
        replica = cls()
        replica._origin = _Origin(world, source)
        world.watch(replica.is_unchanged, "changes a global variable, an attribute or a dict")
        return replica

    def is_unchanged(self) -> bool:
        known = self._origin.items
        return dict.__len__(self) == len(known) and all(
            dict.get(self, key, MISSING) is value for key, value in known.items()
        )

    def _fetch(self, key: Any) -> None:
        origin = getattr(self, "_origin", None)
        if origin is None or origin.is_exhausted or dict.__contains__(self, key):
            return
        if not is_constant(key):
            self.fill()
        elif key not in origin.absent:
            guards = origin.world.guards
            item = guards.read(f"{origin.source}.get({guards.constant(key)}, MISSING)")
            if (value := origin.world.replicate(item)) is MISSING:
                origin.absent.add(key)
            else:
                origin.items[key] = value
                dict.__setitem__(self, key, value)

    def fill(self) -> Dict:
        origin = getattr(self, "_origin", None)
        if origin is not None and not origin.is_exhausted:
            origin.world.require_unchanged()
            origin.is_exhausted = True
            origin.items = dict(origin.world.replicate_items(origin.source))
            dict.clear(self)
            dict.update(self, origin.items)
        return self

    def __missing__(self, key: Any) -> Any:
        if (value := self.get(key, MISSING)) is MISSING:
            raise KeyError(key)
        return value

    def get(self, key: Any, default: Any = None, /) -> Any:
        self._fetch(key)
        return dict.get(self, key, default)

    def __contains__(self, key: object) -> bool:
        return self.get(key, MISSING) is not MISSING


def _on_the_whole(name: str) -> Callable[..., Any]:
    def method(*arguments: Any, **options: Any) -> Any:
        filled = (each.fill() if isinstance(each, Dict) else each for each in arguments)
        return getattr(dict, name)(*filled, **options)

    return method


for _name in (
    *("keys", "values", "items", "copy", "pop", "popitem", "setdefault", "update", "clear"),
    *("__len__", "__iter__", "__reversed__", "__repr__", "__delitem__"),
    *("__eq__", "__ne__", "__or__", "__ror__", "__ior__"),
):
    setattr(Dict, _name, _on_the_whole(_name))


class Globals(Dict):
    """Python looks a global up with `[]` if its namespace is not exactly a dict."""

    __slots__ = ()

    @classmethod
    def of(cls, world: World, source: Source) -> Dict:
        def import_(name: str, _: Any = None, __: Any = None, names: Any = (), up: int = 0) -> Any:
            module = builtins.__import__(name, world.guards[source], None, names, up)
            return world.replicate(world.guards.constant(module))

        replica = super().of(world, source)
        replica["__builtins__"] = replica._origin.items["__builtins__"] = {"__import__": import_}
        return replica

    def __missing__(self, key: Any) -> Any:
        return self.get(key) if key in self else self._origin.world.builtins[key]


def module(world: World, source: Source) -> Any:
    guards, known = world.guards, dict[str, Any]()

    class Module:
        def __getattribute__(self, name: str) -> Any:
            if name not in known:
                member = guards.read(f"getattr({source}, {guards.constant(name)}, MISSING)")
                known[name] = world.replicate(member)
            if known[name] is MISSING:
                raise AttributeError(name)
            return known[name]

        def __setattr__(self, name: str, value: Any) -> None:
            guards.give_up(f"sets {name} in a module")

    guards.require_identical(source)
    return Module()
