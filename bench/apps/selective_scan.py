"""Mamba's selective scan, against a loop over time in NumPy."""

from typing import Any

import numpy as np

from selective_scan import compose, selective_scan

from .case import Case, Peer, sample


def reference(u: Any, delta: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    h, y = np.zeros((len(u), *a.shape)), d[:, None] * u.astype(float)
    for t in range(u.shape[2]):
        step = delta[:, :, t, None]
        h = np.exp(step * a) * h + step * u[:, :, t, None] * b[:, None, :, t]
        y[:, :, t] += np.einsum("bcs,bs->bc", h, c[:, :, t])
    return y


def with_jax(u: Any, delta: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    import jax

    steps = jax.numpy.exp(delta[:, :, None] * a[:, :, None]), (delta * u)[:, :, None] * b[:, None]
    _, h = jax.lax.associative_scan(compose, steps, axis=3)
    return (h * c[:, None]).sum(2) + d[:, None] * u


def with_torch(u: Any, delta: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    from torch._higher_order_ops.associative_scan import associative_scan

    steps = (delta[:, :, None] * a[:, :, None]).exp(), (delta * u)[:, :, None] * b[:, None]
    _, h = associative_scan(compose, steps, dim=3)
    return (h * c[:, None]).sum(2) + d[:, None] * u


def case(small: bool) -> Case:
    batch, channels, state, length = shape = (2, 3, 4, 301) if small else (4, 1536, 16, 2048)
    rng = np.random.default_rng(0)
    u, delta = rng.random((2, batch, channels, length), np.float32)
    b, c = rng.standard_normal((2, batch, state, length), np.float32)
    a, d = -rng.random((channels, state), np.float32), rng.random(channels, np.float32)
    at = sample(channels, 32)
    wanted = reference(u[:, at], delta[:, at], a[at], b, c, d[at])

    def check(y: Any) -> None:
        np.testing.assert_allclose(y[:, at], wanted, atol=1e-4 * abs(wanted).max())

    size, inputs = "x".join(map(str, shape)), [u, delta, a, b, c, d]
    peers = [Peer("JAX", with_jax), Peer("Inductor", with_torch)]
    return Case("Selective scan", size, selective_scan, inputs, check, peers)
