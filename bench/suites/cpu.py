"""The CPU back end on all cores, beside NumPy and Numba's parallel mode."""

import math
from collections.abc import Iterator
from dataclasses import replace

from .. import programs as p
from .. import workloads
from ..measuring import Effort
from ..results import Outcome, Result, Run, speed_up
from ..workloads import Workload, uniform
from .suite import Suite, figure, markdown, verdict

# The least wanted speed-ups.
SINGLE_OVER_NUMPY, FUSED_OVER_NUMPY, OVER_NUMBA = 1, 3, 0.97

SINGLE = (
    *("dot", "argmax", "row-sums-4", "row-sums-4096", "column-sums"),
    *("transpose", "prefix-sum", "histogram", "filter"),
)
FUSED = ("saxpy", "black-scholes", "softmax", "spmv", "stencil", "heat", "nbody")


def rows(n: int) -> list[Workload]:
    """Those of the main table. Some are smaller, as NumPy would take seconds for a call."""
    side = math.isqrt(n)
    table = {workload.name: workload for workload in workloads.table(n)}
    smaller: dict[str, workloads.Inputs] = {
        "black-scholes": uniform(*[(n // 4,)] * 2),
        "heat": lambda m: (m.uniform(side // 2, side // 2), 20),
        "nbody": uniform(*[(side,)] * 4),
    }
    single = [Workload("exp", p.exp, uniform((n,))), *(table[name] for name in SINGLE)]
    fused = [replace(table[name], inputs=smaller.get(name, table[name].inputs)) for name in FUSED]
    return [
        replace(workload, target=target, tolerance=5 * workload.tolerance, fast_math=False)
        for family, target in ((single, SINGLE_OVER_NUMPY), (fused, FUSED_OVER_NUMPY))
        for workload in family
    ]


def comparisons(result: Result, ours: Outcome) -> Iterator[str]:
    for name, target in (("NumPy", result.target), ("Numba", OVER_NUMBA)):
        ratio = speed_up(ours, result.peer(name))
        yield f"{figure(ratio, '.2f')} {verdict(ratio, target)}"


def line(run: Run, result: Result, ours: Outcome) -> str:
    text = f"{ours.ms:9.3f} ms  error {ours.error:7.1e}"
    numpy, numba = comparisons(result, ours)
    return f"{text}  over NumPy {numpy}, over Numba {numba}" if result.peers else text


def summary(run: Run) -> dict[str, str]:
    def cells(result: Result) -> list[str]:
        outcomes = result.ours[0], result.peer("NumPy"), result.peer("Numba")
        times = [figure(outcome.ms, "#.3g") if outcome else "" for outcome in outcomes]
        kind = "fused" if result.target == FUSED_OVER_NUMPY else "single"
        return [result.name, kind, *times, *comparisons(result, result.ours[0])]

    header = ["Workload", "Kind", "acc, ms", "NumPy, ms", "Numba, ms", "Over NumPy", "Over Numba"]
    return {"cpu": markdown(header, map(cells, run.results))}


SUITE = Suite(
    rows,
    line,
    summary,
    size=1 << 24,
    peers=("plain", "threaded"),
    effort=Effort(samples=5, sample_ms=25, limit_ms=150),
    target="cpu",
)
