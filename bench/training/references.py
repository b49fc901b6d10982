"""Each program's result and cotangents, derived on paper, so that no autodiff checks itself.

A function takes the program's inputs in f64 and the result's cotangent `g`. It runs in NumPy or
in eager PyTorch.
"""

from collections.abc import Sequence

from ..machine import Array, cast, namespace
from ..references import exp
from .programs import EPSILON, STEPS


def recurrence_channel_last(a: Array, b: Array, g: Array) -> Sequence[Array]:
    h, db, da = b + 0, g + 0, a * 0
    for t in range(1, a.shape[1]):
        h[:, t] += a[:, t] * h[:, t - 1]
        db[:, -t - 1] += a[:, -t] * db[:, -t]
    da[:, 1:] = db[:, 1:] * h[:, :-1]
    return h, da, db


def recurrence(a: Array, b: Array, g: Array) -> Sequence[Array]:
    return [x.mT for x in recurrence_channel_last(a.mT, b.mT, g.mT)]


def selective_scan(
    a: Array, delta: Array, b: Array, c: Array, u: Array, g: Array
) -> Sequence[Array]:
    """At one time, the axes are batch, channel and state."""
    y, da, ddelta, db, dc, du = (x * 0 for x in (u, a, delta, b, c, u))
    states: list[Array] = [0]
    for t in range(u.shape[-1]):
        dt = delta[:, :, None, t]
        states.append(exp(-a * dt) * states[-1] + dt * u[:, :, None, t] * b[:, None, :, t])
        y[..., t] = (states[-1] * c[:, None, :, t]).sum(2)
    dh: Array = 0
    for t in reversed(range(u.shape[-1])):
        dt, ut, gt = (x[:, :, None, t] for x in (delta, u, g))
        dc[..., t] = (gt * states.pop()).sum(1)
        dh = dh + gt * c[:, None, :, t]
        db[..., t] = (dh * dt * ut).sum(1)
        driven = dh * b[:, None, :, t]
        du[..., t] = (driven * dt).sum(2)
        dh = dh * exp(-a * dt)
        ddelta[..., t] = (driven * ut - dh * states[-1] * a).sum(2)
        da -= (dh * states[-1] * dt).sum(0)
    return y, da, ddelta, db, dc, du


def rms_norm(x: Array, weight: Array, g: Array) -> Sequence[Array]:
    scale = ((x * x).mean(1)[:, None] + EPSILON) ** -0.5
    unit, dunit = x * scale, g * weight
    return (
        unit * weight,
        scale * (dunit - unit * (dunit * unit).mean(1)[:, None]),
        (g * unit).sum(0),
    )


def cross_entropy(logits: Array, labels: Array, g: Array) -> Sequence[Array]:
    xp, e = namespace(logits), exp(logits)
    chosen, total = (xp.arange(len(labels), device=g.device), cast(labels, "int64")), e.sum(1)
    dlogits = e * (g / total)[:, None]
    dlogits[chosen] -= g
    return xp.log(total) - logits[chosen], dlogits


def graph_attention(
    score: Array, h: Array, source: Array, target: Array, _: Array, g: Array
) -> Sequence[Array]:
    def totals(nodes: Array, values: Array) -> Array:
        return namespace(h).bincount(nodes, values, minlength=len(h))

    weight = exp(score) / totals(target, exp(score))[target]
    y, dscore, dh = h * 0, score * 0, h * 0
    for k in range(h.shape[1]):
        sent, returned = h[:, k][source], weight * g[:, k][target]
        y[:, k], dh[:, k] = totals(target, weight * sent), totals(source, returned)
        dscore += returned * (sent - y[:, k][target])
    return y, dscore, dh


def diffusion(u: Array, rate: Array, g: Array) -> Sequence[Array]:
    def laplacian(x: Array) -> Array:
        return sum(namespace(x).roll(x, by, axis) for by in (1, -1) for axis in (0, 1)) - 4 * x

    curvatures, drate = [], rate * 0
    for _ in range(STEPS):
        curvatures.append(laplacian(u))
        u = u + rate * curvatures[-1]
    while curvatures:
        drate += g * curvatures.pop()
        g = g + laplacian(rate * g)
    return u, g, drate


def kernel_sum(p: Array, q: Array, weight: Array, g: Array) -> Sequence[Array]:
    y, dp, dq, dweight = (x * 0 for x in (g, p, q, weight))
    for first in range(0, len(p), 200):
        rows = slice(first, first + 200)
        apart = p[rows, None] - q
        kernel = exp(-(apart * apart).sum(2))
        pull = 2 * (g[rows, None] * kernel * weight)[..., None] * apart
        y[rows], dp[rows] = kernel @ weight, -pull.sum(1)
        dq += pull.sum(0)
        dweight += g[rows] @ kernel
    return y, dp, dq, dweight
