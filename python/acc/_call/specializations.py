"""A function's traces, and which of them serves a call."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from acc.locations import Location, TraceError

from . import literals, tracing
from .arguments import Arguments, Kind, kind_of, shape_of
from .captures import Capture, Captures, have_same_elements
from .state import Guard, Placeholder, Step, UnguardedError, World
from .tracing import Traced

MOST_KEPT = 64
"""The traces for one kind of arguments, which differ in what Python has read."""


@dataclass(eq=False)
class Specialization:
    traced: Traced
    lifted: list[int]
    """The positions of the literals that are inputs."""
    inputs: Hashable
    """The types of the other inputs, and the arguments that are constants."""
    captured: list[Kind]
    obstacle: str | None
    """Why the function must be traced on each call."""
    guard: Guard | None = None
    """Gives the program's inputs, and after them `Match.others`."""
    roots: Guard | None = None
    """The same, but for a view or a cast of a tensor it gives that tensor."""
    steps: Sequence[Sequence[Step]] = ()
    """For each captured array, those that lead to it from its root."""

    def __post_init__(self) -> None:
        traced, lifted = self.traced, set(self.lifted)
        numbers = (None if k in lifted else x.elements for k, x in enumerate(traced.literals))
        self.identity = traced.outline, *numbers
        """Traces that are equal in this have the same programs."""
        conditions = traced.conditions
        self.holds = functools.lru_cache(MOST_KEPT)(conditions.hold) if conditions.ops else None
        """Tests a tuple of extents, if Python has read any."""


def _extents(inputs: Sequence[Any], kinds: Sequence[Kind]) -> tuple[int, ...]:
    pairs = zip(inputs, kinds, strict=False)
    return tuple(n for each, kind in pairs for n in shape_of(each, kind) or ())


class Match(NamedTuple):
    arguments: Arguments
    specialization: Specialization
    inputs: Sequence[Any]
    """The traced arguments, the captured arrays, and the lifted literals."""
    memory: Sequence[Any]
    """The same, but with the originals of arrays that were copied."""
    others: Sequence[Any]
    """Arrays whose elements the function has read for itself."""


class _Rehearsal:
    def __init__(self, function: Any, arguments: Arguments, originals: Mapping[int, int]) -> None:
        world = self.world = World(function, arguments.leaves)
        self.traced: Traced | None = None
        guards, captures = world.guards, Captures()
        try:
            statics = [
                None if kind else world.replicate(guards.read(f"leaves[{k}]"))
                for k, kind in enumerate(arguments.kinds)
            ]
            replica, structure = world.replicate("function"), arguments.structure
            structure = world.replicate_structure(structure)

            def attempt(unstaged: set[Location]) -> Traced:
                world.require_unchanged()
                captures.release()
                inputs = arguments, captures, originals, statics, structure
                return tracing.trace(replica, *inputs, unstaged)

            traced = tracing.rehearse(attempt)
            world.finish()
            self.captures = captures.release()
            self._require_no_stale_reads(traced)
            self.traced = traced
        except (Exception, UnguardedError) as error:
            guards.obstacle = guards.obstacle or f"fails on replicas of its state, with {error!r}"

    def _require_no_stale_reads(self, traced: Traced) -> None:
        read = {id(each.original) for each in self.world.placeholders if each.is_read}
        uses = traced.effects.uses[-len(self.captures) :] if traced.effects else ()
        for capture, use in zip(self.captures, uses, strict=False):
            if use.updated_at and id(capture.array) in read:
                self.world.guards.give_up("updates a captured array that it also reads")

    @property
    def tells_arrays_apart(self) -> bool:
        """Whether it may matter that two arguments are the same object."""
        return self.traced is None or bool(self.traced.effects) or self.world.compares_identity

    def changes_only(self, opened: Arguments) -> bool:
        """Whether its effects are on these. By any other way to them it would miss the changes."""
        containers = opened.structure.containers_in(opened.nest)
        has_effects = self.traced is not None and self.traced.effects is not None
        return has_effects and not any(map(self.world.may_reach, containers))

    def agrees_with(self, traced: Traced, captures: Sequence[Capture]) -> bool:
        assert self.traced is not None
        first, second = (
            (
                each.outline,
                [literal.elements for literal in each.literals],
                each.conditions.ops and each.standalone_source(),
            )
            for each in (traced, self.traced)
        )
        pairs = zip(captures, self.captures, strict=True)
        return first == second and all(self._is_same(*pair) for pair in pairs)

    def _is_same(self, real: Capture, rehearsed: Capture) -> bool:
        if real.array is not rehearsed.array and self._view_of(rehearsed) is not None:
            return real.kind.dtype == rehearsed.kind.dtype
        return real.is_lent >= rehearsed.is_lent and have_same_elements(real.array, rehearsed.array)

    def _view_of(self, capture: Capture) -> Placeholder | None:
        """Each run of the function makes a view or a cast of its own."""
        views = (each for each in self.world.placeholders if each.steps)
        return next((each for each in views if each.original is capture.array), None)

    def protect(self, result: Specialization, arguments: Arguments, tail: Sequence[Any]) -> None:
        """Gives it its guards. The tail is the inputs that are not arguments."""
        guards, placeholders = self.world.guards, self.world.placeholders
        if self.tells_arrays_apart:
            originals = arguments.originals()
            guards.require_distinct([f"leaves[{k}]" for k in set(originals.values())])
            for k, first in originals.items():
                guards.require(f"leaves[{k}] is leaves[{first}]")
        assert self.traced is not None
        for each in self.traced.conditions.pinned:
            guards.require_same(guards.read(f"leaves[{self.traced.conditions.arguments[each][0]}]"))
        sources = {id(each.original): each.source for each in placeholders}
        given = [f"leaves[{k}]" for k, kind in enumerate(arguments.kinds) if kind]
        views = [*map(self._view_of, self.captures)]
        inputs, roots = [], []
        for array, view in itertools.zip_longest(tail, views):
            inputs.append(
                view.source
                if view is not None
                else sources.get(id(array)) or guards.constant(array)
            )
            roots.append(view.root if view is not None else inputs[-1])
        others = [each.source for each in placeholders if each.is_read and result.traced.effects]
        result.guard = guards.compile(given + inputs + others)
        result.roots = result.guard if roots == inputs else guards.compile(given + roots)
        result.steps = [view.steps if view is not None else () for view in views]


