"""The Python function that runs a graph: calls of our programs, and of PyTorch's ops.

It is built as another FX graph, whose generated code frees each tensor after its last use.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.graph import _BoxedCodeGen
from torch.utils._sympy.printers import PythonPrinter

from acc import _native
from acc._bridge.torch.launch import allocator, launch

from .casts import Casts
from .layouts import Layout, Size, as_size
from .ops import Fault
from .replay import Replayed
from .roles import Role, Roles, value_of

aten = torch.ops.aten

_reinterpret = torch._C._dynamo.guards._reinterpret_tensor

_DIRECT = {
    getattr(aten, name).default: getattr(torch, name)
    for name in ("addmm", "bmm", "convolution", "mm")
}
"""These bindings parse their arguments faster than `torch.ops` does."""


def with_strides(tensor: torch.Tensor, strides: Sequence[int]) -> torch.Tensor:
    """The tensor itself if its elements lie so, and otherwise a copy."""
    axes = zip(tensor.shape, tensor.stride(), strides, strict=True)
    if all(n == 1 or found == wanted for n, found, wanted in axes):
        return tensor
    copy = tensor.new_empty_strided(tensor.shape, strides)
    distinct = tuple(slice(None if stride else 1) for stride in strides)
    copy[distinct] = tensor[distinct]
    return copy


def view(base: torch.Tensor, expected: tuple[int, ...], *layout: Any) -> torch.Tensor:
    """A whole chain of views in one step. Now and then, PyTorch infers wrong strides for an op."""
    return _reinterpret(
        base if base.stride() == expected else with_strides(base, expected), *layout
    )


def _check(fault: Fault, is_well: torch.Tensor) -> None:
    """A GPU reports the fault later, as it does in eager mode, so the host does not wait."""
    if is_well.is_cuda:
        torch._assert_async(is_well, fault.message)
    elif not is_well:
        raise fault.error(fault.message)


def _named(name: str, function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """A partial application, with the name that FX needs for its code."""
    bound = functools.partial(function, *arguments)
    vars(bound).update(__name__=name, __module__=__name__)
    return bound


_unchecked_view = _named("reinterpret", _reinterpret)
"""For the results of programs, whose strides are certain."""


def _fastest(target: Any) -> Any:
    """An op of PyTorch's, without the Python around it."""
    if type(target) is not torch._ops.OpOverload:
        return target
    return _DIRECT.get(target) or _named(target.overloadpacket.__name__, target._op)


def _formula(size: Size, symbols: Sequence[Size]) -> Callable[..., int]:
    text = f"lambda {', '.join(map(str, symbols))}: {PythonPrinter().doprint(size)}"
    return _named("size", eval(text, {"math": math, "torch": torch}))


