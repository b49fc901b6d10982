"""The replica of each object that a function reaches."""

from __future__ import annotations

import builtins
import collections
import dis
import functools
import itertools
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import acc
from acc import trees
from acc._call import interop
from acc._trace.tracer import Tracer
from acc.locations import once_per_code

from . import namespaces
from .arrays import Placeholder
from .classes import Classes, opaque
from .guards import MISSING, Guards, Source
from .namespaces import Dict, Globals
from .purity import FUNCTIONS, SLOTS, is_constant, is_pure, open_cells

_SEQUENCES = (tuple, list, set, frozenset, collections.deque)
_MAPPINGS = (dict, collections.OrderedDict, collections.defaultdict)
_NATIVE_METHODS = ("method-wrapper", "cython_function_or_method")
_WRAPPERS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    slice: ("start", "stop", "step"),
    np.vectorize: ("pyfunc", "otypes", "__doc__", "excluded", "cache", "signature"),
}
"""Objects that are made again from these attributes."""


@once_per_code
def _compares_identity(code: types.CodeType) -> bool:
    """Whether it has an `is` other than `is None`."""
    pairs = itertools.pairwise(dis.get_instructions(code))
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return any(map(_compares_identity, inner)) or any(
        second.opname == "IS_OP" and first.opname != "LOAD_CONST" for first, second in pairs
    )


