"""Marking the names of the package, where they are defined.

A mark adds the name to its module's `__all__`, and `acc` imports those with `*`.

The annotations of a public function say how it takes its arguments. A list that is given for an
`Operand` becomes an array. Outside `jit`, a number that is given for an `Operand`, a `Nest` or
`Extents` is an input of the compiled program, and any other number is one of its constants.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import acc
from acc._trace import ir

Definition = TypeVar("Definition", bound=Callable[..., Any])

Result: TypeAlias = Any
"""A tracer under `jit`, and an array outside it."""
Extents: TypeAlias = Any
"""An integer or a sequence of them, any of which may be traced."""

SEQUENCES = (list, tuple, range)


def alias(name: str, definition: Definition) -> Definition:
    """Exports a function or a class under a name that its module binds to it."""
    vars(sys.modules[definition.__module__]).setdefault("__all__", []).append(name)
    return definition


def export(definition: Definition) -> Definition:
    """For a class, or a function that computes with no elements."""
    return alias(definition.__name__, definition)


@functools.cache
def _annotations(function: Callable[..., Any]) -> tuple[dict[int | str, str], str]:
    """By position and by name, and then that of `*args`."""
    found: dict[int | str, str] = {}
    rest = ""
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        found[each.name] = str(each.annotation)
        if each.kind is each.VAR_POSITIONAL:
            rest = found[each.name]
        elif each.kind is not each.KEYWORD_ONLY:
            found[position] = found[each.name]
    return found, rest


def map_arguments(
    change: Callable[[Any, str], Any], function: Callable[..., Any], args: Any, kwargs: Any
) -> tuple[list[Any], dict[str, Any]]:
    """`change` takes each argument of a call, and the annotation of its parameter."""
    annotations, rest = _annotations(function)
    positional = [change(x, annotations.get(k, rest)) for k, x in enumerate(args)]
    return positional, {name: change(x, annotations.get(name, "")) for name, x in kwargs.items()}


def _as_operand(given: Any, annotation: str) -> Any:
    return acc.asarray(given) if type(given) in SEQUENCES and annotation == "Operand" else given


def public(function: Definition) -> Definition:
    """Exports a function of arrays. Outside a trace, a call of it is compiled by itself."""

    @functools.wraps(function)
    def entry(*args: Any, **kwargs: Any) -> Any:
        if ir.active.get() is None:
            return acc._call.eager.call(function, args, kwargs)
        for given in (*args, *kwargs.values()):
            if type(given) in SEQUENCES:
                positional, named = map_arguments(_as_operand, function, args, kwargs)
                return function(*positional, **named)
        return function(*args, **kwargs)

    return export(cast(Definition, entry))


def list_names(namespace: dict[str, Any], *modules: str) -> None:
    """Sets a package's `__all__` to the names that it has imported, with only these modules."""
    hidden = {name for name, x in namespace.items() if inspect.ismodule(x) or name.startswith("_")}
    namespace["__all__"] = sorted(namespace.keys() - hidden | {*modules})
