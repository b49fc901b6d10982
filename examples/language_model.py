"""Trains a small language model on the bytes of a text, in PyTorch, with one layer written in acc.

It needs PyTorch, tqdm and Matplotlib.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
from matplotlib.figure import Figure
from torch import nn
from tqdm import tqdm

import acc

BYTES = 256


@acc.jit
def gated_recurrence(forget: Any, value: Any, gate: Any) -> Any:
    """h[t] = keep[t] h[t-1] + (1 - keep[t]) value[t], on arrays of batch x time x channels."""

    def compose(earlier: Any, later: Any) -> Any:
        return earlier[0] * later[0], earlier[1] * later[0] + later[1]

    keep = 1 / (1 + acc.exp(-forget))
    _, state = acc.scan(compose, (keep, (1 - keep) * value), axis=1)
    return state * gate / (1 + acc.exp(-gate))


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, recurrence: Callable[..., Any]) -> None:
        super().__init__()
        self.norm, self.recurrence = nn.RMSNorm(width), recurrence
        self.inputs = nn.ModuleList(nn.Linear(width, 2 * width) for _ in range(3))
        self.output = nn.Linear(2 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normal = self.norm(x)
        return x + self.output(self.recurrence(*(project(normal) for project in self.inputs)))


def make_model(width: int, depth: int, recurrence: Callable[..., Any]) -> nn.Module:
    blocks = [Block(width, recurrence) for _ in range(depth)]
    head = nn.RMSNorm(width), nn.Linear(width, BYTES)
    return nn.Sequential(nn.Embedding(BYTES, width), *blocks, *head)


def read_text(path: Path | None = None) -> torch.Tensor:
    """By default, the reference manual that Python's `help` shows."""
    text = path.read_bytes() if path else "\n".join(topics.values()).encode()
    return torch.tensor(list(text))


def train(model: nn.Module, text: torch.Tensor, batch: int, length: int) -> Iterator[torch.Tensor]:
    """Takes a step for each loss that it yields."""
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)
    passages = text.unfold(0, length + 1, 1)
    while True:
        tokens = passages[torch.randint(len(passages), (batch,), device=text.device)]
        logits = model(tokens[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.detach()


def plot(losses: list[float], path: Path) -> None:
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="cross entropy, nats per byte")
    axes.plot(range(1, len(losses) + 1), losses)
    figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, nargs="?", help="a file; by default, Python's manual")
    parser.add_argument("--output", type=Path, default="loss.png", help="for the plot")
    sizes = {"steps": 300, "batch": 16, "length": 128, "width": 128, "depth": 2}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    o = parser.parse_args()
    if min(getattr(o, name) for name in sizes) < 1:
        parser.error(f"each of {', '.join(sizes)} must be at least 1")

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        text = read_text(o.text).to(device)
    except OSError as error:
        sys.exit(f"cannot read the text: {error}")
    if len(text) <= o.length:
        sys.exit(f"the text has {len(text)} bytes, and needs more than --length={o.length}")

    model = make_model(o.width, o.depth, gated_recurrence).to(device)
    steps, losses = train(model, text, o.batch, o.length), []
    for _ in (progress := tqdm(range(o.steps), unit="step")):
        losses.append(next(steps).item())
        progress.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
    print(f"the loss went from {losses[0]:.3f} to {losses[-1]:.3f}")
    try:
        plot(losses, o.output)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot write {o.output}: {error}")
    print(f"wrote {o.output}")


if __name__ == "__main__":
    main()
