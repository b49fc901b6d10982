"""Carrying out a function's updates of its arguments, once its program has succeeded."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from acc import trees
from acc.array import Array
from acc.locations import Location

from . import memory
from .arguments import Arguments

_MOST_WORK = 100_000
"""For NumPy's search for an element that two strided arrays have in common."""


class Use(NamedTuple):
    """What the function does with an input. Time is counted in updates."""

    read_at: float = 0
    updated_at: int | None = None
    result: int = 0
    """The one that holds its new elements."""


class Item(NamedTuple):
    """Where to find something that the function has put in a list or a dict."""

    among: str
    key: Any


def _overlap(first: Any, second: Any) -> bool:
    try:
        return bool(np.shares_memory(first, second, max_work=_MOST_WORK))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


class Effects(NamedTuple):
    uses: list[Use]
    """For the traced arguments, and then the captured arrays."""
    refilled: trees.Structure
    """A dict from the position of each container that has changed to its new contents."""
    items: list[Item]
    location: Location

    def require_apart(self, inputs: Sequence[Any], others: Sequence[Any]) -> None:
        """A program's inputs are values, so none may be read after an update of its memory.

        `others` are arrays that the function has read at an unknown time.
        """
        uses = [*self.uses, *[Use(math.inf)] * len(others)]
        pairs = zip(uses, [*inputs[: len(self.uses)], *others], strict=True)
        layouts = [(use, memory.layout(x)) for use, x in pairs if use.read_at or use.updated_at]
        spans = [
            (byte_bounds(layout), use, layout) for use, layout in layouts if layout is not None
        ]
        around: list[tuple[int, Use, Any]] = []
        for (low, high), use, layout in sorted(spans, key=lambda span: span[0]):
            around = [each for each in around if each[0] > low]
            for _, other, its_layout in around:
                if (_spoils(use, other) or _spoils(other, use)) and _overlap(layout, its_layout):
                    raise ValueError(
                        f"{self.location}: error: two arrays share memory, and the function uses"
                        " one after it has updated the other; pass a copy, or pass the whole"
                        " array and take the views inside"
                    )
            around.append((high, use, layout))

    def apply(self, arguments: Arguments, inputs: Sequence[Any], results: Sequence[Any]) -> None:
        for use, array in zip(self.uses, inputs, strict=False):
            if use.updated_at:
                memory.overwrite(array, results[use.result])
        if not self.refilled.children:
            return
        containers = list(arguments.structure.containers_in(arguments.nest))
        sources: dict[str, Any] = {"leaf": arguments.leaves, "container": containers}

        is_numpys = arguments.is_opened and not any(type(x) is Array for x in arguments.leaves)

        @functools.cache
        def on_host(position: int) -> Any:
            return np.array(results[position])[()]

        def find(item: Item) -> Any:
            if item.among == "constant":
                return item.key
            found = sources.get(item.among, results)[item.key]
            if item.among == "array" and is_numpys and type(found) is Array:
                return on_host(item.key)
            return found.item() if item.among == "number" else found

        for position, contents in self.refilled.build(map(find, self.items)).items():
            trees.refill(containers[position], contents)


def _spoils(update: Use, other: Use) -> bool:
    return bool(update.updated_at and (other.updated_at or other.read_at >= update.updated_at))
