"""Checks and times acc beside its peers. docs/performance.md describes the suites."""

import argparse
import fnmatch
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import acc

from . import peers
from .machine import Gpu, Machine
from .measuring import Bench, Effort
from .results import Result, Run
from .suites import SUITES, Suite
from .workloads import Workload

SMALL_SIZE = 1 << 14
SMALL_EFFORT = Effort(samples=1, sample_ms=0.1)
LIBRARIES = ("numpy", "torch", "jax", "numba")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add = parser.add_argument
    add("suite", nargs="?", choices=SUITES, default="table", help="by default, table")
    add("--rows", default="*", help="names or patterns, such as 'dot,row-sums-*'")
    add("--list", action="store_true", help="print the names of the rows, and stop")
    add("--no-peers", action="store_true", help="time acc alone")
    add("--tuning", action="append", help="as for acc-run; repeat it to compare several")
    add("--once", action="store_true", help="one unchecked call of each row, for a profiler")
    add("--target", choices=["cuda", "cpu"], help="the GPU's peers do not run on the CPU")
    add("--small", action="store_true", help="only enough work to check the results")
    add("--json", type=Path, help="where to write what was measured")
    return parser


def select(workloads: Sequence[Workload], patterns: Sequence[str]) -> list[Workload]:
    names = [workload.name for workload in workloads]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise SystemExit(f"bench: no row matches '{pattern}'; see --list")
    return [w for w in workloads if any(fnmatch.fnmatch(w.name, p) for p in patterns)]


def use_empty_caches(directory: str) -> None:
    caches = ("ACC_CACHE_DIR", "CUDA_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
    os.environ.update({name: str(Path(directory, name)) for name in caches})
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def show(suite: Suite, run: Run, result: Result, width: int) -> None:
    for ours in result.ours:
        text = f"FAILED: {ours.fault}" if ours.fault else suite.line(run, result, ours)
        print(f"{result.name:{width}} {text}  {ours.name}".rstrip(), flush=True)
    if result.peers:
        times = (f"{p.name} {p.fault or format(p.ms, '.4f')}" for p in result.peers)
        print(f"{'':{width}}   {', '.join(times)}", flush=True)


def measure(name: str, bench: Bench, rows: Sequence[Workload], size: int, json: Path | None) -> Run:
    suite = SUITES[name]
    versions = {key: sys.modules[key].__version__ for key in LIBRARIES if key in sys.modules}
    if "cub" in bench.peers:
        versions["CUB"] = sys.modules[bench.peers["cub"].__module__].version()
    run = Run(name, bench.machine.name, versions, bench.copy_bandwidth(size))
    print(f"{run.machine}; a copy moves {run.copy_bytes_per_ms / 1e6:.0f} GB/s", flush=True)
    if suite.compiles_ahead:
        bench.compile_ahead(rows)
    width = max(len(workload.name) for workload in rows)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for workload in rows:
            run.results.append(bench.run(workload, time_compiler=suite.times_compiler))
            show(suite, run, run.results[-1], width)
    finally:  # A run that is cut short keeps what it has.
        if json:
            run.save(json)
    if bench.peers or len(bench.tunings) == 1:
        print("", *suite.summary(run).values(), sep="\n\n")
    return run


def main() -> int:
    options = make_parser().parse_args()
    suite = SUITES[options.suite]
    size = SMALL_SIZE if options.small else suite.size
    rows = select(suite.workloads(size), options.rows.split(","))
    if options.list:
        print(*(workload.name for workload in rows), sep="\n")
        return 0

    target = options.target or suite.target
    is_alone = options.no_peers or options.once or target != suite.target
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        use_empty_caches(directory)
        try:
            rivals = {} if is_alone else peers.load(suite.peers)
            machine = Gpu() if target == "cuda" else Machine()
        except ModuleNotFoundError as error:
            raise SystemExit(f"bench: {error}; see docs/performance.md") from None
        effort = SMALL_EFFORT if options.small else suite.effort
        bench = Bench(machine, rivals, options.tuning or [""], effort)
        if options.once:
            for workload in rows:
                bench.run_once(workload)
            return 0
        acc.jit(acc.negative, target=target)(machine.uniform(1))  # Starts the compiler up.
        run = measure(options.suite, bench, rows, size, options.json)
    failed = [result.name for result in run.results if any(ours.fault for ours in result.ours)]
    if failed:
        print(f"bench: {len(failed)} FAILED, the first being {failed[0]}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
