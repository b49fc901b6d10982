"""`torch.compile`, for the very shapes and integers that it is given."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .. import programs
from ..machine import Array
from . import Contender, eager

torch = eager.torch
scans = importlib.import_module("torch._higher_order_ops.associative_scan")
# Starts the compiler up, which no workload should pay for.
torch.compile(lambda x: -x)(torch.ones(2).cuda())


def recurrence(a: Array, b: Array) -> Array:
    return scans.associative_scan(programs.compose, (a, b), dim=a.ndim - 1)[1]


# The sizes of these results depend on the data, so Inductor leaves them to eager PyTorch.
UNCOMPILED = ("histogram", "keep_half")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: f for name, f in eager.FUNCTIONS.items() if name not in UNCOMPILED},
    "dot": programs.dot,
    "black_scholes": partial(programs.black_scholes, xp=torch),
    "recurrence": recurrence,
    "selective_scan": partial(programs.selective_scan, xp=torch, scan=recurrence),
    "nbody": partial(programs.nbody, xp=torch),
}


def contenders(program: str, inputs: tuple[Any, ...]) -> Iterator[Contender]:
    if program in FUNCTIONS:
        torch.compiler.reset()
        compiled = torch.compile(FUNCTIONS[program], dynamic=False)
        yield Contender("Inductor", partial(compiled, *inputs))
