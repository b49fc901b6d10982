"""The rows of the suite: each one's inputs and peers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from ..machine import Array, Machine, cast

JAX = "JAX", "JAX (recomputing)"
TORCH = "PyTorch", "Inductor"
FLA = "fla (chunks)", "fla (recurrent)"


@dataclass(frozen=True)
class Layer:
    name: str
    """With underscores, it is also that of its function in each module."""
    draw: Callable[..., list[Array]]
    """From a machine and the extents to the inputs, and then the cotangent of the result."""
    extents: tuple[int, ...]
    learned: int
    """How many inputs have gradients. They come first."""
    peers: tuple[str, ...]
    slack: ClassVar[int] = 0

    def function_in(self, module: object) -> Callable[..., Array]:
        function: Callable[..., Array] = getattr(module, self.name.replace("-", "_"))
        return function

    def store(self, machine: Machine) -> list[Array]:
        machine.reset()
        stored = self.draw(machine, *self.extents)
        machine.wait()
        return stored


def _signed(m: Machine, *shape: int) -> Array:
    return 2 * m.uniform(*shape) - 1


def _gates(m: Machine, *shape: int) -> list[Array]:
    """No gate is 0, since fla takes their logarithms."""
    return [0.5 + 0.5 * m.uniform(*shape), _signed(m, *shape), _signed(m, *shape)]


def _sequences(m: Machine, batch: int, channels: int, states: int, length: int) -> list[Array]:
    a, delta = 0.5 + m.uniform(channels, states), m.uniform(batch, channels, length)
    return [a, delta, *(_signed(m, batch, n, length) for n in (states, states, channels, channels))]


def _activations(m: Machine, rows: int, width: int) -> list[Array]:
    shapes = (rows, width), (width,), (rows, width)
    return [cast(_signed(m, *shape), "bfloat16") for shape in shapes]


def _logits(m: Machine, rows: int, classes: int) -> list[Array]:
    return [4 * _signed(m, rows, classes), m.integers(classes, rows), _signed(m, rows)]


def _graph(m: Machine, nodes: int, edges: int, width: int) -> list[Array]:
    """The edges are sorted by target, and an eighth of the nodes get half of them."""
    target = cast(m.uniform(edges) ** 3 * (nodes - 1), "int32")
    target = target[target.argsort()]
    bounds = m.xp.arange(nodes + 1, dtype=target.dtype, device=target.device)
    graph = m.integers(nodes, edges), target, cast(m.xp.searchsorted(target, bounds), "int32")
    return [_signed(m, edges), _signed(m, nodes, width), *graph, _signed(m, nodes, width)]


def _plate(m: Machine, *shape: int) -> list[Array]:
    return [_signed(m, *shape), 0.2 * m.uniform(*shape), _signed(m, *shape)]


def _points(m: Machine, count: int, axes: int) -> list[Array]:
    return [m.uniform(count, axes), m.uniform(count, axes), m.uniform(count), _signed(m, count)]


def layers(n: int) -> list[Layer]:
    """The manual gives the extents for 2^28 elements."""
    side = math.isqrt(n)
    channels, length = side * 3 // 32, side // 2
    return [
        Layer("recurrence", _gates, (8, channels, length), 2, (*JAX, "accelerated-scan")),
        Layer("recurrence-channel-last", _gates, (8, length, channels), 2, (*JAX, *FLA)),
        Layer("selective-scan", _sequences, (8, side // 8, 16, side // 8), 5, JAX),
        Layer("rms-norm", _activations, (2 * side, side // 4), 2, (*JAX, *TORCH, "Liger")),
        Layer("cross-entropy", _logits, (side // 2, side * 125 // 64), 1, (*JAX, *TORCH)),
        Layer("graph-attention", _graph, (n // 512, n // 32, 64), 2, (*JAX, *TORCH)),
        Layer("diffusion", _plate, (side // 4, side // 4), 2, JAX),
        Layer("kernel-sum", _points, (2 * side, 3), 3, (*JAX, "Inductor")),
    ]
