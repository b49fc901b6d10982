"""acc itself with `fuse=False`, which stores the result of every op."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import acc

from .. import programs
from . import Contender


def jit(program: Callable[..., Any], inputs: tuple[Any, ...]) -> Any:
    target = "cpu" if isinstance(inputs[0], np.ndarray) else "cuda"
    return acc.jit(program, target=target, contract=True, fuse=False)


def contenders(program: str, inputs: tuple[Any, ...]) -> Iterator[Contender]:
    yield Contender("unfused", partial(jit(getattr(programs, program), inputs), *inputs))
