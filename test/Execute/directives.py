"""Reads the calls that a .mlir file asks for in its comments.

    // CALL: [10, 20], 1 -> 20
    // CALL: [10, 20], 5 -> index_error(5, 2)
    // ALSO: fuse=False
    func.func @read(%xs: tensor<?xi32>, %i: index) -> i32 {
      %x = acc.index %xs[%i] : tensor<?xi32> // FAILS

Directives belong to the function below them, and continue on comment lines that are
indented further. Inputs and results are Python expressions over `NAMES`. An error lists
its offending values, and is reported at the next line marked FAILS. ALSO repeats the calls
with other compile options.
"""

import functools
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import DivisionError, IndexOutOfBoundsError, SizeError


@dataclass(frozen=True)
class Failure:
    kind: type
    values: tuple[int, ...]


@dataclass(frozen=True)
class Near:
    """Floats that may be off by a few roundings of an f32."""

    values: object


@dataclass(frozen=True)
class Call:
    text: str
    inputs: tuple
    expected: tuple | Failure


@dataclass(frozen=True)
class Entry:
    path: Path
    name: str
    options: dict
    calls: list[Call]
    failing_line: int | None

    def __str__(self):
        options = (f"{key}={value}" for key, value in self.options.items())
        return "-".join([self.path.stem, self.name, *options])

    @property
    def compile_options(self):
        return {"name": self.path.name, "entry": self.name, **self.options}


@dataclass(frozen=True)
class Empty:
    """An array with no elements, whose shape a nested list cannot spell."""

    shape: tuple[int, ...]

    def __array__(self, dtype=None, copy=None):
        return np.zeros(self.shape, dtype)


def failure(kind, *values):
    return Failure(kind, values)


NAMES = {
    "true": True,
    "false": False,
    "inf": math.inf,
    "nan": math.nan,
    "empty": lambda *shape: Empty(shape),
    "near": Near,
    "index_error": functools.partial(failure, IndexOutOfBoundsError),
    "size_error": functools.partial(failure, SizeError),
    "division_error": functools.partial(failure, DivisionError),
}

DIRECTIVE = re.compile(r"^// (CALL|ALSO):(.*(?:\n//  .*)*)|^func\.func @(\w+)", re.MULTILINE)


def evaluate(text):
    return eval(f"({text},)", dict(NAMES)) if text.strip() else ()


def parse_call(text):
    inputs, results = map(evaluate, text.split("->"))
    return Call(text, inputs, results[0] if isinstance(results[0], Failure) else results)


def parse(path):
    source = path.read_text()
    calls, variants = [], [{}]
    for match in DIRECTIVE.finditer(source):
        directive, text, function = match.groups()
        if directive == "CALL":
            calls.append(parse_call(" ".join(text.replace("//", "").split())))
        elif directive == "ALSO":
            variants.append(eval(f"dict({text})"))
        else:
            assert calls, f"{path.name}: @{function} is public but has no CALL"
            mark = source.find("// FAILS", match.end())
            line = source.count("\n", 0, mark) + 1 if mark >= 0 else None
            yield from (Entry(path, function, options, calls, line) for options in variants)
            calls, variants = [], [{}]
    assert not calls, f"{path.name}: a CALL has no function below it"


def last_of_each_file(entries):
    return list({entry.path: entry for entry in entries if not entry.options}.values())


ENTRIES = [entry for path in sorted(Path(__file__).parent.glob("*.mlir")) for entry in parse(path)]
