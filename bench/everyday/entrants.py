"""How each library compiles and calls a drawn program. It is imported only when it enters."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import acc

from ..machine import Array, Machine
from .program import Program
from .spellings.ours import Ours
from .spellings.plain import Plain

OURS = ""
PEERS = {"cuda": ("PyTorch", "JAX", "Inductor"), "cpu": ("NumPy", "JAX", "Inductor")}
EAGER = "NumPy", "PyTorch"
"""All others compile in their first call."""


@dataclass(frozen=True)
class Entrant:
    function: Callable[..., Any]
    arguments: Callable[[Sequence[Array]], Sequence[Any]]
    """From the stored inputs. It is not timed."""
    finish: Callable[[Any], Array] = lambda result: result
    """Makes a result one that the machine can adopt."""
    peak_bytes: Callable[..., int] | None = None
    """Of a call with these arguments, where no allocator that the contest asks can tell."""


def spelling(name: str) -> Any:
    return importlib.import_module(f"{__package__}.spellings.{name}")


def _acc(program: Program, machine: Machine) -> Entrant:
    function = acc.jit(program.define(Ours())["program"], target=machine.target, contract=True)
    return Entrant(function, lambda stored: program.views(machine.xp, stored))


def _numpy(program: Program, _: Machine) -> Entrant:
    return Entrant(program.define(Plain())["program"], lambda stored: program.views(np, stored))


def _jax(program: Program, machine: Machine) -> Entrant:
    """JAX has no views, so it is given the same memory and takes the view in its program."""
    xla = spelling("xla")
    function = program.define(xla.Xla())["program"]
    put = xla.jnp.from_dlpack if machine.target == "cuda" else xla.jax.device_put
    jitted = xla.jax.jit(lambda *stored: function(*program.views(xla.jnp, stored)))
    return Entrant(jitted, lambda stored: [put(array) for array in stored])


def as_tensor(array: Array) -> Array:
    torch = spelling("pytorch").torch
    if torch.is_tensor(array):
        return array
    if array.dtype == acc.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def from_tensor(tensor: Array) -> Array:
    torch = spelling("pytorch").torch
    if tensor.is_cuda or tensor.dtype != torch.bfloat16:
        return tensor
    return tensor.view(torch.int16).numpy().view(acc.bfloat16)


def _with_tensors(program: Program, function: Callable[..., Any]) -> Entrant:
    xp = spelling("pytorch")
    return Entrant(function, lambda stored: program.views(xp, map(as_tensor, stored)), from_tensor)


def _eager(program: Program, _: Machine) -> Entrant:
    return _with_tensors(program, program.define(spelling("pytorch"))["program"])


def _inductor(program: Program, _: Machine) -> Entrant:
    """Of a loop it compiles the body, in which only the counter becomes dynamic."""
    xp = spelling("pytorch")
    scope = program.define(xp)
    if "step" not in scope:
        return _with_tensors(program, xp.torch.compile(scope["program"], dynamic=False))
    scope["step"] = xp.torch.compile(scope["step"])
    return _with_tensors(program, scope["program"])


ENTRANTS = {OURS: _acc, "NumPy": _numpy, "JAX": _jax, "PyTorch": _eager, "Inductor": _inductor}


def enter(program: Program, name: str, machine: Machine) -> Entrant:
    return ENTRANTS[name](program, machine)
