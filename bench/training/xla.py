"""The programs in JAX. It is promised that indices are in bounds and targets are sorted."""

import importlib
from collections.abc import Sequence
from functools import partial
from typing import Any

from .. import programs
from ..everyday.entrants import Entrant
from ..machine import Array, Machine
from .layers import Layer
from .programs import EPSILON, STEPS
from .programs import kernel_sum as shared_kernel_sum

jax, jnp = map(importlib.import_module, ("jax", "jax.numpy"))
jax.jit(jnp.negative)(jnp.ones(2))  # Starts the compiler up, which no program should pay for.

_UNCHECKED = "promise_in_bounds"


def recurrence(a: Array, b: Array, axis: int = -1) -> Array:
    return jax.lax.associative_scan(programs.compose, (a, b), axis=axis % a.ndim)[1]


recurrence_channel_last = partial(recurrence, axis=1)
selective_scan = partial(programs.selective_scan, xp=jnp, scan=recurrence)


def rms_norm(x: Array, weight: Array) -> Array:
    z = x.astype(jnp.float32)
    return (z * jax.lax.rsqrt((z * z).mean(-1, keepdims=True) + EPSILON) * weight).astype(x.dtype)


def cross_entropy(logits: Array, labels: Array) -> Array:
    chosen = jnp.take_along_axis(logits, labels[:, None], 1, mode=_UNCHECKED)
    return jax.nn.logsumexp(logits, -1) - chosen[:, 0]


def graph_attention(score: Array, h: Array, source: Array, target: Array, _: Array) -> Array:
    promises = {"indices_are_sorted": True, "mode": _UNCHECKED}
    top = jax.ops.segment_max(jax.lax.stop_gradient(score), target, len(h), **promises)
    e = jnp.exp(score - top.at[target].get(**promises))
    weight = e / jax.ops.segment_sum(e, target, len(h), **promises).at[target].get(**promises)
    messages = weight[:, None] * h.at[source].get(mode=_UNCHECKED)
    return jax.ops.segment_sum(messages, target, len(h), **promises)


def diffusion(u: Array, rate: Array) -> Array:
    def step(_: Any, u: Array) -> Array:
        around = sum(jnp.roll(u, by, axis) for by in (1, -1) for axis in (0, 1))
        return u + rate * (around - 4 * u)

    return jax.lax.fori_loop(0, STEPS, step, u, unroll=2)


def kernel_sum(p: Array, q: Array, weight: Array) -> Array:
    return shared_kernel_sum(p, q, weight, jnp)


def entrant(layer: Layer, name: str, machine: Machine) -> Entrant:
    """The forward pass keeps either JAX's residuals or nothing."""
    program = layer.function_in(importlib.import_module(__name__))
    recomputes = name != "JAX"

    def vjp(*inputs: Array) -> Any:
        learned, fixed = inputs[: layer.learned], inputs[layer.learned :]
        return jax.vjp(lambda *xs: program(*xs, *fixed), *learned)

    forward = jax.jit((lambda *inputs: (program(*inputs), None)) if recomputes else vjp)
    backward = jax.jit(lambda pull, g, *inputs: (vjp(*inputs)[1] if recomputes else pull)(g))

    def both(*arguments: Array) -> Sequence[Array]:
        *inputs, g = arguments
        result, pull = forward(*inputs)
        return result, *backward(pull, g, *inputs)

    def peak_bytes(*arguments: Array) -> int:
        """From XLA's assignment of buffers, as the peak of its allocator cannot be reset."""
        *inputs, g = arguments
        passes = forward.lower(*inputs), backward.lower(forward(*inputs)[1], g, *inputs)
        first, second = (each.compile().memory_analysis() for each in passes)
        later = second.output_size_in_bytes + second.temp_size_in_bytes
        return int(first.output_size_in_bytes + max(first.temp_size_in_bytes, later))

    put = jnp.from_dlpack if machine.target == "cuda" else jax.device_put
    return Entrant(both, lambda stored: [*map(put, stored)], peak_bytes=peak_bytes)
