"""Where in the user's source the tracer is."""

from __future__ import annotations

import contextlib
import dis
import functools
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple, TypeVar

import numpy as np

Error = TypeVar("Error", bound=Exception)
Fact = TypeVar("Fact")

_PACKAGE = f"{Path(__file__).parent}/"
_NOT_USERS = _PACKAGE, f"{Path(np.__file__).parent}/", contextlib.__file__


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


def once_per_code(find: Callable[[CodeType], Fact]) -> Callable[[CodeType], Fact]:
    """Caches by identity. Hashing code takes linear time, and equal code may differ in file."""
    known: dict[int, tuple[Fact, object]] = {}

    @functools.wraps(find)
    def recall(code: CodeType) -> Fact:
        key = id(code)
        if key not in known:
            known[key] = find(code), weakref.ref(code, lambda _: known.pop(key, None))
        return known[key][0]

    return recall


@once_per_code
def _locations(code: CodeType) -> list[Location]:
    return [
        Location(code.co_filename, line or code.co_firstlineno, (column or 0) + 1)
        for line, _, column, _ in code.co_positions()
    ]


@once_per_code
def _literals(code: CodeType) -> frozenset[int]:
    return frozenset(map(id, code.co_consts))


@once_per_code
def _operators(code: CodeType) -> dict[int, str]:
    found = dis.get_instructions(code)
    return {x.offset: x.argrepr for x in found if x.opname in ("BINARY_OP", "COMPARE_OP")}


def operator_at(frame: FrameType) -> str | None:
    """The one that a frame is evaluating, such as `+=`."""
    return _operators(frame.f_code).get(frame.f_lasti)


def user_frame() -> FrameType:
    """The innermost frame outside this package, its context managers and NumPy."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_USERS):
        frame = frame.f_back
    return frame


def user_location() -> Location:
    """The expression that it is evaluating."""
    frame = user_frame()
    return _locations(frame.f_code)[frame.f_lasti // 2]


def is_in_source(number: object) -> bool:
    """Whether a number is a literal of the function to which that expression belongs."""
    return id(number) in _literals(user_frame().f_code)


def located(kind: type[Error], message: str) -> Error:
    """An error in the form that the compiled program's have."""
    return kind(f"{user_location()}: error: {message}")
