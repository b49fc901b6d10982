"""Test programs in C and C++, each a table of cases of which a process runs one."""

import os
import re
import subprocess
from pathlib import Path

from .capi import BIN_DIR

# Set by ./dev sanitize, which builds each program with this suffix.
SANITIZER = os.environ.get("ACC_SANITIZER", "")


def cases_of(source: Path) -> list[str]:
    return re.findall(r'\{"([a-z-]+)", test\w+\}', source.read_text())


def built_program(source: Path) -> Path:
    return BIN_DIR / (f"{source.stem}-{SANITIZER}" if SANITIZER else source.stem)


def run_case(*command: str | Path, **environment: str) -> str:
    """The standard output of a case that passes. It is printed too, for `pytest -s`."""
    run = subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True, check=False
    )
    print(run.stdout, end="")
    assert run.returncode == 0, run.stderr
    return run.stdout
