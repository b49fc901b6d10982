"""Computing a traced value while tracing, because Python needs it.

That is possible for what does not depend on the elements of the arguments: on constants, extents,
scalar arguments and captured NumPy arrays alone. The trace is then kept only for the calls on which
those are the same. Plain arithmetic on scalars is evaluated by `conditions`. For all else, the ops
that compute the value are compiled as a program of their own, and run on the CPU.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import acc
from acc import dtypes
from acc._call import interop

from . import ir, printer
from .ir import Op, Region, Value
from .tracer import Extent, Tracer
from .windows import detached

_LOOPS_AND_BRANCHES = ("scf.for", "scf.if")


def follows_from_extents(x: Tracer) -> bool:
    return not x.is_tensor and ir.current().conditions.can_decide(x.value)


def are_equal(first: Extent, second: Extent) -> bool:
    """False also if that cannot be known. The extents need not be in scope."""
    if isinstance(first, int) and isinstance(second, int):
        return first == second
    operands = (n._value if isinstance(n, Tracer) else n for n in (first, second))
    test = detached("cmpi", *operands, predicate="eq")
    return bool(ir.current().conditions.decide(test, with_arguments=True))


class _Slice:
    """What a value is computed from. Of a loop or a branch, it has only the results that matter."""

    def __init__(self, trace: ir.Trace, goal: Value) -> None:
        self._trace = trace
        self.needed: set[Value] = set()
        self.numbers: list[Value] = []
        self.arrays: list[Value] = []
        self._carries: dict[Value, tuple[Op, int]] = {}
        self._bound: set[Value] = set()
        self._ops: set[Op] = set()
        self.is_closed = self._close([goal])

    def _close(self, pending: list[Value]) -> bool:
        for value in pending:
            if value in self.needed:
                continue
            self.needed.add(value)
            if self._trace.conditions.can_decide(value, with_arguments=True):
                self.numbers.append(value)
            elif value in self._trace.captures.hosts:
                self.arrays.append(value)
            elif value in self._carries:
                op, position = self._carries[value]
                pending.append(op.results[position])
            elif value.op:
                if not all(map(_is_finished, value.op.regions)):
                    return False
                pending += self._sources(value.op, value)
            elif value not in self._bound:
                return False
        return True

    def _sources(self, op: Op, result: Value) -> Iterable[Value]:
        self._ops.add(op)
        if op.name not in _LOOPS_AND_BRANCHES:
            return [*op.operands, *(x for each in op.regions for x in each.outer_values())]
        position = op.results.index(result)
        yielded = [each.ops[-1].inputs[position] for each in op.regions]
        if op.name == "scf.if":
            return [*op.inputs, *yielded]
        counter, *carries = op.regions[0].arguments
        self._bound.add(counter)
        self._carries |= {each: (op, k) for k, each in enumerate(carries)}
        return [
            op.inputs[position],
            *yielded,
            *(x for x in op.groups["range"] if isinstance(x, Value)),
        ]

    def ops(self, ops: Sequence[Op]) -> list[Op]:
        return [self._pruned(op) for op in ops if op in self._ops]

    def _pruned(self, op: Op) -> Op:
        if op.name not in _LOOPS_AND_BRANCHES:
            return op
        kept = [k for k, result in enumerate(op.results) if result in self.needed]

        def keep(values: Sequence[Value]) -> list[Value]:
            return [values[k] for k in kept]

        def prune(region: Region) -> Region:
            arguments = (
                region.arguments[:1] + keep(region.arguments[1:]) if region.arguments else []
            )
            end = Op("scf.yield", keep(region.ops[-1].inputs))
            return Region(arguments=arguments, ops=[*self.ops(region.ops), end])

        inputs = keep(op.inputs) if op.name == "scf.for" else op.inputs
        regions = [*map(prune, op.regions)]
        return dataclasses.replace(op, inputs=inputs, results=keep(op.results), regions=regions)


def _is_finished(region: Region) -> bool:
    """The draft of a loop is not."""
    ends = ("acc.yield", "scf.yield", "scf.condition", "tensor.yield")
    return all(each.ops and each.ops[-1].name in ends for each in region.walk())


@functools.lru_cache(maxsize=64)
def _compile(context: Any, source: str) -> Any:
    return acc.function.Options().compile(context, source)


def _run(x: Tracer) -> np.ndarray[Any, Any] | None:
    trace, goal = ir.current(), x.value
    part = _Slice(trace, goal)
    if not part.is_closed:
        return None
    numbers = {x: trace.conditions.decide(x, with_arguments=True) for x in part.numbers}
    ops = [Op("arith.constant", (), [x], (), {"value": n}) for x, n in numbers.items()]
    ops += part.ops([op for region in x.region.lineage() for op in region.ops])
    arrays = [np.asarray(trace.captures.hosts[each]) for each in part.arrays]
    ports = [ir.Port.of(*pair) for pair in zip(part.arrays, (x.dtype for x in arrays), strict=True)]
    if goal.type.extents is None:
        body, goal = Region(ops=[Op("acc.yield", [goal])]), Value(ir.type_of(x.dtype, 0))
        if x.type is int:
            body.ops.insert(0, Op("arith.index_cast", [x.value], [Value(ir.Type("i64"))]))
            body.ops[1].inputs = body.ops[0].results
        ops.append(Op("acc.generate", (), [goal], [body], {}, {"shape": []}))
    source = printer.to_text(ir.Function(ports, ops, [ir.Port.of(goal, x.type)], trace.location))
    inputs = interop.prepare(arrays, "cpu")
    (view,) = inputs.run(_compile(inputs.context, source))
    return np.array(acc.Array(view).on_host())


def value_of(x: Any) -> Any:
    """What a traced value stands for in the call at hand, or None if it depends on data."""
    if type(x) is not Tracer:
        return x
    found = x.number(with_arguments=True)
    if found is not None or (found := _run(x)) is None or x.python_type is np.ndarray:
        return found
    return found.item() if dtypes.is_weak(x.type) or x.python_type is bool else found[()]
