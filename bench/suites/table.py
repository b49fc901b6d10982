"""The main suite: every workload beside every peer."""

from collections.abc import Iterator

from .. import workloads
from ..measuring import Effort
from ..results import Outcome, Result, Run, speed_up
from .suite import Suite, figure, markdown, verdict


def line(run: Run, result: Result, ours: Outcome) -> str:
    ratio = speed_up(ours, result.fastest_peer)
    text = f"{figure(ours.ms, '.4f'):>9} ms {figure(run.share_of_copy(result, ours), '.0%'):>5}"
    text += f" of copy  error {ours.error:7.1e}"
    if ours.cached_ms is not None:
        text += f"  compile {figure(ours.compile_ms, '4.0f')}, cached {ours.cached_ms:3.0f} ms"
    if ratio:
        text += f"  {ratio:.3f}x, target {result.target}: {verdict(ratio, result.target)}"
    return text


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
            f"{result.target:g} {verdict(ratio, result.target)}",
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
            yield [result.name, *times, f"{figure(ratio, '.2f')} {verdict(ratio, 1)}"]


def summary(run: Run) -> dict[str, str]:
    speed = ["acc, ms", "Of copy", "Fastest peer, ms", "Speed-up", "Target", "Other peers, ms"]
    compiling = ["acc cold, ms", "acc cached, ms", "JAX, ms", "Inductor, ms", "Speed-up, cold"]
    return {
        "table": markdown(["Workload", *speed], speed_rows(run)),
        "compiling": markdown(["Workload", *compiling], compile_rows(run)),
    }


SUITE = Suite(
    workloads.table,
    line,
    summary,
    size=1 << 28,
    peers=("cub", "eager", "xla", "inductor"),
    effort=Effort(),
    times_compiler=True,
)
