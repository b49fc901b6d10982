"""Where in the user's source the tracer is."""

from __future__ import annotations

import functools
import itertools
import sys
from pathlib import Path
from types import CodeType
from typing import NamedTuple, TypeVar

Error = TypeVar("Error", bound=Exception)

_PACKAGE = f"{Path(__file__).parent}/"


class TraceError(TypeError):
    """A function does something that cannot be compiled, such as an `if` on a traced value."""


class Location(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def is_ours(code: CodeType) -> bool:
    return code.co_filename.startswith(_PACKAGE)


@functools.lru_cache(maxsize=4096)
def _locate(file: str, code: CodeType, offset: int) -> Location:
    """Takes `file` because code objects from different files may be equal."""
    line, _, column, _ = next(itertools.islice(code.co_positions(), offset // 2, None))
    return Location(file, line or code.co_firstlineno, (column or 0) + 1)


def user_location() -> Location:
    """The innermost expression outside this package that is being evaluated."""
    frame = sys._getframe(1)
    while frame.f_back and is_ours(frame.f_code):
        frame = frame.f_back
    return _locate(frame.f_code.co_filename, frame.f_code, frame.f_lasti)


def located(kind: type[Error], message: str) -> Error:
    """An error in the form that the compiled program's have."""
    return kind(f"{user_location()}: error: {message}")
