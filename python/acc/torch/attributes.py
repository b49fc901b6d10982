"""Letting Dynamo read a jitted function that an object holds, as in `self.layer = acc.jit(f)`.

A jitted function has `__get__`, so that it can be a method. Python ignores that in an instance's
own attribute, but PyTorch 2.11's Dynamo looks for the attribute in the class, and breaks the graph.
Inside a loop over layers, such a break leaves the whole model uncompiled.
"""

from __future__ import annotations

import inspect
from typing import Any

from torch._dynamo.source import AttrSource
from torch._dynamo.variables import UserDefinedObjectVariable
from torch._dynamo.variables.base import VariableTracker

from acc.function import Function

_read_as_dynamo_does = UserDefinedObjectVariable.var_getattr


def _holds_function(holder: Any, name: str) -> bool:
    found = inspect.getattr_static(holder, name, None)
    if inspect.ismemberdescriptor(found):
        return type(getattr(holder, name, None)) is Function
    return type(found) is Function and found is not inspect.getattr_static(type(holder), name, None)


def _read(holder: Any, tx: Any, name: str) -> Any:
    if (
        holder.source
        and _holds_function(holder.value, name)
        and not tx.output.side_effects.has_pending_mutation_of_attr(holder, name)
    ):
        source = AttrSource(holder.source, name)
        return VariableTracker.build(tx, getattr(holder.value, name), source)
    return _read_as_dynamo_does(holder, tx, name)


UserDefinedObjectVariable.var_getattr = _read
