"""Where the elements of any library's array lie, and how to replace them."""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from acc import _native, dtypes
from acc.array import Array

from . import devices, interop


def layout(array: Any) -> np.ndarray[Any, Any] | None:
    """An array with the same addresses, which must not be read. None if it has no elements."""
    if isinstance(array, np.ndarray):
        return array if array.size else None
    if interop.is_immutable(array):
        return None
    view = array.view if isinstance(array, Array) else array
    if interop.is_array(view):
        view = interop.borrow(view, None)
    if type(view) is not _native.View:
        return None
    size = dtypes.DTYPES[view.dtype].itemsize
    interface = {
        "version": 3,
        "typestr": f"|V{size}",
        "data": (view.address, True),
        "shape": tuple(view.shape),
        "strides": tuple(stride * size for stride in view.strides) or None,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface)) if all(view.shape) else None


def overwrite(array: Any, result: Array) -> None:
    if isinstance(array, Array):
        array.overwrite(result)
    elif isinstance(array, np.ndarray):
        np.copyto(array, result.on_host())
    elif devices.library_of(array) == "torch":
        array.copy_(sys.modules["torch"].from_dlpack(result))
    else:
        with devices.selecting("cupy", interop.device_of(array)):
            array[...] = sys.modules["cupy"].asarray(result)
