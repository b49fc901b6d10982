"""Subclasses of arrays, which may mean something other than the elements that they hold."""

from __future__ import annotations

import functools
from typing import Any

from .locations import located

# Each library's own array, and how to get one from a subclass.
_BASES = {
    ("numpy", "ndarray"): "np.asarray(x), or x.filled(value) for a masked array",
    ("torch", "Tensor"): "x.as_subclass(torch.Tensor)",
    ("cupy", "ndarray"): "x.view(cupy.ndarray)",
}
# These override indexing only to choose the class of the result.
_HARMLESS_CLASSES = {("numpy", "memmap"), ("numpy", "recarray")}
# These stand for plain tensors while PyTorch traces.
_HARMLESS_CLASSES |= {("torch", "FakeTensor"), ("torch", "FunctionalTensor")}
# What a class may override without changing any value.
_HARMLESS_METHODS = {
    *("__new__", "__init__", "__init_subclass__", "__del__", "__hash__", "__dir__"),
    *("__repr__", "__str__", "__format__", "__copy__", "__deepcopy__"),
    *("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__setattr__"),
    *("__array_finalize__", "__array_wrap__", "__class_getitem__", "__subclasshook__"),
}


def _name(kind: type) -> tuple[str, str]:
    return kind.__module__.partition(".")[0], kind.__name__


def _is_code(member: Any) -> bool:
    """PyTorch's parameters set `__torch_function__` to a builtin that does nothing."""
    return hasattr(member, "__get__") and type(member).__name__ != "getset_descriptor"


@functools.lru_cache(maxsize=256)
def find_override(kind: type) -> tuple[str, str] | None:
    """A method by which a subclass may give other values than its base, and the remedy."""
    names = [_name(each) for each in kind.__mro__]
    depth = next((k for k, name in enumerate(names) if name in _BASES), 0)
    base = kind.__mro__[depth]
    for subclass, name in zip(kind.__mro__[:depth], names, strict=False):
        for method, member in () if name in _HARMLESS_CLASSES else vars(subclass).items():
            if hasattr(base, method) and method not in _HARMLESS_METHODS and _is_code(member):
                return method, _BASES[names[depth]]
    return None


def require_plain(array: Any) -> None:
    """Refuses masked arrays, matrices, quantities with units, and the like."""
    kind: type = type(array)
    if found := find_override(kind):
        method, remedy = found
        raise located(
            TypeError,
            f"a {kind.__name__} has a {method} of its own, so it may mean more than its elements;"
            f" to use just those, pass {remedy}",
        )
