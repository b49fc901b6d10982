"""Tracing a partition, by calling the rule of each of its ops."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node

from acc import dtypes
from acc._call.captures import Captures
from acc._trace import ir, printer, scalars
from acc._trace.conditions import Conditions
from acc._trace.tracer import Extent, Tracer
from acc._trace.values import convert, define, emit, measure, parameter
from acc.locations import Location
from acc.primitives.arrays import as_array
from acc.primitives.slicing import Slicing

from . import ops
from .layouts import Layout, Size, as_size, as_sizes
from .partitioning import Partition, is_repeated
from .roles import Role, Roles, is_item, is_on_host, tensors_of, value_of


@dataclass(eq=False)
class Replayed:
    partition: Partition
    source: str
    inputs: list[Node | Size]
    faults: list[ops.Fault]
    """After the partition's results, the program gives a flag for each: true if all is well."""

    @property
    def device(self) -> torch.device:
        return self.partition.device


class _Replay:
    def __init__(self, partition: Partition, roles: Roles) -> None:
        self.partition, self.roles = partition, roles
        self.inputs: list[Node | Size] = []
        self.flags: dict[ops.Fault, Tracer] = {}
        self._values: dict[Node, Any] = {}
        self._extents: dict[Size, Extent] = {}
        self._axes = ops.Axes()

    def extent(self, size: Size) -> Extent:
        """Products and sums are spelled out, so that the compiler sees what a reshape joins."""
        if isinstance(size, int) or size.is_Integer:
            return int(size)
        if size not in self._extents:
            is_power = size.is_Pow and size.exp.is_Integer and size.exp > 0
            terms = [size.base] * int(size.exp) if is_power else size.args
            if (size.is_Add or size.is_Mul or is_power) and all(x.is_integer for x in terms):
                join = functools.partial(scalars.op, "arith.addi" if size.is_Add else "arith.muli")
                operands = [convert(self.extent(term), int) for term in terms]
                self._extents[size] = functools.reduce(join, operands)
            else:
                self.inputs.append(size)
                self._extents[size] = parameter(int, None)
        return self._extents[size]

    def _shape(self, tensor: torch.Tensor) -> tuple[Extent, ...]:
        return tuple(map(self.extent, as_sizes(tensor.shape)))

    def _declare_array(self, of: dtypes.DType, shape: tuple[Extent, ...]) -> Tracer:
        """Its constant extents are in its type, and it is sliced to the others."""
        given, array = define(of, shape), define(of, shape)
        static = tuple(n if isinstance(n, int) else None for n in shape)
        given.value.type = given.value.type._replace(extents=static)
        ir.current().parameters.append(ir.Port.of(given.value, of))
        emit("tensor.cast", [given], [array])
        measure(array, static)
        return Slicing.of_axes(shape, range(len(shape))).take(array)

    def _declare(self, node: Node) -> Tracer:
        value = value_of(node)
        if not isinstance(value, torch.Tensor):
            self.inputs.append(node)
            return parameter(float if isinstance(value, torch.SymFloat) else int, None)
        of, shape, order = dtypes.as_dtype(value.dtype), self._shape(value), Layout.of(value).order
        self.inputs.append(node)
        if is_on_host(value):
            return as_array(parameter(of, None))
        array = self._declare_array(of, tuple(shape[k] for k in order))
        return self._axes.arrange(array, [order.index(k) for k in range(len(order))])

    def value(self, node: Node) -> Any:
        if node not in self._values:
            if self.roles[node] is Role.SIZE or isinstance(value_of(node), torch.SymInt | int):
                self._values[node] = self.extent(as_size(value_of(node)))
            elif is_repeated(node, self.roles):
                self.compute(node)
            else:
                self._values[node] = self._declare(node)
        return self._values[node]

    def _argument(self, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return list(map(self._argument, given))
        return self.value(given) if isinstance(given, Node) else given

    def _require(self, condition: Tracer, fault: ops.Fault) -> None:
        holds = condition.all()
        self.flags[fault] = self.flags[fault] & holds if fault in self.flags else holds

    def compute(self, node: Node) -> None:
        if is_item(node):
            self._values[node] = self.value(node.args[0])[node.args[1]]
            return
        rule, tensors = ops.RULES[node.target], tensors_of(node)
        given = (None, *node.args[1:]) if rule.ignores_first else node.args
        arguments = self._argument(given)
        keywords = {name: self._argument(each) for name, each in node.kwargs.items()}
        shapes = [self._shape(tensor) for tensor in tensors]
        types = [dtypes.as_dtype(tensor.dtype) for tensor in tensors]
        out = ops.Result(node, shapes[0], types[0], self._require, self._axes)
        # In `explain`, this names the op and gives its number in the partition.
        ir.current().location = Location(str(node.target.overloadpacket), len(self._values), 1)
        found = rule.function(out, *arguments, **keywords)
        is_single = isinstance(value_of(node), torch.Tensor)
        results = list(map(ops.settle, [found] if is_single else found, shapes, types))
        self._values[node] = results[0] if is_single else results

    def results(self) -> list[Tracer]:
        """Each has its axes in the order in which PyTorch expects them in memory."""
        stored = [
            self._axes.arrange(self._values[node], Layout.of(value_of(node)).long_order)
            for node in self.partition.results
        ]
        return [*stored, *map(as_array, self.flags.values())]


def replay(partition: Partition, roles: Roles) -> Replayed:
    """The text has no names from the graph, so equal partitions get equal texts."""
    state, location = _Replay(partition, roles), Location("partition", 1, 1)
    with ir.tracing(replay, Captures(), Conditions()) as trace:
        trace.location = location
        for node in partition.own:
            state.compute(node)
        ports = [ir.Port.of(each.value, each.type) for each in state.results()]
    source = printer.to_text(ir.Function(trace.parameters, trace.entry.ops, ports, location))
    return Replayed(partition, source, state.inputs, list(state.flags))