class Specializations:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._kept = collections.defaultdict[Hashable, list[Specialization]](list)
        self._failures: collections.Counter[Hashable] = collections.Counter()
        self._obstacles: dict[Hashable, str] = {}
        self._opened: set[Hashable] = set()
        """The keys of the arguments whose objects the function changes; see `objects`."""
        self._lifter = literals.Lifter()
        self.count = 0

    def find(self, arguments: Arguments) -> Match:
        key = arguments.key
        opened = arguments.opened() if key in self._opened else None
        if match := self._look_up(arguments) or (opened and self._look_up(opened)):
            return match
        rehearsal, shares = self._rehearse(arguments, key)
        may_change = not rehearsal.traced if rehearsal else opened is not None
        if may_change and (opened := opened or arguments.opened()):
            trial = _Rehearsal(self._function, opened, opened.originals())
            if trial.changes_only(opened):
                self._opened.add(key)
                arguments, rehearsal, shares = opened, trial, True
        match, kept = self._specialize(arguments, rehearsal, shares), self._kept[arguments.key]
        if match.specialization.guard:
            kept[:] = [match.specialization, *kept[: MOST_KEPT - 1]]
        return match

    def _look_up(self, arguments: Arguments) -> Match | None:
        kept, given = self._kept[arguments.key], [*filter(None, arguments.kinds)]
        for position, each in enumerate(kept):
            found = each.guard and each.guard(self._function, arguments.leaves)
            if found is None:
                continue
            end = len(given) + len(each.captured)
            if [*map(kind_of, found[len(given) : end])] != each.captured:
                continue
            if not each.holds or each.holds(_extents(found, given + each.captured)):
                kept.insert(0, kept.pop(position))
                end += len(each.lifted)
                return Match(arguments, each, found[:end], found[:end], found[end:])
        return None

    def obstacle(self, arguments: Arguments) -> str | None:
        """Why no guard could cover a trace, as far as a rehearsal shows. That has no effects."""
        return _Rehearsal(self._function, arguments, {}).world.guards.obstacle

    def _rehearse(self, arguments: Arguments, key: Hashable) -> tuple[_Rehearsal | None, bool]:
        """A function whose rehearsals fail gets fewer and fewer. Also says if aliases matter."""
        if self._failures[key].bit_count() > 1:
            return None, True
        rehearsal, originals = _Rehearsal(self._function, arguments, {}), arguments.originals()
        if not rehearsal.tells_arrays_apart:
            return rehearsal, False
        if any(k != first for k, first in originals.items()):
            rehearsal = _Rehearsal(self._function, arguments, originals)
        return rehearsal, True

    def _specialize(
        self, arguments: Arguments, rehearsal: _Rehearsal | None, shares: bool
    ) -> Match:
        key = arguments.key
        met = [each.original for each in rehearsal.world.placeholders] if rehearsal else []
        is_rehearsed = rehearsal is not None and rehearsal.traced is not None
        captures = Captures({id(array) for array in met} if is_rehearsed else ())
        originals = arguments.originals() if shares else {}
        unstaged = rehearsal.traced.trace.unstaged if rehearsal and rehearsal.traced else ()
        statics = arguments.leaves, arguments.structure
        traced = tracing.trace(self._function, arguments, captures, originals, *statics, unstaged)
        captured, self.count = captures.release(), self.count + 1
        if rehearsal and is_rehearsed and not rehearsal.agrees_with(traced, captured):
            if rehearsal.world.asks_for_types:
                message = "type() cannot tell what a traced value stands for; use isinstance"
                raise TraceError(f"{traced.trace.location}: error: {message}")
            rehearsal.world.guards.obstacle = "does something else on replicas of its state"
        obstacle = rehearsal.world.guards.obstacle if rehearsal else self._obstacles[key]

        answers = tuple(n for n in traced.conditions.answers.values() if type(n) is not bool)
        outline = traced.outline, len(traced.literals), arguments.constants
        lifted = self._lifter.choose(outline, answers, traced.literals)
        inputs = arguments.constants, *(each.value.type for each in traced.trace.parameters)
        result = Specialization(traced, lifted, inputs, [each.kind for each in captured], obstacle)
        given = [x for x, kind in zip(arguments.leaves, arguments.kinds, strict=True) if kind]
        tail = [each.array for each in captured]
        tail += [literals.as_input(traced.literals[k]) for k in lifted]
        if rehearsal and not obstacle:
            rehearsal.protect(result, arguments, tail)
            met = [each.original for each in rehearsal.world.placeholders if each.is_read]
            del self._failures[key]
        elif obstacle:
            self._obstacles[key] = obstacle
            # Only a rehearsal finds the arrays that an update must be kept apart from.
            self._failures[key] = 0 if traced.effects else self._failures[key] + 1
        memory = given + [each.memory() for each in captured]
        return Match(arguments, result, given + tail, memory, met)
