"""Whole programs in plain NumPy, under `acc.jit` and as they are, or on CuPy and torch.compile."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..measuring import Bench, Effort
from ..plain import PROGRAMS, contest
from ..plain.program import Size
from ..results import Result, Run, speed_up
from .suite import SMALL_SIZE, Request, Suite, figure, markdown

HEADINGS = "Program", "Field", "First call, ms", "acc, ms", "Fastest peer", "Its ms", "Speed-up"


class Row(NamedTuple):
    name: str


def measure(bench: Bench, rows: Sequence[Row], request: Request) -> Iterator[Result]:
    """A GPU's peers may take hours over a loop of elements, so they run apart."""
    target = bench.machine.target
    size: Size = "small" if request.size == SMALL_SIZE else "real"
    for (name,) in rows:
        details = name, target, size, bench.effort
        field = PROGRAMS[name].function.__module__.rpartition(".")[2].replace("_", " ")
        result = Result(name, 0, [contest.measure("acc", *details)], [], {"Field": field})
        if request.has_peers and target == "cpu":
            result.peers.append(contest.measure("NumPy", *details))
        elif request.has_peers:
            for peer in "CuPy", "torch.compile":
                result.peers.append(contest.measure_apart(request.patience, peer, *details))
        yield result


def cells(result: Result) -> list[str]:
    ours, peer = result.ours[0], result.fastest_peer
    first_ms = ours.ms and ours.ms + (ours.compile_ms or 0)
    return [
        *(result.name, result.labels["Field"], figure(first_ms, ",.0f")),
        "**failed**" if ours.fault else figure(ours.ms, ",.2f"),
        *((peer.name, figure(peer.ms, ",.2f")) if peer else ("", "")),
        figure(speed_up(ours, peer), ".2f"),
    ]


def summary(run: Run) -> dict[str, str]:
    text = markdown(HEADINGS, map(cells, run.results))
    if ratios := [r for each in run.results if (r := speed_up(each.ours[0], each.fastest_peer))]:
        mean, slower = statistics.geometric_mean(ratios), sum(each < 1 for each in ratios)
        text += (
            f"\n\nOver the {len(ratios)} that a peer runs too, the geometric mean of the speed-ups"
            f" is {mean:.2f}, and acc is slower on {slower}."
        )
    return {"plain": text}


SUITE = Suite(
    lambda _: [Row(name) for name in PROGRAMS],
    summary,
    measure,
    effort=Effort(samples=5, limit_ms=500),
    targets=("cuda", "cpu"),
    libraries=("torch",),
    is_tunable=False,
)
