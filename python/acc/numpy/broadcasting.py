"""NumPy's broadcasting, for extents that are known only at run time.

Two such extents may be equal, or one of them may turn out to be 1. The program allows for both, and
the compiler sees to it that equal extents pay nothing for that. An extent remembers those that it
was made of, so that no two are broadcast together twice.
"""

from __future__ import annotations

import functools

from acc._trace import ir
from acc._trace.tracer import Extent, Operand, Shape, Tracer, is_static, same_extent
from acc._trace.values import convert, natural, scalar_op
from acc.locations import located
from acc.primitives.arrays import as_array
from acc.primitives.structured import broadcast


def _sources(extent: Extent) -> frozenset[ir.Value | int]:
    if isinstance(extent, int):
        return frozenset([extent])
    return extent.sources or frozenset([extent.value])


def _meet(first: Extent, second: Extent) -> Extent:
    if first is second or is_static(second, 1) or _sources(second) <= _sources(first):
        return first
    if is_static(first, 1) or _sources(first) <= _sources(second):
        return second
    if isinstance(first, int) and isinstance(second, int):
        raise located(ValueError, f"cannot broadcast the extents {first} and {second} together")
    trace, sources = ir.current(), _sources(first) | _sources(second)
    result: Extent | None = trace.region.recall(sources)
    if result is None:
        met = scalar_op("acc.broadcast_extent", [convert(first, int), convert(second, int)], int)
        natural(met).sources = sources
        result = next((n for n in (first, second) if isinstance(n, int)), met)
        trace.region.known[sources] = result
        trace.meetings.add(sources)
    return result


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(functools.reduce(_meet, extents) for extents in zip(*padded, strict=True))


def stretch(operand: Operand, shape: Shape) -> Tracer:
    """Broadcasts to a shape, which is not itself stretched."""
    array = as_array(operand)
    if array.ndim > len(shape):
        raise located(ValueError, f"cannot broadcast rank {array.ndim} to rank {len(shape)}")
    is_same = array.ndim == len(shape)
    for old, new in zip(reversed(array.shape), reversed(shape), strict=False):
        if same_extent(old, new):
            continue
        is_same = False
        if is_static(old, 1):
            continue
        if isinstance(old, int) and isinstance(new, int):
            raise located(ValueError, f"cannot broadcast the extent {old} to {new}")
        ir.current().meetings.add(_sources(old) | _sources(new))
    return array if is_same else broadcast(array, shape)
