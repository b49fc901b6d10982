"""A forward and a backward pass of programs that people train, with their peak memory."""

import importlib.util
import os
from collections.abc import Iterator, Sequence
from contextlib import closing

from ..everyday.worker import Worker
from ..measuring import Bench
from ..results import Outcome, Result, Run, speed_up
from ..training.contest import RULES
from ..training.layers import FLA, Layer, layers
from .suite import Request, Suite, figure, markdown

OPTIONAL = {
    "accelerated-scan": "accelerated_scan",
    "Liger": "liger_kernel",
    **dict.fromkeys(FLA, "fla"),
}
"""The module of each peer that need not be installed. All are Triton kernels for a GPU."""
HEADINGS = (
    *("Program", "Extents", "acc, ms", "acc, MiB"),
    *("Fastest peer, ms", "Its MiB", "Speed-up", "Other peers"),
)


def peers_of(layer: Layer, target: str) -> Iterator[str]:
    for name in layer.peers:
        if name in OPTIONAL and target != "cuda":
            print(f"{name} is left out of {layer.name}, as it needs a GPU")
        elif name in OPTIONAL and not importlib.util.find_spec(OPTIONAL[name]):
            print(f"{name} is left out of {layer.name}, as it is not installed")
        else:
            yield name


def measure(bench: Bench, rows: Sequence[Layer], request: Request) -> Iterator[Result]:
    """One process at a time, as JAX keeps all the memory that it has taken."""
    target = bench.machine.target
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    if target == "cpu":
        os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
    for layer in rows:
        peers = [*peers_of(layer, target)] if request.has_peers else []
        with closing(Worker([layer], target, peers, request.patience, RULES)) as worker:
            ours, *theirs = worker.measure_next(bench.effort)
        yield Result(layer.name, 0, [ours], theirs, {"Extents": "x".join(map(str, layer.extents))})


def _mebibytes(outcome: Outcome) -> str:
    return f"{outcome.footprint.peak_bytes / 2**20:,.1f}" if outcome.footprint else ""


def _cells(result: Result) -> list[str]:
    ours, fastest = result.ours[0], result.fastest_peer or Outcome("")
    others = [peer for peer in result.peers if not peer.fault and peer is not fastest]
    others.sort(key=lambda peer: peer.ms or 0)
    return [
        result.name,
        result.labels["Extents"],
        *(("**failed**", "") if ours.fault else (_time(ours), _mebibytes(ours))),
        f"{fastest.name} {_time(fastest)}",
        _mebibytes(fastest),
        figure(speed_up(ours, fastest), ".2f"),
        "; ".join(f"{peer.name} {_time(peer)} ms, {_mebibytes(peer)} MiB" for peer in others),
    ]


def _time(outcome: Outcome) -> str:
    return figure(outcome.ms, "#.3g" if (outcome.ms or 0) < 100 else ",.0f")


def summary(run: Run) -> dict[str, str]:
    return {"training": markdown(HEADINGS, map(_cells, run.results))}


SUITE = Suite(
    layers,
    summary,
    measure,
    cpu_size=1 << 22,
    targets=("cuda", "cpu"),
    libraries=("jax", "torch", "accelerated-scan", "fla-core", "liger-kernel"),
    is_tunable=False,
)
