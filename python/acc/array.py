"""The results of compiled functions."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from . import _native, dtypes
from ._call import devices
from .operations import Operations

_DLPACK_CPU, _DLPACK_CUDA = (1, 0), 2
_NO_ORDERING, _LEGACY_STREAM = -1, 1


def is_aligned(array: np.ndarray[Any, Any]) -> bool:
    """Also, its strides must be whole elements, which NumPy does not ask of complex numbers."""
    if array.dtype.kind != "c":
        return array.view(f"u{array.itemsize}").flags.aligned
    return array.flags.aligned and not any(stride % array.itemsize for stride in array.strides)


def view_of_numpy(array: np.ndarray[Any, Any]) -> _native.View:
    """Copies only what is not aligned, or not in this machine's byte order."""
    dtype = dtypes.as_dtype(array.dtype)
    carrier = dtype if dtype.kind == "c" else f"u{dtype.itemsize}"
    words = np.asarray(array, dtype).view(carrier)
    words = words if is_aligned(words) else words.copy()
    view = _native.from_capsule(words.__dlpack__(max_version=(1, 0)))
    view.dtype = dtypes.DTYPES.index(dtype)
    return view


class _HostMemory:
    """Shows NumPy the bytes of a result, and keeps them alive."""

    def __init__(self, view: _native.View, size: int) -> None:
        self.view = view
        data = view.address, False
        self.__array_interface__ = {"version": 3, "typestr": "|u1", "shape": (size,), "data": data}


def _from_numpy(host: Any) -> Array:
    """One of NumPy's arrays or scalars, whose memory it shares if that is dense."""
    return Array(view_of_numpy(np.require(host, requirements=["C", "W"])))


class Array(Operations):
    """An array on the device that computed it.

    It has the operators and the methods of NumPy's arrays, which leave their results on that
    device. Pass it to another compiled function, or to any library's `from_dlpack` or `asarray`.
    Only NumPy's brings it from a GPU to the host.
    """

    __slots__ = ("view",)

    def __init__(self, view: _native.View) -> None:
        self.view, self.source, self.parts = view, None, None

    of = staticmethod(_from_numpy)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.view.shape)

    @property
    def dtype(self) -> dtypes.DType:
        return dtypes.DTYPES[self.view.dtype]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def device(self) -> str:
        return "cpu" if self.view.device == devices.HOST else f"cuda:{self.view.device}"

    def on_host(self) -> np.ndarray[Any, Any]:
        size = self.size * self.dtype.itemsize
        if self.view.is_on_host and size:
            return np.asarray(_HostMemory(self.view, size)).view(self.dtype).reshape(self.shape)
        host = np.empty(self.shape, self.dtype)
        if size:
            self.view.read(host.ctypes.data, size)
        return host

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False and not self.view.is_on_host:
            raise ValueError("NumPy cannot have an array on a GPU without a copy")
        host = self.on_host()
        if host.dtype.names:  # bfloat16, for which this NumPy has no type.
            host = np.asarray(host.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
        return np.array(host, dtype, copy=copy)

    def order_before(self, stream: devices.Stream) -> None:
        """Makes the array safe to read on a stream."""
        view = self.view
        if view.device != devices.HOST:
            view.share(stream.handle)
            if stream.owner is not None:
                view.keep = {*(view.keep or ()), stream.owner}

    def overwrite(self, source: Array) -> None:
        """Takes the elements of another result, and passes them to the views that share them."""
        self.write(source)
        self.share_change()

    def write(self, source: Array) -> None:
        """Copies a result of the same shape and dtype into this memory, on that result's stream."""
        if self.view.is_on_host:
            np.copyto(self.on_host(), source.on_host())
        elif source.view.is_on_host or source.view.context is not self.view.context:
            self.view.write(view_of_numpy(source.on_host()), self.view.stream)
        else:
            self.view.write(source.view, source.view.stream)

    def _for_consumer(self, handle: int | None, copy: bool) -> _native.View:
        """This array on a GPU or a copy of it, ready for a stream as DLPack names it."""
        view = self.view
        if handle == _NO_ORDERING:
            stream = devices.Stream(view.stream)
        else:
            handle = 0 if handle is None or handle == _LEGACY_STREAM else handle
            current = devices.current_stream((), view.device)
            stream = current if current.handle == handle else devices.Stream(handle)
        self.order_before(stream)
        if not copy:
            return view
        copied = view.copy(stream.handle)
        copied.keep = view.keep or set()
        return copied

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU if self.view.device == devices.HOST else (_DLPACK_CUDA, self.view.device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        view, home = self.view, self.__dlpack_device__()
        wanted = home if dl_device is None else tuple(dl_device)
        if wanted == _DLPACK_CPU and (copy or not view.is_on_host):
            if copy is False:
                raise BufferError("the array is not on the host, so it must be copied")
            view = view_of_numpy(self.on_host().copy())
        elif wanted != home:
            raise BufferError(f"an array on {self.device} can move only to the host")
        elif home != _DLPACK_CPU:
            view = self._for_consumer(stream, bool(copy))
        is_versioned = max_version is not None and max_version[0] >= 1
        return _native.to_capsule(view, is_versioned, view is not self.view)

    # `__cuda_array_interface__` would serve both of these, but JAX would not keep the array alive.

    def __cupy_get_ndarray__(self) -> Any:
        cupy = sys.modules["cupy"]
        if self.view.device == devices.HOST:
            return cupy.asarray(np.asarray(self))
        with devices.selecting("cupy", self.view.device):
            return cupy.from_dlpack(self)

    def __jax_array__(self) -> Any:
        jax = sys.modules["jax"]
        if self.view.device == devices.HOST or jax.default_backend() != "gpu":
            return jax.numpy.array(np.asarray(self))
        return jax.numpy.from_dlpack(self).copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_numpy, (self.on_host(),)

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    def item(self, *index: Any) -> Any:
        return np.asarray(self).item(*index)

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only a scalar integer can be an index")
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __hash__(self) -> int:
        if self.ndim:
            raise TypeError("an array is not hashable")
        return hash(self.item())

    def __format__(self, specification: str) -> str:
        return format(np.asarray(self)[()], specification)

    def __str__(self) -> str:
        return str(np.asarray(self))

    def __repr__(self) -> str:
        elements = np.array2string(np.asarray(self), separator=", ", prefix="Array(")
        return f"Array({elements}, dtype={dtypes.name(self.dtype)}, device={self.device})"
