"""What several of the routines share."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import acc
from acc import dtypes
from acc._trace import integers
from acc._trace.tracer import Extent, Operand, Tracer, same_extent
from acc._trace.values import as_axes, require
from acc.locations import located


def promoted(*operands: Operand, inexact: bool = False) -> list[Tracer]:
    """As arrays of the one type that holds them all."""
    dtype = acc.result_type(*operands)
    return [acc.asarray(x, dtypes.inexact(dtype) if inexact else dtype) for x in operands]


def floats(x: Operand) -> Tracer:
    return promoted(x, inexact=True)[0]


def is_inexact(x: Operand) -> bool:
    return dtypes.kind(acc.result_type(x)) in "fc"


def of_rank(x: Operand, name: str, least: int, most: int | None = None) -> Tracer:
    array = acc.asarray(x)
    if array.ndim < least or (most is not None and array.ndim > most):
        wanted = least if least == most else f"{least} to {most}" if most else f"{least} or more"
        raise located(ValueError, f"{name} needs an array of rank {wanted}, not {array.ndim}")
    return array


def require_equal(first: Extent, second: Extent, name: str) -> None:
    if not same_extent(first, second):
        require(first == second, f"{name} cannot pair the extents {{0}} and {{1}}", first, second)


def require_among(value: Any, choices: Collection[Any], what: str) -> None:
    if isinstance(value, Tracer) or value not in choices:
        raise located(ValueError, f"{what} must be one of {tuple(choices)}, not {value!r}")


def is_known(condition: Any) -> bool:
    """Whether a condition follows from the extents. The trace is kept while that is so."""
    return bool(condition.number() if isinstance(condition, Tracer) else condition)


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The subscript that has this item at an axis."""
    return (*[slice(None)] * axis, item)


def replaced(items: Any, position: int, *new: Any) -> tuple[Any, ...]:
    return (*items[:position], *new, *items[position + 1 :])


def on_axis(vector: Tracer, axis: int, rank: int) -> Tracer:
    """A view that broadcasts along all the other axes."""
    return acc.expand_dims(vector, [k for k in range(rank) if k != axis])


def as_rows(array: Tracer, axis: Any) -> Tracer:
    """With the axes to be reduced merged into one last axis."""
    axes = sorted(as_axes(axis, array.ndim))
    kept = array.ndim - len(axes)
    moved = acc.moveaxis(array, axes, list(range(kept, array.ndim))).copy()
    if len(axes) == 1:
        return moved
    return moved.reshape((*moved.shape[:kept], integers.size(moved.shape[kept:])))
