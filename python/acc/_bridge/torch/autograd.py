"""A computation as a node of autograd's graph, and under the transforms of `torch.func`.

A node saves only its inputs. Going back is one call of the computation's pull-back, which computes
again what it needs of the values, and is itself recorded if a higher derivative is wanted.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch.autograd import forward_ad

from acc import _native
from acc._bridge.computations import Computation, Positions, kept, positions_of, spread
from acc._call import interop

from .launch import as_tensor

Run: TypeAlias = Callable[[Sequence[Any]], Sequence[Any]]
"""From the inputs of a computation to its results."""

_BEFORE_INPUTS = 2
"""Both functions take a computation and a way to run it, and then the inputs."""


def has_tangents() -> bool:
    """Whether forward-mode differentiation is on."""
    return bool(forward_ad._current_level >= 0)


def _keep(other: Any) -> Any:
    """What is not a tensor has no version counter, so it is copied if it could change."""
    is_mutable = other.shape if type(other) is _native.View else interop.is_array(other)
    return as_tensor(other) if is_mutable else other


def _save(ctx: Any, computation: Computation, inputs: Sequence[Any]) -> None:
    ctx.set_materialize_grads(False)
    ctx.computation = computation
    ctx.others = {k: _keep(x) for k, x in enumerate(inputs) if not isinstance(x, torch.Tensor)}
    if ctx.others:
        inputs = [None if k in ctx.others else x for k, x in enumerate(inputs)]
    ctx.save_for_backward(*inputs)
    ctx.save_for_forward(*inputs)


def _saved(ctx: Any) -> Sequence[Any]:
    saved: Sequence[Any] = ctx.saved_tensors
    return [ctx.others.get(k, x) for k, x in enumerate(saved)] if ctx.others else saved


@kept
def _constants(computation: Computation, wanted: tuple[bool, ...] | None) -> list[int]:
    """As in PyTorch, a result needs no gradient unless one of its own inputs does."""
    pairs = enumerate(computation.sources)
    return [k for k, sources in pairs if not any(not wanted or wanted[j] for j in sources)]


@kept
def _plan_backward(
    computation: Computation, wanted: tuple[bool, ...], given: tuple[bool, ...]
) -> tuple[Positions, Positions, Callable[..., Any]]:
    inputs, results = computation.connected(positions_of(wanted), positions_of(given))
    if not inputs:
        return inputs, results, lambda *_: ()
    pullback, count = computation.pullback(inputs, results), len(wanted)

    def conjugated(*given: Any) -> list[Any]:
        """PyTorch's cotangents are the conjugates of JAX's and acc's."""
        found = pullback(*given[:count], *(each.conj() for each in given[count:]))
        return [each.conj().resolve_conj() for each in found]

    types = *computation.parameter_dtypes(), *computation.dtypes
    return inputs, results, conjugated if any(each.kind == "c" for each in types) else pullback


class _Derivatives(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[Any, ...]:
        wanted = ctx.needs_input_grad[_BEFORE_INPUTS:]
        given = tuple([each is not None for each in cotangents])
        inputs, results, pullback = _plan_backward(ctx.computation, wanted, given)
        found = pullback(*_saved(ctx), *[cotangents[k] for k in results])
        return None, None, *spread(len(wanted), inputs, found)

    @staticmethod
    def jvp(ctx: Any, *given: Any) -> tuple[Any, ...]:
        computation, tangents = ctx.computation, given[_BEFORE_INPUTS:]
        inputs = positions_of(each is not None for each in tangents)
        found, results = [], positions_of(computation.sources)
        if results:
            pushforward = computation.pushforward(inputs, results)
            found = pushforward(*_saved(ctx), *[tangents[k] for k in inputs])
        return tuple(spread(len(computation.sources), results, found))


class _Recorded(_Derivatives):
    @staticmethod
    def forward(ctx: Any, computation: Computation, run: Run, *inputs: Any) -> tuple[Any, ...]:
        outputs = tuple(run(inputs))
        _save(ctx, computation, inputs)
        wanted = None if has_tangents() else ctx.needs_input_grad[_BEFORE_INPUTS:]
        if constants := _constants(computation, wanted):
            ctx.mark_non_differentiable(*[outputs[k] for k in constants])
        return outputs


class _Transformed(_Derivatives):
    """The form that `torch.func` needs, which costs PyTorch several times as much to apply."""

    @staticmethod
    def forward(computation: Computation, run: Run, *inputs: Any) -> tuple[Any, ...]:
        return tuple(run(inputs))

    @staticmethod
    def setup_context(ctx: Any, given: Sequence[Any], outputs: Sequence[Any]) -> None:
        _save(ctx, given[0], given[_BEFORE_INPUTS:])
        ctx.mark_non_differentiable(*[outputs[k] for k in _constants(given[0], None)])

    @staticmethod
    def vmap(_: Any, axes: Sequence[int | None], computation: Computation, *given: Any) -> Any:
        outputs = tuple(computation.batched(tuple(axes[_BEFORE_INPUTS:]))(*given[1:]))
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
