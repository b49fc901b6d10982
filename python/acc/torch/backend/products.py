"""Padding large matrix products, so that each row in memory is a multiple of 16 bytes.

cuBLAS has no fast kernel for any other, such as an output layer of 50,257 words. The operands get
zeros, and the result is sliced and given its original strides. Those ops join the programs on each
side of the product. An operand is padded once for all its products, forward and backward.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.fx import Graph, Node

from .layouts import as_size, count_hint, hint
from .roles import value_of

aten = torch.ops.aten

_PRODUCTS = aten.mm.default, aten.addmm.default, aten.bmm.default, aten.baddbmm.default
"""Their last two arguments are the factors, and one before those is added."""

_DEVICE = "cuda"
_ALIGNMENT = 16
_LEAST_WORK = 2**30
"""In multiplications. Fewer take about as long as the launch of a copy."""
_LEAST_WORK_PER_BYTE = 32
"""For each byte that is padded or sliced, in case no program takes that in."""

Widths = tuple[int, int]
"""How many rows and columns a matrix gains."""


def _uses_tensor_cores(value: torch.Tensor) -> bool:
    if value.device.type != _DEVICE or value.layout != torch.strided:
        return False
    if value.dtype == torch.float32:
        return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")
    return value.dtype in (torch.float16, torch.bfloat16)


def _has_hints(value: torch.Tensor) -> bool:
    return all(isinstance(n, int) or n.node.has_hint() for n in (*value.shape, *value.stride()))


def _is_by_columns(value: torch.Tensor) -> bool:
    return hint(value.stride(-2)) == 1 and hint(value.stride(-1)) != 1


def _shortfall(value: torch.Tensor, axis: int) -> int:
    extent = as_size(value.shape[axis])
    return -extent % (_ALIGNMENT // value.itemsize) if isinstance(extent, int) and extent > 1 else 0


def _choose_widths(product: Node) -> list[Widths] | None:
    """For the factors and the result. An extent matters only if it is innermost in one of them."""
    values = left, right, result = [*map(value_of, [*product.args[-2:], product])]
    if not all(_uses_tensor_cores(each) and _has_hints(each) for each in values):
        return None
    rows = _shortfall(left, -2) if _is_by_columns(left) else 0
    depth = _shortfall(left, -1) if _is_by_columns(right) or not _is_by_columns(left) else 0
    columns = _shortfall(right, -1)
    widths = [(rows, depth), (depth, columns), (rows, columns)]
    copied = [count_hint(x) for x, each in zip(values, widths, strict=True) if any(each)]
    work = math.prod(map(hint, (*result.shape, left.shape[-1])))
    pays = work >= max(_LEAST_WORK, _LEAST_WORK_PER_BYTE * sum(copied) * result.itemsize)
    return widths if copied and pays else None


def _swapped_axes(node: Node) -> tuple[int, ...]:
    *batch, rows, columns = range(value_of(node).ndim)
    return *batch, columns, rows


def _is_transpose(node: Node) -> bool:
    if node.target is aten.permute.default:
        return tuple(node.args[1]) == _swapped_axes(node)
    return node.target is aten.t.default


def _grown(value: torch.Tensor, widths: Widths) -> torch.Tensor:
    gains = [*[0] * value.ndim, *widths][len(widths) :]
    return value.new_empty([n + gain for n, gain in zip(value.shape, gains, strict=True)])


class _Padding:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._added: dict[tuple[Any, ...], Node] = {}

    def _add(self, value: torch.Tensor, target: Any, first: Node, *others: Any) -> Node:
        """Equal ops are one node."""
        if (key := (target, first, *others)) not in self._added:
            self._added[key] = self._graph.call_function(target, (first, *others))
            self._added[key].meta = {**first.meta, "val": value}
        return self._added[key]

    def _transpose(self, node: Node) -> Node:
        return self._add(value_of(node).mT, aten.permute.default, node, _swapped_axes(node))

    def _pad(self, node: Node, widths: Widths) -> Node:
        sides = (0, widths[1], 0, widths[0])[: 2 * value_of(node).ndim]
        return self._add(_grown(value_of(node), widths), aten.constant_pad_nd.default, node, sides)

    def _pad_factor(self, node: Node, widths: Widths) -> Node:
        """It keeps its order in memory, and shares the copy with its transposes."""
        if not any(widths):
            return node
        is_swapped = False
        while _is_transpose(node):
            node, is_swapped = node.args[0], not is_swapped
        if _is_by_columns(value_of(node)):
            node, is_swapped = self._transpose(node), not is_swapped
        if is_swapped:
            return self._transpose(self._pad(node, (widths[1], widths[0])))
        return self._pad(node, widths)

    def _pad_addend(self, node: Node, widths: Widths) -> Node:
        """It is still broadcast along an axis that it lacks, or that has length 1."""
        extents = [1, 1, *map(hint, value_of(node).shape)][-2:]
        rows, columns = (0 if n == 1 else gain for n, gain in zip(extents, widths, strict=True))
        return self._pad(node, (rows, columns)) if rows or columns else node

    def _cut(self, node: Node, widths: Widths, original: torch.Tensor) -> Node:
        for axis, gain in zip((-2, -1), widths, strict=True):
            if gain:
                part = original.ndim + axis, 0, hint(original.shape[axis])
                value = aten.slice.Tensor(value_of(node), *part)
                node = self._add(value, aten.slice.Tensor, node, *part)
        has_gaps = widths[1] or (widths[0] and original.ndim > 2)
        return self._add(original, aten.clone.default, node) if has_gaps else node

    def replace(self, product: Node, left: Widths, right: Widths, result: Widths) -> None:
        with self._graph.inserting_before(product):
            addends = [self._pad_addend(each, result) for each in product.args[:-2]]
            factors = map(self._pad_factor, product.args[-2:], (left, right))
            padded = self._graph.call_function(product.target, (*addends, *factors), product.kwargs)
            padded.meta = {**product.meta, "val": _grown(value_of(product), result)}
            product.replace_all_uses_with(self._cut(padded, result, value_of(product)))
        self._graph.erase_node(product)


def pad_products(graph: Graph) -> None:
    padding = _Padding(graph)
    for node in list(graph.nodes):
        if node.target in _PRODUCTS and (widths := _choose_widths(node)):
            padding.replace(node, *widths)
