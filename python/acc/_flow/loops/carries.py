"""Staging a loop: its body is traced until the forms of the variables that it assigns settle.

At first every variable is taken to keep its value. As in `_trace.loops`, the loops within one that
has not settled are traced only once.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from acc import trees
from acc._flow import aliases, joins, staging
from acc._flow.joins import Form, Leaf
from acc._flow.state import RESULT_NAME, Snapshot, Variable, refusal
from acc._trace import ir, knowledge, paths, places
from acc._trace.loops import Draft
from acc._trace.paths import Slot
from acc._trace.places import Owner
from acc._trace.tracer import Extent, Tracer
from acc._trace.values import argument, emit, require
from acc.primitives import control

from .histories import History

_MOST_TRACES = 12


@dataclass(eq=False)
class _Carry:
    """The arrays that pass through a leaf."""

    position: int
    first: Any
    given: Tracer
    last: Any
    is_final: bool
    """Whether no turn follows one that assigns it."""

    def __post_init__(self) -> None:
        self.owner = places.owner_of(self.given)
        self.initial = aliases.reach(aliases.owner_of(self.first))
        self.stepped = aliases.reach(aliases.owner_of(self.last))
        self.later = set(self.stepped)
        """What it may be after one turn or more."""

    @property
    def is_updated(self) -> bool:
        return bool(self.owner.updated_at or self.owner.doubts)


class Loop:
    def __init__(self, snapshot: Snapshot, turn: Callable[[], None], may_spend: bool) -> None:
        """`may_spend` allows it to leave the arrays that it starts from in doubt."""
        self._snapshot, self._turn, self._may_spend = snapshot, turn, may_spend
        snapshot.is_loop = True
        self._joiner = joins.Joiner(snapshot, is_loop=True)
        self.forms: dict[Variable, Form] = {}
        self._arrays: list[Tracer] = []
        """The outer ones that the body updates."""
        self._carries: list[_Carry] = []
        self._is_settled = self._hands_on_containers = False
        self._results: list[Tracer] = []
        self._read: set[Owner] = set()
        self._optional: set[Variable] = set()
        """The variables that a branch has left None on some paths."""

    def _first(self, variable: Variable) -> joins.Maybe:
        return self._as_maybe(variable, self._snapshot.before[variable])

    def _as_maybe(self, variable: Variable, value: Any) -> joins.Maybe:
        maybe = joins.as_maybe(value)
        return maybe.as_optional() if variable in self._optional else maybe

    def _leaves(self, value_of: Callable[[Variable], Any]) -> list[tuple[Leaf, Any]]:
        return [x for each, form in self.forms.items() for x in joins.leaves(form, value_of(each))]

    @property
    def initial(self) -> list[tuple[Leaf, Any]]:
        return self._leaves(self._first)

    @property
    def has_arrays(self) -> bool:
        return bool(self._carries)

    @property
    def _slots(self) -> list[Slot]:
        return [leaf.slot for leaf, _ in self.initial] + [
            Slot(x.type, x.shape) for x in self._arrays
        ]

    def _adopt(self, values: Sequence[Tracer]) -> list[Tracer]:
        """Gives the last values to the updated arrays. Returns the others, for the leaves."""
        rest = paths.rebind_last(self._arrays, values)
        return [leaf.adopt(x) for (leaf, _), x in zip(self.initial, rest, strict=True)]

    def _build(self, values: Sequence[Any]) -> dict[Variable, Any]:
        rest = iter(values)
        return {variable: joins.build(form, rest) for variable, form in self.forms.items()}

    def _bind(self, values: Sequence[Any]) -> None:
        for variable, maybe in self._build(values).items():
            joins.write(variable, maybe)
        self._snapshot.unbind_dead()

    def _arguments(self) -> list[Tracer]:
        slots = self._slots
        return paths.measured(slots, [slot.declare(argument) for slot in slots])

    def _trace_once(self, begin: Callable[[], None]) -> ir.Region:
        trace, snapshot = ir.current(), self._snapshot
        body, assumed = trace.region_in_here(), dict(self.forms)
        initial = {x for _, first in self.initial for x in aliases.reach(aliases.owner_of(first))}
        reads = {owner: owner.reads for owner in initial}
        with staging.inside(body):
            begin()
            self._bind(given := self._adopt(self._arguments()))
            copies = Snapshot([each.get() for each in self.forms if self._joiner.rebuilt])
            self._turn()
            self._read = {owner for owner, count in reads.items() if owner.reads > count}
            changed = dict.fromkeys([*self.forms, *snapshot.changes()])
            aliases.require_intact(self._joiner.rebuilt, changed)
            if any(
                not snapshot.has(each.holder) for each in copies.changes() if each not in changed
            ):
                raise refusal("cannot both change a list or a dict and replace it by another")
            for each in changed.keys() - self._optional:
                if joins.as_maybe(each.get()).is_optional or self._first(each).is_optional:
                    self._optional.add(each)
                    self.forms.pop(each, None)
            last = {each: self._as_maybe(each, each.get()) for each in changed}
            mutable = (x for x in trees.containers([*last.values()]) if not isinstance(x, tuple))
            self._hands_on_containers |= any(copies.has(x) or snapshot.has(x) for x in mutable)
            updates = places.undo(body)
            for each, value in last.items():
                form = self.forms.get(each) or joins.Same(self._first(each))
                self.forms[each] = self._joiner.join(each, form, value)
            self._is_settled = self.forms == assumed and len(updates) == len(self._arrays)
            self._arrays = [array for array, _ in updates]
            if self.forms != assumed:
                # What was updated through a variable that is now carried may be outer no more.
                carried = {aliases.owner_of(first) for _, first in self.initial}
                self._arrays = [x for x in self._arrays if places.owner_of(x) not in carried]
            if self._is_settled:
                for array, elements in updates:
                    places.redo(array, elements)
                self._end_turn(given, self._leaves(last.__getitem__))
        snapshot.restore()
        return body

    def _end_turn(self, given: Sequence[Tracer], last: Sequence[tuple[Leaf, Any]]) -> None:
        values = [leaf.fill(value) for leaf, value in last]
        emit("scf.yield", values + paths.fill(self._slots[len(last) :], self._arrays))
        is_result = [
            variable.name == RESULT_NAME
            for variable, form in self.forms.items()
            for _ in joins.leaves(form, self._first(variable))
        ]
        self._carries = [
            _Carry(k, first, given[k], last[k][1], is_result[k])
            for k, (leaf, first) in enumerate(self.initial)
            if leaf.access
        ]

    def trace(self, begin: Callable[[], None] = lambda: None) -> ir.Region:
        """`begin` declares the arguments that precede the carries."""
        trace = ir.current()
        if trace.draft:
            body = self._trace_once(begin)
            trace.draft.is_final &= self._is_settled
            return body
        is_draft = True
        for _ in range(_MOST_TRACES + len(self._snapshot.before)):
            draft = trace.draft = Draft() if is_draft else None
            try:
                body = self._trace_once(begin)
            finally:
                trace.draft = None
            if self._is_settled and (draft is None or draft.is_final):
                return body
            is_draft &= not self._is_settled
        raise refusal("must assign the same variables on each turn")

    def condition(self, proceed: Variable) -> ir.Region:
        """The first region of a `while`, whose body has computed the condition already."""
        region = ir.current().region_in_here()
        with staging.inside(region):
            values = self._arguments()
            test = self._build(values)[proceed].value if proceed in self.forms else proceed.get()
            emit("scf.condition", [paths.condition(test), *values])
        return region

    def finish(
        self,
        name: str,
        regions: Sequence[ir.Region],
        count_turns: Callable[[], Extent],
        has_turned: Any,
        **groups: Sequence[Tracer],
    ) -> None:
        """Appends the op, and binds the variables to its results.

        `count_turns` is called after that. `has_turned` says whether there is a first turn.
        """
        updated = self._updated_carries()
        sources = self._permutation(updated)
        if updated and sources is None:
            self._require_spendable(updated)
        slots, initial = self._slots, self.initial
        inputs = [leaf.fill(first) for leaf, first in initial]
        inputs += paths.fill(slots[len(initial) :], self._arrays)
        trace, values = ir.current(), paths.emit_control(name, slots, inputs, regions, **groups)
        op = next(each for each in reversed(trace.region.ops) if each.name == name)
        trace.journal.append(functools.partial(trace.region.remove, op))
        results = self._adopt(values)
        self._bind(results)
        self._results = results
        if self._hands_on_containers:
            aliases.freeze(self._joiner.rebuilt, [each.get() for each in self.forms])
        self._link(results, [x for x in self._carries if x not in updated], has_turned)
        if sources:
            self._write_back(results, updated, sources, count_turns())
            self._bind(results)
        else:
            for carry in updated:
                for owner in carry.initial:
                    owner.doubt(aliases.undecided())

    def link_histories(self, histories: Sequence[History]) -> None:
        """Comes after `finish`."""
        carried = [each for each in self._carries if each.is_updated]
        updated = {places.owner_of(array) for array in self._arrays}
        updated = updated.union(*({each.owner} | each.later for each in carried))
        for history in histories:
            history.require_lasting(self._snapshot, updated)
            for carry in self._carries:
                history.link(self._results[carry.position], carry.later | {carry.owner})

    # Arrays that are the same object in Python, but different values here

    def _updated_carries(self) -> list[_Carry]:
        """Those through which an array passes that the body updates. Each must be on its own."""
        carries = self._carries
        for _, (carry, other) in itertools.product(carries, itertools.product(carries, carries)):
            if other.owner in carry.later:
                carry.later |= other.later | other.initial
        outer = {places.owner_of(array) for array in self._arrays}
        if any(outer & (each.initial | each.later) for each in carries if not each.is_final):
            raise aliases.shared()
        changing = set().union(*({x.owner} | x.later | x.initial for x in carries if x.is_updated))
        updated = [
            x for x in carries if changing & {x.owner, *x.later, *x.initial} and not x.is_final
        ]
        for first, second in itertools.permutations(updated, 2):
            if aliases.owner_of(first.first) in second.initial:
                raise aliases.shared()
            if aliases.owner_of(first.last) in second.stepped:
                raise aliases.shared()
        depth = ir.current().region.depth
        for carry in updated:
            if carry.initial & self._read or any(x.depth <= depth for x in carry.stepped):
                raise aliases.shared()
        return updated

    @staticmethod
    def _permutation(carries: Sequence[_Carry]) -> list[int] | None:
        """If a turn only exchanges whole arrays, as `u, v = v, u` does: where each comes from."""
        given = {id(each.given): k for k, each in enumerate(carries)}
        if not all(id(each.last) in given and type(each.first) is Tracer for each in carries):
            return None
        return [given[id(each.last)] for each in carries]

    def _require_spendable(self, carries: Sequence[_Carry]) -> None:
        """Python updates the initial arrays on some turns, which the program does not follow."""
        if not self._may_spend or any(x.is_input for each in carries for x in each.initial):
            raise aliases.shared()

    def _write_back(
        self, results: list[Tracer], carries: Sequence[_Carry], sources: list[int], turns: Extent
    ) -> None:
        """Finds which result is which of the initial arrays, and updates those."""
        orders = [list(range(len(carries)))]
        while (order := [orders[-1][k] for k in sources]) != orders[0]:
            orders.append(order)
        last, phase = [results[each.position] for each in carries], turns % len(orders)

        def store(order: list[int]) -> None:
            for value, k in zip(last, order, strict=True):
                carries[k].first[...] = value

        if (known := knowledge.value_of(phase)) is not None:
            store(orders[known])
            for carry, k in zip(carries, orders[known], strict=True):
                results[carry.position] = carries[k].first
            return
        for k, order in enumerate(orders):
            control.cond(phase == k, functools.partial(store, order), lambda: None)
        for value in last:
            aliases.link(value, set().union(*(x.initial for x in carries)), aliases.undecided())

    def _link(self, results: Sequence[Tracer], carries: Sequence[_Carry], has_turned: Any) -> None:
        refuse, depth = aliases.undecided(), ir.current().region.depth

        def require_a_turn() -> None:
            trace = ir.current()
            if trace.region.scalar_op or has_turned is False or not has_turned.region.is_open:
                refuse()
            require(has_turned, "a loop has made no turn, so an array that is needed was updated")

        inner = {each.owner for each in carries}
        for carry in carries:
            if has_turned is not True:
                aliases.link(results[carry.position], carry.initial, require_a_turn)
            aliases.link(results[carry.position], carry.later, refuse)
        for first, second in itertools.combinations(carries, 2):
            common, others = first.later & second.later, [places.owner_of(results[second.position])]
            is_handed_on = inner & first.stepped and inner & second.stepped
            is_outer = any(each.depth <= depth for each in common)
            if (
                aliases.owner_of(first.last) in second.stepped
                or is_outer
                or (common and is_handed_on)
            ):
                aliases.link(results[first.position], others, refuse)
            elif has_turned is not True and first.initial & second.initial:
                aliases.link(results[first.position], others, require_a_turn)
