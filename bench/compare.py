"""Compares saved runs of two builds row by row, and fails if a row became slower.

Given several runs of a suite, a side counts its least time for each row, which removes most noise.
"""

import argparse
import math
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path

from .results import Run
from .suites.suite import markdown

MARGIN = 2.0  # Per cent.

Times = dict[tuple[str, str], float | None]
"""By suite and row. A row that failed in any run has no time."""


def least_times(runs: Iterable[Run]) -> Times:
    times: Times = {}
    for run in runs:
        for result in run.results:
            ours, key = result.ours[0], (run.suite, result.name)
            least = times.get(key, math.inf)
            times[key] = min(least, ours.ms) if least and ours.ms and not ours.fault else None
    return times


def compare(before: Times, after: Times, margin: float = MARGIN) -> tuple[str, bool]:
    """A table and its conclusion, and whether every row still runs, and is within the margin."""
    lines, ratios, worse = [], [], []
    for key in before | after:
        old, new = before.get(key), after.get(key)
        times = [
            f"{ms:#.4g}" if ms else "failed" if key in side else "absent"
            for ms, side in ((old, before), (new, after))
        ]
        change = ""
        if old and new:
            ratios.append(new / old)
            change = f"{new / old - 1:+.1%}"
        if not new or (old and new / old > 1 + margin / 100):
            worse.append(" ".join(key))
            change = f"**{change or times[1]}**"
        lines.append([*key, *times, change])

    text = markdown(["Suite", "Row", "Before, ms", "After, ms", "Change"], lines)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        text += f"\n\nOver {len(ratios)} rows, the time changes by {mean - 1:+.1%} on the mean."
    text += f"\n\nAbsent, failed or over {margin:g}% slower: {', '.join(worse) or 'none'}."
    return text, bool(ratios) and not worse


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.compare", description=__doc__)
    for side in ("--before", "--after"):
        parser.add_argument(side, nargs="+", type=Path, required=True, metavar="RUN.json")
    parser.add_argument("--margin", type=float, default=MARGIN, help="in per cent; by default, 2")
    options = parser.parse_args()
    before, after = ([Run.load(path) for path in side] for side in (options.before, options.after))
    if len(machines := {run.machine for run in before + after}) > 1:
        parser.error(f"the runs are from different machines: {', '.join(sorted(machines))}")
    text, is_kept = compare(least_times(before), least_times(after), options.margin)
    print(text)
    return 0 if is_kept else 1


if __name__ == "__main__":
    sys.exit(main())
