"""The libraries that acc is timed against. Each module imports its own, so load only those used."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Contender:
    name: str
    call: Callable[[], Any]
    finish: Callable[[Any], Any] = lambda result: result
    """Brings a result into the reference's form. It is not timed."""


Peer = Callable[[str, tuple[Any, ...]], Iterable[Contender]]
"""From a program's name and its inputs to a library's ways of computing it, if it has any."""


def load(names: Iterable[str]) -> dict[str, Peer]:
    """`cub` is best named first, as nvcc then works while the others are imported."""
    return {name: importlib.import_module(f"{__name__}.{name}").contenders for name in names}
