"""Compiles MLIR text through libacc.so and runs it on NumPy arrays.

    program = Target("cpu").compile(source)
    total = program(xs, ys)

NumPy has no bf16, so such arrays are float32 on this side: they are rounded on the
way in and widened on the way out.
"""

from .capi import BIN_DIR, LIB_DIR, REPOSITORY
from .dtypes import NUMPY_TYPES, round_to_bf16
from .errors import (
    AccError,
    CallInterruptedError,
    CompileError,
    DeviceError,
    DivisionError,
    ForeignError,
    IndexOutOfBoundsError,
    IntegerOverflowError,
    InternalError,
    InvalidArgumentError,
    OutOfMemoryError,
    SizeError,
)
from .memory import DeviceArray
from .program import Program, ValueType
from .target import Target, compile_ptx, has_gpu

__all__ = [
    "BIN_DIR",
    "LIB_DIR",
    "NUMPY_TYPES",
    "REPOSITORY",
    "AccError",
    "CallInterruptedError",
    "CompileError",
    "DeviceArray",
    "DeviceError",
    "DivisionError",
    "ForeignError",
    "IndexOutOfBoundsError",
    "IntegerOverflowError",
    "InternalError",
    "InvalidArgumentError",
    "OutOfMemoryError",
    "Program",
    "SizeError",
    "Target",
    "ValueType",
    "compile_ptx",
    "has_gpu",
    "round_to_bf16",
]
