"""The forward passes, in acc. The compiler derives the backward ones."""

from typing import Any

import acc

from ..machine import Array
from ..programs import compose, recurrence, selective_scan

__all__ = ["recurrence", "selective_scan"]

EPSILON = 1e-6
STEPS = 100


def recurrence_channel_last(a: Array, b: Array) -> Array:
    return acc.scan(compose, (a, b), axis=1)[1]


def rms_norm(x: Array, weight: Array) -> Array:
    z = x.astype(acc.float32)
    return (z * acc.rsqrt((z * z).mean(-1, keepdims=True) + EPSILON) * weight).astype(x.dtype)


def cross_entropy(logits: Array, labels: Array) -> Array:
    top = acc.stop_gradient(logits.max(-1))
    total = acc.exp(logits - top[:, None]).sum(-1)
    return top + acc.log(total) - logits[acc.arange(labels.shape[0]), labels]


def graph_attention(score: Array, h: Array, source: Array, target: Array, offsets: Array) -> Array:
    """Each node averages `h` over its edges' sources, by a softmax of their scores."""
    top = acc.fold_seg(acc.maximum, acc.stop_gradient(score), float("-inf"), offsets=offsets)
    e = acc.exp(score - top[target])
    weight = e / acc.fold_seg(acc.add, e, 0, offsets=offsets)[target]
    return acc.fold_seg(acc.add, weight[:, None] * h[source], 0, offsets=offsets, axis=0)


def diffusion(u: Array, rate: Array) -> Array:
    def laplacian(w: Any) -> Array:
        return w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1] - 4 * w[0, 0]

    def step(_: Any, u: Array) -> Array:
        return u + rate * acc.stencil(laplacian, u, boundary="wrap")

    return acc.fori_loop(0, STEPS, step, u)


def kernel_sum(p: Array, q: Array, weight: Array, xp: Any = acc) -> Array:
    """The peers share this spelling, and give their own namespace as `xp`."""
    squares = sum((p[:, None, k] - q[None, :, k]) ** 2 for k in range(p.shape[1]))
    return (xp.exp(-squares) * weight).sum(1)
