"""Checks each application at a real size, times it beside its peers, and prints a table.

On a GPU this needs CuPy, and JAX and PyTorch for the peers.
"""

import argparse
import json
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path
from typing import Any

from . import NAMES, table, worker


def measure(names: list[str], small: bool, with_peers: bool) -> tuple[list[Any], list[str]]:
    """The rows and the faults. All get ready at once, and are then timed one at a time."""
    spawn = multiprocessing.get_context("spawn")
    processes = {name: ProcessPoolExecutor(1, spawn) for name in names}
    ready = {name: processes[name].submit(worker.enter, name, small, with_peers) for name in names}
    wait(ready.values())
    rows, faults = [], []
    for name, process in processes.items():
        try:
            seconds, began = ready[name].result(), time.perf_counter()
            rows.append(process.submit(worker.measure).result())
            faults += [f"{name}: {fault}" for fault in rows[-1].pop("faults")]
            spent = f"ready in {seconds:.1f} s, timed in {time.perf_counter() - began:.1f} s"
            print(f"{name}: {spent}", file=sys.stderr)
        except Exception as error:
            faults.append(f"{name}: {type(error).__name__}: {error}")
    for process in processes.values():
        process.shutdown(wait=False)
    return rows, faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.apps", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(NAMES)}")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--small", action="store_true", help="use the sizes of the tests")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--show", type=Path, metavar="FILE", help="only print such a file's table")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such application: {', '.join(sorted(unknown))}")
    if options.show:
        try:
            print(table.summary(json.loads(options.show.read_text())))
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"cannot read figures from {options.show}: {error}")
        return 0

    names = list(dict.fromkeys(options.names)) or NAMES
    rows, faults = measure(names, options.small, not options.no_peers)
    print(table.summary(rows), flush=True)
    for fault in faults:
        print(fault, file=sys.stderr)
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1) + "\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
