"""Running a function on tracers, which gives a program and what to do with its results."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from acc import _flow, dtypes, trees
from acc._trace import ir, places, printer
from acc._trace.conditions import Conditions
from acc._trace.tracer import Tracer
from acc._trace.values import is_number, shape_in_ir
from acc.locations import Location, TraceError
from acc.primitives.arrays import as_array

from . import interop
from .arguments import Arguments
from .captures import Capture, Captures
from .effects import Effects, Item, Use
from .state import is_constant

FREE = -1
"""In `acc.extents`, an axis that may have any extent."""


@dataclass(eq=False)
class Traced:
    trace: ir.Trace
    results: list[ir.Port]
    structure: trees.Structure
    effects: Effects | None
    outputs: Sequence[Tracer] = ()
    """The results, with their dtypes and shapes."""

    def __post_init__(self) -> None:
        self.conditions = self.trace.conditions
        found = {op: ir.literal_of(op) for op in self.trace.entry.ops}
        self._constants = [op for op, literal in found.items() if literal]
        self.literals = [literal for literal in found.values() if literal]
        """Those that could be inputs of the program."""

    @functools.cached_property
    def outline(self) -> str:
        """The program without the values of its literals."""
        return self.source(range(len(self.literals)))

    @functools.cached_property
    def shapes(self) -> dict[ir.Value, Sequence[ir.Value | int]]:
        """The extents of the results, and of what the ops outside any region take."""
        found = {x.value: shape_in_ir(y) for x, y in zip(self.results, self.outputs, strict=True)}
        ops = self.trace.entry.ops
        return found | {x: s for op in ops for x, s in zip(op.inputs, op.shapes, strict=False)}

    def parameters(self, lifted: Collection[int]) -> list[ir.Port]:
        """Those of the trace, and then the literals at the positions `lifted`."""
        literals = (ir.Port(self._constants[k].results[0], {}) for k in lifted)
        return [*self.trace.parameters, *literals]

    def stretched_ones(self, extents: Sequence[int]) -> frozenset[int]:
        """The positions of the inputs' extents that are 1 and are broadcast with some other.

        One that is computed from such 1s alone is most likely 1 too, and so is no other.
        """
        if 1 not in extents:
            return frozenset()
        pairs = enumerate(zip(self.conditions.extents, extents, strict=False))
        ones: dict[object, int] = {value: k for k, (value, n) in pairs if n == 1}
        meetings = (sources for sources, roots in self._meetings if not roots <= ones.keys())
        return frozenset(ones[x] for sources in meetings for x in sources if x in ones)

    @functools.cached_property
    def _meetings(self) -> list[tuple[Collection[object], set[object]]]:
        """Those in which an input's extent takes part, each with what its extents come from."""
        meetings = (each for each in self.trace.meetings if each & {*self.conditions.extents})
        return [(each, set().union(*map(_roots, each - {1}))) for each in meetings]

    def source(
        self, lifted: Collection[int], ones: Collection[int] = (), extents: Sequence[int] = ()
    ) -> str:
        """The program for calls on which the conditions hold.

        The literals at the positions `lifted` become its last parameters. The inputs' extents at
        the positions `ones` are static, and the others are bound to `extents`.
        """
        parameters, casts, first = [], [], 0
        for value, attributes in self.trace.parameters:
            axes = range(first, first := first + len(value.type.extents or ()))
            if any(n != FREE for n in extents[axes.start : axes.stop]):
                attributes = {**attributes, "acc.extents": tuple(extents[k] for k in axes)}
            if any(k in ones for k in axes):
                static = tuple(1 if k in ones else None for k in axes)
                value, dynamic = ir.Value(value.type._replace(extents=static)), value
                casts.append(ir.Op("tensor.cast", [value], [dynamic]))
            parameters.append(ir.Port(value, attributes))
        constants = dict.fromkeys(self._constants[k] for k in lifted)
        parameters += [ir.Port(op.results[0], {}) for op in constants]
        body = [op for op in self.trace.entry.ops if op not in constants]
        return self._print(parameters, [*casts, *self.trace.prologue, *body])

    def standalone_source(self) -> str:
        """The program for any extents, which checks the conditions itself."""
        checks = *self.conditions.argument_checks(self.trace.location), *self.conditions.ops
        ops = [*self.trace.prologue, *checks, *self.trace.entry.ops]
        return self._print(self.trace.parameters, ops)

    def _print(self, parameters: Sequence[ir.Port], ops: Sequence[ir.Op]) -> str:
        return printer.to_text(ir.Function(parameters, ops, self.results, self.trace.location))


