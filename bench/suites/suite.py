"""What a suite consists of, and how suites write their figures."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..measuring import Bench, Effort
from ..results import Result, Run
from ..workloads import Workload

SMALL_SIZE = 1 << 14


@dataclass(frozen=True)
class Request:
    size: int
    has_peers: bool
    patience: float
    """The seconds that an application and its peers, or one compiler, may take to get ready."""


def in_turn(bench: Bench, workloads: Sequence[Workload], _: Request) -> Iterator[Result]:
    return map(bench.run, workloads)


@dataclass(frozen=True)
class Suite:
    rows: Callable[..., Sequence[Any]]
    """For a number of elements. Each has a `name`."""
    summary: Callable[[Run], dict[str, str]]
    """Markdown tables by name, for the first tuning."""
    measure: Callable[[Bench, Sequence[Any], Request], Iterator[Result]] = in_turn
    size: int = 1 << 28
    cpu_size: int | None = None
    """The size on the CPU, if that is another."""
    peers: tuple[str, ...] = ()
    """Modules of `bench.peers`."""
    effort: Effort = field(default_factory=Effort)
    targets: tuple[str, ...] = ("cuda",)
    """Where its peers run. The first is the default."""
    libraries: tuple[str, ...] = ()
    """Those that only its other processes import, and whose versions a run records too."""
    is_tunable: bool = True
    """Whether its rows are `Workload`s, which the harness compiles itself."""
    is_drawn: bool = False
    """Whether `rows` also takes a `seed` and a `count`."""


def figure(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form).removesuffix(".")


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str.strip, row))} |" for row in (header, rule, *rows))
