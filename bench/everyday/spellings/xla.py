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
