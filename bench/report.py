"""Prints the tables of saved runs, and puts them and their pictures into the manual."""

import argparse
import importlib
import re
from pathlib import Path

from .results import Run
from .suites import SUITES

DOCS = Path(__file__).resolve().parents[1] / "docs"
PICTURES = {"table": "speed.svg", "everyday": "everyday.svg", "sweep": "sweep.svg"}


def fill(page: str, name: str, text: str) -> str:
    """Replaces what stands between `<!-- name -->` and `<!-- end -->`, if the page has that."""
    pattern = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
    return re.sub(pattern, lambda match: f"{match[1]}{text}\n{match[2]}", page, flags=re.DOTALL)


def setting(run: Run) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return f"{run.machine}, where a copy moves {run.copy_bytes_per_ms / 1e6:,.0f} GB/s; {versions}."


def publish(run: Run, tables: dict[str, str], docs: Path) -> None:
    path = docs / "performance.md"
    page = path.read_text()
    for name, table in tables.items():
        page = fill(page, name, f"{setting(run)}\n\n{table}" if name == run.suite else table)
    if run.suite in PICTURES:
        draw = getattr(importlib.import_module(f"{__package__}.charts"), f"draw_{run.suite}")
        (docs / "images").mkdir(exist_ok=True)
        draw(run, docs / "images" / PICTURES[run.suite])
    path.write_text(page)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.report", description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="files from `python -m bench --json`")
    parser.add_argument(
        "--publish", nargs="?", const=DOCS, type=Path, metavar="DOCS", help="update the manual"
    )
    options = parser.parse_args()
    for path in options.runs:
        run = Run.load(path)
        if run.suite not in SUITES:
            parser.error(f"{path} is a run of '{run.suite}', which is no suite")
        tables = SUITES[run.suite].summary(run)
        print(setting(run), *tables.values(), sep="\n\n", end="\n\n")
        if options.publish:
            publish(run, tables, options.publish)


if __name__ == "__main__":
    main()
