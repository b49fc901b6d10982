"""Running a function on tracers, which gives a program and what to do with its results."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from acc import dtypes, trees
from acc._trace import ir, places
from acc._trace.tracer import Tracer
from acc._trace.values import is_number, typed, with_signedness
from acc.primitives.arrays import as_array

from . import interop
from .arguments import Arguments
from .captures import Capture, Captures
from .effects import Effects, Item, Use
from .state import is_constant


@dataclass(eq=False)
class Traced:
    trace: ir.Trace
    result_types: list[str]
    structure: trees.Structure
    effects: Effects | None

    def __post_init__(self) -> None:
        self.literals = self.trace.literals()
        self.outline = self.print(ir.Variant(), self.literals)
        """The program without the values of its literals."""

    def print(self, variant: ir.Variant, lifted: Sequence[ir.Literal]) -> str:
        return self.trace.print(self.result_types, variant, {each.name: None for each in lifted})


class _Results:
    def __init__(self) -> None:
        self.values: list[Tracer] = []
        self._positions: dict[str, int] = {}

    def append(self, leaf: Any) -> int:
        value = as_array(leaf)
        self._positions[value.name] = len(self.values)
        self.values.append(value)
        return len(self.values) - 1

    def extend(self, nest: Any) -> trees.Structure:
        leaves, structure = trees.flatten(nest)
        for leaf in leaves:
            if not (isinstance(leaf, Tracer) or is_number(leaf) or interop.is_array(leaf)):
                message = "results must be arrays or numbers, in tuples, lists or dicts"
                where = ir.current().location
                raise TypeError(f"{where}: error: {message}, not {type(leaf).__name__}")
            self.append(leaf)
        return structure

    def find(self, leaf: Any) -> int:
        """Appends only what is not yet there."""
        position = self._positions.get(leaf.name) if isinstance(leaf, Tracer) else None
        if position is None or not dtypes.same(self.values[position].type, leaf.type):
            return self.append(leaf)
        return position


class _Contents(NamedTuple):
    """A list or a dict among the arguments, and what it held at first."""

    container: Any
    items: list[Any]

    @classmethod
    def of(cls, container: Any) -> _Contents:
        keys = container if isinstance(container, dict) else ()
        return cls(container, [*keys, *trees.children_of(container)])

    def has_changed(self) -> bool:
        now = _Contents.of(self.container).items
        return len(now) != len(self.items) or not all(map(operator.is_, now, self.items))


def _refill(
    contents: Sequence[_Contents], leaves: Sequence[Any], results: _Results
) -> tuple[trees.Structure, list[Item]]:
    """The new contents of the containers that have changed, by their position among all."""
    changed = {
        k: dict(each.container) if isinstance(each.container, dict) else list(each.container)
        for k, each in enumerate(contents)
        if each.has_changed()
    }
    known = {id(leaf): Item("leaf", k) for k, leaf in enumerate(leaves)}
    known |= {id(each.container): Item("container", k) for k, each in enumerate(contents)}
    found, structure = trees.flatten(
        changed, lambda x: id(x) not in known and trees.is_container(x)
    )

    def item(leaf: Any) -> Item:
        if id(leaf) in known or is_constant(leaf):
            return known.get(id(leaf)) or Item("constant", leaf)
        is_number = isinstance(leaf, Tracer) and leaf.python_type in (bool, int, float)
        return Item("number" if is_number else "array", results.find(leaf))

    return structure, list(map(item, found))


def _use(tracer: Tracer, capture: Capture | None, results: _Results) -> Use:
    if tracer.place is None:
        return Use()
    owner = places.owner_of(tracer)
    if capture and (owner.updated_at or owner.doubts):
        capture.require_unshared()
        if not capture.is_lent:
            return Use(owner.read_at)
    owner.settle_doubts()
    if owner.updated_at is None:
        return Use(owner.read_at)
    return Use(owner.read_at, owner.updated_at, results.find(tracer))


def trace(
    function: Callable[..., Any],
    arguments: Arguments,
    captures: Captures,
    originals: Mapping[int, int],
    statics: Sequence[Any],
    structure: trees.Structure,
) -> Traced:
    """`statics` and `structure` are those of the arguments, or replicas.

    `originals` says which leaves are to be the same object as an earlier one.
    """
    with ir.tracing(function, captures) as program:
        declared = {k: kind.declare() for k, kind in enumerate(arguments.kinds) if kind}
        leaves = [declared.get(originals.get(k, k), leaf) for k, leaf in enumerate(statics)]
        args, kwargs = nest = structure.build(leaves)
        given = {id(leaf) for leaf in leaves}
        containers = trees.containers(nest, lambda x: id(x) not in given and trees.is_container(x))
        contents, results = list(map(_Contents.of, containers)), _Results()
        program.function = function if statics is arguments.leaves else None
        shape = results.extend(function(*args, **kwargs))
        program.function = None
        refilled, items = _refill(contents, leaves, results)
        uses = [_use(tracer, None, results) for tracer in declared.values()]
        uses += [_use(each.tracer, each, results) for each in captures.all]
        program.emit(f"return{typed(results.values)}")
    has_effects = refilled.children or any(use.updated_at for use in uses)
    effects = Effects(uses, refilled, items, program.location) if has_effects else None
    types = [with_signedness(result.mlir_type, result.type) for result in results.values]
    return Traced(program, types, shape, effects)
