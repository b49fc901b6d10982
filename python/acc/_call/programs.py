"""A function's compiled programs, and the extents for which each is compiled.

The first call compiles for the extents at hand. A later call that no program accepts frees the axes
that have varied, and the next such call frees them all. Extents are given as `acc.extents`, which
the compiler binds only after it has planned, so all of these programs give the same bits.
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeAlias

from acc import _native

from .specializations import Specialization
from .tracing import FREE

Extents: TypeAlias = Sequence[int]
"""Those of all the inputs, one input after another."""


class _Member(NamedTuple):
    pick: Callable[[Extents], object]
    expected: object
    program: _native.Program


class Family:
    """Programs that differ only in the extents that they accept."""

    def __init__(self) -> None:
        self.members: list[_Member] = []
        """From the narrowest to the widest."""

    def add(self, pattern: Extents, program: _native.Program) -> None:
        bound = [k for k, n in enumerate(pattern) if n != FREE]
        pick = operator.itemgetter(*bound) if bound else lambda _: None
        self.members.append(_Member(pick, pick(pattern), program))

    def find(self, extents: Extents, widest: bool = False) -> _native.Program | None:
        for pick, expected, program in reversed(self.members) if widest else self.members:
            if pick(extents) == expected:
                return program
        return None

    def choose(self, extents: Extents, widest: bool = False) -> _native.Program:
        """Of those that accept the extents, the one for the fewest shapes, or else for the most."""
        program = self.find(extents, widest)
        assert program is not None
        return program


class _History:
    """The extents that have stayed the same in the calls that needed a new program."""

    def __init__(self, extents: Extents) -> None:
        self._pattern, self._has_varied = list(extents), False

    def admit(self, extents: Extents) -> list[int]:
        pattern = [n if n == m else FREE for n, m in zip(self._pattern, extents, strict=True)]
        if pattern != self._pattern:
            self._pattern = [FREE] * len(pattern) if self._has_varied else pattern
            self._has_varied = True
        return self._pattern


class Programs:
    def __init__(self, compile_: Callable[[_native.Context, str], _native.Program]) -> None:
        self._compile, self._lock = compile_, threading.RLock()
        self._families: dict[Hashable, Family] = {}
        self._histories: dict[Hashable, _History] = {}
        """A new trace starts from what has been seen of the others with such inputs."""

    def all(self) -> list[_native.Program]:
        return [each.program for family in list(self._families.values()) for each in family.members]

    def family(
        self, context: _native.Context, specialization: Specialization, extents: Extents
    ) -> Family:
        """It has a program for these extents, which is compiled if need be."""
        with self._lock:
            return self._complete(context, specialization, extents)

    def _complete(
        self, context: _native.Context, specialization: Specialization, extents: Extents
    ) -> Family:
        traced = specialization.traced
        ones = traced.stretched_ones(extents)
        family = self._families.setdefault((context, specialization.identity, ones), Family())
        if family.find(extents) is None:
            own = extents[: len(traced.conditions.extents)]
            pattern = self._histories.setdefault(specialization.inputs, _History(own)).admit(own)
            if not family.members and not specialization.lifted:
                # An extent that Python has read is most likely the only one that this text serves.
                pairs = zip(traced.conditions.extents, pattern, strict=True)
                pattern = [traced.conditions.answers.get(extent, n) for extent, n in pairs]
            source = traced.source(specialization.lifted, ones, pattern)
            family.add(pattern, self._compile(context, source))
        return family