class World:
    def __init__(self, function: Any, leaves: Sequence[Any]) -> None:
        self.guards = Guards(function, leaves)
        self.placeholders: list[Placeholder] = []
        self.compares_identity = False
        self.asks_for_types = False
        """Whether `type` has been called on a tracer."""
        self._replicas: dict[int, tuple[Source, Any]] = {}
        self._instances: list[Source] = []
        self._globals: dict[int, Dict] = {}
        self._watched: list[tuple[Callable[[], bool], str]] = []
        self._classes = Classes(self)
        self.builtins = Dict.of(self, self.guards.constant(vars(builtins)))

    def watch(self, is_unchanged: Callable[[], bool], obstacle: str) -> None:
        self._watched.append((is_unchanged, obstacle))

    def may_reach(self, thing: object) -> bool:
        """The guards would let it stand for another instance of its class."""
        kinds = (type(self.guards[source]) for source in self._instances)
        return id(thing) in self._replicas or type(thing) in kinds

    def require_unchanged(self) -> None:
        for is_unchanged, obstacle in self._watched:
            if not is_unchanged():
                self.guards.give_up(obstacle)

    def finish(self) -> None:
        """Raises `UnguardedError` unless the guards cover all that has happened."""
        if self.guards.obstacle:
            self.guards.give_up(self.guards.obstacle)
        self.require_unchanged()
        everything = [source for source, _ in self._replicas.values()]
        self.guards.require_distinct(everything if self.compares_identity else self._instances)

    def replicate_structure(self, structure: trees.Structure) -> trees.Structure:
        """The containers of arguments may be of the user's classes, and their keys any objects."""

        def outer(value: Any) -> Any:
            is_plain = is_constant(value) or is_pure(value) or value is type(None)
            return value if is_plain else self.replicate(self.guards.constant(value))

        container, children, keys, factory = structure
        children = tuple(map(self.replicate_structure, children))
        return trees.Structure(outer(container), children, outer(keys), outer(factory))

    def replicate(self, source: Source) -> Any:
        guards = self.guards
        value = guards[source]
        if is_constant(value):
            guards.require_same(source)
            return value
        if value is MISSING or (is_pure(value) and not open_cells(value)):
            guards.require_identical(source)
            return value
        if id(value) in self._replicas:
            first, replica = self._replicas[id(value)]
            guards.require(f"{source} is {first}")
            return replica
        # Modules and classes are guarded by identity, and the function is always the same one.
        if source != "function" and not issubclass(type(value), type | types.ModuleType):
            guards.require_identical(f"type({source})")
        return self._remember(source, self._make(source, value))

    def replicate_items(self, source: Source) -> list[tuple[Any, Any]]:
        base = self._base(self.guards[source], _MAPPINGS) or types.MappingProxyType
        read = self.guards.constant(base)
        keys, values = (self._elements(f"{read}.{part}({source})") for part in ("keys", "values"))
        return list(zip(keys, values, strict=True))

    def _elements(self, iterable: str) -> list[Any]:
        guards = self.guards
        source = guards.read(f"(*{iterable},)")
        if is_constant(elements := guards[source]):
            known, is_ = guards.constant(elements), guards.constant(operator.is_)
            guards.require_equal(f"len({source})")
            guards.require(f"all(map({is_}, {source}, {known})) or same({source}, {known})")
            return list(elements)
        guards.require_equal(f"len({source})")
        return [self.replicate(guards.read(f"{source}[{k}]")) for k in range(len(elements))]

    def _remember(self, source: Source, replica: Any) -> Any:
        self._replicas.setdefault(id(self.guards[source]), (source, replica))
        return replica

    def _attribute(self, source: Source, name: str) -> Any:
        return self.replicate(self.guards.read(f"{source}.{name}"))

    def _type_of(self, value: Any) -> Any:
        kind = type(value)
        self.asks_for_types |= kind is Tracer
        if kind is Tracer:
            return value.python_type
        return dict if kind is Dict else type(value.original) if kind is Placeholder else kind

    def _make(self, source: Source, value: Any) -> Any:
        kind = type(value)
        if value is type:
            self.guards.require_identical(source)
            return self._type_of
        if kind is types.FunctionType:
            return (self._own_function if is_pure(value) else self._function)(source, value)
        if kind is acc.custom_vjp:
            replica = self._remember(source, object.__new__(kind))
            names = ("_fun", "_fixed", "_rules")
            vars(replica).update({name: self._attribute(source, name) for name in names})
            return replica
        if kind is acc.Function:
            return self._attribute(source, "_function")
        if kind is acc.primitives.stencils.Constant:
            return kind(self._attribute(source, "value"))
        if kind in _WRAPPERS:
            return kind(*(self._attribute(source, name) for name in _WRAPPERS[kind]))
        if kind is functools.partial:
            function, args, keywords = (
                self._attribute(source, n) for n in ("func", "args", "keywords")
            )
            return kind(function, *args, **keywords)
        if kind is dict:
            return Dict.of(self, source)
        if issubclass(kind, types.ModuleType):
            return namespaces.module(self, source)
        if issubclass(kind, type):
            self.guards.require_identical(source)
            return self._classes.replicate(value)
        if interop.is_array(kind):
            return Placeholder(self.guards, source, self.placeholders)
        if kind in FUNCTIONS or kind in SLOTS or kind.__name__ in _NATIVE_METHODS:
            module = getattr(value, "__module__", None)
            name = getattr(value, "__qualname__", value.__name__)
            return opaque(self.guards, name if module in (None, "builtins") else f"{module}.{name}")
        return self._instance(source, value)

    def _own_function(self, source: Source, original: types.FunctionType) -> Any:
        """acc's code reads no state but what it is given."""
        self.guards.require_identical(f"{source}.__code__")
        cells, opened = list(original.__closure__ or ()), open_cells(original)
        for k in range(len(cells)):
            if k in opened:
                cells[k] = types.CellType()
            elif source != "function":
                self.guards.require_identical(f"{source}.__closure__[{k}].cell_contents")
        replica = types.FunctionType(original.__code__, original.__globals__, closure=tuple(cells))
        replica.__defaults__, replica.__kwdefaults__ = (
            original.__defaults__,
            original.__kwdefaults__,
        )
        self._remember(source, replica)
        for k in opened:
            cells[k].cell_contents = self._attribute(f"{source}.__closure__[{k}]", "cell_contents")
        return replica

    def _function(self, source: Source, original: types.FunctionType) -> Any:
        guards, code = self.guards, original.__code__
        guards.require_identical(f"{source}.__code__")
        if source != "function":
            guards.require_identical(f"{source}.__globals__")
        self.compares_identity |= _compares_identity(code)
        if id(scope := original.__globals__) not in self._globals:
            self._globals[id(scope)] = Globals.of(self, guards.constant(scope))
        sources = [guards.read(f"{source}.__closure__[{k}]") for k in range(len(code.co_freevars))]
        unfilled = [each for each in sources if id(guards[each]) not in self._replicas]
        for each in unfilled:
            self._remember(each, types.CellType())
        cells = tuple(map(self.replicate, sources))
        replica = types.FunctionType(code, self._globals[id(scope)], original.__name__, None, cells)
        self._remember(source, replica)
        for each in unfilled:
            self._fill_cell(each)
        replica.__defaults__ = self._attribute(source, "__defaults__")
        if code.co_kwonlyargcount and (defaults := self._attribute(source, "__kwdefaults__")):
            replica.__kwdefaults__ = dict(defaults)
        if vars(original):
            vars(replica).update(self._attribute(source, "__dict__"))
        else:
            guards.require(f"not {source}.__dict__")
        self._watch_items(lambda: vars(replica).values(), "sets an attribute of a function")
        return replica

    def _fill_cell(self, source: Source) -> None:
        _, cell = self._replicas[id(self.guards[source])]
        if self.guards[source] != types.CellType():
            cell.cell_contents = self._attribute(source, "cell_contents")
        empty = types.CellType()
        self._watch_items(lambda: [] if cell == empty else [cell.cell_contents], "sets a nonlocal")

    def _watch_items(self, items: Callable[[], Any], obstacle: str) -> None:
        before = list(items())
        self.watch(
            lambda: (
                len(now := list(items())) == len(before) and all(map(operator.is_, now, before))
            ),
            obstacle,
        )

    @staticmethod
    def _base(value: Any, candidates: Sequence[type]) -> Any:
        return next((each for each in type(value).__mro__ if each in candidates), None)

    def _instance(self, source: Source, value: Any) -> Any:
        guards, kind = self.guards, self._classes.replicate(type(value))
        base = self._base(value, (*_SEQUENCES, *_MAPPINGS, int, float, str))
        if base is None:
            others = (each for each in kind.__mro__ if is_pure(each) and each is not object)
            if (is_pure(kind) and kind is not object) or any("__new__" in vars(x) for x in others):
                return opaque(guards, f"a {kind.__name__}")
            replica: Any = object.__new__(kind)
        elif base in (int, float, str):
            guards.require_identical(source)
            replica = base.__new__(kind, base.__getnewargs__(value)[0])
        elif base in (tuple, frozenset):
            replica = base.__new__(
                kind, self._elements(f"{guards.constant(base)}.__iter__({source})")
            )
        else:
            replica = self._remember(source, base.__new__(kind))
            self._fill_container(source, replica, base)
        if base is None:
            self._instances.append(source)
        if not is_pure(kind):
            self._classes.adopt(replica, source)
        return replica

    def _fill_container(self, source: Source, replica: Any, base: Any) -> None:
        if base in _MAPPINGS:
            if base is collections.defaultdict:
                replica.default_factory = self._attribute(source, "default_factory")
            for key, item in self.replicate_items(source):
                base.__setitem__(replica, key, item)
            self._watch_items(
                lambda: [*base.keys(replica), *base.values(replica)], "changes a dict"
            )
        else:
            elements = self._elements(f"{self.guards.constant(base)}.__iter__({source})")
            limit = [self._attribute(source, "maxlen")] if base is collections.deque else []
            base.__init__(replica, elements, *limit)
            self._watch_items(lambda: base.__iter__(replica), f"changes a {base.__name__}")
