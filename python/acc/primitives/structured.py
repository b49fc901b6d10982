"""The ops whose pattern of access the compiler can see: reshapes, broadcasts, joins and so on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from acc import dtypes
from acc._trace import integers
from acc._trace.tracer import Extent, Shape, Tracer, is_static, same_extent
from acc._trace.values import as_indices, convert, define, extent_of

from .arrays import define_like, emit_op, trace_body


def reshape(array: Tracer, shape: Shape) -> Tracer:
    result = define(array.type, shape)
    emit_op("acc.reshape", [array], [result], shape=as_indices(shape))
    return result


def replicate(array: Tracer, extents: Sequence[Extent | None]) -> Tracer:
    """Has an entry for each axis of the result: None for the array's next axis, or an extent."""
    old = iter(array.shape)
    result = define(array.type, tuple(next(old) if n is None else n for n in extents))
    emit_op("acc.replicate", [array], [result], shape=extents)
    return result


def transpose(array: Tracer, order: Sequence[int]) -> Tracer:
    """Axis k of the result is axis `order[k]` of the array."""
    if list(order) == sorted(order):
        return array
    result = define(array.type, tuple(array.shape[k] for k in order))
    emit_op("acc.transpose", [array], [result], attributes={"order": order})
    return result


def broadcast(array: Tracer, shape: Shape) -> Tracer:
    """Says all that the trace knows, which the compiler might not find behind a loop or a branch.

    An extent that is known to be 1 is so in the type, and one that stays is the array's own.
    """
    added, source = len(shape) - array.ndim, array
    ones = tuple(1 if is_static(n, 1) else None for n in array.shape)
    if any(ones):
        source = define(array.type, array.shape)
        source.value.type = source.value.type._replace(extents=ones)
        emit_op("tensor.cast", [array], [source])
    extents = as_indices(shape)
    for k, old in enumerate(array.shape):
        if same_extent(old, shape[added + k]) and not ones[k]:
            extents[added + k] = extent_of(source, k)
    result = define(array.type, shape)
    emit_op("acc.broadcast", [source], [result], shape=extents)
    return result


def concatenate(arrays: Sequence[Tracer], axis: int) -> Tracer:
    shape = list(arrays[0].shape)
    shape[axis] = functools.reduce(integers.plus, [each.shape[axis] for each in arrays])
    result = define(arrays[0].type, tuple(shape))
    emit_op("tensor.concat", arrays, [result], attributes={"axis": axis})
    return result


def pad(array: Tracer, widths: Sequence[tuple[Extent, Extent]], value: Tracer) -> Tracer:
    """Puts the value before and after the elements of each axis."""
    pairs = zip(array.shape, widths, strict=True)
    result = define(array.type, tuple(integers.plus(n, integers.plus(*w)) for n, w in pairs))
    low, high = ([convert(pair[side], int) for pair in widths] for side in (0, 1))
    body = trace_body(
        "pad", [int] * array.ndim, lambda *_: convert(value, array.type), end="tensor.yield"
    )
    emit_op("tensor.pad", [array], [result], [body], low=low, high=high)
    return result


def contract(
    element: Callable[..., Tracer],
    combine: Callable[[Tracer, Tracer], Tracer],
    init: Tracer,
    operands: Sequence[tuple[Tracer, Sequence[int]]],
    shape: Shape,
) -> Tracer:
    """Folds a function of one element of each operand, by an associative operator.

    An operand has a loop axis for each of its own. The first loop axes are those of the result,
    and the others are folded.
    """
    arrays, axes = zip(*operands, strict=True)
    bodies = [
        trace_body("contract", [each.type for each in arrays], element),
        trace_body("contract", [init.type] * 2, combine),
    ]
    result = define(init.type, shape)
    attributes = {"axes": axes, "associative": True}
    emit_op("acc.contract", arrays, [result], bodies, attributes, init=[init])
    return result


def sort(
    arrays: Sequence[Tracer], descending: Sequence[bool], axis: int, count: Extent | None = None
) -> list[Tracer]:
    """The keys come first, the most significant of them first, and each has its direction.

    With a count, each row keeps only its first elements.
    """
    by = [
        ("descending" if falls else "ascending") + " unsigned" * (dtypes.kind(key.type) == "u")
        for key, falls in zip(arrays, descending, strict=False)
    ]
    shape, groups = list(arrays[0].shape), {}
    if count is not None:
        shape[axis], groups["first"] = count, [convert(count, int)]
    results = define_like(arrays, tuple(shape))
    emit_op("acc.sort", arrays, results, (), {"by": by, "axis": axis}, **groups)
    return results


def fft(array: Tracer, length: int, axis: int, is_inverse: bool) -> Tracer:
    """The discrete Fourier transform of an axis that has this length. It is not scaled."""
    result = define(
        array.type, tuple(length if k == axis else n for k, n in enumerate(array.shape))
    )
    attributes = {"mode": "inverse" * is_inverse, "length": length, "axis": axis}
    emit_op("acc.fft", [array], [result], attributes=attributes)
    return result
