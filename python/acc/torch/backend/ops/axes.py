"""Permuting axes, and adding or dropping those of length 1.

A program remembers what each such array was made from. Elementwise ops and reductions work on that
array instead, so temporaries have the order of the data in memory, and work on the result of a
reduction fuses with it, whether or not PyTorch's op keeps the reduced axes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from acc._trace import ir
from acc._trace.tracer import Tracer
from acc.primitives.arrays import as_array
from acc.primitives.slicing import Slicing

Sources: TypeAlias = Sequence[int | None]
"""For each new axis the old one that it is, or None if it is added."""


def undoing(kept: Sequence[int], axes: Sequence[int]) -> Sources:
    """From an array that has the kept axes in their order, to one that has these."""
    return [kept.index(k) if k in kept else None for k in axes]


class Axes:
    def __init__(self) -> None:
        self._origins: dict[ir.Value, tuple[Tracer, Sources]] = {}

    def _origin(self, x: Tracer) -> tuple[Tracer, Sources]:
        return self._origins.get(x.value) or (x, range(x.ndim))

    def arrange(self, x: Tracer, sources: Sources) -> Tracer:
        """An axis that is left out has length 1."""
        if list(sources) == list(range(x.ndim)):
            return as_array(x)
        origin, inner = self._origin(as_array(x))
        composed = [None if k is None else inner[k] for k in sources]
        result = Slicing.of_axes(origin.shape, composed).take(origin)
        if result.value is not origin.value:
            self._origins[result.value] = origin, composed
        return result

    def order(self, x: Tracer) -> list[int]:
        """Its axes as its origin has them, after those that were added."""
        sources = self._origin(x)[1]
        return sorted(range(x.ndim), key=lambda k: -1 if (old := sources[k]) is None else old)
