"""Subscripts by a mask of an array's whole shape.

In `x[m] = f(x[m], y[m])`, NumPy packs the chosen elements and then unpacks the results. If `f`
works by element and cannot fail, that equals `x[...] = where(m, f(x, y), x)`, which is one map.
"""

from __future__ import annotations

import dataclasses

from acc._trace import ir, places
from acc._trace.tracer import Tracer
from acc._trace.values import lift, shape_in_ir
from acc.primitives import arrays

from .views import ravel

_MAY_FAIL = {"acc.guard", "acc.index", "acc.mod", "scf.while", "scf.for"}
_MAY_FAIL |= {f"arith.{name}" for name in ("divsi", "divui", "floordivsi", "remsi", "remui")}


def select(array: Tracer, mask: Tracer) -> Tracer:
    """`array[mask]`. All that one mask selects have one extent."""
    region = ir.current().region
    chosen = lift(arrays.filter(lambda pair: pair[0], (ravel(mask), ravel(array)))[1])
    chosen.extents = region.recall(("count", mask.value)) or chosen.shape
    region.known["count", mask.value] = chosen.shape
    region.known["selected", mask.value, chosen.value] = places.copy(array)
    return chosen


def _is_total(op: ir.Op) -> bool:
    """Whether it is a map of vectors that gives a value for any elements."""
    inner = (x for region in op.regions for each in region.walk() for x in each.ops)
    return op.name in ("acc.map", "acc.zip_with") and not any(
        x.name in _MAY_FAIL or any(x.shapes) for x in inner
    )


def spread(values: Tracer, mask: Tracer) -> Tracer | None:
    """An array of which the mask selects these values, if maps of what it selects give them."""
    trace, maps, pending = ir.current(), set(), [values.value]
    wholes: dict[ir.Value, ir.Value] = {}
    for value in pending:
        if (whole := trace.region.recall(("selected", mask.value, value))) is not None:
            wholes[value] = whole.value
        elif value.op is None or not _is_total(value.op):
            return None
        elif value.op not in maps:
            maps.add(value.op)
            pending += value.op.inputs
    for op in [op for region in trace.region.lineage() for op in region.ops if op in maps]:
        for each in op.results:
            wholes[each] = ir.Value(each.type._replace(extents=(None,) * mask.ndim))
        inputs, results = ([wholes[x] for x in group] for group in (op.inputs, op.results))
        shapes = [shape_in_ir(mask)] * len(inputs)
        trace.append(dataclasses.replace(op, inputs=inputs, results=results, shapes=shapes))
        op.name = "acc.zip_with" if len(inputs) > 1 else op.name  # No check then keeps it alive.
    return Tracer(wholes[values.value], values.type, mask.shape, trace.region)
