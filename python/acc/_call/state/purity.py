"""Values that cannot change, and functions whose results depend on their arguments alone."""

from __future__ import annotations

import builtins
import collections
import functools
import sys
import types
from typing import Any

import numpy as np

from acc.locations import is_ours

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range)
_SINGLETONS = (types.EllipsisType, types.NotImplementedType)
_PURE_MODULES = {
    *("builtins", "math", "cmath", "operator", "_operator", "itertools", "_bisect", "_heapq"),
    *("numbers", "collections.abc", "abc", "ml_dtypes"),
    *("numpy", "numpy.dtypes", "numpy.exceptions", "numpy.fft", "numpy.linalg"),
    "numpy.lib.stride_tricks",
}
_OTHERS = (
    *(functools.partial, functools.reduce),
    *(collections.OrderedDict, collections.defaultdict, collections.deque),
)
_IMPURE_BUILTINS = {
    *("print", "input", "open", "breakpoint", "exec", "eval", "compile", "__import__"),
    *("globals", "id", "dir", "type", "__build_class__"),
}
# By the start of their names, NumPy's functions that use files, settings or the clock.
_IMPURE_NUMPY = (
    *("load", "save", "genfromtxt", "fromfile", "fromregex", "memmap", "datetime", "busday"),
    *("get", "set_", "seterr", "setbuf", "show_", "info", "printoptions", "array2", "array_st"),
    *("array_r", "shares_memory", "may_share_memory"),
)
FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType, np.ufunc, type(np.sum))
SLOTS = (
    *(types.WrapperDescriptorType, types.MethodDescriptorType, types.ClassMethodDescriptorType),
    *(types.GetSetDescriptorType, types.MemberDescriptorType),
)
_FIELD = type(collections.namedtuple("Pair", "first").first)  # type: ignore[attr-defined]


def is_constant(value: Any) -> bool:
    kind = type(value)
    if kind in (tuple, frozenset):
        return all(map(is_constant, value))
    is_numpys = issubclass(kind, np.number | np.bool_ | np.dtype) or kind.__module__ == "ml_dtypes"
    is_torchs = (kind.__module__, kind.__name__) in (("torch", "dtype"), ("torch", "device"))
    return kind in _ATOMS or kind in _SINGLETONS or is_numpys or is_torchs


def is_pure(value: Any) -> bool:
    """Whether a function or a class can be used as it is."""
    kind = type(value)
    if kind in SLOTS:
        return is_pure(value.__objclass__)
    if kind in (_FIELD, np.finfo, np.iinfo) or any(value is each for each in _OTHERS):
        return True
    if kind is np.ufunc:
        homes = np, sys.modules.get("scipy.special")
        return any(getattr(home, value.__name__, None) is value for home in homes)
    if kind not in FUNCTIONS and not issubclass(kind, type):
        return False
    module, name = str(value.__module__), str(value.__name__)
    if kind is types.FunctionType:
        if is_ours(value.__code__):
            return name != "statistics"
        # A decorator may have copied the name of the module.
        home = str(value.__globals__.get("__name__"))
        module = module if home.startswith("numpy.") else home
    if kind is types.BuiltinFunctionType and isinstance(value.__self__, type):
        return is_pure(value.__self__)
    if module == "builtins":
        return name not in _IMPURE_BUILTINS and getattr(builtins, name, None) is value
    if module == "numpy":
        return not name.startswith(_IMPURE_NUMPY)
    return module in _PURE_MODULES or module.startswith(("acc.", "einops.", "scipy.special."))


def _is_settled(value: Any, within: tuple[Any, ...]) -> bool:
    """acc's own records do not change, unless they are arrays or stand for a user's function."""
    if type(value) is tuple:
        return all(_is_settled(each, within) for each in value)
    if is_constant(value) or is_pure(value):
        return any(value is each for each in within) or not open_cells(value, within)
    is_record = type(value).__module__.startswith("acc.")
    return is_record and not callable(value) and not hasattr(value, "__dlpack__")


def open_cells(function: Any, within: tuple[Any, ...] = ()) -> list[int]:
    """Where the closure of a function of acc's has something of the user's, as `grad(f)` has f."""
    if type(function) is not types.FunctionType or not is_ours(function.__code__):
        return []
    cells = enumerate(function.__closure__ or ())
    return [k for k, cell in cells if not _is_settled(cell.cell_contents, (*within, function))]
