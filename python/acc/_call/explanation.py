"""What a call does besides running its program, in words."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from acc import trees

from . import devices, interop
from .arguments import Arguments, shape_of
from .specializations import Match


def _paths(structure: trees.Structure, path: str) -> Iterator[str]:
    """How Python spells each leaf of a nest."""
    if structure.container is None:
        yield path
    for key, child in zip(
        structure.keys or range(len(structure.children)), structure.children, strict=True
    ):
        yield from _paths(child, f"{path}[{key!r}]")


def _argument_names(function: Callable[..., Any], arguments: Arguments) -> list[str]:
    """One for each argument that is traced."""
    positional, named = arguments.structure.children
    try:
        parameters = [*inspect.signature(function).parameters.values()]
    except (TypeError, ValueError):
        parameters = []
    names = [x.name for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
    rest = next((x.name for x in parameters if x.kind is x.VAR_POSITIONAL), "args")
    names += [f"{rest}[{k}]" for k in range(len(positional.children))]
    nests = [
        *zip(positional.children, names, strict=False),
        *zip(named.children, map(str, named.keys or ()), strict=True),
    ]
    paths = (path for nest in nests for path in _paths(*nest))
    return [f"`{path}`" for path, kind in zip(paths, arguments.kinds, strict=True) if kind]


def describe_call(
    function: Callable[..., Any], arguments: Arguments, match: Match, is_on_gpu: bool
) -> str:
    """A line for each copy that the call makes, and for what keeps it from reusing its trace."""
    specialization, names = match.specialization, _argument_names(function, arguments)
    kinds = [*filter(None, arguments.kinds), *specialization.captured]
    effects, lines = specialization.traced.effects, []
    for k, (array, kind) in enumerate(zip(match.inputs, kinds, strict=False)):
        shape = shape_of(array, kind)
        name = names[k] if k < len(names) else f"a captured array of shape {shape or ()}"
        if reason := interop.reason_to_copy(array):
            lines.append(f"The call copies {name} before the program runs, since {reason}.")
        if is_on_gpu and shape is not None and interop.device_of(array) == devices.HOST:
            lines.append(f"The call copies {name} from the host to the GPU.")
        if effects and effects.uses[k].updated_at:
            lines.append(f"The call copies a result back into {name}, which the function updates.")
    if specialization.obstacle:
        lines.append(f"The function is traced on each call, since it {specialization.obstacle}.")
    return "".join(f"{line}\n" for line in lines)
