"""JAX, compiled for the very shapes and integers that it is given."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from .. import programs, references
from ..machine import Array, namespace
from . import Contender

jax, jnp = map(importlib.import_module, ("jax", "jax.numpy"))
XP = SimpleNamespace(sqrt=jnp.sqrt, log=jnp.log, exp=jnp.exp, erf=jax.lax.erf, rsqrt=jax.lax.rsqrt)
jax.jit(jnp.negative)(jnp.ones(2))  # Starts the compiler up, which no workload should pay for.


def recurrence(a: Array, b: Array) -> Array:
    return jax.lax.associative_scan(programs.compose, (a, b), axis=a.ndim - 1)[1]


def stencil(u: Array) -> Array:
    return references.five_points(jnp.pad(u, 1, mode="edge"))


def heat(u: Array, steps: int) -> Array:
    return jax.lax.fori_loop(0, steps, lambda _, u: stencil(u), u, unroll=10)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "saxpy": programs.saxpy,
    "black_scholes": partial(programs.black_scholes, xp=XP),
    "dot": programs.dot,
    "argmax": programs.argmax,
    "row_sums": programs.row_sums,
    "column_sums": programs.column_sums,
    "transpose": programs.transpose,
    "softmax": jax.nn.softmax,
    "prefix_sum": programs.prefix_sum,
    "recurrence": recurrence,
    "selective_scan": partial(programs.selective_scan, xp=XP, scan=recurrence),
    "segmented_sum": partial(jax.ops.segment_sum, indices_are_sorted=True),
    "histogram": lambda keys, bins: jnp.bincount(keys, length=bins),
    "scatter_add": lambda keys, x, bins: jnp.zeros(bins).at[keys].add(x),
    "stencil": stencil,
    "heat": heat,
    "nbody": partial(programs.nbody, xp=XP),
}


def contenders(program: str, inputs: tuple[Any, ...]) -> Iterator[Contender]:
    if program not in FUNCTIONS:
        return
    if program == "segmented_sum":  # JAX wants each element's segment, and gets that for free.
        offsets, x = inputs
        inputs = x, namespace(x).repeat_interleave(offsets.diff()).int(), len(offsets) - 1
    static = [k for k, x in enumerate(inputs) if isinstance(x, int)]
    arguments = [x if k in static else jnp.from_dlpack(x) for k, x in enumerate(inputs)]
    yield Contender("JAX", partial(jax.jit(FUNCTIONS[program], static_argnums=static), *arguments))
