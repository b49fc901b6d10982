"""The states of random generators.

A call that draws from one is normally stopped before a staged body makes it. But Python calls
properties and operators by itself, so a draw in one of those shows only afterwards.
"""

from __future__ import annotations

import pickle
import random
import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class Source(NamedTuple):
    get_state: Callable[[], Any]
    set_state: Callable[[Any], Any]


def source_of(value: Any) -> Source | None:
    """For a generator, or a module that has one of its own."""
    kind, numpys = type(value), sys.modules.get("numpy.random")
    if value is random or issubclass(kind, random.Random):
        return None if kind is random.SystemRandom else Source(value.getstate, value.setstate)
    if numpys is None:
        return None
    if value is numpys or value is sys.modules["numpy"]:
        return Source(numpys.get_state, numpys.set_state)
    if issubclass(kind, numpys.RandomState):
        return Source(value.get_state, value.set_state)
    if issubclass(kind, numpys.Generator):
        bits = value.bit_generator
        return Source(lambda: bits.state, lambda state: setattr(bits, "state", state))
    return None


def has_drawn(source: Source, state: Any) -> bool:
    return pickle.dumps(source.get_state()) != pickle.dumps(state)