def _roots(extent: ir.Value | int) -> set[object]:
    """The extents or scalars from which an extent is computed, or itself if it is a constant."""
    roots: set[object] = set()
    pending, seen = [extent] if isinstance(extent, ir.Value) else [], {extent}
    for value in pending:
        if value.op is None or value.op.regions or value.op.name in ("tensor.dim", "acc.index"):
            roots.add(value)
        else:
            pending += [x for x in value.op.inputs if x not in seen]
            seen.update(value.op.inputs)
    return roots or {extent}


class _Results:
    def __init__(self) -> None:
        self.values: list[Tracer] = []
        self._positions: dict[ir.Value, int] = {}

    def append(self, leaf: Any) -> int:
        value = as_array(leaf)
        self._positions[value.value] = len(self.values)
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
        position = self._positions.get(leaf.value) if isinstance(leaf, Tracer) else None
        if position is None or not dtypes.same(self.values[position].type, leaf.type):
            return self.append(leaf)
        return position


class _Contents(NamedTuple):
    """A list or a dict among the arguments, and what it held at first."""

    container: Any
    items: list[Any]

    @classmethod
    def of(cls, container: Any) -> _Contents:
        keys = contents if isinstance(contents := trees.contents_of(container), dict) else ()
        return cls(container, [*keys, *trees.children_of(container)])

    def has_changed(self) -> bool:
        now = _Contents.of(self.container).items
        return len(now) != len(self.items) or not all(map(operator.is_, now, self.items))


def _refill(
    contents: Sequence[_Contents], leaves: Sequence[Any], results: _Results, is_opened: bool
) -> tuple[trees.Structure, list[Item]]:
    """The new contents of the containers that have changed, by their position among all."""
    now = {k: trees.contents_of(x.container) for k, x in enumerate(contents) if x.has_changed()}
    changed = {k: dict(each) if isinstance(each, dict) else list(each) for k, each in now.items()}
    known = {id(leaf): Item("leaf", k) for k, leaf in enumerate(leaves)}
    known |= {id(each.container): Item("container", k) for k, each in enumerate(contents)}
    found, structure = trees.flatten(
        changed, lambda x: id(x) not in known and trees.is_container(x)
    )

    def item(leaf: Any) -> Item:
        if id(leaf) in known or is_constant(leaf):
            return known.get(id(leaf)) or Item("constant", leaf)
        is_view = isinstance(leaf, Tracer) and isinstance(leaf.place, places.View)
        if is_opened and is_view and places.owner_of(leaf).is_input:
            message = "an attribute cannot become a view of an argument; assign a copy"
            raise TraceError(f"{ir.current().location}: error: {message}")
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


def rehearse(attempt: Callable[[set[Location]], Traced]) -> Traced:
    """Where a staged statement turns out to lose track of arrays, tries again without staging it.

    That is safe only where the function has no effects.
    """
    unstaged: set[Location] = set()
    while True:
        try:
            return attempt(unstaged)
        except _flow.UndecidedError as error:
            if error.statement in unstaged:
                raise
            unstaged.add(error.statement)


def trace(
    function: Callable[..., Any],
    arguments: Arguments,
    captures: Captures,
    originals: Mapping[int, int],
    statics: Sequence[Any],
    structure: trees.Structure,
    unstaged: Collection[Location] = (),
) -> Traced:
    """`statics` and `structure` are those of the arguments, or replicas.

    `originals` says which leaves are to be the same object as an earlier one.
    """
    with ir.tracing(function, captures, Conditions()) as program:
        program.unstaged, kinds = unstaged, enumerate(arguments.kinds)
        program.has_opened_objects = arguments.is_opened
        declared = {k: kind.declare(arguments.leaves[k]) for k, kind in kinds if kind}
        for k, tracer in declared.items():
            if tracer.place:
                places.owner_of(tracer).is_input = True
            elif is_number(arguments.leaves[k]):
                program.conditions.offer(tracer.value, k, arguments.leaves[k])
        leaves = [declared.get(originals.get(k, k), leaf) for k, leaf in enumerate(statics)]
        args, kwargs = nest = structure.build(leaves)
        contents, results = list(map(_Contents.of, structure.containers_in(nest))), _Results()
        program.function = function if statics is arguments.leaves else None
        shape = results.extend(_flow.entry(function)(*args, **kwargs))
        if program.function:
            _flow.release(function, *(x for k, x in enumerate(statics) if k not in declared))
        for check in program.final_checks:
            check()
        program.function, program.final_checks = None, []
        refilled, items = _refill(contents, leaves, results, arguments.is_opened)
        uses = [_use(tracer, None, results) for tracer in declared.values()]
        uses += [_use(each.tracer, each, results) for each in captures.all]
        ports = [ir.Port.of(result.value, result.type) for result in results.values]
    has_effects = refilled.children or any(use.updated_at for use in uses)
    effects = Effects(uses, refilled, items, program.location) if has_effects else None
    return Traced(program, ports, shape, effects, results.values)