class _Assembler:
    def __init__(self, roles: Roles) -> None:
        self.roles, self.graph = roles, Graph()
        self._values: dict[Node, Any] = {}
        self._results: dict[Node, Node] = {}
        """The arrays that programs have filled."""
        self._operands: dict[Node, Node] = {}
        """Tensors with their axes in the order in which programs take them."""
        for node in roles.nodes:
            if roles[node] is Role.INPUT:
                self._values[node] = self.graph.create_node(node.op, node.target, name=node.name)
        # Asked first, so that no question keeps a tensor alive.
        self._sizes = {
            symbol: self._ask(self._values[node], *question)
            for symbol, (node, question) in roles.symbols.items()
        }

    def _ask(self, value: Node, method: str | None = None, *arguments: Any) -> Node:
        return self.graph.call_method(method, (value, *arguments)) if method else value

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Node:
        return self.graph.call_function(function, arguments)

    def _size(self, size: Size) -> Any:
        if isinstance(size, tuple):
            return tuple(map(self._size, size))
        if isinstance(size, int) or size.is_Integer:
            return int(size)
        if size not in self._sizes:
            symbols = sorted(size.free_symbols, key=str)
            self._sizes[size] = self._call(_formula(size, symbols), *map(self._size, symbols))
        return self._sizes[size]

    def _value(self, node: Node) -> Any:
        if self.roles[node] is Role.SIZE:
            return self._size(as_size(value_of(node)))
        if node not in self._values:
            self._values[node] = self._result(node) if node in self._results else self._view(node)
        return self._values[node]

    def _result(self, node: Node) -> Node:
        """Autograd forbids updating an output that is a view, but does not see this as one."""
        tensor, layout = self._results[node], Layout.of(value_of(node))
        if layout.long_order != tuple(range(len(layout.shape))):
            sizes = self._size((layout.shape, layout.result_strides))
            tensor = self._call(_unchecked_view, tensor, *sizes, 0)
        if layout.is_dense:
            return tensor
        return self._call(with_strides, tensor, self._size(layout.strides))

    def _view(self, node: Node) -> Node:
        base = self.roles.base(node)
        whole, part = Layout.of(value_of(base)), Layout.of(value_of(node))
        sizes = self._size((part.shape, part.strides, part.offset - whole.offset))
        if base in self._results and whole.is_dense:
            return self._call(_unchecked_view, self._results[base], *sizes)
        return self._call(view, self._value(base), self._size(whole.strides), *sizes)

    def _input(self, given: Node | Size) -> Any:
        if not isinstance(given, Node):
            return self._size(given)
        if not isinstance(fake := value_of(given), torch.Tensor):
            value = self._value(given)
            return self._call(int, value) if isinstance(fake, torch.SymBool) else value
        layout = Layout.of(fake)
        if given in self._results and layout.long_order == layout.order:
            return self._results[given]
        if not layout.is_transposed:
            return self._value(given)
        if given not in self._operands:
            self._operands[given] = self._ask(self._value(given), "permute", layout.order)
        return self._operands[given]

    def _empty(self, shape: tuple[Size, ...], dtype: torch.dtype, device: torch.device) -> Node:
        if all(isinstance(n, int) for n in shape):
            return self._call(_named("empty", allocator(shape, dtype, device)))
        keywords = {"dtype": dtype, "device": device}
        return self.graph.call_function(torch.empty, (self._size(shape),), keywords)

    def _allocate(self, node: Node) -> Node:
        value = value_of(node)
        return self._empty(Layout.of(value).long_shape, value.dtype, value.device)

    def add_program(self, step: Replayed, program: _native.Program) -> None:
        inputs = tuple(map(self._input, step.inputs))
        arrays = {node: self._allocate(node) for node in step.partition.results}
        flags = {fault: self._empty((), torch.bool, step.device) for fault in step.faults}
        self._call(_named("launch", launch, program), inputs, (*arrays.values(), *flags.values()))
        for fault, flag in flags.items():
            self._call(_named("check", _check, fault), flag)
        self._results.update(arrays)

    def add_casts(self, nodes: list[Node]) -> None:
        sources = [self._value(node.args[0]) for node in nodes]
        self._results.update({node: self._allocate(node) for node in nodes})
        self._call(torch._foreach_copy_, [*map(self._value, nodes)], sources)

    def add_op(self, node: Node) -> None:
        arguments, keywords = torch.fx.map_arg((node.args, node.kwargs), self._value)
        target = _fastest(node.target)
        self._values[node] = self.graph.create_node(node.op, target, arguments, keywords, node.name)

    def add_updates(self, nodes: list[Node]) -> None:
        """A GPU makes all the copies of one dtype in a few launches."""
        groups: dict[Any, list[Node]] = {}
        for node in nodes:
            self._values[node] = self._value(node.args[0])
            groups.setdefault((value_of(node).device, value_of(node).dtype), []).append(node)
        for group in groups.values():
            targets, sources = ([self._value(node.args[k]) for node in group] for k in (0, 1))
            self._call(torch._foreach_copy_, targets, sources)


def _is_update(step: Node | Replayed | Casts, roles: Roles) -> bool:
    """Whether it copies one of our results into an input, and so commutes with others that do."""
    if not isinstance(step, Node) or step.target is not aten.copy_.default or len(step.args) != 2:
        return False
    target, source = step.args
    is_ours = isinstance(source, Node) and roles[roles.base(source)] is Role.COMPILED
    return is_ours and roles[target] is Role.INPUT


def assemble(
    module: GraphModule,
    roles: Roles,
    steps: Sequence[Node | Replayed | Casts],
    programs: Mapping[Replayed, _native.Program],
) -> Callable[[list[Any]], Any]:
    assembler = _Assembler(roles)
    for are_updates, run in itertools.groupby(steps, lambda step: _is_update(step, roles)):
        if are_updates:
            assembler.add_updates(list(run))
            continue
        for step in run:
            if isinstance(step, Replayed):
                assembler.add_program(step, programs[step])
            elif isinstance(step, Casts):
                assembler.add_casts(step.nodes)
            else:
                assembler.add_op(step)
    assembler.graph.set_codegen(_BoxedCodeGen())
    forward: Callable[[list[Any]], Any] = GraphModule(module, assembler.graph).forward
    return forward
