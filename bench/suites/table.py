"""The main suite: every workload beside every peer."""

from collections.abc import Iterator, Sequence

from .. import workloads
from ..measuring import Bench
from ..results import Result, Run, speed_up
from .suite import Request, Suite, figure, markdown


def measure(bench: Bench, rows: Sequence[workloads.Workload], _: Request) -> Iterator[Result]:
    return (bench.run(row, time_compiler=True) for row in rows)


def speed_rows(run: Run) -> Iterator[list[str]]:
    for result in run.results:
        ours, fastest = result.ours[0], result.fastest_peer
        ratio = speed_up(ours, fastest)
        others = sorted((p.ms, p.name) for p in result.peers if not p.fault and p is not fastest)
        yield [
            result.name,
            "**failed**" if ours.fault else figure(ours.ms, "#.3g"),
            figure(run.share_of_copy(result, ours), ".0%"),
            f"{fastest.name} {figure(fastest.ms, '#.3g')}" if fastest else "",
            figure(ratio, ".3f"),
            ", ".join(f"{name} {figure(ms, '#.3g')}" for ms, name in others),
        ]


def compile_rows(run: Run) -> Iterator[list[str]]:
    for result in run.results:
        ours = result.ours[0]
        if ours.compile_ms:
            peers = (result.peer(name) for name in ("JAX", "Inductor"))
            theirs = [peer.compile_ms if peer else None for peer in peers]
            fastest = min(filter(None, theirs), default=None)
            ratio = fastest and fastest / ours.compile_ms
            times = [figure(ms, ".0f") for ms in (ours.compile_ms, ours.cached_ms, *theirs)]
            yield [result.name, *times, figure(ratio, ".2f")]


def summary(run: Run) -> dict[str, str]:
    speed = ["acc, ms", "Of copy", "Fastest peer, ms", "Speed-up", "Other peers, ms"]
    compiling = ["acc cold, ms", "acc cached, ms", "JAX, ms", "Inductor, ms", "Speed-up, cold"]
    return {
        "table": markdown(["Workload", *speed], speed_rows(run)),
        "compiling": markdown(["Workload", *compiling], compile_rows(run)),
    }


SUITE = Suite(workloads.table, summary, measure, peers=("cub", "eager", "xla", "inductor"))
