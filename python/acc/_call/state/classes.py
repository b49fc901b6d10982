"""Replicas of classes and their instances, which guard only the attributes that are looked up."""

from __future__ import annotations

import abc
import types
from typing import TYPE_CHECKING, Any, NoReturn

from .guards import MISSING, Guards, Source
from .namespaces import Dict
from .purity import is_pure

if TYPE_CHECKING:
    from .world import World

_IMMUTABLE_TYPE = 1 << 8
_NOT_COPIED = {
    *("__dict__", "__weakref__", "__slots__", "__module__", "__qualname__", "__doc__"),
    *("__init_subclass__", "__set_name__", "__del__", "__abstractmethods__", "_abc_impl"),
    *("__classcell__", "__classdictcell__"),
}
_NAMESPACE_METHODS = {
    "__new__": lambda kind, **_: object.__new__(kind),
    "__init__": lambda self, **attributes: _own(self).update(attributes),
    "__setattr__": object.__setattr__,
}
"""`SimpleNamespace` has these in C."""


def opaque(guards: Guards, what: str) -> Any:
    """Stands for something that cannot be replicated. It does no harm until it is used."""

    def give_up(*arguments: Any, **options: Any) -> NoReturn:
        guards.give_up(f"uses {what}")

    uses = "getattribute setattr call get bool eq hash repr format iter next len getitem enter"
    return type("Opaque", (), {f"__{use}__": give_up for use in uses.split()})()


def _has_own_lookup(kind: type) -> bool:
    ancestors = (x for x in kind.__mro__ if x is not types.SimpleNamespace and not is_pure(x))
    return any("__getattribute__" in vars(each) for each in ancestors)


class _Member:
    def __init__(self, namespace: Dict, name: str) -> None:
        self._namespace, self._name = namespace, name

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        value = self._namespace[self._name]
        get = getattr(type(value), "__get__", None)
        return get(value, instance, owner) if get else value


class _SettableMember(_Member):
    def __set__(self, instance: Any, value: Any) -> None:
        member = self._namespace[self._name]
        type(member).__set__(member, instance, value)


class Classes:
    def __init__(self, world: World) -> None:
        self._world, self._guards = world, world.guards
        self._replicas: dict[type, type] = {}
        self._origins: dict[int, tuple[Source, Dict | None, dict[str, Any]]] = {}
        """By the `id` of an instance's replica: the original, its dict, and its slots as read."""

    def _slot(self, name: str) -> property:
        def get(instance: Any) -> Any:
            if id(instance) not in self._origins:
                value = _own(instance).get(name, MISSING)
            else:
                source, _, known = self._origins[id(instance)]
                if name not in known:
                    slot = f"getattr({source}, {self._guards.constant(name)}, MISSING)"
                    known[name] = self._world.replicate(self._guards.read(slot))
                value = known[name]
            if value is MISSING:
                raise AttributeError(name)
            return value

        return property(get, lambda instance, value: _own(instance).update({name: value}))

    def _is_unchanged(self, instance: Any) -> bool:
        """`self.w -= x` stores the attribute again, which is no change."""
        _, attributes, slots = self._origins[id(instance)]
        return all(
            value
            is slots.get(name, MISSING if attributes is None else attributes.get(name, MISSING))
            for name, value in _own(instance).items()
        )

    def _get_attribute(self, instance: Any, name: str) -> Any:
        _, attributes, _ = self._origins.get(id(instance), (None, None, None))
        if id(instance) in self._origins and not self._is_unchanged(instance):
            self._guards.give_up("sets an attribute")
        if attributes is not None:
            if name == "__dict__":
                return attributes
            members = (vars(each)[name] for each in type(instance).__mro__ if name in vars(each))
            if not hasattr(type(next(members, None)), "__set__") and name in attributes:
                return attributes[name]
        return object.__getattribute__(instance, name)

    def replicate(self, original: type) -> type:
        if is_pure(original):
            return original
        if original in self._replicas:
            return self._replicas[original]
        guards, members = self._guards, vars(original)
        source = guards.constant(members)
        is_native = bool(original.__flags__ & _IMMUTABLE_TYPE)
        if not is_native:
            guards.require(f"{source}.keys() == {guards.constant(frozenset(members))}")
        namespace = Dict.of(self._world, source)
        has_own_lookup = _has_own_lookup(original)

        def copy(name: str, member: Any) -> Any:
            if type(member) is types.MemberDescriptorType and not is_native:
                return self._slot(name)
            return (_SettableMember if hasattr(type(member), "__set__") else _Member)(
                namespace, name
            )

        def get_attribute(instance: Any, name: str) -> Any:
            if has_own_lookup:
                guards.give_up(f"uses a {original.__name__}")
            return self._get_attribute(instance, name)

        def construct(*arguments: Any, **options: Any) -> NoReturn:
            guards.give_up(f"calls {original.__name__}")

        body = {name: copy(name, x) for name, x in members.items() if name not in _NOT_COPIED}
        bases = tuple(map(self.replicate, original.__bases__))
        if original is types.SimpleNamespace:
            body |= _NAMESPACE_METHODS
        body |= {"__getattribute__": get_attribute, "__module__": original.__module__}
        metaclass: type = type(original)
        if type(original) not in (type, abc.ABCMeta):
            metaclass = _Sealed
            body["_construct"] = staticmethod(construct)
        replica: type = metaclass(original.__name__, bases, body)
        self._replicas[original], made = replica, dict(vars(replica))
        self._world.watch(
            lambda: _is_same_dict(vars(replica), made), "sets an attribute of a class"
        )
        return replica

    def adopt(self, instance: Any, source: Source) -> None:
        """Has an instance of a replicated class take its attributes from an original."""
        guards, attributes = self._guards, None
        kind = type(guards[source])
        if kind.__dictoffset__ and not _has_own_lookup(kind):
            attributes = Dict.of(self._world, guards.read(f"{source}.__dict__"))
        self._origins[id(instance)] = source, attributes, {}
        self._world.watch(lambda: self._is_unchanged(instance), "sets an attribute")


class _Sealed(abc.ABCMeta):
    """Stands for a metaclass, whose own code a rehearsal does not run."""

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        cls._construct()  # type: ignore[attr-defined]


def _own(instance: Any) -> dict[str, Any]:
    own: dict[str, Any] = object.__getattribute__(instance, "__dict__")
    return own


def _is_same_dict(first: Any, second: dict[str, Any]) -> bool:
    return first.keys() == second.keys() and all(first[key] is second[key] for key in second)
