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
    lifted: set[str] = field(default_factory=set)
    variants: set[Hashable] = field(default_factory=set)


class Lifter:
    def __init__(self) -> None:
        self._histories: dict[Hashable, _History] = {}

    def choose(self, outline: Hashable, literals: list[Literal]) -> list[Literal]:
        """Those to lift, given earlier traces with this outline."""
        history = self._histories.setdefault(outline, _History(literals))
        pairs = zip(literals, history.first, strict=True)
        differing = [new for new, old in pairs if new.elements != old.elements]
        if any(each.is_varying_float for each in differing):
            # All at once, since the others may change on a later call.
            history.lifted |= {each.name for each in literals if each.is_varying_float}
        kept = [each for each in differing if each.name not in history.lifted]
        history.variants.add(tuple((each.name, each.elements) for each in kept))
        if len(history.variants) > _MOST_VARIANTS:
            history.lifted |= {each.name for each in kept if dtypes.kind(each.element_type) != "b"}
        return [each for each in literals if each.name in history.lifted]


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
    return view_of_numpy(elements if literal.type.startswith("tensor") else elements.reshape(()))
