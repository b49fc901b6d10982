"""The two steps of an application's process, which keeps its contest between them."""

import time
from typing import Any

from .contest import Contest

_entered: list[Contest] = []


def enter(name: str, small: bool, with_peers: bool) -> float:
    """Returns the seconds that it took."""
    began = time.perf_counter()
    _entered.append(Contest(name, small, with_peers))
    return time.perf_counter() - began


def measure() -> dict[str, Any]:
    return _entered[-1].measure()
