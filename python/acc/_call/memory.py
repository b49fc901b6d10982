"""Where the elements of any library's array lie, and how to replace them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from acc import _native, dtypes
from acc.array import Array, view_of_numpy

from . import devices, interop

Elements: TypeAlias = np.ndarray[Any, Any]


def _overlay(address: int, shape: Sequence[int], strides: Sequence[int], size: int) -> Elements:
    """`size` is that of an element, and the unit of the strides."""
    interface = {
        "version": 3,
        "typestr": f"|V{size}",
        "data": (address, True),
        "shape": tuple(shape),
        "strides": tuple(stride * size for stride in strides) or None,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def copy_to_numpy(view: _native.View) -> Elements:
    """Of a view on the host."""
    dtype = dtypes.DTYPES[view.dtype]
    if not all(view.shape):
        return np.empty(view.shape, dtype)
    return _overlay(view.address, view.shape, view.strides, dtype.itemsize).copy().view(dtype)


def layout(array: Any) -> Elements | None:
    """An array with the same addresses, which must not be read. None if it has no elements."""
    if isinstance(array, np.ndarray):
        return array if array.size else None
    if interop.is_immutable(array):
        return None
    if devices.library_of(array) == "torch" and interop.is_array(array):
        from acc._bridge.torch.calls import locate

        address, shape, strides, size = locate(array)
    else:
        view = array.view if isinstance(array, Array) else array
        view = interop.borrow(view, None) if interop.is_array(view) else view
        if type(view) is not _native.View:
            return None
        address, shape, strides = view.address, view.shape, view.strides
        size = dtypes.DTYPES[view.dtype].itemsize
    return _overlay(address, shape, strides, size) if all(shape) else None


def overwrite(array: Any, result: Any) -> None:
    """Autograd records the update of a tensor by a tensor, and counts its version."""
    library = devices.library_of(array)
    if library == "torch":
        is_tensor = devices.library_of(result) == "torch"
        array.copy_(result if is_tensor else sys.modules["torch"].from_dlpack(result))
        return
    result = _as_own(result)
    if isinstance(array, Array):
        array.overwrite(result)
    elif isinstance(array, np.ndarray):
        np.copyto(array, result.on_host())
    else:
        with devices.selecting(library, interop.device_of(array)):
            array[...] = sys.modules["cupy"].asarray(result)


def _as_own(result: Any) -> Any:
    """A framework's result for an argument of another library goes by way of the host."""
    if type(result) is Array:
        return result
    if interop.is_immutable(result):
        return Array(view_of_numpy(np.array(result)))
    return Array(view_of_numpy(copy_to_numpy(interop.borrow(result.cpu(), None))))
