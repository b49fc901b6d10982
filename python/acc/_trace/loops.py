"""Finding what a loop carries, by tracing its body until that no longer changes.

A loop starts from what is known of its initial values, and is traced again if its body gives less,
or updates an outer array that is not yet carried. Until it has settled, the loops inside it are
traced only once, as drafts, so that the time for a nest is not exponential in its depth.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from acc import trees
from acc.locations import TraceError, located, user_location

from . import ir, paths, places, ranges
from .paths import Slot
from .tracer import Nest, Operand, Tracer
from .values import argument, emit

_CARRY = "in the loop's body, a carry"
_ADVICE = "return each array that is updated in place as it is, or else use a copy of it"


@dataclass
class Draft:
    is_final: bool = True
    """Whether every loop in it had settled at once."""


def _root(leaf: Operand) -> int | None:
    return id(places.root_of(leaf)) if paths.is_mutable(leaf) else None


def _items(container: Any) -> dict[Any, Any]:
    contents = trees.contents_of(container)
    return dict(contents if isinstance(contents, dict) else enumerate(contents))


def _is_updated(leaf: Tracer) -> bool:
    return places.owner_of(leaf).updated_at is not None


def _spend(array: Tracer) -> None:
    """Python would have updated this array on some of the turns."""
    message = f"{user_location()}: error: this loop updates an array that is needed after it"

    def refuse() -> None:
        raise TraceError(f"{message}; {_ADVICE}")

    owner = places.owner_of(array)
    owner.doubts.append(refuse)
    owner.unsettle_twins()


class Loop:
    def __init__(self, init: Nest) -> None:
        self.init, self.structure = paths.flatten(init)
        self._containers = list(trees.containers(init))
        self._stores: list[tuple[int, Any]] = []
        """The items that the body sets in those, as the container's position and a key."""
        self._initial = paths.as_they_are(self.init)
        for first in filter(paths.is_mutable, self.init):
            # NumPy's array may be a temporary, which shows only when the function has returned.
            places.owner_of(first).before_store = None
        slots = map(Slot.of, self.init)
        self._slots = {k: s._replace(bounds=ranges.carried(s.bounds)) for k, s in enumerate(slots)}
        """By position. A carry that the body updates and hands back has none: it is just `init`."""
        self._array_slots: list[Slot] = []
        self.arrays: list[Tracer] = []
        """The outer ones that the body updates."""
        self._spent: set[int] = set()

    @property
    def _all_slots(self) -> list[Slot]:
        return [*self._slots.values(), *self._array_slots]

    def _outline(self) -> object:
        return [*self._slots], [slot.outline() for slot in self._all_slots], len(self._spent)

    def _leaves(self, values: Sequence[Tracer]) -> list[Operand]:
        """The carries for the user, given the values of all slots."""
        carried = dict(zip(self._slots, paths.rebind_last(self.arrays, values), strict=True))
        return [carried.get(k, first) for k, first in enumerate(self.init)]

    def enter(self) -> tuple[list[Tracer], list[Operand]]:
        """Declares the arguments of a region, and gives the carries that they stand for."""
        slots = self._all_slots
        values = paths.measured(slots, [slot.declare(argument) for slot in slots])
        leaves = self._leaves(values)
        for k in self._slots:
            if isinstance(first := self.init[k], Tracer) and (first.ndim or first.place):
                leaves[k] = places.copy(leaves[k], places.place_of(first).access)
                leaves[k].is_ordered = first.is_ordered
        return values, leaves

    def _step(self, step: Callable[[Nest], Nest], given: list[Operand]) -> list[Operand]:
        nest = self.structure.build(given)
        containers = [(each, _items(each)) for each in trees.containers(nest)]
        stepped = step(nest)
        results = paths.flatten_like(self.structure, stepped, _CARRY)
        returned, self._stores = set(map(id, trees.containers(stepped))), []
        for position, (container, before) in enumerate(containers):
            now = _items(container)
            keys = [k for k in before | now if now.get(k, self) is not before.get(k, self)]
            if keys and id(container) not in returned:
                message = f"the body changes a {type(container).__name__} in the carry"
                raise located(TraceError, f"{message}, so it must return that one; or copy it")
            self._stores += [(position, key) for key in keys]
        return results

    def _sort_updates(self, given: list[Operand], results: list[Operand]) -> None:
        """Drops the slots of carries that are updated where they are, and spends the others."""
        outer = ir.current().region.outer_arrays
        for k, (first, carry, result) in enumerate(zip(self.init, given, results, strict=True)):
            if k not in self._slots or not paths.is_mutable(first):
                continue
            is_handed_back = result is carry or result is first
            if is_handed_back and (_is_updated(carry) or _root(first) in outer):
                del self._slots[k]
                places.rebind(root := places.root_of(first), places.copy(root))
            elif _is_updated(carry) and k not in self._spent:
                self._spent.add(k)
                _spend(first)

    def _require_apart(self, given: list[Operand], results: list[Operand]) -> None:
        """A slot holds a value, so what passes through it must share no memory that changes."""
        body, is_apart = ir.current().region, True
        for leaves in self.init, results:
            roots = [root for k in self._slots if (root := _root(leaves[k]))]
            is_apart &= not any(root in body.outer_arrays for root in roots)
            is_apart &= not self._spent or len(set(roots)) == len(roots)
        for k, result in enumerate(results):
            if k not in self._slots:
                is_apart &= result is given[k]
            elif self._spent and paths.is_mutable(result):
                is_apart &= places.root_of(result).region is body
        if not is_apart:
            message = "a carry shares memory with another array, and one of them is updated"
            raise located(TraceError, f"{message}; {_ADVICE}")

    def _trace_once(self, begin: Callable[[], Callable[[Nest], Nest]]) -> tuple[ir.Region, bool]:
        """Also says whether the body bore out all that was assumed."""
        trace, assumed = ir.current(), self._outline()
        body = trace.region_in_here()
        with trace.inside(body):
            step = begin()
            _, given = self.enter()
            results = self._step(step, given)
            self._sort_updates(given, results)
            if self._outline() == assumed:
                self._require_apart(given, results)
            values = paths.as_they_are([results[k] for k in self._slots])
            for (k, slot), stepped in zip(self._slots.items(), map(Slot.of, values), strict=True):
                bounds = ranges.settled(slot.bounds, stepped.bounds)
                self._slots[k] = slot.join(stepped, _CARRY)._replace(bounds=bounds)
            changes = places.undo(body)
            self._array_slots += [Slot.of(array) for array, _ in changes[len(self.arrays) :]]
            self.arrays = [array for array, _ in changes]
            for k, (_, value) in enumerate(changes):
                self._array_slots[k] = self._array_slots[k].join(Slot.of(value), _CARRY)
                values.append(value)
            has_settled = self._outline() == assumed
            if has_settled:
                emit("scf.yield", paths.fill(self._all_slots, values))
        return body, has_settled

    def trace(self, begin: Callable[[], Callable[[Nest], Nest]]) -> ir.Region:
        """`begin` declares what precedes the carries, and gives the function that steps them."""
        trace = ir.current()
        if trace.draft:
            body, has_settled = self._trace_once(begin)
            trace.draft.is_final &= has_settled
            return body
        has_settled = False
        while not has_settled:
            draft = trace.draft = Draft()
            try:
                body, has_settled = self._trace_once(begin)
            finally:
                trace.draft = None
        has_settled = draft.is_final
        while not has_settled:
            body, has_settled = self._trace_once(begin)
        return body

    def finish(self, name: str, *regions: ir.Region, **groups: Sequence[Tracer]) -> Nest:
        """Appends the op, and gives the last values of the carries."""
        slots = self._all_slots
        initial = paths.fill(slots, [self._initial[k] for k in self._slots] + self.arrays)
        last = paths.emit_control(name, slots, initial, regions, **groups)
        result = self.structure.build(self._leaves(last))
        containers = list(trees.containers(result))
        for position, key in self._stores:
            old, new = self._containers[position], _items(containers[position])[key]
            if trees.is_record(type(old)):
                object.__setattr__(old, key, new)
            else:
                old[key] = new
        return result
