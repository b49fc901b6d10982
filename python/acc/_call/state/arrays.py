"""What a rehearsal has in place of an array from outside."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from acc import trees
from acc._call import devices
from acc._trace.tracer import Tracer

from .guards import Guards, Source
from .purity import is_constant

Step: TypeAlias = Callable[[Any], Any]
"""From a tensor to a view or a cast of it."""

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

# What a guard may do to a tensor again on each call: it is pure, and autograd saves nothing for it.
_TENSOR_VIEWS = ("T", "mT", "data")
_TENSOR_METHODS = (
    *("__getitem__", "t", "transpose", "permute", "movedim", "unsqueeze", "squeeze", "expand"),
    *("view", "reshape", "flatten", "contiguous", "detach"),
    *("to", "float", "double", "half", "bfloat16"),
)


def _is_fixed(argument: Any) -> bool:
    if type(argument) is slice:
        argument = argument.start, argument.stop, argument.step
    return all(map(_is_fixed, argument)) if type(argument) is tuple else is_constant(argument)


class Placeholder:
    """As an operand of acc's it is an input of the program, and its elements may change freely.

    So is a view or a cast of a tensor, which the guard takes anew. Anything else that needs the
    elements makes them part of the guard.
    """

    def __init__(self, guards: Guards, source: Source, peers: list[Placeholder]) -> None:
        """It adds itself to its peers."""
        vars(self).update(_guards=guards, source=source, original=guards[source], is_read=False)
        vars(self).update(_peers=peers, root=source, steps=())
        peers.append(self)

    source: Source
    original: Any
    is_read: bool
    root: Source
    steps: tuple[Step, ...]
    """Those that lead from the root, which the function found in its state, to the original."""
    _guards: Guards
    _peers: list[Placeholder]

    def _derive(self, step: Step) -> Placeholder:
        guards = self._guards
        source = guards.read(f"{guards.constant(step)}({self.source})")
        if guards[source] is self.original:
            guards.require(f"{source} is {self.source}")
            return self
        derived = Placeholder(guards, source, self._peers)
        vars(derived).update(root=self.root, steps=(*self.steps, step))
        return derived

    def _call(self, name: str, *arguments: Any, **options: Any) -> Any:
        is_step = name in _TENSOR_METHODS and _is_fixed((*arguments, *options.values()))
        if is_step and devices.library_of(self.original) == "torch":
            return self._derive(operator.methodcaller(name, *arguments, **options))
        return getattr(self._elements(), name)(*_opened(arguments), **options)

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
        if name in ("dot", "take", "searchsorted") and type(self.original) is np.ndarray:
            return functools.partial(getattr(np, name), self)  # The other operand may be traced.
        is_tensor = devices.library_of(self.original) == "torch"
        if is_tensor and name in _TENSOR_VIEWS:
            return self._derive(operator.attrgetter(name))
        if is_tensor and name in _TENSOR_METHODS:
            return functools.partial(self._call, name)
        if name not in ("dtype", "shape", "ndim", "device" if is_tensor else "size"):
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
        return self._call(name, *arguments, **options)

    return method


def _in_place(self: Placeholder, other: Any) -> Any:
    if type(other) is not Tracer:
        self._guards.give_up("changes a captured array")
    return NotImplemented


for _name in (*_BINARY, *(f"r{each}" for each in _BINARY), *_COMPARISONS, *_OTHER_METHODS):
    setattr(Placeholder, f"__{_name}__", _forwarded(f"__{_name}__"))
for _name in _BINARY:
    setattr(Placeholder, f"__i{_name}__", _in_place)
