"""What a suite consists of, and how suites write their figures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..measuring import Effort
from ..results import Outcome, Result, Run
from ..workloads import Workload


@dataclass(frozen=True)
class Suite:
    workloads: Callable[[int], Sequence[Workload]]
    """For a number of elements."""
    line: Callable[[Run, Result, Outcome], str]
    """What to print as soon as a workload is measured, for each tuning."""
    summary: Callable[[Run], dict[str, str]]
    """Markdown tables by name, for the first tuning."""
    size: int
    peers: tuple[str, ...]
    effort: Effort
    target: str = "cuda"
    times_compiler: bool = False
    compiles_ahead: bool = False


def figure(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form).removesuffix(".")


def verdict(value: float | None, target: float | None) -> str:
    if value is None or target is None:
        return ""
    return "met" if value >= target else "**missed**"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str.strip, row))} |" for row in (header, rule, *rows))
