"""Turning the constants that differ from trace to trace into inputs, so that one program serves."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from acc import dtypes
from acc._trace.ir import Literal
from acc.array import view_of_numpy

_MOST_VARIANTS = 4
"""Integers stay constants for so many programs, since code is often much better for them."""


@dataclass
class _History:
    first: list[Literal]
    answers: Hashable
    lifted: set[int] = field(default_factory=set)
    variants: set[Hashable] = field(default_factory=set)

    def differing(self, literals: list[Literal]) -> dict[int, Literal]:
        pairs = enumerate(zip(literals, self.first, strict=True))
        return {k: new for k, (new, old) in pairs if new.elements != old.elements}


def _is_flag(literal: Literal) -> bool:
    return dtypes.kind(literal.element_type) == "b"


class Lifter:
    def __init__(self) -> None:
        self._histories: dict[Hashable, _History] = {}
        self._across_extents: dict[Hashable, _History] = {}

    def choose(self, outline: Hashable, answers: Hashable, literals: list[Literal]) -> list[int]:
        """The positions of those to lift, given earlier traces with this outline.

        `answers` are the numbers that Python has read of the extents.
        """
        history = self._histories.setdefault((outline, answers), _History(literals, answers))
        differing = history.differing(literals)
        if any(each.is_varying_float for each in differing.values()):
            # All at once, since the others may change on a later call.
            history.lifted |= {k for k, each in enumerate(literals) if each.is_varying_float}
        kept = {k: each for k, each in differing.items() if k not in history.lifted}
        history.variants.add(tuple((k, each.elements) for k, each in kept.items()))
        if len(history.variants) > _MOST_VARIANTS:
            history.lifted |= {k for k, each in kept.items() if not _is_flag(each)}
        return sorted(history.lifted | self._following_extents(outline, answers, literals))

    def _following_extents(
        self, outline: Hashable, answers: Hashable, literals: list[Literal]
    ) -> set[int]:
        """Elements that change with the extents, as in `x / len(x)`, are lifted at once.

        Indices never are. They shape the plan, so the bits would depend on the earlier calls.
        """
        history = self._across_extents.setdefault(outline, _History(literals, answers))
        for k, each in history.differing(literals).items() if answers != history.answers else ():
            if each.element_type is not int and not _is_flag(each):
                history.lifted.add(k)
        return history.lifted


def _bfloat16_bits(number: float) -> int:
    """Rounded once, to the nearest, as the parser rounds."""
    if math.isfinite(number):
        last_place = max(math.frexp(number)[1], -125) - 8
        number = math.copysign(round(math.ldexp(number, -last_place)) * 2.0**last_place, number)
    return int(np.float32(number).view(np.uint32)) >> 16


def _elements(numbers: Sequence[Any], dtype: dtypes.DType) -> np.ndarray[Any, Any]:
    if dtype == dtypes.bfloat16:
        return np.array([_bfloat16_bits(float(n)) for n in numbers], np.uint16).view(dtype)
    if dtypes.kind(dtype) == "f":
        return np.array([float(n) for n in numbers], dtype)
    return np.array([int(n) for n in numbers], dtype).view(f"i{dtype.itemsize}")


def as_input(literal: Literal) -> Any:
    if literal.element_type is int:
        return int(literal.numbers[0])
    with np.errstate(over="ignore"):
        elements = _elements(literal.numbers, dtypes.strengthen(literal.element_type))
    return view_of_numpy(elements if literal.is_vector else elements.reshape(()))
