"""The applications of examples/apps, each in a process of its own with its peers."""

import os
import statistics
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ..apps import NAMES
from ..apps.worker import Worker
from ..measuring import Bench, failed
from ..results import Result, Run, speed_up
from .suite import SMALL_SIZE, Request, Suite, markdown

LABELS = "Application", "Size", "Lines"
HEADINGS = *LABELS, "Launches", "Peak MiB", "ms", "Peer", "Its ms", "Speed-up"


class Application(NamedTuple):
    name: str


def measure(bench: Bench, rows: Sequence[Application], request: Request) -> Iterator[Result]:
    """All get ready at once, and are then timed one at a time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The references run side by side.
    if bench.machine.target == "cpu":  # An application takes the GPU if it finds one.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    setting = bench.machine.target, request.size == SMALL_SIZE, request.has_peers, request.patience
    with ThreadPoolExecutor(len(rows)) as pool:
        workers = {row.name: pool.submit(Worker, row.name, *setting) for row in rows}
    for name, worker in workers.items():
        try:
            yield worker.result().measure(bench.effort)
        except Exception as failure:
            yield Result(name, 0, [failed("", failure)], [])


def _figure(value: float) -> str:
    """With three significant digits, or all that are before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def cells(result: Result) -> Iterator[str]:
    ours, peer = result.ours[0], result.fastest_peer
    if not (ours.ms and ours.footprint):
        yield from (result.name, "**failed**")
        return
    yield from (result.labels[label] for label in LABELS)
    yield f"{ours.footprint.launches:,}"
    yield f"{ours.footprint.peak_bytes / 2**20:,.1f}"
    yield _figure(ours.ms)
    if peer and peer.ms:
        yield from (peer.name, _figure(peer.ms), f"{speed_up(ours, peer):.2f}")


def summary(run: Run) -> dict[str, str]:
    """Each application beside its fastest peer, and the mean over all that have one."""
    lines = [list(cells(result)) for result in run.results]
    text = markdown(HEADINGS, (line + [""] * (len(HEADINGS) - len(line)) for line in lines))
    if ratios := [r for each in run.results if (r := speed_up(each.ours[0], each.fastest_peer))]:
        mean = statistics.geometric_mean(ratios)
        text += f"\n\nOver all {len(ratios)}, the geometric mean of the speed-ups is {mean:.2f}."
    return {"apps": text}


SUITE = Suite(
    lambda _: [Application(name) for name in NAMES],
    summary,
    measure,
    targets=("cuda", "cpu"),
    libraries=("jax",),
    is_tunable=False,
)
