"""A training step of each model, by each compiler, from equal weights and data."""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

import acc.torch  # noqa: F401

from . import recurrences
from .architectures import TASKS

language_model = importlib.import_module("examples.language_model")

RECURRENT = "recurrent"

_BACKENDS = {"eager": None, "Inductor": "inductor", "acc": "acc"}

_RECURRENCES: dict[str, tuple[Callable[..., Any], str | None]] = {
    "eager": (recurrences.by_doubling, None),
    "Inductor": (recurrences.by_doubling, "inductor"),
    "Inductor, scan": (recurrences.by_associative_scan, "inductor"),
    "fla, chunks": (functools.partial(recurrences.by_fla, "chunk_hgrn"), None),
    "fla, recurrent": (functools.partial(recurrences.by_fla, "fused_recurrent_hgrn"), None),
    "fla in Inductor": (functools.partial(recurrences.by_fla, "fused_recurrent_hgrn"), "inductor"),
    "acc's layer": (language_model.gated_recurrence, None),
    "acc": (language_model.gated_recurrence, "acc"),
}
"""The layer, and the back end that compiles the model around it."""

ENTRANTS = {**{name: list(_BACKENDS) for name in TASKS}, RECURRENT: list(_RECURRENCES)}


@dataclass(frozen=True)
class Settings:
    device: str
    small: bool
    autocast: bool
    channels_last: bool


class Step(NamedTuple):
    run: Callable[[], torch.Tensor]
    """Gives the loss."""
    items: int
    """The tokens or images in its batch."""


def _compiled(model: torch.nn.Module, backend: str | None) -> Any:
    return torch.compile(model, backend=backend) if backend else model


def _recurrent_step(entrant: str, settings: Settings) -> Step:
    width, depth, batch, length = (16, 1, 2, 16) if settings.small else (512, 4, 8, 2048)
    recurrence, backend = _RECURRENCES[entrant]
    model = language_model.make_model(width, depth, recurrence).to(settings.device)
    text = language_model.read_text().to(settings.device)
    steps = language_model.train(_compiled(model, backend), text, batch, length)
    return Step(functools.partial(next, steps), batch * length)


def _published_step(name: str, entrant: str, settings: Settings) -> Step:
    model, batch = TASKS[name](settings.small)
    model.to(settings.device)
    batch = {key: x.to(settings.device) for key, x in batch.items()}
    if settings.channels_last and "pixel_values" in batch:
        model.to(memory_format=torch.channels_last)
        batch["pixel_values"] = batch["pixel_values"].to(memory_format=torch.channels_last)
    compiled = _compiled(model, _BACKENDS[entrant])
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

    def run() -> torch.Tensor:
        with torch.autocast(settings.device, torch.bfloat16, enabled=settings.autocast):
            loss = compiled(**batch).loss
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.detach()

    return Step(run, batch["labels"].numel())


def make_step(model: str, entrant: str, settings: Settings) -> Step:
    torch.manual_seed(0)
    if model == RECURRENT:
        return _recurrent_step(entrant, settings)
    return _published_step(model, entrant, settings)
