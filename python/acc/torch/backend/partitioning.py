"""Grouping the nodes that we compile into partitions, between the ops that PyTorch runs.

PyTorch's ops keep their order, so random ones draw what they would in eager mode. A node of ours
waits until one of those needs it, which lets it fuse with its consumers and keeps what the backward
graph recomputes out of memory. The partition then also takes each result that is ready and reads
something already computed, such as the gradient of a bias, so that large operands are read once
and freed soon. Its independent parts become separate programs, since small ones repeat more often.
"""

from __future__ import annotations

import collections
from collections.abc import Iterable
from dataclasses import dataclass, field

import networkx
import torch
from torch.fx import Node

from .layouts import count_hint
from .roles import Role, Roles, is_item, tensors_of


@dataclass(eq=False)
class Partition:
    device: torch.device
    own: list[Node]
    """The nodes that no other partition computes, each after its operands."""
    results: list[Node] = field(default_factory=list)


def has_effects(node: Node) -> bool:
    if isinstance(node.target, torch._ops.OpOverload):
        return bool(node.target._schema.is_mutable)
    return isinstance(node.target, torch._ops.HigherOrderOperator)


def is_repeated(node: Node, roles: Roles) -> bool:
    """Whether it is so cheap that each partition which reads it computes it."""
    role = roles[node]
    return role is Role.VIEW or (role is Role.COMPILED and not roles.operands(node))


def _size(node: Node) -> int:
    return max(map(count_hint, tensors_of(node)), default=1)


class _Scheduler:
    def __init__(self, roles: Roles) -> None:
        self.roles, self.steps = roles, list[Node | Partition]()
        self.position = {node: k for k, node in enumerate(roles.nodes)}
        self.pending = {node: None for node in roles.nodes if roles[node] is Role.COMPILED}
        self.reads = {node: self._reads(node) for node in roles.nodes}
        """The nodes that must be in memory, or else in the same partition."""
        self.stored = {
            x for node in roles.nodes if self._is_pytorchs(node) for x in self.reads[node]
        }
        self.ready_after = self._find_ready_times()
        self.wanted = [x for x in self.pending if x in self.stored or self._shrinks(x)]

    def _is_pytorchs(self, node: Node) -> bool:
        return self.roles[node] is Role.PYTORCH

    def _reads(self, node: Node) -> list[Node]:
        bases = map(self.roles.base, self.roles.operands(node))
        return [x for x in bases if self._is_pytorchs(node) or not is_repeated(x, self.roles)]

    def _shrinks(self, node: Node) -> bool:
        return any(_size(x) > _size(node) for x in self.roles.operands(node))

    def _find_ready_times(self) -> dict[Node, int]:
        """For each node, the position of the last op of PyTorch's that must run before it."""
        times, last_effect = dict[Node, int](), -1
        for k, node in enumerate(self.roles.nodes):
            if self._is_pytorchs(node):
                times[node], last_effect = k, k if has_effects(node) else last_effect
            else:
                times[node] = max([last_effect, *(times[x] for x in self.reads[node])])
        return times

    def _cone(self, targets: Iterable[Node]) -> list[Node]:
        """Those of the targets, and of all that they need, that are yet to be computed."""
        found = [x for x in dict.fromkeys(targets) if x in self.pending]
        seen = set(found)
        for node in found:
            for other in [*self.reads[node], *filter(is_item, node.users)]:
                if other in self.pending and other not in seen:
                    seen.add(other)
                    found.append(other)
        return found

    def _take(self, nodes: list[Node]) -> list[Node]:
        for node in nodes:
            del self.pending[node]
        return nodes

    def _is_under_way(self, cone: list[Node]) -> bool:
        reads = (x for node in cone for x in self.reads[node])
        return any(self.roles[x] is not Role.INPUT and x not in self.pending for x in reads)

    def _compute(self, targets: Iterable[Node], now: int) -> None:
        if not (batch := self._take(self._cone(targets))):
            return
        self.wanted = [x for x in self.wanted if x in self.pending]
        for node in self.wanted:
            if self.ready_after[node] < now and self._is_under_way(cone := self._cone([node])):
                batch += self._take(cone)
        self.steps += self._split(sorted(batch, key=self.position.__getitem__))

    def _small_first(self, part: list[Node]) -> list[Node]:
        """Work on a reduction's result joins its kernel only if no large kernel comes between."""
        sizes = {node: max(map(_size, [node, *self.roles.operands(node)])) for node in part}
        largest, keys = max(sizes.values()), dict[Node, tuple[int, ...]]()
        for node in part:
            reads = [keys[x] for x in self.reads[node] if x in keys and sizes[node] < largest]
            keys[node] = (*max(reads, default=()), self.position[node])
        return sorted(part, key=keys.__getitem__)

    def _split(self, batch: list[Node]) -> list[Partition]:
        """Nodes stay together if one reads the other, or both read one array."""
        device = {node: tensors_of(node)[0].device for node in batch}
        sets = networkx.utils.UnionFind()
        for node in batch:
            for read in self.reads[node]:
                if device[read] == device[node] if read in device else _size(read) > 1:
                    sets.union(node, read)
        parts = collections.defaultdict(list)
        for node in batch:
            parts[sets[node]].append(node)
        # A GPU's partition may read a scalar from the CPU, but not the reverse.
        partitions = [Partition(device[x[0]], self._small_first(x)) for x in parts.values()]
        return sorted(partitions, key=lambda each: each.device.type != "cpu")

    def run(self) -> list[Node | Partition]:
        for now, node in enumerate(self.roles.nodes):
            if not self._is_pytorchs(node):
                continue
            needed = self.reads[node]
            if has_effects(node):
                earlier = (x for x in self.pending if self.position[x] < now)
                needed = [*needed, *(x for x in earlier if self.reads[x])]
            self._compute(needed, now)
            self.steps.append(node)

        partitions = [step for step in self.steps if isinstance(step, Partition)]
        for each in partitions:
            self.stored |= {x for node in each.own for x in self.reads[node]} - {*each.own}
        for each in partitions:
            each.results = [node for node in each.own if node in self.stored]
        return [x for x in self.steps if not isinstance(x, Partition) or x.results]


def partition(roles: Roles) -> list[Node | Partition]:
    """The steps in the order in which they run. The last is the graph's output node."""
    return _Scheduler(roles).run()
