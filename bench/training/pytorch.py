"""The programs under PyTorch's autograd: in acc, eager, Inductor and Triton libraries."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import acc

from ..everyday.entrants import OURS, Entrant, as_tensor, from_tensor
from ..machine import Array, Machine
from . import programs
from .layers import FLA, Layer

torch, functional = map(importlib.import_module, ("torch", "torch.nn.functional"))


def rms_norm(x: Array, weight: Array) -> Array:
    return functional.rms_norm(x, weight.shape, weight, programs.EPSILON)


def cross_entropy(logits: Array, labels: Array) -> Array:
    return functional.cross_entropy(logits, labels, reduction="none")


def graph_attention(score: Array, h: Array, source: Array, target: Array, _: Array) -> Array:
    zeros = score.new_zeros(len(h))
    top = (zeros - torch.inf).scatter_reduce(0, target, score.detach(), "amax")
    e = (score - top[target]).exp()
    weight = e / zeros.index_add(0, target, e).index_select(0, target)
    return torch.zeros_like(h).index_add(0, target, weight[:, None] * h.index_select(0, source))


def kernel_sum(p: Array, q: Array, weight: Array) -> Array:
    return programs.kernel_sum(p, q, weight, torch)


def _allocated_on_host(function: Callable[..., Any], *arguments: Array) -> int:
    """The peak of a call. PyTorch counts the host's memory only in its profiler."""
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        function(*arguments)
    events = sorted(profile.kineto_results.events(), key=lambda event: event.start_ns())
    changes = (event.nbytes() for event in events if event.name() == "[memory]")
    return max(accumulate(changes, initial=0))


def _with_autograd(
    program: Callable[..., Array], layer: Layer, machine: Machine, is_peer: bool = True
) -> Entrant:
    """PyTorch's own ops need 64-bit indices."""

    def arguments(stored: Sequence[Array]) -> Sequence[Array]:
        tensors = [
            x if x.is_floating_point() or not is_peer else x.long() for x in map(as_tensor, stored)
        ]
        return [x.detach().requires_grad_(k < layer.learned) for k, x in enumerate(tensors)]

    def both(*arguments: Array) -> Sequence[Array]:
        *inputs, g = arguments
        result = program(*inputs)
        return result.detach(), *torch.autograd.grad(result, inputs[: layer.learned], g)

    peak_bytes = partial(_allocated_on_host, both) if machine.target == "cpu" else None
    return Entrant(both, arguments, from_tensor, peak_bytes)


def _with_log_gates(kernel: Callable[..., Any], layer: Layer, machine: Machine) -> Entrant:
    """fla is given the gates' logarithms, and its gradient by them is converted, both untimed."""
    plain = _with_autograd(lambda log_a, b: kernel(b, log_a)[0], layer, machine)

    def both(a: Array, *arguments: Array) -> Sequence[Any]:
        h, dlog_a, db = plain.function(*arguments)
        return (h, 1), (dlog_a, a), (db, 1)

    def arguments(stored: Sequence[Array]) -> Sequence[Array]:
        a, *others = map(as_tensor, stored)
        return a, *plain.arguments([a.log(), *others])

    return Entrant(both, arguments, lambda quotient: torch.div(*quotient))


def entrant(layer: Layer, name: str, machine: Machine) -> Entrant:
    if name in FLA:
        hgrn = importlib.import_module("fla.ops.hgrn")
        kernel = hgrn.chunk_hgrn if name == FLA[0] else hgrn.fused_recurrent_hgrn
        return _with_log_gates(kernel, layer, machine)
    if name == OURS:
        ours = acc.jit(layer.function_in(programs), target=machine.target, contract=True)
        return _with_autograd(ours, layer, machine, is_peer=False)
    if name == "accelerated-scan":
        program = importlib.import_module("accelerated_scan.scalar").scan
    elif name == "Liger":
        norm = importlib.import_module("liger_kernel.ops.rms_norm").LigerRMSNormFunction

        def program(x: Array, weight: Array) -> Array:
            """With no offset, in f32 as the others are, and leaving the cotangent as it is."""
            return norm.apply(x, weight, programs.EPSILON, 0.0, "gemma", False)

    else:
        program = layer.function_in(importlib.import_module(__name__))
    if name == "Inductor":
        program = torch.compile(program, dynamic=False)
    return _with_autograd(program, layer, machine)
