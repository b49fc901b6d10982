"""Programs drawn from a seed, which acc was not tuned on."""

import math
import os
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import wait

from ..everyday import draw
from ..everyday.entrants import PEERS
from ..everyday.program import Program
from ..everyday.worker import Worker
from ..measuring import Bench, Effort
from ..processes import room, side_by_side
from ..results import Outcome, Result, Run, speed_up
from .suite import Request, Suite, figure, markdown

PROGRAMS_PER_WORKER = 5
EXTREMES = 5
HEADINGS = (
    *("Program", "Inputs", "acc, ms", "Fastest peer, ms", "Speed-up"),
    *("acc's first call, ms", "JAX's first call, ms", "acc, MiB", "Inductor, MiB"),
)


def _measure_together(workers: Sequence[Worker[Program]], effort: Effort) -> Iterator[Result]:
    """All get ready at once, and are then timed one at a time."""
    began = time.perf_counter()
    with side_by_side([worker.process for worker in workers], len(workers)) as pool:
        wait([pool.submit(worker.get_ready) for worker in workers])  # A failure shows again below.
        count, seconds = sum(len(w.programs) for w in workers), time.perf_counter() - began
        print(f"{count} programs are ready after {seconds:.0f} s", file=sys.stderr)
        for worker in workers:
            for program in list(worker.programs):
                ours, *peers = worker.measure_next(effort)
                traffic = sum(each.nbytes for each in program.inputs) + ours.result_bytes
                labels = {"Inputs": program.signature, "Seed": str(program.seed)}
                yield Result(program.name, traffic, [ours], peers, labels)
            worker.close()


def measure(bench: Bench, rows: Sequence[Program], request: Request) -> Iterator[Result]:
    target = bench.machine.target
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    if target == "cpu":
        os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
    at_once = room()
    share = min(math.ceil(len(rows) / at_once), PROGRAMS_PER_WORKER)
    peers = PEERS[target] if request.has_peers else ()
    workers = [
        Worker(rows[first : first + share], target, peers, request.patience)
        for first in range(0, len(rows), share)
    ]
    for first in range(0, len(workers), at_once):
        yield from _measure_together(workers[first : first + at_once], bench.effort)


def score(result: Result) -> float | None:
    return speed_up(result.ours[0], result.fastest_peer)


def _mebibytes(outcome: Outcome) -> str:
    return f"{outcome.footprint.peak_bytes / 2**20:.0f}" if outcome.footprint else ""


def _cells(result: Result) -> list[str]:
    ours, peer = result.ours[0], result.fastest_peer
    jax, inductor = (result.peer(name) or Outcome(name) for name in ("JAX", "Inductor"))
    return [
        result.name,
        result.labels["Inputs"],
        "**failed**" if ours.fault else figure(ours.ms, "#.3g"),
        f"{peer.name} {figure(peer.ms, '#.3g')}" if peer else "",
        figure(score(result), ".2f"),
        *(figure(each.compile_ms, ".0f") for each in (ours, jax)),
        *map(_mebibytes, (ours, inductor)),
    ]


def _means(kind: str, results: Sequence[Result]) -> list[str]:
    ratios = [ratio for result in results if (ratio := score(result))]
    failures = sum(bool(result.ours[0].fault) for result in results)
    spread = (statistics.geometric_mean(ratios), min(ratios), max(ratios)) if ratios else [None] * 3
    counts = len(results), failures, sum(ratio < 1 for ratio in ratios)
    return [kind, *map(str, counts), *(figure(ratio, ".2f") for ratio in spread)]


def _by_kind(run: Run) -> str:
    kinds: dict[str, list[Result]] = {}
    for result in run.results:
        kinds.setdefault(result.name.partition("/")[0], []).append(result)
    headings = "Kind", "Programs", "Failed", "Slower", "Geometric mean", "Least", "Greatest"
    return markdown(headings, (_means(*item) for item in (kinds | {"all": run.results}).items()))


def _costs(run: Run) -> list[str]:
    """What the first calls and the memory come to, where the peers have figures."""
    quicker, excess = [], []
    for result in run.results:
        ours, jax, inductor = result.ours[0], result.peer("JAX"), result.peer("Inductor")
        if jax and jax.compile_ms and ours.compile_ms:
            quicker.append(jax.compile_ms / ours.compile_ms)
        if inductor and inductor.footprint and ours.footprint:
            excess.append((ours.footprint.peak_bytes - inductor.footprint.peak_bytes) / 2**20)
    sentences = []
    if quicker := [ratio for ratio in quicker if ratio > 0]:
        sentences.append(
            f"A first call is {statistics.geometric_mean(quicker):.2f} times as fast as JAX's on "
            f"the geometric mean, and {min(quicker):.2f} times at worst."
        )
    if excess:
        larger, smaller = (sum(sign * each >= 1 for each in excess) for sign in (1, -1))
        sentences.append(
            f"Peak memory is at least 1 MiB above Inductor's for {larger} programs, by up to "
            f"{max(*excess, 0):.0f} MiB, and at least 1 MiB below it for {smaller}."
        )
    return ["\n".join(sentences)] if sentences else []


def summary(run: Run) -> dict[str, str]:
    """The manual has a place for all but the table of every program."""
    failures = [result for result in run.results if result.ours[0].fault]
    ranked = sorted(filter(score, run.results), key=lambda result: score(result) or 0)
    extremes = failures + ranked[:EXTREMES] + ranked[EXTREMES:][-EXTREMES:]
    seed = next((f" with seed {result.labels['Seed']}" for result in run.results), "")
    parts = [f"Speed-ups over the fastest peer{seed}:", _by_kind(run), *_costs(run)]
    if failures:
        parts.append("A program that failed has no speed-up, so the means leave it out.")
    if extremes:
        parts += ["The worst and the best programs:", markdown(HEADINGS, map(_cells, extremes))]
    if ranked:
        parts.append("![Speed-up over the fastest peer for each program](images/everyday.svg)")
    return {
        "everyday-programs": markdown(HEADINGS, map(_cells, run.results)),
        "everyday": "\n\n".join(parts),
    }


SUITE = Suite(
    draw,
    summary,
    measure,
    size=1 << 27,
    cpu_size=1 << 24,
    effort=Effort(samples=5, sample_ms=10, limit_ms=100),
    targets=("cuda", "cpu"),
    libraries=("jax", "torch"),
    is_tunable=False,
    is_drawn=True,
)
