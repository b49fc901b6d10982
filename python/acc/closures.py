"""Noticing that a variable which a traced function reads has been bound to something else."""

from __future__ import annotations

import dis
import functools
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

from .locations import is_ours

Binding: TypeAlias = tuple[Callable[[], Any], Any]
"""How to read a variable, and what it held when the function was traced."""


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _readers(function: FunctionType) -> Iterator[Callable[[], Any]]:
    """For each outer variable that the function reads and does not itself assign."""
    uses = [(each.opname, each.argval) for each in _instructions(function.__code__)]
    assigned = {name for op, name in uses if op in ("STORE_GLOBAL", "STORE_DEREF")}
    for name in {name for op, name in uses if op == "LOAD_GLOBAL"} - assigned:
        if name in function.__globals__:
            yield functools.partial(function.__globals__.get, name)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if name not in assigned:
            yield functools.partial(getattr, cell, "cell_contents")


def bindings_of(root: Any) -> list[Binding]:
    """Those of a function, and of the functions in its module that it reaches through them."""
    bindings: list[Binding] = []
    reached = [root] if isinstance(root, FunctionType) and not is_ours(root.__code__) else []
    for function in reached:
        for read in _readers(function):
            try:
                value = read()
            except ValueError:  # Not assigned yet.
                continue
            if isinstance(value, ModuleType):
                continue
            bindings.append((read, value))
            callee = getattr(value, "__wrapped__", value) if callable(value) else None
            if not isinstance(callee, FunctionType) or callee in reached:
                continue
            if callee.__module__ == root.__module__:
                reached.append(callee)
    return bindings
