"""What becomes of each node of a graph, and why PyTorch runs those that it does."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

from acc import dtypes
from acc._trace.values import MAX_RANK

from . import ops
from .layouts import Layout, as_size, count_hint

aten = torch.ops.aten

_DTYPES = {getattr(torch, dtypes.name(each)) for each in dtypes.DTYPES if dtypes.kind(each) != "c"}
_SYMBOLIC = torch.SymInt, torch.SymFloat, torch.SymBool
_READS_STORAGE = aten.as_strided, aten.as_strided_copy, aten.as_strided_scatter


class Role(enum.Enum):
    INPUT = enum.auto()
    SIZE = enum.auto()
    """An integer that follows from the sizes of the inputs. It is computed where it is needed."""
    VIEW = enum.auto()
    """Each partition that reads it has a copy of the op. For PyTorch it is new strides."""
    COMPILED = enum.auto()
    PYTORCH = enum.auto()


def value_of(node: Node) -> Any:
    """A fake tensor, a number or a list of those."""
    return node.meta.get("val")


def tensors_of(node: Node) -> list[torch.Tensor]:
    return [x for x in tree_leaves(value_of(node)) if isinstance(x, torch.Tensor)]


def is_item(node: Node) -> bool:
    """Whether it picks one of the results of an op."""
    return node.target is operator.getitem


def _integers_of(value: Any) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each with the method and the arguments that ask the value for it."""
    if isinstance(value, torch.SymInt):
        yield value, ()
    elif isinstance(value, torch.Tensor) and value.layout == torch.strided:
        yield from ((n, ("size", k)) for k, n in enumerate(value.shape))
        yield from ((n, ("stride", k)) for k, n in enumerate(value.stride()))
        yield value.storage_offset(), ("storage_offset",)


def _exposes_storage(node: Node) -> bool:
    return any(
        getattr(user.target, "overloadpacket", None) in _READS_STORAGE
        or ((is_item(user) or getattr(user.target, "is_view", False)) and _exposes_storage(user))
        for user in node.users
    )


class Roles:
    def __init__(self, graph: Graph) -> None:
        self.nodes: list[Node] = list(graph.nodes)
        self.symbols: dict[Any, tuple[Node, tuple[Any, ...]]] = {}
        """For each symbol, an input and the question to which that answers with its value."""
        self.reasons: dict[Node, str] = {}
        self._roles: dict[Node, Role] = {}
        inputs = graph.find_nodes(op="placeholder")
        for node in sorted(inputs, key=lambda x: isinstance(value_of(x), torch.Tensor)):
            for number, question in _integers_of(value_of(node)):
                if getattr(size := as_size(number), "is_Symbol", False) and number.node.has_hint():
                    self.symbols.setdefault(size, (node, question))
        for node in self.nodes:
            self._roles[node] = self._choose(node)

    def __getitem__(self, node: Node) -> Role:
        return self._roles[node]

    def operands(self, node: Node) -> list[Node]:
        """The nodes whose elements it needs."""
        rule = ops.RULES.get(node.target) if self[node] is not Role.PYTORCH else None
        found: list[Node] = []
        arguments = node.args[1:] if rule and rule.ignores_first else node.args
        torch.fx.map_arg((arguments, node.kwargs), found.append)
        return [x for x in dict.fromkeys(found) if self[x] is not Role.SIZE]

    def base(self, node: Node) -> Node:
        """The node whose memory it shares."""
        while self[node] is Role.VIEW:
            node = node.args[0]
        return node

    def _is_known(self, value: Any) -> bool:
        """Whether its sizes follow from those of the inputs."""
        return all(
            isinstance(size := as_size(number), int)
            or (size.free_symbols <= self.symbols.keys() and number.node.has_hint())
            for number, _ in _integers_of(value)
        )

    def _choose(self, node: Node) -> Role:
        if node.op in ("placeholder", "get_attr"):
            return Role.INPUT
        if node.op != "call_function":
            return Role.PYTORCH
        if isinstance(value := value_of(node), torch.SymInt) and self._is_known(value):
            return Role.SIZE
        if type(value) is int and node.target in (aten.sym_size.int, aten.sym_numel.default):
            return Role.SIZE
        if is_item(node):
            role = self[node.args[0]]
            return Role.PYTORCH if role is Role.INPUT else role
        if reason := self._obstacle(node):
            self.reasons[node] = reason
            return Role.PYTORCH
        return Role.VIEW if ops.RULES[node.target].is_view else Role.COMPILED

    def _obstacle(self, node: Node) -> str | None:
        if (rule := ops.RULES.get(node.target)) is None:
            return ops.why_absent(node.target)
        results, given = tensors_of(node), [value_of(x) for x in node.all_input_nodes]
        operands = [x for x in given if isinstance(x, torch.Tensor)]
        if not results or not all(isinstance(x, (torch.Tensor, int, *_SYMBOLIC)) for x in given):
            return "its types are not known"
        if not all(map(self._is_known, [*results, *given])):
            return "a size depends on data"
        for tensor in [*results, *operands]:
            if reason := _obstacle_in(tensor, results[0].device):
                return reason
        if not all(map(count_hint, results if rule.skips_empty else [*results, *operands])):
            return "a tensor is empty"
        if node.kwargs.get("pin_memory"):
            return "it pins memory"
        if not rule.is_view and _exposes_storage(node):
            layouts = map(Layout.of, results)
            if not all(each.is_dense and each.offset == 0 for each in layouts):
                return "as_strided reads the memory around its result"
        arguments, keywords = torch.fx.map_arg((node.args, node.kwargs), value_of)
        return rule.unless(*arguments, **keywords) if rule.unless else None


def _obstacle_in(tensor: torch.Tensor, device: torch.device) -> str | None:
    if tensor.dtype not in _DTYPES:
        return f"the rules do not cover {tensor.dtype}"
    if tensor.layout != torch.strided or tensor.is_neg():
        return "a tensor is sparse or lazily negated"
    if tensor.ndim > MAX_RANK:
        return f"a tensor has over {MAX_RANK} axes"
    if tensor.device.type not in ("cpu", "cuda"):
        return f"acc does not run on {tensor.device.type}"
    if tensor.device != device and not is_on_host(tensor):
        return "it crosses devices"
    return None


def is_on_host(tensor: torch.Tensor) -> bool:
    """Whether it is a scalar that a program for any device takes by value."""
    return bool(tensor.ndim == 0 and tensor.is_cpu)
