"""Letting Dynamo read a jitted function that an object holds, as in `self.layer = acc.jit(f)`.

A jitted function has `__get__`, so that it can be a method. Python ignores that in an instance's
own attribute, but PyTorch 2.11's Dynamo looks for the attribute in the class, and breaks the graph.
Inside a loop over layers, such a break leaves the whole model uncompiled.

Dynamo does so before it runs any code of acc's, and it may be imported before or after acc. So the
correction waits for that import. Importing this module does not import PyTorch.
"""

from __future__ import annotations

import inspect
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import MemberDescriptorType, ModuleType
from typing import Any

_MODULE = "torch._dynamo.variables.user_defined"


def _holds(holder: Any, name: str, kind: type) -> bool:
    found = inspect.getattr_static(holder, name, None)
    if type(found) is MemberDescriptorType:
        return type(getattr(holder, name, None)) is kind
    return type(found) is kind and found is not inspect.getattr_static(type(holder), name, None)


def _correct(module: Any, kind: type) -> None:
    """A version of Dynamo that reads attributes in another way is left as it is."""
    variable: Any = getattr(module, "UserDefinedObjectVariable", None)
    if (read_as_dynamo_does := getattr(variable, "var_getattr", None)) is None:
        return

    def read(holder: Any, tx: Any, name: str) -> Any:
        if (
            holder.source
            and _holds(holder.value, name, kind)
            and not tx.output.side_effects.has_pending_mutation_of_attr(holder, name)
        ):
            source = module.AttrSource(holder.source, name)
            return module.VariableTracker.build(tx, getattr(holder.value, name), source)
        return read_as_dynamo_does(holder, tx, name)

    variable.var_getattr = read


def read_plainly(kind: type) -> None:
    """Has Dynamo ignore the `__get__` of this class where Python does."""
    if _MODULE in sys.modules:
        _correct(sys.modules[_MODULE], kind)
        return

    class Loader(SourceFileLoader):
        def exec_module(self, module: ModuleType) -> None:
            super().exec_module(module)
            _correct(module, kind)

    class Finder:
        def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
            spec = PathFinder.find_spec(name, path) if name == _MODULE else None
            if spec is None or type(spec.loader) is not SourceFileLoader:
                return None
            spec.loader = Loader(name, spec.loader.path)
            return spec

    sys.meta_path.insert(0, Finder())
