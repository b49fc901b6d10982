"""Compiling a step for the shapes at hand, and naming it in a custom call of XLA's."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

import acc
from acc import _native
from acc._call import devices
from acc._call.captures import Captures
from acc._call.tracing import Traced
from acc._trace import ir
from acc._trace.conditions import Conditions
from acc._trace.values import parameter
from acc.primitives.arrays import as_array

from .steps import Step

_TARGET = "acc_run"
PLATFORMS = {"cpu": "cpu", "cuda": "CUDA"}
"""As JAX's lowering names them, and as its registry of handlers does."""

_offered: set[tuple[str, str]] = set()


@functools.cache
def _register_handler(platform: str) -> None:
    handler = _native.xla_handler(platform == "cuda")
    if handler is None:
        raise RuntimeError("acc was built without jaxlib's headers; install JAX and build it again")
    jax.ffi.register_ffi_target(_TARGET, handler, platform=PLATFORMS[platform])


def _source(step: Step, operands: Sequence[Any]) -> str:
    """A program on XLA's buffers: it has the numbers as constants, and JAX's types at both ends."""
    with ir.tracing(_source, Captures(), Conditions()) as trace:
        arrays = [parameter(np.dtype(each.dtype), each.shape) for each in operands]
        pairs = zip(
            step.computation.replay(*step.inputs(arrays)), step.result_dtypes(), strict=True
        )
        results = [as_array(acc.astype(*pair)) for pair in pairs]
        ports = [ir.Port.of(each.value, each.type) for each in results]
    traced = Traced(trace, ports, acc.trees.LEAF, None)
    extents = [n for each in operands for n in each.shape]
    return traced.source((), traced.stretched_ones(extents), extents)


def _contexts(target: str, platform: str) -> dict[int, _native.Context]:
    """By the device on which XLA may make the call."""
    if platform == "cpu":
        return {devices.HOST: devices.context("cpu" if target == "auto" else target)}
    ordinals = (each.local_hardware_id for each in jax.local_devices(backend=platform))
    return {ordinal: devices.context(target, ordinal) for ordinal in ordinals}


def lower(platform: str, context: Any, *operands: Any, step: Step) -> Any:
    _register_handler(platform)
    source, options = _source(step, context.avals_in), step.computation.options
    # A digest lets JAX's persistent cache know the call again in another process.
    name = hashlib.sha256(f"{options}{source}".encode()).hexdigest()
    if (name, platform) not in _offered:
        contexts = _contexts(options.target, platform)
        program = options.compile(next(iter(contexts.values())), source)
        for device, each in contexts.items():
            program.offer_to_xla(name, device, each)
        _offered.add((name, platform))
    return jax.ffi.ffi_lowering(_TARGET)(context, *operands, program=name)
