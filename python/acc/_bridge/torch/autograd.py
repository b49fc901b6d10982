"""A computation as a node of autograd's graph, and under the transforms of `torch.func`.

A node saves its inputs, and any residuals. Going back is one call of the computation's pull-back,
which computes again what else it needs, and is itself recorded if a higher derivative is wanted.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

import torch
from torch.autograd import forward_ad

from acc import _native
from acc._bridge.computations import Computation, Positions, kept, positions_of, spread
from acc._bridge.residuals import Residuals
from acc._call import interop

from .launch import as_tensor

Run: TypeAlias = Callable[[Sequence[Any]], Sequence[Any]]
"""From the inputs of a computation to its results."""

_BEFORE_INPUTS = 2
"""The functions take a node and a way to run it, and then the inputs."""


def has_tangents() -> bool:
    """Whether forward-mode differentiation is on."""
    return bool(forward_ad._current_level >= 0)


def _keep(other: Any) -> Any:
    """What is not a tensor has no version counter, so it is copied if it could change."""
    is_mutable = other.shape if type(other) is _native.View else interop.is_array(other)
    return as_tensor(other) if is_mutable else other


def _conjugating(pullback: Callable[..., Any], count: int) -> Callable[..., Any]:
    """PyTorch's cotangents are the conjugates of JAX's and acc's."""

    def conjugated(*given: Any) -> list[Any]:
        found = pullback(*given[:count], *(each.conj() for each in given[count:]))
        return [each.conj().resolve_conj() for each in found]

    return conjugated


def _watch(result: torch.Tensor) -> tuple[torch.Tensor, int]:
    """An empty tensor that shares the result's version counter, and the count."""
    witness = result.detach().set_()
    return witness, witness._version


