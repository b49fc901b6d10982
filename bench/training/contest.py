"""Compiles, checks and times both passes, as is done for everyday programs."""

import importlib
from collections.abc import Sequence

from ..everyday.contest import Rules
from ..everyday.entrants import Entrant
from ..machine import Array, Machine
from ..references import widen
from . import references
from .layers import JAX, Layer


def entrant(layer: Layer, name: str, machine: Machine) -> Entrant:
    """A peer's library is imported only when it enters."""
    module = importlib.import_module(f"{__package__}.{'xla' if name in JAX else 'pytorch'}")
    peer: Entrant = module.entrant(layer, name, machine)
    return peer


def reference(layer: Layer, _: Machine, stored: Sequence[Array]) -> Sequence[Array]:
    return list(layer.function_in(references)(*map(widen, stored)))


RULES = Rules(entrant, reference)
