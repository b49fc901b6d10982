"""Checks and times acc beside its peers. docs/performance.md describes the suites."""

import argparse
import contextlib
import fnmatch
import importlib.metadata
import math
import os
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import acc

from . import everyday, peers
from .compare import compare, least_times
from .machine import MACHINES
from .measuring import Bench, Effort
from .processes import CACHES
from .results import Outcome, Result, Run, speed_up
from .suites import SMALL_SIZE, SUITES, Request, Suite

SMALL_EFFORT = Effort(samples=1, sample_ms=0.1)
LIBRARIES = ("numpy", "torch", "jax", "numba")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add = parser.add_argument
    add("suite", nargs="?", choices=SUITES, default="table", help="by default, table")
    add("--rows", default="*", help="names or patterns, such as 'dot,row-sums-*'")
    add("--list", action="store_true", help="print the names of the rows, and stop")
    add("--seed", type=int, help="from which the everyday programs are drawn; by default, 0")
    add("--count", type=int, help=f"of everyday programs; by default, {everyday.COUNT}")
    add("--no-peers", action="store_true", help="time acc alone")
    add("--tuning", action="append", help="as for acc-run; repeat it to compare several")
    add("--once", action="store_true", help="one unchecked call of each row, for a profiler")
    add("--target", choices=MACHINES, help="the GPU's peers do not run on the CPU")
    add("--small", action="store_true", help="only enough work to check the results")
    add("--patience", type=float, default=65, help="seconds that peers may take to compile")
    add("--json", type=Path, help="where to write what was measured")
    add("--against", type=Path, metavar="JSON", help="fail if a row is 2%% slower than in this run")
    options = parser.parse_args()
    if not 0 < options.patience < math.inf:
        parser.error("--patience must be a positive number")
    if (options.tuning or options.once) and not SUITES[options.suite].is_tunable:
        parser.error(f"the suite '{options.suite}' takes no --tuning or --once")
    if drawing(options) and not SUITES[options.suite].is_drawn:
        parser.error(f"the suite '{options.suite}' takes no --seed or --count")
    if options.count is not None and options.count < 1:
        parser.error("--count must be a positive number")
    return options


def drawing(options: argparse.Namespace) -> dict[str, int]:
    given = {"seed": options.seed, "count": options.count}
    return {name: value for name, value in given.items() if value is not None}


def select(rows: Sequence[Any], patterns: Sequence[str]) -> list[Any]:
    names = [row.name for row in rows]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise SystemExit(f"bench: no row matches '{pattern}'; see --list")
    return [row for row in rows if any(fnmatch.fnmatch(row.name, p) for p in patterns)]


def use_empty_caches(directory: str) -> None:
    os.environ.update({name: str(Path(directory, name)) for name in CACHES})
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def versions(suite: Suite, bench: Bench) -> dict[str, str]:
    found = {key: sys.modules[key].__version__ for key in LIBRARIES if key in sys.modules}
    for library in suite.libraries:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[library] = importlib.metadata.version(library)
    if "cub" in bench.peers:
        found["CUB"] = sys.modules[bench.peers["cub"].__module__].version()
    return found


def describe(run: Run, result: Result, ours: Outcome) -> Iterator[str]:
    if ours.fault:
        yield f"FAILED: {ours.fault}"
        return
    yield f"{ours.ms:9.4f} ms"
    if result.traffic:
        yield f"{run.share_of_copy(result, ours):4.0%} of copy  error {ours.error:7.1e}"
    if ours.cached_ms is not None:
        yield f"compile {ours.compile_ms:4.0f}, cached {ours.cached_ms:3.0f} ms"
    if ratio := speed_up(ours, result.fastest_peer):
        yield f"{ratio:.3f}x"


def show(run: Run, result: Result, width: int) -> None:
    for ours in result.ours:
        parts = f"{result.name:{width}}", *describe(run, result, ours), ours.name
        print("  ".join(parts).rstrip(), flush=True)
    if result.peers:
        times = (f"{p.name} {p.fault or format(p.ms, '.4f')}" for p in result.peers)
        print(f"{'':{width}}    {', '.join(times)}", flush=True)


def collect(run: Run, results: Iterable[Result], width: int, json: Path | None) -> None:
    """Adds results to the run as they come. A run that is cut short keeps what it has."""
    print(f"{run.machine}; a copy moves {run.copy_bytes_per_ms / 1e6:.0f} GB/s", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for result in results:
            run.results.append(result)
            show(run, result, width)
    finally:
        if json:
            run.save(json)


def is_as_fast(run: Run, earlier: Run) -> bool:
    after = least_times([run])
    before = {key: ms for key, ms in least_times([earlier]).items() if key in after}
    text, is_kept = compare(before, after)
    print(f"\n{text}")
    return is_kept


def main() -> int:
    options = parse_options()
    suite = SUITES[options.suite]
    target = options.target or suite.targets[0]
    full_size = suite.cpu_size if target == "cpu" and suite.cpu_size else suite.size
    size = SMALL_SIZE if options.small else full_size
    rows = select(suite.rows(size, **drawing(options)), options.rows.split(","))
    if options.list:
        print(*(row.name for row in rows), sep="\n")
        return 0

    earlier = Run.load(options.against) if options.against else None
    has_peers = target in suite.targets and not (options.no_peers or options.once)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        use_empty_caches(directory)
        try:
            rivals = peers.load(suite.peers) if has_peers else {}
            machine = MACHINES[target]()
        except ModuleNotFoundError as error:
            raise SystemExit(f"bench: {error}; see docs/performance.md") from None
        if earlier and (earlier.suite, earlier.machine) != (options.suite, machine.name):
            raise SystemExit(f"bench: {options.against} ran '{earlier.suite}' on {earlier.machine}")
        effort = SMALL_EFFORT if options.small else suite.effort
        bench = Bench(machine, rivals, options.tuning or [""], effort)
        if options.once:
            for row in rows:
                bench.run_once(row)
            return 0
        acc.jit(acc.negative, target=target)(machine.uniform(1))  # Starts the compiler up.
        run = Run(options.suite, machine.name, versions(suite, bench), bench.copy_bandwidth(size))
        results = suite.measure(bench, rows, Request(size, has_peers, options.patience))
        collect(run, results, max(len(row.name) for row in rows), options.json)

    if has_peers or len(bench.tunings) == 1:
        print("", *suite.summary(run).values(), sep="\n\n")
    failed = [result.name for result in run.results if any(ours.fault for ours in result.ours)]
    if failed:
        print(f"bench: {len(failed)} FAILED, the first being {failed[0]}", file=sys.stderr)
    is_slower = earlier is not None and not is_as_fast(run, earlier)
    return 1 if failed or is_slower else 0


if __name__ == "__main__":
    sys.exit(main())
