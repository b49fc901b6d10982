"""JAX's spelling. It is promised that indices are in bounds, and its loops are unrolled."""

import importlib
from functools import partial

from ...machine import Array
from ...programs import compose
from .common import Common

jax, jnp = map(importlib.import_module, ("jax", "jax.numpy"))
jax.config.update("jax_enable_x64", True)
jax.jit(jnp.negative)(jnp.ones(2))  # Starts the compiler up, which no program should pay for.

_UNCHECKED = "promise_in_bounds"


def _precision(x: Array) -> str | None:
    """By default, JAX would round f32 to TF32, which the others do not."""
    return "highest" if x.dtype == jnp.float32 else None


class Xla(Common):
    def __init__(self) -> None:
        super().__init__(jnp, jnp.bfloat16)
        self.fori_loop, self.while_loop = partial(jax.lax.fori_loop, unroll=10), jax.lax.while_loop

    def rsqrt(self, x: Array) -> Array:
        return jax.lax.rsqrt(x)

    def cummax(self, x: Array, axis: int) -> Array:
        return jax.lax.cummax(x, axis)

    def recurrence(self, a: Array, b: Array, axis: int) -> Array:
        return jax.lax.associative_scan(compose, (a, b), axis=axis)[1]

    def take(self, table: Array, ids: Array) -> Array:
        return table.at[ids].get(mode=_UNCHECKED)

    def add_at(self, x: Array, ids: Array, values: Array) -> Array:
        return x.at[ids.astype(jnp.int32)].add(values, mode=_UNCHECKED)

    def max_at(self, x: Array, ids: Array, values: Array) -> Array:
        return x.at[ids].max(values, mode=_UNCHECKED)

    def sort(self, x: Array, axis: int) -> Array:
        return jnp.sort(x, axis, stable=False)

    def sort_by_key(self, keys: Array, values: Array) -> Array:
        return jax.lax.sort_key_val(keys, values)

    def greatest(self, x: Array, count: int) -> Array:
        return jax.lax.top_k(x, count)[0]

    def least(self, x: Array, count: int) -> Array:
        return -self.greatest(-x, count)

    def matmul(self, a: Array, b: Array) -> Array:
        return jnp.matmul(a, b, precision=_precision(a))

    def einsum(self, subscripts: str, a: Array, b: Array) -> Array:
        return jnp.einsum(subscripts, a, b, precision=_precision(a))
