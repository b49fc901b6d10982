"""Questions about dtypes and shapes, and what the Array API standard asks of a namespace."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np

import acc
from acc import dtypes
from acc._call import devices, interop
from acc._trace import integers, ir
from acc._trace.tracer import Extent, Operand, Shape, Tracer
from acc._trace.values import MAX_RANK, as_axes, as_shape, is_number, type_of
from acc.dtypes import DType
from acc.exports import Extents, Result, alias, export
from acc.numpy import broadcasting

from .common import require_among

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def namespace(api_version: str | None) -> ModuleType:
    require_among(api_version, (None, *VERSIONS), "the version of the Array API")
    return acc


def _type(like: Any) -> dtypes.Type:
    """Of an array, a number or a dtype."""
    if type(like) is Tracer or is_number(like):
        return type_of(like)
    if isinstance(like, list | tuple):
        return (
            dtypes.strengthen(dtypes.promote(*map(result_type, like))) if like else dtypes.float64
        )
    return dtypes.as_dtype(like if isinstance(like, type) else getattr(like, "dtype", like))


@export
def result_type(*arrays_and_dtypes: Any) -> DType:
    """As `numpy.result_type`."""
    return dtypes.strengthen(dtypes.promote(*map(_type, arrays_and_dtypes)))


@export
def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    """As `numpy.can_cast`."""
    return np.can_cast(result_type(from_), dtypes.as_dtype(to), casting)


@export
def isdtype(dtype: Any, kind: Any) -> bool:
    """As `numpy.isdtype`."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(dtypes.as_dtype(dtype) == dtypes.as_dtype(kind))
    return np.isdtype(np.float16 if dtype == dtypes.bfloat16 else dtype, kind)  # type: ignore[call-overload,unused-ignore]


@export
def finfo(dtype: Any) -> Any:
    """As `numpy.finfo`, of a dtype or an array."""
    return sys.modules.get("ml_dtypes", np).finfo(result_type(dtype))


@export
def iinfo(dtype: Any) -> Any:
    """As `numpy.iinfo`, of a dtype or an array."""
    return np.iinfo(result_type(dtype))


@export
def iscomplexobj(x: Operand) -> bool:
    """As `numpy.iscomplexobj`."""
    return dtypes.kind(_type(x)) == "c"


@export
def isrealobj(x: Operand) -> bool:
    """As `numpy.isrealobj`."""
    return not iscomplexobj(x)


@export
def shape(x: Operand) -> Shape:
    """As `numpy.shape`."""
    if isinstance(x, list | tuple):
        return (len(x), *shape(x[0])) if x else (0,)
    return () if is_number(x) else tuple(x.shape)


@export
def ndim(x: Operand) -> int:
    """As `numpy.ndim`."""
    return len(shape(x))


@export
def size(x: Operand, axis: Any = None) -> Extent:
    """As `numpy.size`."""
    return integers.size(tuple(shape(x)[k] for k in as_axes(axis, ndim(x))))


@export
def broadcast_shapes(*shapes: Extents) -> Shape:
    """As `numpy.broadcast_shapes`."""
    if ir.active.get() is None:
        return np.broadcast_shapes(*shapes)
    return broadcasting.broadcast_shapes((), *map(as_shape, shapes))


@export
def from_dlpack(x: Any, *, device: Any = None, copy: bool | None = None) -> Result:
    """Another library's array as one of ours. Outside `jit` it is a copy."""
    if type(x) is not Tracer and not interop.is_array(x):
        raise AttributeError(f"a {type(x).__name__} has no __dlpack__")
    if copy is False and ir.active.get() is None:
        raise BufferError("outside acc.jit, from_dlpack makes a copy")
    return acc.asarray(x, copy=copy, device=device)


class NamespaceInfo:
    """What the Array API standard lets a program ask of a library."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> str:
        return f"cuda:{devices.current_gpu()}" if devices.has_gpu() else "cpu"

    def devices(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(["cpu", self.default_device()]))

    def default_dtypes(self, *, device: Any = None) -> dict[str, DType]:
        kinds = {
            "real floating": float,
            "complex floating": complex,
            "integral": int,
            "indexing": int,
        }
        return {kind: np.dtype(python_type) for kind, python_type in kinds.items()}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, DType]:
        standard = (x for x in dtypes.DTYPES if x not in (dtypes.float16, dtypes.bfloat16))
        return {x.name: x for x in standard if kind is None or isdtype(x, kind)}


__array_namespace_info__ = alias("__array_namespace_info__", NamespaceInfo)
