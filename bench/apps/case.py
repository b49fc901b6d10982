"""What there is to know of an application in order to check it and time it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Peer:
    """The same application in another library. It imports that library only when it is called.

    It takes the case's inputs, with arrays on the device. JAX's function is jitted and Inductor's
    compiled, both with the inputs that are not arrays as constants.
    """

    library: Literal["JAX", "PyTorch", "Inductor"]
    function: Callable[..., Any]
    vendor: str = ""
    """The vendor's library that does the work, if one does."""
    prepare: Callable[..., Sequence[Any]] | None = None
    """Rearranges those inputs as this peer wants them, outside the timing."""


@dataclass(frozen=True)
class Case:
    title: str
    size: str
    function: Callable[..., Any]
    inputs: Sequence[Any]
    """NumPy arrays, numbers, and tuples of them."""
    check: Callable[[Any], None]
    """Raises unless the result, ours or a peer's, agrees with an independent reference."""
    peers: Sequence[Peer]


def map_nest(function: Callable[[Any], Any], nest: Any) -> Any:
    if isinstance(nest, tuple | list):
        return getattr(nest, "_make", tuple)(map_nest(function, item) for item in nest)
    return function(nest)


def to_numpy(nest: Any) -> Any:
    """The arrays of any library, as `Case.check` takes them."""

    def to_host(x: Any) -> Any:
        return x.cpu() if hasattr(x, "cpu") else x.get() if hasattr(x, "get") else x

    return map_nest(lambda x: np.asarray(to_host(x)), nest)


def sample(count: int, most: int) -> Any:
    """Where to check a result that is too large for its reference: both ends, and in between."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
