"""NumPy's broadcasting, for extents that are known only at run time.

An axis that is missing, or that is 1 by construction (`x[:, None]`, `keepdims`), is
replicated. Two other extents may be equal, or one of them may turn out to be 1; to allow for
both in one program would make every elementwise read a gather. So a trace has two kinds of
variant. The plain one requires such extents to be equal and stretches nothing. The other is
printed for the calls that need it, knowing which extents of the inputs are 1, and gathers
only along axes that this does not settle.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from acc._trace import ir
from acc._trace.tracer import Extent, Operand, Shape, Tracer, is_static, same_extent, same_shape
from acc._trace.values import convert, define, natural, require
from acc.locations import located
from acc.primitives.arrays import as_array, replicate, slice_at

_MISMATCH = "cannot broadcast the extents {0} and {1} together"


def wants_stretching(error: ValueError) -> bool:
    """Whether a plain variant failed only because it does not stretch an extent of 1."""
    match = re.search(_MISMATCH.format(r"(\d+)", r"(\d+)"), str(error))
    return match is not None and "1" in match.groups()


def stretching_variant(trace: ir.Trace, ones: Sequence[bool]) -> ir.Variant:
    return ir.Variant(dict(zip(trace.input_extents, ones, strict=False)))


def likely_variant(trace: ir.Trace, ones: Sequence[bool]) -> ir.Variant:
    """The plain variant, unless an input's extent of 1 is seen to meet one that is not."""
    is_one = dict(zip(trace.input_extents, ones, strict=False))
    for extents in trace.meetings:
        if {is_one.get(n) if isinstance(n, str) else False for n in extents} >= {True, False}:
            return ir.Variant(is_one)
    return ir.Variant()


def _sources(extent: Extent) -> frozenset[str | int]:
    return frozenset([extent]) if isinstance(extent, int) else extent.sources


def _is_one(variant: ir.Variant, extent: str | int) -> bool | None:
    if isinstance(extent, int):
        return extent == 1
    return (variant.is_one or {}).get(variant.resolve(extent))


def _label(extent: Extent) -> str | int:
    return extent if isinstance(extent, int) else extent.name


def _emit_meeting(first: Extent, second: Extent, result: str | None) -> None:
    """Checks two extents, and defines `result`, if that is wanted, as what they broadcast to."""
    left, right, one = (convert(extent, int).name for extent in (first, second, 1))
    labels = _label(first), _label(second)
    equal, left_is_1, right_is_1, either, fits = (ir.current().define("i1") for _ in range(5))

    def print_lines(variant: ir.Variant) -> list[str]:
        compare = f"{equal} = arith.cmpi eq, {left}, {right} : index"
        complaint = f"else size {ir.quote(_MISMATCH)}({left}, {right})"
        known = [_is_one(variant, label) for label in labels]
        if variant.is_one is None or known == [False, False] or True in known:
            if result:
                variant.alias(result, right if known[0] else left)
            return [] if True in known else [compare, f"acc.assert {equal} {complaint}"]
        lines = [
            compare,
            f"{left_is_1} = arith.cmpi eq, {left}, {one} : index",
            f"{right_is_1} = arith.cmpi eq, {right}, {one} : index",
            f"{either} = arith.ori {left_is_1}, {right_is_1} : i1",
            f"{fits} = arith.ori {equal}, {either} : i1",
            f"acc.assert {fits} {complaint}",
        ]
        if result and False in known:
            variant.alias(result, left if known[0] is False else right)
        elif result:
            lines.append(f"{result} = arith.select {left_is_1}, {right}, {left} : index")
        return lines

    ir.current().defer(print_lines)


def _meet(first: Extent, second: Extent) -> Extent:
    if is_static(second, 1) or _sources(second) <= _sources(first):
        return first
    if is_static(first, 1) or _sources(first) <= _sources(second):
        return second
    if isinstance(first, int) and isinstance(second, int):
        raise located(ValueError, _MISMATCH.format(first, second))

    trace, sources = ir.current(), _sources(first) | _sources(second)
    result: Extent | None = trace.region.recall(sources)
    if result is None:
        result = next((n for n in (first, second) if isinstance(n, int)), None)
        if result is None:
            result = natural(define(int))
            result.sources = sources
        _emit_meeting(first, second, None if isinstance(result, int) else result.name)
        trace.region.known[sources] = result
        trace.meetings.append(sources)
    return result


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(functools.reduce(_meet, extents) for extents in zip(*padded, strict=True))


def _stretch_at_run_time(array: Tracer, shape: Shape) -> Tracer:
    trace, result = ir.current(), define(array.type, shape)
    result.is_ordered = array.is_ordered
    source, target, mlir_type = array.name, result.name, array.mlir_type
    axes = [(_label(old), _label(new)) for old, new in zip(array.shape, shape, strict=True)]
    index, picked, tests = ([trace.define(of) for _ in shape] for of in ("index", "index", "i1"))
    zero, one = convert(0, int).name, convert(1, int).name

    def print_lines(variant: ir.Variant) -> list[str]:
        body, read = [], []
        for (old, new), i, pick, test in zip(axes, index, picked, tests, strict=True):
            is_one = _is_one(variant, old)
            if is_one is False or variant.resolve(str(old)) == variant.resolve(str(new)):
                read.append(i)
            elif is_one:
                read.append(zero)
            else:
                body.append(f"  {test} = arith.cmpi eq, {old}, {one} : index")
                body.append(f"  {pick} = arith.select {test}, {zero}, {i} : index")
                read.append(pick)
        if variant.is_one is None or read == index:
            variant.alias(target, source)
            return []
        extents = ", ".join(str(new) for _, new in axes)
        return [
            f"{target} = acc.backpermute {source} [{extents}] : {mlir_type} -> {mlir_type}"
            f" ({trace.declare(index)}) {{",
            *body,
            f"  acc.yield {', '.join(read)} : {', '.join('index' for _ in read)}",
            "}",
        ]

    trace.defer(print_lines)
    return result


def stretch(operand: Operand, shape: Shape) -> Tracer:
    """Broadcasts to a shape that `broadcast_shapes` has made of the operand's and others."""
    array = as_array(operand)
    added = len(shape) - array.ndim
    is_kept = [
        not is_static(old, 1) or is_static(new, 1)
        for old, new in zip(array.shape, shape[added:], strict=True)
    ]
    if not all(is_kept):
        array = slice_at(array, [None if kept else 0 for kept in is_kept])
    is_kept = [False] * added + is_kept
    kept_shape = tuple(n for n, kept in zip(shape, is_kept, strict=True) if kept)
    if not same_shape(array.shape, kept_shape):
        array = _stretch_at_run_time(array, kept_shape)
    if all(is_kept):
        return array
    return replicate(array, [None if kept else n for n, kept in zip(shape, is_kept, strict=True)])


def stretch_to(operand: Operand, shape: Shape) -> Tracer:
    """Broadcasts to a shape that may not itself be stretched."""
    array = as_array(operand)
    if array.ndim > len(shape):
        raise located(ValueError, f"cannot broadcast rank {array.ndim} to rank {len(shape)}")
    for met, wanted in zip(broadcast_shapes(shape, array.shape), shape, strict=True):
        if not same_extent(met, wanted):
            require(met == wanted, "cannot broadcast the extent {0} to {1}", met, wanted)
    return stretch(array, shape)
