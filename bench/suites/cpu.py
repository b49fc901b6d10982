"""The CPU back end on all cores, beside NumPy and Numba's parallel mode."""

import math
from dataclasses import replace

from .. import programs as p
from .. import workloads
from ..measuring import Effort
from ..results import Result, Run, speed_up
from ..workloads import Workload, uniform
from .suite import Suite, figure, markdown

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
        replace(workload, tolerance=5 * workload.tolerance, fast_math=False)
        for workload in single + fused
    ]


def summary(run: Run) -> dict[str, str]:
    def cells(result: Result) -> list[str]:
        outcomes = result.ours[0], result.peer("NumPy"), result.peer("Numba")
        times = [figure(outcome.ms, "#.3g") if outcome else "" for outcome in outcomes]
        ratios = [figure(speed_up(result.ours[0], peer), ".2f") for peer in outcomes[1:]]
        return [result.name, "fused" if result.name in FUSED else "single", *times, *ratios]

    header = ["Workload", "Kind", "acc, ms", "NumPy, ms", "Numba, ms", "Over NumPy", "Over Numba"]
    return {"cpu": markdown(header, map(cells, run.results))}


SUITE = Suite(
    rows,
    summary,
    size=1 << 24,
    peers=("plain", "threaded"),
    effort=Effort(samples=5, sample_ms=25, limit_ms=150),
    targets=("cpu",),
)
