"""Programs that are written op by op, with fusion and without it."""

import math
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

from .. import programs as p
from ..machine import MACHINES, Array, Machine, cast, leaves, namespace
from ..measuring import Bench, Effort, footprint
from ..peers import unfused
from ..results import Footprint, Outcome, Result, Run, speed_up
from ..workloads import Inputs, Workload, uniform
from .suite import Request, Suite, figure, markdown


def without_fusion(program: Callable[..., Any], *inputs: Any) -> list[Array]:
    results = unfused.jit(program, inputs)(*inputs)
    return [namespace(inputs[0]).from_dlpack(result) for result in leaves(results)]


def rows(n: int) -> list[Workload]:
    """Without fusion, the largest array of each has about n elements."""
    side, length = math.isqrt(n), min(4096, n // 1024)
    vector, square, matrix = uniform((n,)), uniform((side, side)), (n // length, length)
    channels, short = n // (64 * length), n // 256
    signal, projection = (4, channels, length), (4, 16, length)

    def sparse_matrix(m: Machine) -> tuple[Array, ...]:
        """Rows of 0 to 64 entries, in random columns."""
        count, width = n // 4, n // 128
        offsets = m.offsets(m.integers(65, width), count)
        return offsets, m.integers(width, count), m.uniform(count), m.uniform(width)

    def points(m: Machine) -> tuple[Array, ...]:
        """Whole coordinates make distances exact, so that rounding picks no other centre."""
        return tuple(cast(m.integers(256, count, 32), "float32") for count in (n // 1024, 32))

    def row(program: Callable[..., Any], inputs: Inputs, floor: float = 1) -> Workload:
        reference = partial(without_fusion, program)
        return Workload(program.__name__, program, inputs, 1e-4, floor, reference=reference)

    return [
        row(p.siblings, vector),
        row(p.cheap_producer, vector),
        row(p.costly_replicate, uniform((short,), (256, short))),
        row(p.costly_gather, lambda m: (m.uniform(short), m.integers(short, n // 4))),
        row(p.costly_stencil, uniform((n // 4,))),
        row(p.map_and_sum, vector),
        row(p.stencil_and_residual, square),
        row(p.fold_then_map, uniform(matrix)),
        row(p.scan_then_map, vector),
        row(p.stencil_then_map, square),
        row(p.compaction, lambda m: (m.uniform(n), 0.5)),
        row(p.radix_split, lambda m: (m.integers(1 << 20, n), 3)),
        row(p.spmv, sparse_matrix),
        row(p.nbody, uniform(*[(side,)] * 4), floor=side),
        row(p.kmeans, points),
        row(p.softmax, uniform(matrix), floor=1e-30),
        row(p.layer_norm, uniform(matrix, (length,), (length,))),
        row(p.selective_scan, uniform((channels, 16), signal, projection, projection, signal)),
        row(p.brackets, lambda m: (cast(m.integers(2, n) + ord("("), "int8"),)),
        row(p.blur, square),
        row(p.jacobi, lambda m: (m.uniform(side // 2, side // 2), 60)),
    ]


def footprint_of(name: str, size: int, target: str, tuning: str, is_fused: bool) -> Footprint:
    bench = Bench(MACHINES[target](), {}, [tuning], Effort())
    workload = next(row for row in rows(size) if row.name == name)
    inputs = bench.inputs(workload)
    function = bench.functions(workload)[0] if is_fused else unfused.jit(workload.program, inputs)
    return footprint(partial(function, *inputs), target)[0]


def measure(bench: Bench, workloads: Sequence[Workload], request: Request) -> Iterator[Result]:
    """With peers, the footprints come first, each from a process of its own."""
    setting = request.size, bench.machine.target, bench.tunings[0]
    with ProcessPoolExecutor(
        4, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        footprints = {
            row.name: [pool.submit(footprint_of, row.name, *setting, f) for f in (True, False)]
            for row in workloads
            if request.has_peers
        }
    for row in workloads:
        result = bench.run(row)
        outcomes = result.ours[0], *result.peers
        for outcome, measured in zip(outcomes, footprints.get(row.name, ()), strict=False):
            if not outcome.fault:
                outcome.footprint = measured.result()
        shapes = ("x".join(map(str, getattr(x, "shape", [x]))) for x in bench.inputs(row))
        result.labels["Inputs"] = ", ".join(dict.fromkeys(shapes))
        yield result


def summary(run: Run) -> dict[str, str]:
    def cells(result: Result) -> list[str]:
        both = result.ours[0], result.peer("unfused") or Outcome("unfused")
        footprints = [outcome.footprint for outcome in both]
        return [
            result.name,
            result.labels["Inputs"],
            *("**failed**" if outcome.fault else figure(outcome.ms, ".3f") for outcome in both),
            figure(speed_up(*both), ".2f"),
            *(f"{each.peak_bytes / 2**20:.1f}" if each else "" for each in footprints),
            " / ".join(str(each.launches) for each in footprints if each),
        ]

    figures = ["Fused ms", "Unfused ms", "Speed-up", "Fused MiB", "Unfused MiB", "Launches"]
    return {"fusion": markdown(["Program", "Inputs", *figures], map(cells, run.results))}


SUITE = Suite(rows, summary, measure, peers=("unfused",), targets=("cuda", "cpu"))
