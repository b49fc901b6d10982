"""Storing the images of a convolutional network with their channels last.

Tensor cores need that order, so cuDNN transposes any other operand and result of a convolution. A
program can store its results in either order. So this gives the convolutions, and the ops between
them, images with channels last. All other ops and the graph's outputs get a copy in the original
order, which fuses into the program that computes the image. Weights get a copy with channels last,
which serves the backward pass too.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import Graph, Node

from . import ops
from .roles import is_item, value_of

aten = torch.ops.aten

_CONVOLUTIONS = {aten.convolution.default: 1, aten.convolution_backward.default: 2}
"""How many of the first arguments are images. The weights follow them."""
_POOLS = {
    aten.avg_pool2d.default,
    aten.avg_pool2d_backward.default,
    aten.max_pool2d_with_indices.default,
    aten.max_pool2d_with_indices_backward.default,
}

_FEW_CHANNELS = 64


def _is_image(value: Any) -> bool:
    """Whether it has its channels first, and the other order would differ."""
    if not isinstance(value, torch.Tensor) or value.ndim != 4:
        return False
    if not all(isinstance(n, int) for n in (*value.shape, *value.stride())):
        return False
    return bool(
        value.is_contiguous() and not value.is_contiguous(memory_format=torch.channels_last)
    )


def _pays(graph: Graph) -> bool:
    """These are the cases in which Inductor changes the order, for training on a GPU."""
    nodes = graph.find_nodes(op="call_function", target=aten.convolution.default)
    weights = [value_of(node.args[1]) for node in nodes]
    if not all(isinstance(n, int) for each in weights for n in each.shape):
        return False
    for node, each in zip(nodes, weights, strict=True):
        is_grouped = node.args[-1] > 1 and each.shape[1] > 1
        narrows = 2 * each.shape[0] <= each.shape[1] and each.shape[2] > 1
        if each.ndim != 4 or each.dtype == torch.float64 or is_grouped or narrows:
            return False
    return any(max(each.shape[:2]) > _FEW_CHANNELS for each in weights)


class _Reordering:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._reordered: set[Node] = set()
        self._copies: dict[Node, Node] = {}
        """Each image in its other order."""

    def _mark(self, node: Node) -> None:
        if _is_image(value := value_of(node)):
            node.meta["val"] = value.contiguous(memory_format=torch.channels_last)
            self._reordered.add(node)

    def _swap_order(self, user: Node, image: Node) -> None:
        if image not in self._copies:
            is_last = image not in self._reordered
            order = torch.channels_last if is_last else torch.contiguous_format
            with self._graph.inserting_before(user):
                copy = self._graph.call_function(
                    aten.clone.default, (image,), {"memory_format": order}
                )
            copy.meta = {**image.meta, "val": value_of(image).contiguous(memory_format=order)}
            self._copies[image] = copy
        user.replace_input_with(image, self._copies[image])

    def _visit_library(self, node: Node, images: list[Node]) -> None:
        """Its result has the order of its images. A pool also orders its indices so."""
        for image in images:
            if image not in self._reordered and _is_image(value_of(image)):
                self._swap_order(node, image)
        items = [x for x in node.users if is_item(x) and (x.args[1] == 0 or node.target in _POOLS)]
        for result in items or [node]:
            self._mark(result)

    def visit(self, node: Node) -> None:
        given = [x for x in node.all_input_nodes if x in self._reordered]
        if given and node.target is aten.alias.default:
            # Autograd saves a result through an alias, which need not have the original order.
            node.replace_all_uses_with(given[0], lambda user: user.op != "output")
        if node.target in _CONVOLUTIONS:
            images = list(dict.fromkeys(node.args[: _CONVOLUTIONS[node.target]]))
            if any(x in given or _is_image(value_of(x)) for x in images):
                self._visit_library(node, [*images, node.args[_CONVOLUTIONS[node.target]]])
        elif given and node.target in _POOLS:
            self._visit_library(node, node.all_input_nodes)
        elif given and (rule := ops.RULES.get(node.target)) and not rule.is_view:
            self._mark(node)
        else:
            for image in given:
                self._swap_order(node, image)


def store_channels_last(graph: Graph) -> None:
    if _pays(graph):
        reordering = _Reordering(graph)
        for node in list(graph.nodes):
            reordering.visit(node)
        graph.eliminate_dead_code()
