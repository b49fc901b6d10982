"""NumPy's ways to update an array in place: `x += y`, `x[key] = y` and `out=`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import acc
from acc import dtypes
from acc._trace import places
from acc._trace.places import Access, Locator, View
from acc._trace.tracer import Extent, Operand, Tracer, same_extent
from acc._trace.values import is_number, lift, require
from acc.locations import located
from acc.primitives.arrays import as_array
from acc.primitives.slicing import Slicing

from .broadcasting import stretch


def store(
    array: Tracer,
    values: Tracer,
    locate: Locator | None = None,
    unique: bool = True,
    in_order: bool = False,
) -> None:
    """Writes values of the array's dtype: all of them, or each where `locate` sends its index.

    Unless that is `unique`, any of the values for one element wins, or the last if `in_order`.
    """
    places.require_writable(array)
    root, steps = places.root_of(array), [locate] if locate else []
    # A part goes straight to the owner, so that its cost is not that of the views between.
    for _, view in places.lineage(array):
        if view.invert and not steps:
            values = view.invert(values)
            continue
        inner, outer = steps[-1] if steps else None, view.locate
        assert outer is not None
        joined = isinstance(inner, Slicing) and isinstance(outer, Slicing) and inner.within(outer)
        steps = [*steps[:-1], joined] if joined else [*steps, outer]

    def target(*index: Any) -> tuple[bool, Sequence[Extent]]:
        for step in steps:
            index = (*step(*index),)
        return True, index

    if steps:
        sent = as_array(values if values.dtype == root.dtype else acc.view(values, root.dtype))
        if len(steps) == 1 and isinstance(steps[0], Slicing):
            values = steps[0].put(root, sent)
        else:
            permute_by = acc.primitives.collectives.permute_by
            values = permute_by(None, as_array(root), [sent], target, unique, in_order=in_order)
    places.rebind(root, values)


def _as_output(out: Any) -> Tracer:
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if is_number(out):
        raise located(TypeError, "out must be an array")
    return lift(out)


def _store_result(out: Tracer, result: Tracer) -> None:
    if not dtypes.is_same_kind(result.dtype, out.dtype):
        found, wanted = dtypes.name(result.type), dtypes.name(out.type)
        raise located(TypeError, f"cannot store {found} in an array of {wanted}; use astype")
    values = acc.astype(result, out.dtype)
    store(out, stretch(values, out.shape) if out.ndim or values.ndim else values)


def in_place(function: Callable[..., Tracer], array: Tracer, other: Operand) -> Tracer:
    """`array op= other`."""
    result = function(array, other)
    if places.place_of(array).access is not Access.IMMUTABLE:
        _store_result(array, result)
        return array
    return places.copy(result, Access.IMMUTABLE) if array.ndim else result


def in_foreign_place(function: Callable[..., Tracer], left: Operand, other: Tracer) -> Any:
    """`left op= other`, for a number or a captured array."""
    if is_number(left):
        return function(left, other)
    array = lift(left)
    result = in_place(function, array, other)
    return left if result is array else result


def ufunc_into(out: Any, result: Tracer) -> Tracer:
    """What a ufunc returns. Its result is cast and broadcast to `out`."""
    if out is None:
        return result
    _store_result(_as_output(out), result)
    return cast(Tracer, out[0] if isinstance(out, tuple) else out)


def takes_out(function: Callable[..., Tracer]) -> Callable[..., Tracer]:
    """Adds `out=`, which must have the shape and the dtype of the result."""

    @functools.wraps(function)
    def into(*arguments: Any, out: Any = None, **options: Any) -> Any:
        result = function(*arguments, **options)
        if out is None:
            return result
        array = _as_output(out)
        if (array.dtype, array.ndim) != (result.dtype, result.ndim):
            raise located(TypeError, f"out is {array!r}, but the result is {result!r}")
        for n, m in zip(array.shape, result.shape, strict=True):
            if not same_extent(n, m):
                require(n == m, "out has the extent {0}, but the result has {1}", n, m)
        store(array, result)
        return out

    return into


def is_already_there(values: Operand, array: Tracer, key: Any) -> bool:
    """Whether the values are the view `array[key]`, as at the end of `array[key] += y`."""

    def same(first: Any, second: Any) -> bool:
        if type(first) is not type(second):
            return False
        if isinstance(first, slice):
            first, second = ((each.start, each.stop, each.step) for each in (first, second))
        if isinstance(first, tuple):
            return len(first) == len(second) and all(map(same, first, second))
        return first is second and getattr(first, "place", None) is None

    view = values.place if isinstance(values, Tracer) else None
    if not isinstance(view, View) or view.parent is not array or view.key is None:
        return False
    return same(view.key, key if type(key) is tuple else (key,))
