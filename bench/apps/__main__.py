"""Checks each application at a real size, times it beside its peers, and prints a table.

On a GPU this needs CuPy, and JAX and PyTorch for the peers.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from options import positive_number

from . import NAMES, table
from .worker import Worker


def measure(names: list[str], start: Callable[[str], Worker]) -> tuple[list[Any], list[str]]:
    """The rows and the faults. All get ready at once, and are then timed one at a time."""
    with ThreadPoolExecutor(len(names)) as pool:
        workers = {name: pool.submit(start, name) for name in names}
    rows, faults = [], []
    for name, worker in workers.items():
        try:
            row, troubles = worker.result().measure()
            rows.append(row)
        except Exception as error:
            troubles = [f"{type(error).__name__}: {error}"]
        faults += [f"{name}: {trouble}" for trouble in troubles]
    return rows, faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.apps", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(NAMES)}")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument(
        "--patience", type=positive_number, default=65, help="seconds to get ready with peers"
    )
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

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The references run side by side.
    names = list(dict.fromkeys(options.names)) or NAMES
    rows, faults = measure(
        names, lambda name: Worker(name, options.small, not options.no_peers, options.patience)
    )
    print(table.summary(rows), flush=True)
    for fault in faults:
        print(fault, file=sys.stderr)
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1) + "\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
