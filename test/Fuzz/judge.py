"""Decides whether compiled code agrees with the model."""

from dataclasses import dataclass
from random import Random

import numpy as np

from .ir import Program
from .model import evaluate
from .primitives import ProgramError
from .printer import to_mlir
from .worker import Configuration, Outcome, Worker


@dataclass
class Disagreement:
    configuration: Configuration
    kind: str
    detail: str

    def __str__(self):
        return f"{self.kind} ({self.configuration}): {self.detail}"


def configurations(seed: int, program: Program, target: str) -> list[Configuration]:
    """Fused with each size of tile, and unfused with one. One of them may be unchecked."""
    rng = Random(seed)
    variants = [(True, False), (True, True), (False, rng.random() < 0.5)]
    unchecked = None if program.fault else rng.randrange(2 * len(variants))
    return [
        Configuration(target, fuse, position != unchecked, small_tiles, rng.choice((0, 0, 0, 1)))
        for position, (fuse, small_tiles) in enumerate(variants)
    ]


def expect(program: Program) -> Outcome:
    try:
        return Outcome(evaluate(program))
    except ProgramError as error:
        return Outcome(failure=error.kind)


def difference(found: np.ndarray, wanted: np.ndarray) -> str | None:
    """Compares by value, so 0.0 equals -0.0: which one a sum or a minimum gives is open."""
    if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
        return f"is {found.dtype}{list(found.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    wrong = found != wanted
    if not wrong.any():
        return None
    first = np.unravel_index(np.argmax(wrong), wrong.shape)
    return (
        f"of shape {list(wanted.shape)} is wrong in {wrong.sum()} places; "
        f"at {list(map(int, first))} it is {found[first]}, not {wanted[first]}"
    )


def compare(found: Outcome, wanted: Outcome) -> tuple[str, str] | None:
    """The kind of disagreement and its details, if there is one."""
    if found.failure != wanted.failure:
        if not found.failure:
            return "missed error", f"expected an error of kind {wanted.failure}"
        note = f"expected an error of kind {wanted.failure}; " if wanted.failure else ""
        return found.failure, note + found.message
    for position, pair in enumerate(zip(found.results or [], wanted.results or [], strict=True)):
        if detail := difference(*pair):
            return "wrong result", f"result {position} {detail}"
    return None


def judge(worker: Worker, program: Program, among: list[Configuration]) -> Disagreement | None:
    """The first configuration that disagrees with the model."""
    source, wanted = to_mlir(program), expect(program)
    for configuration in among:
        if verdict := compare(worker.run(source, program.inputs, configuration), wanted):
            return Disagreement(configuration, *verdict)
    return None
