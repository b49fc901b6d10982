"""Element types, and NumPy's rules for promoting them.

A weak type is that of a Python number: it gives way to any type of its kind. As in NumPy,
the classes `int`, `float` and `complex` stand for the weak types.
"""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np

from .locations import located

__all__ = [
    "bfloat16",
    "bool_",
    "complex64",
    "complex128",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

DType: TypeAlias = np.dtype[Any]
Type: TypeAlias = DType | type[int] | type[float] | type[complex]


def _find_bfloat16() -> DType:
    """NumPy has no such type. Without ml_dtypes, a record of its size stands in."""
    try:
        import ml_dtypes
    except ImportError:
        return np.dtype([("bfloat16", np.uint16)])
    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


bool_: DType = np.dtype(np.bool_)
int8: DType = np.dtype(np.int8)
int16: DType = np.dtype(np.int16)
int32: DType = np.dtype(np.int32)
int64: DType = np.dtype(np.int64)
uint8: DType = np.dtype(np.uint8)
uint16: DType = np.dtype(np.uint16)
uint32: DType = np.dtype(np.uint32)
uint64: DType = np.dtype(np.uint64)
float16: DType = np.dtype(np.float16)
bfloat16: DType = _find_bfloat16()
float32: DType = np.dtype(np.float32)
float64: DType = np.dtype(np.float64)
complex64: DType = np.dtype(np.complex64)
complex128: DType = np.dtype(np.complex128)

# In the order of the C API's `acc_dtype`.
DTYPES = (
    *(bool_, int8, int16, int32, int64),
    *(float16, bfloat16, float32, float64),
    *(uint8, uint16, uint32, uint64),
    *(complex64, complex128),
)
_STRONG = {int: int64, float: float64, complex: complex128}
WEAK: dict[str, Type] = {"i": int, "f": float, "c": complex}
"""By kind."""
_KINDS = "buifc"


def as_dtype(like: Any) -> DType:
    """Takes what `np.dtype` does, and PyTorch's dtypes."""
    if type(like).__module__ == "torch":
        like = str(like).removeprefix("torch.")
    if isinstance(like, str) and like == "bfloat16":
        return bfloat16
    dtype: DType = np.dtype(like).newbyteorder("=")
    if dtype not in DTYPES:
        raise located(
            TypeError,
            f"the dtype {dtype} is not supported; use bool or numbers with parts of up to 64 bits,"
            " and a tuple of arrays for records",
        )
    return DTYPES[DTYPES.index(dtype)]


def is_weak(of: Type) -> bool:
    return of is int or of is float or of is complex


def strengthen(of: Type) -> DType:
    return of if isinstance(of, np.dtype) else _STRONG[of]


def same(first: Type, second: Type) -> bool:
    """`==` will not do, since NumPy holds that `int64 == int`."""
    return is_weak(first) == is_weak(second) and strengthen(first) == strengthen(second)


def kind(of: Type) -> str:
    """One of `b`, `i`, `u`, `f` and `c`."""
    dtype = strengthen(of)
    return "f" if dtype == bfloat16 else dtype.kind


def bits(of: Type) -> int:
    return 1 if kind(of) == "b" else 8 * strengthen(of).itemsize


def name(of: Type) -> str:
    return "bfloat16" if strengthen(of) == bfloat16 else strengthen(of).name


def spell(of: Type) -> str:
    """The type in MLIR. Extents and indices are weak integers, so those are `index`."""
    if of is int:
        return "index"
    if strengthen(of) == bfloat16:
        return "bf16"
    if kind(of) == "c":
        return f"complex<{spell(real(of))}>"
    return f"{'f' if kind(of) == 'f' else 'i'}{bits(of)}"


def real(of: Type) -> Type:
    """That of the parts, if it is complex."""
    if kind(of) != "c":
        return of
    return float if of is complex else float32 if of == complex64 else float64


def unsigned(width: int) -> DType:
    return np.dtype(f"u{width // 8}")


def accumulator(dtype: DType) -> DType:
    return float32 if dtype in (float16, bfloat16) else dtype


def inexact(dtype: DType) -> DType:
    """The type of a mean of such elements."""
    return float64 if kind(dtype) in "biu" else dtype


def is_same_kind(source: Type, to: Type) -> bool:
    """NumPy's rule `same_kind`: a value may be cast to its own kind or a later one."""
    return gives_way(source, to) or _KINDS.index(kind(source)) <= _KINDS.index(kind(to))


def gives_way(weak: Type, to: Type) -> bool:
    """Whether a type is weak, and its values are of a kind that `to` can hold."""
    return is_weak(weak) and kind(to) in {"i": "iufc", "f": "fc", "c": "c"}[kind(weak)]


def _for_numpy(types: tuple[Type, ...]) -> tuple[list[Type], DType]:
    """Replaces bfloat16 by the float that promotes like it. Also says what float16 then means."""
    strong = [each for each in types if not is_weak(each)]
    if bfloat16 not in strong:
        return list(types), float16
    stand_in = float32 if float16 in strong else float16
    return [stand_in if same(each, bfloat16) else each for each in types], bfloat16


def promote(*types: Type) -> Type:
    """The type that holds all of these. It is weak if they all are."""
    if all(map(is_weak, types)):
        return max(types, key=lambda each: _KINDS.index(kind(each)), default=int)
    known, half = _for_numpy(types)
    dtype = np.result_type(*(each if isinstance(each, np.dtype) else each() for each in known))
    return half if dtype == float16 else dtype


def resolve(ufunc: str | np.ufunc, types: tuple[Type, ...]) -> tuple[Type, ...]:
    """The types to which a ufunc converts its operands."""
    key: tuple[Any, ...] = types
    return _resolve(
        getattr(np, ufunc) if isinstance(ufunc, str) else ufunc, key, tuple(map(is_weak, types))
    )


@functools.cache
def _resolve(ufunc: np.ufunc, types: tuple[Any, ...], weak: tuple[bool, ...]) -> tuple[Type, ...]:
    known, half = _for_numpy(tuple(map(strengthen, types)) if all(weak) else types)
    try:
        loop = ufunc.resolve_dtypes((*known, None))[:-1]
    except TypeError:
        found = " and ".join(map(name, types))
        message = f"{ufunc.__name__} is not defined on {found}; convert with astype"
        raise located(TypeError, message) from None
    if all(weak):
        return tuple(WEAK.get(dtype.kind, dtype) for dtype in loop)
    return tuple(half if dtype == float16 else dtype for dtype in loop)
