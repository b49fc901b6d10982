"""What a rehearsal has in place of an array from outside."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from acc import trees
from acc._trace.tracer import Tracer

from .guards import Guards, Source

_MOST_COMPARED = 1 << 20
"""The bytes up to which comparing an array on each call beats tracing on each call."""

_BINARY = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and", "or", "xor", "lshift", "rshift"),
)
_COMPARISONS: dict[str, np.ufunc] = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}
_OTHER_METHODS = (
    *("neg", "pos", "abs", "invert", "divmod", "rdivmod"),
    *("bool", "int", "float", "complex", "index", "format", "repr", "str", "copy", "deepcopy"),
    *("getitem", "setitem", "iter", "contains", "array", "dlpack"),
)


class Placeholder:
    """As an operand of acc's it is an input of the program, and its elements may change freely.

    Anything else that needs the elements makes them part of the guard.
    """

    def __init__(self, guards: Guards, source: Source) -> None:
        vars(self).update(_guards=guards, source=source, original=guards[source], is_read=False)

    source: Source
    original: Any
    is_read: bool
    _guards: Guards

    def _elements(self) -> Any:
        array, guards = self.original, self._guards
        if not self.is_read:
            if type(array) is not np.ndarray or array.nbytes > _MOST_COMPARED:
                guards.give_up(f"computes with a captured {type(array).__name__}, outside acc")
            if array.dtype.hasobject:
                guards.give_up("reads an array of objects")
            vars(self)["is_read"] = True
            for part in ("dtype", "shape", "strides", "tobytes()"):
                guards.require_equal(f"{self.source}.{part}")
        frozen = array.view()
        frozen.flags.writeable = False
        return frozen

    def __getattr__(self, name: str) -> Any:
        if name not in ("dtype", "shape", "ndim", "size"):
            return getattr(self._elements(), name)
        self._guards.require_equal(f"{self.source}.{name}")
        return getattr(self.original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._guards.give_up("changes a captured array")

    def __len__(self) -> int:
        return int(self.shape[0])

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self.original)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if any(type(each) is Tracer for each in trees.flatten((operands, options))[0]):
            return NotImplemented
        return getattr(ufunc, method)(*_opened(operands), **_opened(options))


def _opened(nest: Any) -> Any:
    return trees.map_leaves(lambda x: x._elements() if type(x) is Placeholder else x, nest)


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: Placeholder, *arguments: Any, **options: Any) -> Any:
        if len(arguments) == 1 and type(arguments[0]) is Tracer and name != "__getitem__":
            # NumPy does not leave a comparison to the right operand, which would mirror it.
            compare = _COMPARISONS.get(name.strip("_"))
            is_numpys = isinstance(self.original, np.ndarray)
            return compare(self, *arguments) if compare and is_numpys else NotImplemented
        return getattr(self._elements(), name)(*_opened(arguments), **options)

    return method


def _in_place(self: Placeholder, other: Any) -> Any:
    if type(other) is not Tracer:
        self._guards.give_up("changes a captured array")
    return NotImplemented


for _name in (*_BINARY, *(f"r{each}" for each in _BINARY), *_COMPARISONS, *_OTHER_METHODS):
    setattr(Placeholder, f"__{_name}__", _forwarded(f"__{_name}__"))
for _name in _BINARY:
    setattr(Placeholder, f"__i{_name}__", _in_place)
