"""Objects among the arguments whose methods keep their state in attributes.

As a rule such an object stays what it is, and the arrays that it holds are captured. If the
function changes it, and does nothing else that a guard cannot cover, it is *opened*: taken apart as
a dataclass is, and written back after the call.
"""

from __future__ import annotations

import abc
import functools
import sys
from typing import Any, Generic

from acc import trees

_HOOKS = {
    *("__new__", "__slots__", "__del__", "__dlpack__"),
    *("__getattr__", "__getattribute__", "__setattr__"),
}
_DEFINED_IN_PYTHON = 1 << 9
"""`Py_TPFLAGS_HEAPTYPE`."""


def is_plain(thing: Any) -> bool:
    """Whether it is no more than its attributes."""
    kind: Any = type(thing)
    return _is_plain(kind)


@functools.lru_cache(maxsize=256)
def _is_plain(kind: Any) -> bool:
    if (kind.__module__, kind.__name__) == ("torch.nn.modules.module", "Module"):
        return True  # Its hooks only file an attribute in one of its dicts.
    if str(kind.__module__).partition(".")[0] in ("acc", *sys.stdlib_module_names):
        return False
    if not kind.__flags__ & _DEFINED_IN_PYTHON or vars(kind).keys() & _HOOKS:
        return False
    return all(base in (object, abc.ABC, Generic) or _is_plain(base) for base in kind.__bases__)


def is_branch(nest: Any) -> bool:
    return trees.is_container(nest) or is_plain(nest)


def are_apart(nest: Any) -> bool:
    """Whether nothing that may change is in the nest twice, or within itself."""
    seen: set[int] = set()
    for each in trees.containers(nest, is_branch):
        if id(each) in seen and not isinstance(each, tuple):
            return False
        seen.add(id(each))
    return True
