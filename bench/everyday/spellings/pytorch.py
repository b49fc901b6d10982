"""PyTorch's best spelling, in eager mode and under Inductor. This module is itself `xp`."""

import importlib
from collections.abc import Sequence
from typing import Any

from ...machine import Array
from ...programs import compose
from .common import Axes, count_up, recurrence_by_doubling, repeat_while

torch, functional = map(importlib.import_module, ("torch", "torch.nn.functional"))
scans = importlib.import_module("torch._higher_order_ops.associative_scan")

bfloat16, float16, float32, float64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
uint8, int32 = torch.uint8, torch.int32
abs, exp, log, sqrt, rsqrt = torch.abs, torch.exp, torch.log, torch.sqrt, torch.rsqrt
sin, tanh, sigmoid, relu, silu = torch.sin, torch.tanh, torch.sigmoid, torch.relu, functional.silu
maximum, minimum, where, clip = torch.maximum, torch.minimum, torch.where, torch.clip
sum, mean, max, min, argmax = torch.sum, torch.mean, torch.amax, torch.amin, torch.argmax
softmax, log_softmax, logsumexp = torch.softmax, torch.log_softmax, torch.logsumexp
transpose, moveaxis, roll, copy = torch.permute, torch.moveaxis, torch.roll, torch.clone
concatenate, stack, cumprod, count = torch.cat, torch.stack, torch.cumprod, torch.count_nonzero
matmul, einsum, linear = torch.matmul, torch.einsum, functional.linear
group_norm, fori_loop, while_loop = functional.group_norm, count_up, repeat_while


def results(*arrays: Array) -> tuple[Array, ...]:
    """So that none is a view, which would cost nothing."""
    return tuple(array.contiguous() for array in arrays)


def astype(x: Array, dtype: Any) -> Array:
    return x.to(dtype)


def fill(like: Array, shape: tuple[int, ...], value: float) -> Array:
    return like.new_full(shape, value)


def gelu(x: Array) -> Array:
    return functional.gelu(x, approximate="tanh")


def flip(x: Array, axis: int) -> Array:
    return x.flip(axis)


def pad(x: Array, widths: Sequence[tuple[int, int]], mode: str) -> Array:
    flat = [width for pair in reversed(widths) for width in pair]
    if mode == "constant":
        return functional.pad(x, flat)
    axes = [axis for axis, pair in enumerate(widths) if pair[0]]
    if mode == "edge" and x.is_floating_point() and len(axes) > 1 and axes[-1] == x.ndim - 1:
        rank = x.ndim - axes[0]
        padded = functional.pad(x.reshape(1, -1, *x.shape[-rank:]), flat[: 2 * rank], "replicate")
        return padded.reshape(*x.shape[:-rank], *padded.shape[2:])
    for axis in axes:
        width = widths[axis][0]
        if mode == "wrap":
            parts = [x.narrow(axis, -width, width), x, x.narrow(axis, 0, width)]
        else:
            parts = [x.narrow(axis, 0, 1)] * width + [x] + [x.narrow(axis, -1, 1)] * width
        x = torch.cat(parts, axis)
    return x


def norm(x: Array, axis: int) -> Array:
    return torch.linalg.vector_norm(x, dim=axis, keepdim=True)


def var(x: Array, axes: Axes, keepdims: bool = False) -> Array:
    return torch.var(x, axes, correction=0, keepdim=keepdims)


def var_mean(x: Array, axes: Axes) -> Any:
    return torch.var_mean(x, axes, correction=0)


def cross_entropy(x: Array, labels: Array) -> Array:
    return functional.cross_entropy(x, labels.long(), reduction="none")


def layer_norm(x: Array, weight: Array, bias: Array) -> Array:
    return functional.layer_norm(x, x.shape[-1:], weight, bias)


def cumsum(x: Array, axis: int) -> Array:
    return torch.cumsum(x, axis, dtype=x.dtype)


def cummax(x: Array, axis: int) -> Array:
    return torch.cummax(x, axis)[0]


def recurrence(a: Array, b: Array, axis: int) -> Array:
    if a.is_cuda and torch.compiler.is_compiling():
        return scans.associative_scan(compose, (a, b), dim=axis)[1]
    return recurrence_by_doubling(a, b, axis, torch.cat)


def take(table: Array, ids: Array) -> Array:
    return functional.embedding(ids, table) if table.ndim == 2 else table[ids]


def column(x: Array, i: int) -> Array:
    return x.select(1, i)


def _part(x: Array, key: tuple[int | slice, ...]) -> Array:
    """`x[key]`, which Inductor would compile anew for each value of a counter in the key."""
    x = x[tuple(item if isinstance(item, slice) else slice(None) for item in key)]
    for axis, item in reversed(list(enumerate(key))):
        if not isinstance(item, slice):
            x = x.select(axis, item)
    return x


def set_at(x: Array, key: Any, values: Array) -> Array:
    is_compiling = torch.compiler.is_compiling()
    if is_compiling and 2 * values.numel() > x.numel():
        x = x.clone()  # Inductor then writes one new array, and copies nothing back.
    if is_compiling and isinstance(key, tuple):
        _part(x, key).copy_(values)
    else:
        x[key] = values
    return x


def add_at(x: Array, ids: Array, values: Array) -> Array:
    return x.index_add_(0, ids, values)


def max_at(x: Array, ids: Array, values: Array) -> Array:
    return x.scatter_reduce_(0, ids.long()[:, None].expand(values.shape), values, "amax")


def bincount(keys: Array, bins: int, weights: Array = None) -> Array:
    dtype = int32 if weights is None else weights.dtype
    if not torch.compiler.is_compiling():  # Inductor cannot compile it, for its unknown length.
        return torch.bincount(keys, weights, bins).to(dtype)
    values = torch.ones_like(keys, dtype=int32) if weights is None else weights
    return values.new_zeros(bins).index_add_(0, keys.int(), values)


def sort(x: Array, axis: int) -> Array:
    return torch.sort(x, dim=axis)[0]


def argsort(x: Array, axis: int) -> Array:
    return torch.argsort(x, dim=axis, stable=True)


def sort_by_key(keys: Array, values: Array) -> Array:
    keys, order = torch.sort(keys, stable=True)
    return keys, values[order]


def greatest(x: Array, count: int) -> Array:
    return torch.topk(x, count)[0]


def least(x: Array, count: int) -> Array:
    return torch.topk(x, count, largest=False)[0]


def nearest(points: Array, centres: Array) -> Array:
    return torch.addmm((centres * centres).sum(1), points, centres.T, alpha=-2).argmin(1)
