"""Element types, by their MLIR names, and how NumPy holds them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Values = NDArray[Any]

# In the order of `acc_dtype`. A `u` type is an `i` type marked `acc.unsigned`.
NUMPY_TYPES: dict[str, type[np.generic]] = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": np.float32,
    "f32": np.float32,
    "f64": np.float64,
    "u8": np.uint8,
    "u16": np.uint16,
    "u32": np.uint32,
    "u64": np.uint64,
    "c64": np.complex64,
    "c128": np.complex128,
}
ELEMENTS = list(NUMPY_TYPES)


def _bf16_bits(values: ArrayLike) -> Values:
    floats = np.asarray(values, np.float32)
    bits = floats.view(np.uint32).astype(np.int64)
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(floats), 0x7FC0, nearest_even).astype(np.uint16)


def round_to_bf16(values: ArrayLike) -> Values:
    return from_storage(_bf16_bits(values), "bf16")


def storage_type(element: str) -> type[np.generic]:
    return np.uint16 if element == "bf16" else NUMPY_TYPES[element]


def to_storage(values: ArrayLike, element: str) -> Values:
    """A dense array of `element`s. Only Python values and signedness are converted."""
    wanted = np.dtype(NUMPY_TYPES[element])
    if isinstance(values, np.ndarray):
        found = values.dtype
        differs_in_sign = {found.kind, wanted.kind} == {"i", "u"}
        if found != wanted and not (differs_in_sign and found.itemsize == wanted.itemsize):
            raise TypeError(f"expected an array of {element}, found {found}")
    array = np.asarray(values, wanted, order="C")
    return _bf16_bits(array) if element == "bf16" else array


def from_storage(stored: Values, element: str) -> Values:
    if element == "bf16":
        return np.asarray(stored.astype(np.uint32) << np.uint32(16)).view(np.float32)
    return stored
