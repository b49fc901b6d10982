"""Copying a finished trace into the current one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import acc
from acc import dtypes
from acc._call.tracing import Traced
from acc._trace import ir
from acc._trace.tracer import Extent, Operand, Tracer
from acc._trace.values import convert, define, emit, natural, shape_in_ir
from acc.primitives.arrays import as_array

Copies: TypeAlias = Sequence[tuple[ir.Value, Operand]]
"""Arrays of a trace, each with its elements from an earlier call."""

_ELEMENTS: dict[tuple[str, bool], dtypes.Type] = {
    (dtypes.spell(of), dtypes.kind(of) == "u"): of for of in (*dtypes.DTYPES, int)
}


def element_type(port: ir.Port) -> dtypes.Type:
    return _ELEMENTS[port.value.type.element, bool(port.attributes.get("acc.unsigned"))]


def _as_parameter(operand: Operand, port: ir.Port) -> Tracer:
    """JAX narrows 64-bit types, and a transform may make an array of a scalar or the reverse."""
    of, wanted = element_type(port), port.value.type
    if wanted.extents is None:
        return convert(operand, of)
    array = as_array(acc.astype(operand, dtypes.strengthen(of)))
    if array.value.type == wanted:
        return array
    static = define(array.type, array.shape)
    static.value.type = wanted
    emit("tensor.cast", [array], [static])
    return static


class _Copier:
    def __init__(self) -> None:
        self.copies: dict[ir.Value, ir.Value] = {}

    def entries(self, entries: Iterable[Any]) -> list[Any]:
        return [self.copies.get(each, each) for each in entries]

    def _declare(self, values: Sequence[ir.Value]) -> list[ir.Value]:
        self.copies.update((value, ir.Value(value.type)) for value in values)
        return self.entries(values)

    def _region(self, region: ir.Region) -> ir.Region:
        arguments = self._declare(region.arguments)
        return ir.Region(arguments=arguments, ops=[*map(self.op, region.ops)], is_open=False)

    def op(self, op: ir.Op) -> ir.Op:
        copy = replace(
            op,
            inputs=self.entries(op.inputs),
            groups={role: self.entries(group) for role, group in op.groups.items()},
            shapes=[*map(self.entries, op.shapes)],
            regions=[*map(self._region, op.regions)],
            results=self._declare(op.results),
        )
        for result in copy.results:
            result.op = copy
        return copy


def replay(
    traced: Traced, lifted: Sequence[int], operands: Sequence[Operand], copies: Copies
) -> list[Tracer]:
    """The results of a trace for other inputs, on whose extents its conditions hold."""
    trace, copier = ir.current(), _Copier()
    trace.location = traced.trace.location  # So that errors name the user's function.
    ports = traced.parameters(lifted)
    inputs = [_as_parameter(*pair) for pair in zip(operands, ports, strict=True)]
    copier.copies.update((port.value, x.value) for port, x in zip(ports, inputs, strict=True))
    given = (n for x in inputs for n in x.shape)
    extents: dict[Any, Extent] = dict(zip(traced.conditions.extents, given, strict=False))
    copier.copies.update((old, convert(new, int).value) for old, new in extents.items())

    at_hand = {array: _as_parameter(copy, ir.Port(array, {})) for array, copy in copies}
    bound = {port.value.op for port in ports}
    trace.region.ops += [copier.op(op) for op in traced.trace.entry.ops if op not in bound]
    for array, copy in at_hand.items():
        trace.append(ir.Op("acc.reuse", [copy.value, copier.copies[array]]))
    trace.meetings |= {frozenset(copier.entries(each)) for each in traced.trace.meetings}

    def extent(entry: ir.Value | int) -> Extent:
        if isinstance(entry, ir.Value) and entry not in extents:
            extents[entry] = natural(Tracer(copier.copies[entry], int, None, trace.region))
        return entry if isinstance(entry, int) else extents[entry]

    def result(port: ir.Port, model: Tracer) -> Tracer:
        shape = tuple(map(extent, shape_in_ir(model)))
        return Tracer(copier.copies[port.value], model.type, shape, trace.region)

    return list(map(result, traced.results, traced.outputs))
