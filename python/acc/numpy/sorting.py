"""Stable sorts, in NumPy's order: NaN is the greatest, and the two zeros are equal."""

from __future__ import annotations

from collections.abc import Sequence

from acc import trees
from acc._trace.tracer import Nest, Tracer
from acc._trace.values import as_axis
from acc.locations import located
from acc.primitives import structured
from acc.primitives.arrays import as_fields, generate

from .views import ravel


def _along(axis: int | None, nest: Nest) -> tuple[list[Tracer], trees.Structure, int]:
    fields, structure = as_fields("sort", trees.map_leaves(ravel, nest) if axis is None else nest)
    return fields, structure, as_axis(axis or 0, fields[0].ndim)


def _directions(keys: Nest, descending: bool | Sequence[bool]) -> Sequence[bool]:
    if isinstance(keys, list):
        message = "the keys are an array or a tuple of arrays; make an array with acc.asarray"
        raise located(TypeError, message)
    count = len(trees.flatten(keys)[0])
    directions = descending if isinstance(descending, Sequence) else [descending] * count
    if not count or len(directions) != count:
        message = f"expected one or more keys, each with a direction, not {count} keys"
        raise located(ValueError, f"{message} and {len(directions)} directions")
    return directions


def sort(
    x: Nest,
    axis: int | None = -1,
    descending: bool | Sequence[bool] = False,
    *,
    values: Nest = None,
) -> Nest:
    """As `numpy.sort`. Equal keys keep their order, also when descending.

    `x` may be a tuple of keys, the most significant first, and `descending` may then have an item
    for each. `values` are arrays that move with the keys; the result is then `(keys, values)`.
    """
    directions = _directions(x, descending)
    fields, structure, axis = _along(axis, x if values is None else (x, values))
    return structure.build(structured.sort(fields, directions, axis))


def argsort(x: Nest, axis: int | None = -1, descending: bool | Sequence[bool] = False) -> Tracer:
    """As `numpy.argsort` with `stable=True`. The keys and directions are as for `sort`."""
    directions = _directions(x, descending)
    keys, _, along = _along(axis, x)
    positions = generate(keys[0].shape, lambda *index: index[along])
    return structured.sort([*keys, positions], directions, along)[-1]
