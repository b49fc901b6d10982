"""Slices that move with a loop's counter but keep their length, as `x[i : i + k]` does.

Python clips a slice at the ends of the array, so its length would depend on the counter. But if it
stays inside on every turn in the call at hand, the length is a constant, and the trace is kept for
the calls on which that holds.
"""

from __future__ import annotations

from collections import Counter

from . import ir
from .ir import Op, Value
from .tracer import Extent, Tracer


def note_counter(counter: Tracer, start: Tracer, stop: Tracer) -> None:
    """In the current region it lies in `range(start, stop)`."""
    ir.current().region.known["range", counter.value] = start.value, stop.value


def detached(name: str, *operands: Value | int, **attributes: object) -> Value:
    """An op on indices that is in no region, and serves only to be decided."""
    inputs = [detached("constant", value=x) if isinstance(x, int) else x for x in operands]
    result = Value(ir.BOOL if name == "cmpi" else ir.INDEX)
    result.op = Op(f"arith.{name}", inputs, [result], (), attributes)
    return result


def _is_fixed(value: Value) -> bool:
    return ir.current().conditions.can_decide(value, with_arguments=True)


def _number(value: Value) -> int:
    return int(ir.current().conditions.decide(value, with_arguments=True) or 0)


def _terms(value: Value, depth: int = 8) -> list[tuple[Value, Value]]:
    """It as a sum of products, in each of which the first factor is fixed."""
    op, one = value.op, detached("constant", value=1)
    if (
        depth
        and op
        and not _is_fixed(value)
        and op.name in ("arith.addi", "arith.subi", "arith.muli")
    ):
        first, second = op.inputs
        if op.name == "arith.addi":
            return _terms(first, depth - 1) + _terms(second, depth - 1)
        if op.name == "arith.subi":
            negated = ((detached("subi", 0, k), x) for k, x in _terms(second, depth - 1))
            return [*_terms(first, depth - 1), *negated]
        factor, rest = (first, second) if _is_fixed(first) else (second, first)
        if _is_fixed(factor):
            return [(detached("muli", factor, k), x) for k, x in _terms(rest, depth - 1)]
    return [(one, value)]


def _extreme(value: Value, is_max: bool) -> Value | None:
    """A fixed bound on it over all turns."""
    total = detached("constant", value=0)
    for factor, x in _terms(value):
        bound: Value | None = x
        if not _is_fixed(x):
            if (span := ir.current().region.recall(("range", x))) is None:
                return None
            is_last = is_max == (_number(factor) > 0)
            bound = _extreme(detached("subi", span[1], 1) if is_last else span[0], is_last)
        if bound is None:
            return None
        total = detached("addi", total, detached("muli", factor, bound))
    return total


def length(start: Tracer, stop: Tracer, extent: Extent) -> int | None:
    """That of `[start:stop]`, if it moves, stays inside, and has the same on each turn."""
    size = detached("constant", value=extent) if isinstance(extent, int) else extent.value
    terms = _terms(detached("subi", stop.value, start.value), depth=9)
    moving = [{x for _, x in _terms(each.value) if not _is_fixed(x)} for each in (start, stop)]
    if not moving[0] or moving[0] != moving[1] or not _is_fixed(size):
        return None
    least, most = _extreme(start.value, is_max=False), _extreme(stop.value, is_max=True)
    if least is None or most is None:
        return None
    slopes, fixed = Counter[Value](), detached("constant", value=0)
    for factor, x in terms:
        if _is_fixed(x):
            fixed = detached("addi", fixed, detached("muli", factor, x))
        else:
            slopes[x] += _number(factor)
    tests = (
        detached("cmpi", 0, least, predicate="sle"),
        detached("cmpi", most, size, predicate="sle"),
    )
    if any(slopes.values()) or not all(map(_number, tests)):
        return None
    return max(_number(fixed), 0)
