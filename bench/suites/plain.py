"""Whole programs in plain NumPy, under `acc.jit` and as they are, or on CuPy and torch.compile."""

import math
import os
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..measuring import Bench, Effort
from ..plain import PROGRAMS, contest, schedule
from ..plain.program import Size
from ..processes import forking, room
from ..results import Outcome, Result, Run, speed_up
from .suite import SMALL_SIZE, Request, Suite, figure, markdown

HEADINGS = "Program", "Field", "First call, ms", "acc, ms", "Fastest peer", "Its ms", "Speed-up"
PEERS = {"cuda": (contest.TORCH, contest.CUPY), "cpu": (contest.NUMPY,)}
"""The slowest to get ready come first."""
LIMIT_MS = 1000
"""For a call of a GPU's peer, which may take hours over a loop of elements."""


class Row(NamedTuple):
    name: str


def measure(bench: Bench, rows: Sequence[Row], request: Request) -> Iterator[Result]:
    """On the CPU a contender needs all the cores, so nothing runs beside it."""
    target, names = bench.machine.target, [row.name for row in rows]
    size: Size = "small" if request.size == SMALL_SIZE else "real"
    peers = PEERS[target] if request.has_peers else ()
    modules = [contest.__name__, "numpy.random", "numpy.testing"]
    if target == "cuda":
        os.environ.update(OPENBLAS_NUM_THREADS="1", TORCHINDUCTOR_COMPILE_THREADS="1")
        modules += ["torch._inductor.compile_fx", "cupy"] if peers else ["cupy"]
        batches, limit_ms, at_once = [names], float(LIMIT_MS), room()
    else:
        batches, limit_ms, at_once = [[name] for name in names], math.inf, 1
    context = forking(modules, target)
    setting = schedule.Setting(
        target, size, bench.effort, request.patience, limit_ms, at_once, context
    )
    for batch in batches:
        for name, (ours, *theirs) in schedule.measure(batch, peers, setting):
            field = PROGRAMS[name].function.__module__.rpartition(".")[2].replace("_", " ")
            yield Result(name, 0, [ours], theirs, {"Field": field})


def _is_late(peer: Outcome) -> bool:
    return peer.fault.startswith(schedule.NOT_READY)


def _time(peer: Outcome) -> str:
    if peer.over_ms:
        return f"over {peer.over_ms:,.0f}"
    return "not ready" if _is_late(peer) else "fails" if peer.fault else figure(peer.ms, ",.2f")


def _rival(result: Result) -> Outcome | None:
    """The fastest peer that finished, or else one that was cut off."""
    return result.fastest_peer or next((peer for peer in result.peers if peer.over_ms), None)


def _bound(result: Result) -> float | None:
    """What the speed-up exceeds, if no peer finished and acc did so within their limit."""
    ours, peer = result.ours[0], _rival(result)
    if peer and peer.over_ms and ours.ms and not ours.fault and ours.ms < peer.over_ms:
        return peer.over_ms / ours.ms
    return None


def cells(result: Result) -> list[str]:
    ours, peer, bound = result.ours[0], _rival(result), _bound(result)
    first_ms = ours.ms and ours.ms + (ours.compile_ms or 0)
    ratio = figure(speed_up(ours, peer), ".2f")
    if peer and peer.over_ms and not ours.fault:
        ratio = f"over {bound:.2f}" if bound else "unknown"
    return [
        *(result.name, result.labels["Field"], figure(first_ms, ",.0f")),
        "**failed**" if ours.fault else figure(ours.ms, ",.2f"),
        *((peer.name, _time(peer)) if peer else ("", "")),
        ratio,
        ", ".join(f"{other.name} {_time(other)}" for other in result.peers if other is not peer),
    ]


def _without_a_finisher(results: Sequence[Result]) -> Iterator[str]:
    yield f"On {len(results)}, every peer failed, was not ready or was cut off."
    if bounds := [bound for result in results if (bound := _bound(result))]:
        yield (
            f"On {len(bounds)} of those, acc is faster than the peers that were cut off, by over"
            f" {statistics.geometric_mean(bounds):.2f} times on the geometric mean."
        )
    if unknown := sum(1 for result in results if _rival(result) and not _bound(result)):
        yield f"On {unknown} of those, acc is over the limit too, and may be the slower."


def _conclusions(results: Sequence[Result]) -> Iterator[str]:
    if ratios := [r for each in results if (r := speed_up(each.ours[0], each.fastest_peer))]:
        mean, slower = statistics.geometric_mean(ratios), sum(each < 1 for each in ratios)
        yield (
            f"Over the {len(ratios)} that a peer runs too, the geometric mean of the speed-ups"
            f" is {mean:.2f}, and acc is slower on {slower}."
        )
    right = [result for result in results if not result.ours[0].fault]
    if unmatched := [result for result in right if result.peers and not result.fastest_peer]:
        yield from _without_a_finisher(unmatched)
    late = Counter(peer.name for result in results for peer in result.peers if _is_late(peer))
    for name, count in late.items():
        yield f"{name} was not ready in time on {count}, so the speed-ups there leave it out."
    if failures := len(results) - len(right):
        yield f"acc failed on {failures}, which no mean includes."


def summary(run: Run) -> dict[str, str]:
    rows = [cells(result) for result in run.results]
    headings = [*HEADINGS, "Other peers"] if any(row[-1] for row in rows) else HEADINGS
    table = markdown(headings, (row[: len(headings)] for row in rows))
    return {"plain": "\n\n".join([table, "\n".join(_conclusions(run.results))]).rstrip()}


SUITE = Suite(
    lambda _: [Row(name) for name in PROGRAMS],
    summary,
    measure,
    effort=Effort(samples=5, limit_ms=500),
    targets=("cuda", "cpu"),
    libraries=("torch", "cupy-cuda13x"),
    is_tunable=False,
)
