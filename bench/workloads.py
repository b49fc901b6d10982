"""The main table: each workload's program and inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import programs as p
from .machine import Machine

Inputs = Callable[[Machine], tuple[Any, ...]]

# Those that, like acc, take Python's arrays and allocate their results.
PYTHON_PEERS = ("eager", "xla", "inductor")


@dataclass(frozen=True)
class Workload:
    name: str
    program: Callable[..., Any]
    inputs: Inputs
    tolerance: float = 2e-5
    floor: float = 1e-30
    """Errors are relative to a result's magnitude plus this, for results that cancel."""
    fast_math: bool = False
    reference: Callable[..., Any] | None = None
    """By default, the one that `references.of` finds."""
    peers: tuple[str, ...] | None = None
    """By default, all of the suite's."""


def uniform(*shapes: tuple[int, ...]) -> Inputs:
    return lambda m: tuple(m.uniform(*shape) for shape in shapes)


def table(n: int) -> list[Workload]:
    """The names are those for 2^28 elements."""
    side, bins = math.isqrt(n), n >> 8
    vector, square, steps = (n,), (side, side), min(10_000, n >> 10)
    channels = length = side // 8
    signal, projection = (8, channels, length), (8, 16, length)
    mamba = uniform((channels, 16), signal, projection, projection, signal)

    def rows(length: int) -> Inputs:
        length = min(length, n // 16)
        return uniform((n // length, length))

    def segments(m: Machine) -> tuple[Any, ...]:
        return m.power_law_offsets(n), m.uniform(n)

    def matrix(m: Machine) -> tuple[Any, ...]:
        return m.power_law_offsets(n), m.integers(bins, n), m.uniform(n), m.uniform(bins)

    def updates(m: Machine) -> tuple[Any, ...]:
        return m.integers(bins, n), m.uniform(n), bins

    def plate(side: int, steps: int) -> Inputs:
        return lambda m: (m.uniform(side, side), steps)

    return [
        Workload("saxpy", p.saxpy, uniform(vector, vector)),
        Workload("black-scholes", p.black_scholes, uniform(vector, vector), floor=10),
        Workload("dot", p.dot, uniform(vector, vector)),
        Workload("argmax", p.argmax, uniform(vector)),
        Workload("row-sums-4", p.row_sums, rows(4)),
        Workload("row-sums-64", p.row_sums, rows(64)),
        Workload("row-sums-4096", p.row_sums, rows(4096)),
        Workload("row-sums-16M", p.row_sums, rows(1 << 24)),
        Workload("column-sums", p.column_sums, uniform(square)),
        Workload("transpose", p.transpose, uniform(square), tolerance=0),
        Workload("softmax", p.softmax, rows(4096)),
        Workload("prefix-sum", p.prefix_sum, uniform(vector)),
        Workload("recurrence", p.recurrence, uniform(vector, vector)),
        Workload("recurrence-rows", p.recurrence, uniform(square, square)),
        Workload("selective-scan", p.selective_scan, mamba, tolerance=2e-4),
        Workload("segmented-sum", p.segmented_sum, segments, floor=1),
        Workload("spmv", p.spmv, matrix, floor=1),
        Workload("histogram", p.histogram, lambda m: (m.integers(256, n), 256)),
        Workload("scatter-add", p.scatter_add, updates),
        Workload("filter", p.keep_half, uniform(vector), tolerance=0),
        Workload("stencil", p.stencil, uniform(square)),
        Workload("heat", p.heat, plate(side, 100)),
        Workload("heat-small", p.heat, plate(max(side // 64, 16), steps), tolerance=1e-3),
        # The peers' rsqrt is the approximate one. The pulls on a body add up to about `side`.
        Workload("nbody", p.nbody, uniform(*[(2 * side,)] * 4), floor=side, fast_math=True),
        Workload("call", p.dot, uniform((1024,), (1024,)), peers=PYTHON_PEERS),
    ]
