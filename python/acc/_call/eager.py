"""Calling one of the package's functions outside `jit`, as a compiled program of its own."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from acc import _flow, exports, trees
from acc._trace.tracer import Tracer
from acc._trace.values import is_number
from acc.array import Array
from acc.function import Function, Options

from . import devices, interop
from .state import is_constant

_MOST_KEPT = 1024
_TRACED = ("Operand", "Nest", "Extents")


class _Constant:
    """An argument that is part of the program. Those that only compare equal stay apart."""

    def __init__(self, value: Any) -> None:
        self.value, self._key = value, (type(value), repr(value))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constant) and self._key == other._key


class _Slice(NamedTuple):
    """A slice as a nest, so that one program serves all its bounds."""

    start: Any
    stop: Any
    step: _Constant


def _mark(given: Any, annotation: str) -> Any:
    is_traced = any(name in annotation for name in _TRACED)
    if type(given) in exports.SEQUENCES and annotation.startswith("Operand"):
        leaves = given if type(given) is range else trees.flatten(given)[0]
        with contextlib.suppress(ValueError):  # The function itself reports a ragged list.
            given = np.asarray(given) if all(map(is_number, leaves)) else given

    def mark(leaf: Any) -> Any:
        if type(leaf) is slice:
            return _Slice(mark(leaf.start), mark(leaf.stop), _Constant(leaf.step))
        is_input = is_traced and is_number(leaf) and type(leaf) is not bool
        is_input = is_input and (type(leaf) is not int or abs(leaf) < 2**63)
        return _Constant(leaf) if is_constant(leaf) and not is_input else leaf

    return trees.map_leaves(mark, given)


def _is_branch(nest: Any) -> bool:
    return type(nest) is not _Slice and trees.is_container(nest)


@functools.lru_cache(_MOST_KEPT)
def _compiled(
    function: Callable[..., Any],
    structure: trees.Structure,
    constants: tuple[_Constant | None, ...],
    target: str,
) -> Function:
    """It takes the leaves that are not constants. Those include the user's own functions."""

    def run(*inputs: Any) -> Any:
        rest = iter(inputs)
        nest = structure.build(each.value if each else next(rest) for each in constants)
        leaves, outline = trees.flatten(nest, _is_branch)
        args, kwargs = outline.build(slice(*x) if type(x) is _Slice else x for x in leaves)
        return _flow.entry(function)(*args, **kwargs)

    return Function(run, Options(target=target))


def _target(leaves: list[Any], device: Any) -> str:
    """The one that is asked for, else the one that computed the operands."""
    if device is not None:
        name, _, ordinal = str(device).partition(":")
        if name not in devices.TARGETS:
            raise ValueError(f"a device is one of {devices.TARGETS}, not {device!r}")
        if name == "cuda" and ordinal and int(ordinal) != devices.current_gpu():
            raise ValueError(f"{device} is not the current GPU; select it in PyTorch or CuPy")
        return name
    results = [leaf.view for leaf in leaves if type(leaf) is Array]
    for view in results:
        if not view.is_on_host:
            return devices.TARGETS[view.context.target]
    is_foreign = any(interop.is_array(x) and not isinstance(x, np.ndarray | Array) for x in leaves)
    return "cpu" if results and not is_foreign else "auto"


def call(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    leaves, structure = trees.flatten(exports.map_arguments(_mark, function, args, kwargs))
    inputs = [leaf for leaf in leaves if type(leaf) is not _Constant]
    for leaf in inputs:
        if type(leaf) is Tracer:
            leaf.require_in_scope()
    constants = tuple([leaf if type(leaf) is _Constant else None for leaf in leaves])
    target = _target(inputs, kwargs.get("device"))
    result = _compiled(function, structure, constants, target)(*inputs)
    out = kwargs.get("out")
    return result if out is None else out
