"""Arrays in a target's memory."""

import weakref
from ctypes import byref, c_void_p

import numpy as np

from . import capi
from .dtypes import ELEMENTS, Values, from_storage, storage_type

_MARGIN_BYTES = 64
_MARGIN_FILL = 0xA5


def view_of(address: int, element: str, shape: tuple[int, ...], memory: int) -> capi.Array:
    return capi.Array(address, ELEMENTS.index(element), memory, len(shape), capi.Extents(*shape))


def read_buffer(buffer: c_void_p) -> Values:
    view = capi.library().acc_buffer_array(buffer).contents
    element = ELEMENTS[view.dtype]
    stored = np.empty(view.extents[: view.rank], storage_type(element))
    capi.library().acc_buffer_read(buffer, stored.ctypes.data, stored.nbytes)
    return from_storage(stored, element)


class DeviceArray:
    """An array that starts `offset` elements past an aligned address, between two margins."""

    def __init__(self, context: c_void_p, stored: Values, element: str, offset: int) -> None:
        self._element, self._shape = element, stored.shape
        start = _MARGIN_BYTES + offset * stored.itemsize
        self._span = slice(start, start + stored.nbytes)
        padded = np.full(self._span.stop + _MARGIN_BYTES, _MARGIN_FILL, np.uint8)
        padded[self._span] = stored.reshape(-1).view(np.uint8)

        library = capi.library()
        like = view_of(padded.ctypes.data, "u8", padded.shape, capi.HOST)
        self._buffer = c_void_p()
        library.acc_buffer_create(context, None, byref(like), byref(self._buffer))
        weakref.finalize(self, library.acc_buffer_free, self._buffer)
        base = library.acc_buffer_array(self._buffer).contents.data
        self.view = view_of(base + start, element, stored.shape, capi.DEVICE)

    def read(self) -> Values:
        """The elements as they are now. Fails if anything wrote just outside them."""
        padded = read_buffer(self._buffer)
        margins = np.concatenate([padded[: self._span.start], padded[self._span.stop :]])
        if (margins != _MARGIN_FILL).any():
            raise AssertionError("the bytes around an array were overwritten")
        stored = padded[self._span].view(storage_type(self._element)).reshape(self._shape)
        return from_storage(stored, self._element)
