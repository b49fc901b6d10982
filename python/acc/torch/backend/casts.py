"""Making many small casts in one call, such as those of the weights under autocast.

A cast that fuses with nothing would take a launch of its own, which costs the host more time than
the GPU. PyTorch copies a whole list of tensors in a few launches. So such a cast moves up to the
ones before it if its operand exists by then, and else they move down to it if none has been read.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch.fx import Node

from .layouts import Layout, count_hint
from .partitioning import Partition, has_effects
from .roles import Role, Roles, value_of

_MOST_ELEMENTS = 2**25
"""In one call. This bounds the memory that is taken earlier, or freed later."""


@dataclass(eq=False)
class Casts:
    """They have one device and one pair of dtypes, and each keeps its operand's strides."""

    nodes: list[Node]


Step: TypeAlias = Node | Partition | Casts


def _lone_cast(step: Step, roles: Roles) -> Node | None:
    if not isinstance(step, Partition) or len(step.own) != 1:
        return None
    node = step.own[0]
    if node.target is not torch.ops.aten._to_copy.default:
        return None
    given, result = value_of(node.args[0]), value_of(node)
    layout = Layout.of(given)
    is_plain = layout.is_dense and layout.strides == Layout.of(result).strides
    are_floats = given.is_floating_point() and result.is_floating_point()
    stays_put = roles[roles.base(node.args[0])] is not Role.COMPILED
    return node if is_plain and are_floats and stays_put and given.device == result.device else None


def _reads(step: Step, roles: Roles) -> set[Node]:
    if isinstance(step, Casts):
        return set()  # None of their operands is a cast.
    nodes = step.own if isinstance(step, Partition) else [step]
    return {roles.base(x) for node in nodes for x in node.all_input_nodes}


def _join(node: Node, group: Casts, steps: list[Step], roles: Roles) -> bool:
    """Says whether it could."""
    if sum(count_hint(value_of(x)) for x in [*group.nodes, node]) > _MOST_ELEMENTS:
        return False
    at = steps.index(group)
    if roles.base(node.args[0]) in steps[at:]:
        if any(_reads(step, roles).intersection(group.nodes) for step in steps[at:]):
            return False
        steps.append(steps.pop(at))
    group.nodes.append(node)
    return True


def merge_casts(given: list[Node | Partition], roles: Roles) -> list[Step]:
    steps: list[Step] = []
    latest: dict[Any, Casts] = {}
    origins: dict[Step, Step] = {}
    for step in given:
        if (node := _lone_cast(step, roles)) is None:
            steps.append(step)
            if isinstance(step, Node) and has_effects(step):
                latest.clear()
            continue
        kind = value_of(node).device, value_of(node.args[0]).dtype, value_of(node).dtype
        if kind not in latest or not _join(node, latest[kind], steps, roles):
            latest[kind] = Casts([node])
            origins[latest[kind]] = step
            steps.append(latest[kind])
    return [origins[x] if isinstance(x, Casts) and len(x.nodes) == 1 else x for x in steps]
