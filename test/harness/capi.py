"""The part of acc.h that the tests use, declared for ctypes."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any, ClassVar

from .errors import BY_STATUS

REPOSITORY = Path(__file__).resolve().parents[2]
BIN_DIR = Path(os.environ.get("ACC_BIN_DIR", REPOSITORY / "build" / "bin")).resolve()
LIB_DIR = BIN_DIR.parent / "lib"

TARGETS = {"cuda": 1, "cpu": 2, "sim": 3}
HOST, DEVICE = 0, 1
Extents = c_int64 * 8


class Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int),
        ("memory", c_int),
        ("rank", c_int32),
        ("extents", Extents),
    )


class Type(ctypes.Structure):
    _fields_ = (("dtype", c_int), ("is_scalar", c_int32), ("rank", c_int32), ("extents", Extents))


class _Versioned(ctypes.Structure):
    """A struct that starts with its own size."""

    _fields_: ClassVar[Any] = (("size", c_size_t),)

    def __init__(self, **fields: Any) -> None:
        super().__init__(size=ctypes.sizeof(type(self)), **fields)


class ContextOptions(_Versioned):
    _fields_ = (("target", c_int), ("device", c_int32), ("cuda_context", c_void_p))


class CompileOptions(_Versioned):
    _fields_ = (
        ("target", c_int),
        ("entry", c_char_p),
        ("chip", c_char_p),
        ("unchecked", c_int32),
        ("contract", c_int32),
        ("fast_math", c_int32),
        ("no_fuse", c_int32),
        ("bitcode_files", POINTER(c_char_p)),
        ("bitcode_file_count", c_size_t),
        ("tuning", c_char_p),
    )


class Statistics(_Versioned):
    _fields_ = (
        ("live_bytes", c_int64),
        ("peak_bytes", c_int64),
        ("allocations", c_int64),
        ("copies", c_int64),
        ("transfers", c_int64),
        ("launches", c_int64),
    )


_Status = c_int
_Handle = c_void_p
_Out = POINTER(c_void_p)
_Arrays = POINTER(Array)

# The result, then the parameters.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "acc_last_error": (c_char_p,),
    "acc_device_count": (_Status, POINTER(c_int32)),
    "acc_context_create": (_Status, POINTER(ContextOptions), _Out),
    "acc_synchronize": (_Status, _Handle, _Handle),
    "acc_context_get_statistics": (_Status, _Handle, POINTER(Statistics)),
    "acc_context_reset_peak": (None, _Handle),
    "acc_buffer_create": (_Status, _Handle, _Handle, _Arrays, _Out),
    "acc_buffer_array": (_Arrays, _Handle),
    "acc_buffer_read": (_Status, _Handle, c_void_p, c_size_t),
    "acc_buffer_free": (None, _Handle),
    "acc_compile": (_Status, _Handle, c_char_p, c_size_t, c_char_p, POINTER(CompileOptions), _Out),
    "acc_program_load": (_Status, _Handle, _Handle, _Out),
    "acc_program_free": (None, _Handle),
    "acc_program_argument_count": (c_size_t, _Handle),
    "acc_program_argument": (POINTER(Type), _Handle, c_size_t),
    "acc_program_result_count": (c_size_t, _Handle),
    "acc_program_result": (POINTER(Type), _Handle, c_size_t),
    "acc_program_explanation": (c_char_p, _Handle),
    "acc_program_is_cached": (c_uint32, _Handle),
    "acc_program_kernel_count": (c_size_t, _Handle),
    "acc_program_kernel_ptx": (c_char_p, _Handle, c_size_t),
    "acc_program_ptx": (c_char_p, _Handle),
    "acc_run": (_Status, _Handle, _Handle, _Handle, _Arrays, c_size_t, _Arrays, _Out, c_size_t),
}


def _raise_on_failure(status: Any, *_: Any) -> Any:
    if status != 0:
        raise BY_STATUS[status](library().acc_last_error().decode(errors="replace"))
    return status


@functools.cache
def library() -> ctypes.CDLL:
    """libacc.so, whose functions raise an `AccError` instead of returning a failure."""
    loaded = ctypes.CDLL(str(LIB_DIR / "libacc.so"))
    for name, (result, *parameters) in _PROTOTYPES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
        if result is _Status:
            function.errcheck = _raise_on_failure
    return loaded
