"""The record of a program: its function, and how to make its arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Maker = Callable[..., tuple[Any, ...]]
Size = Literal["small", "real"]


@dataclass(frozen=True)
class Program:
    function: Callable[..., Any]
    maker: Maker
    sizes: dict[Size, tuple[int, ...]]

    def arguments(self, size: Size) -> tuple[Any, ...]:
        """Fresh arguments, the same on each call. The function may update them."""
        return self.maker(np.random.default_rng(0), *self.sizes[size])


PROGRAMS: dict[str, Program] = {}


def program(
    maker: Maker, *, small: tuple[int, ...], real: tuple[int, ...]
) -> Callable[[Function], Function]:
    """Lists a function, and leaves it as it is. `maker(rng, *size)` makes its arguments."""

    def register(function: Function) -> Function:
        PROGRAMS[function.__name__] = Program(function, maker, {"small": small, "real": real})
        return function

    return register
