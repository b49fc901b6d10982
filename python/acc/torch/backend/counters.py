"""Advancing all of a graph's counters at once, such as the one that each batch norm has."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import Graph, Node

from .roles import value_of

aten = torch.ops.aten


def _step_of(update: Node) -> int | None:
    """The n of `counter += n`, if the graph has no other use for either value."""
    counter, total = update.args[:2]
    if getattr(total, "target", None) is not aten.add.Tensor or total.kwargs or update.users:
        return None
    is_alone = {*counter.users} == {total, update} and len(total.users) == 1
    is_counter = counter.op == "placeholder" and value_of(counter).dtype == torch.int64
    first, step = total.args[:2]
    return step if is_alone and is_counter and first is counter and type(step) is int else None


def merge_counters(graph: Graph) -> None:
    """Each would otherwise take a launch of its own, and then a copy."""
    groups: dict[Any, list[Node]] = {}
    for update in graph.find_nodes(op="call_function", target=aten.copy_.default):
        if (step := _step_of(update)) is not None:
            counter, total = update.args[:2]
            groups.setdefault((step, value_of(counter).device), []).append(counter)
            graph.erase_node(update)
            graph.erase_node(total)
    with graph.inserting_before(graph.output_node()):
        for (step, _), counters in groups.items():
            merged = graph.call_function(aten._foreach_add_.Scalar, (counters, step))
            merged.meta["val"] = [*map(value_of, counters)]