class Node:
    """What is the same for each call of a computation on inputs of the same kinds."""

    def __init__(
        self,
        computation: Computation,
        others: Positions,
        tracked: Positions,
        residuals: Residuals | None,
    ) -> None:
        self.computation, self.others, self.residuals = computation, others, residuals
        self.count = len(computation.dtypes)
        """That of the results. Further outputs are residuals."""
        self.constants = positions_of(each.isdisjoint(tracked) for each in computation.sources)
        """As in PyTorch, a result needs no gradient unless one of its own inputs does."""
        self.idle = {*tracked}.difference(*computation.sources)
        """The inputs that want gradients and get none. The graph must not lead into theirs."""
        self._plans: dict[Hashable, tuple[Positions, Positions, Callable[..., Any]]] = {}

    @staticmethod
    def of(
        computation: Computation,
        inputs: Sequence[Any],
        tracks_all: bool,
        residuals: Residuals | None = None,
    ) -> Node:
        """Tangents and the levels of `torch.func` do not show in `requires_grad`."""
        others = positions_of(not isinstance(x, torch.Tensor) for x in inputs)
        tracked = positions_of(tracks_all or getattr(x, "requires_grad", False) for x in inputs)
        return _kept_node(computation, others, tracked, residuals)

    def save(self, ctx: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        ctx.node = self
        ctx.set_materialize_grads(False)
        if self.others:
            ctx.others = {k: _keep(inputs[k]) for k in self.others}
            inputs = [None if k in ctx.others else x for k, x in enumerate(inputs)]
        if self.residuals:
            # A result may be updated later, and must then be computed again.
            positions = self.residuals.positions
            ctx.versions = [_watch(outputs[k]) for k in positions if k < self.count]
            inputs = [*inputs, *[outputs[k].data for k in positions]]
        ctx.save_for_backward(*inputs)
        if has_tangents():
            ctx.save_for_forward(*inputs)
        if self.constants:
            ctx.mark_non_differentiable(*[outputs[k] for k in self.constants])

    def saved(self, ctx: Any) -> Sequence[Any]:
        saved: Sequence[Any] = ctx.saved_tensors
        return [ctx.others.get(k, x) for k, x in enumerate(saved)] if self.others else saved

    def _plan(self, wanted: Sequence[bool], given: Sequence[bool], reuses: bool) -> Any:
        computation = self.computation
        inputs, results = computation.connected(positions_of(wanted), positions_of(given))
        if not inputs:
            return inputs, results, lambda *_: ()
        arrays = self.residuals.arrays if self.residuals and reuses else ()
        pullback = computation.pullback(inputs, results, arrays)
        if any(each.kind == "c" for each in (*computation.parameter_dtypes, *computation.dtypes)):
            return inputs, results, _conjugating(pullback, len(wanted))
        return inputs, results, pullback

    def pull(self, ctx: Any, cotangents: Sequence[Any]) -> list[Any]:
        wanted = ctx.needs_input_grad[_BEFORE_INPUTS:]
        reuses = bool(self.residuals) and all(x._version == n for x, n in ctx.versions)
        key = wanted, (*[each is not None for each in cotangents],), reuses
        inputs, results, pullback = self._plans.get(key) or self._plans.setdefault(
            key, self._plan(*key)
        )
        if len(results) < len(cotangents):
            cotangents = [cotangents[k] for k in results]
        saved, count = self.saved(ctx), len(wanted)
        found = pullback(*saved[:count], *cotangents, *(saved[count:] if reuses else ()))
        return spread(count, inputs, found)

    def push(self, ctx: Any, tangents: Sequence[Any]) -> list[Any]:
        inputs = positions_of(each is not None for each in tangents)
        found, results = [], positions_of(self.computation.sources)
        if results:
            pushforward = self.computation.pushforward(inputs, results)
            found = pushforward(*self.saved(ctx), *[tangents[k] for k in inputs])
        return spread(len(self.computation.sources), results, found)


@kept
def _kept_node(
    computation: Computation, others: Positions, tracked: Positions, residuals: Residuals | None
) -> Node:
    return Node(computation, others, tracked, residuals)


class _Derivatives(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        return None, None, *ctx.node.pull(ctx, cotangents)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[Any, ...]:
        return tuple(ctx.node.push(ctx, tangents[_BEFORE_INPUTS:]))


class _Recorded(_Derivatives):
    @staticmethod
    def forward(ctx: Any, node: Node, run: Run, *inputs: Any) -> tuple[Any, ...]:
        outputs = tuple(run(inputs))
        node.save(ctx, inputs, outputs)
        return outputs[: node.count]


class _Transformed(_Derivatives):
    """The form that `torch.func` needs, which costs PyTorch several times as much to apply."""

    @staticmethod
    def forward(node: Node, run: Run, *inputs: Any) -> tuple[Any, ...]:
        return tuple(run(inputs))

    @staticmethod
    def setup_context(ctx: Any, given: Sequence[Any], outputs: Sequence[Any]) -> None:
        given[0].save(ctx, given[_BEFORE_INPUTS:], outputs)

    @staticmethod
    def vmap(_: Any, axes: Sequence[int | None], node: Node, run: Run, *inputs: Any) -> Any:
        outputs = tuple(node.computation.batched(tuple(axes[_BEFORE_INPUTS:]))(*inputs))
        return outputs, (0,) * len(outputs)


class _Refused(torch.autograd.Function):  # type: ignore[misc]
    """For a program that another process has traced."""

    @staticmethod
    def forward(ctx: Any, run: Run, *inputs: Any) -> tuple[Any, ...]:
        return tuple(run(inputs))

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> None:
        raise RuntimeError("a function of acc's has gradients only in the process that traced it")


refuse: Callable[..., tuple[Any, ...]] = _Refused.apply
# This skips the Python in `Function.apply`, which only serves `torch.func`.
record: Callable[..., tuple[Any, ...]] = super(torch.autograd.Function, _Recorded).apply
transform: Callable[..., tuple[Any, ...]] = _Transformed.apply
