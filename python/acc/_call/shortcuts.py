"""Serving a call with no nests and no updates, by the key of its `_native.Arguments`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from acc import _native, trees
from acc.array import Array

from . import devices, interop
from .programs import Family
from .state import Guard

Run: TypeAlias = Callable[[_native.Arguments, Sequence[Any]], Sequence[Any]]
"""From the inputs, as they are described and as they are given, to the flat results."""

_MOST_SHAPES = 256
"""For which a shortcut remembers how to run."""


def _run_directly(program: _native.Program, described: _native.Arguments, _: Any) -> list[Array]:
    return [*map(Array, program.run(described))]


@dataclass(eq=False)
class Shortcut:
    guard: Guard
    structure: trees.Structure
    holds: Callable[[tuple[int, ...]], bool] | None
    recent: dict[bytes, Run] = field(default_factory=dict)
    """By `exact_key`, for inputs that need nothing of Python."""
    direct: dict[bytes, Family] = field(default_factory=dict)
    """For such inputs of other extents, if the results are acc's own."""
    prepared: dict[tuple[_native.Context, bytes], Family] = field(default_factory=dict)

    def remember(self, given: Sequence[Any], run: Run) -> None:
        if (described := _native.describe(tuple(given))) is not None:
            if len(self.recent) >= _MOST_SHAPES:
                self.recent.clear()
            self.recent[described.exact_key] = run

    def add(self, given: Sequence[Any], inputs: interop.Inputs, family: Family) -> None:
        described, context = inputs.arguments, inputs.context
        # Host arrays do not say which stream a GPU is to use.
        has_stream = described.device != devices.HOST or devices.TARGETS[context.target] == "cpu"
        is_own = not interop.framework_of(given)
        if has_stream and is_own and _native.describe(tuple(given)) is not None:
            self.direct[described.key] = family
        else:
            self.prepared[context, described.key] = family

    def _choose(self, family: Family | None, inputs: _native.Arguments) -> _native.Program | None:
        extents = inputs.extents
        is_valid = not self.holds or self.holds(tuple(extents))
        return family.find(extents) if family and is_valid else None

    def run(
        self, described: _native.Arguments | None, given: Sequence[Any], target: str
    ) -> Sequence[Any] | None:
        """The results for inputs that are not recent, or None if it has no program for them."""
        framework = interop.framework_of(given)
        if described is not None and not framework and (family := self.direct.get(described.key)):
            if not (program := self._choose(family, described)):
                return None
            self.remember(given, functools.partial(_run_directly, program))
            return _run_directly(program, described, given)
        if not self.prepared or framework in ("torch", "jax"):
            return None
        inputs = interop.prepare(given, target)
        family = self.prepared.get((inputs.context, inputs.arguments.key))
        if not (program := self._choose(family, inputs.arguments)):
            return None
        results, convert = map(Array, inputs.run(program)), interop.CONVERSIONS.get(framework)
        return [*(map(convert, results) if convert else results)]
