"""Compiles, checks and times both passes, as is done for everyday programs."""

import importlib
from collections.abc import Sequence

import acc

from ..everyday.contest import Rules
from ..everyday.entrants import OURS, Entrant
from ..machine import Array, Machine
from ..references import widen
from . import programs, references
from .layers import JAX, Layer


def _acc(layer: Layer, machine: Machine) -> Entrant:
    """The passes are two calls, as the cotangent of a layer is not known in its forward pass."""
    program = layer.function_in(programs)

    def pull_back(g: Array, *inputs: Array) -> Sequence[Array]:
        learned, fixed = inputs[: layer.learned], inputs[layer.learned :]
        _, pull = acc.vjp(lambda *xs: program(*xs, *fixed), *learned)
        return tuple(pull(g))

    forward, backward = (
        acc.jit(each, target=machine.target, contract=True) for each in (program, pull_back)
    )

    def both(*arguments: Array) -> Sequence[Array]:
        *inputs, g = arguments
        return forward(*inputs), *backward(g, *inputs)

    return Entrant(both, list)


def entrant(layer: Layer, name: str, machine: Machine) -> Entrant:
    """A peer's library is imported only when it enters."""
    if name == OURS:
        return _acc(layer, machine)
    module = importlib.import_module(f"{__package__}.{'xla' if name in JAX else 'pytorch'}")
    peer: Entrant = module.entrant(layer, name, machine)
    return peer


def reference(layer: Layer, _: Machine, stored: Sequence[Array]) -> Sequence[Array]:
    return list(layer.function_in(references)(*map(widen, stored)))


RULES = Rules(entrant, reference)
