"""Traces a function into the region of a derivative or a batch."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import acc
from acc import dtypes
from acc._trace import bodies, ir, places
from acc._trace.paths import Slot
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import (
    convert,
    emit,
    lift,
)
from acc.function import Function, Options
from acc.locations import TraceError, located
from acc.primitives.arrays import as_array


def compiled(wrapper: Callable[..., Any], like: Callable[..., Any]) -> Function:
    """It is part of any trace that calls it, and else runs as `like` would."""
    return Function(
        wrapper,
        replace(like.options, static_argnames=()) if isinstance(like, Function) else Options(),
    )


def in_place_of(wrapper: Callable[..., Any], like: Callable[..., Any]) -> Function:
    """As `compiled`, for a function that takes the same arguments. Static ones stay so."""
    if not isinstance(like, Function) or not like.options.static_argnames:
        return compiled(wrapper, like)
    wrapper.__dict__["__signature__"] = inspect.signature(like)
    return Function(wrapper, like.options)


def is_float(x: Tracer) -> bool:
    return dtypes.kind(x.type) in "fc"


def firm(leaf: Operand) -> Tracer:
    """A copy with a type of its own. In a scalar function it is a scalar."""
    x = places.copy(lift(leaf))
    if x.is_tensor and (x.ndim or not ir.current().region.scalar_op):
        return x
    return convert(x, dtypes.strengthen(x.type))


def in_form_of(model: Tracer, leaf: Operand, what: str) -> Tracer:
    """A tangent or a cotangent, in the form of its value."""
    x = acc.zeros_like(model) if leaf is None else acc.astype(leaf, model.type)
    if x.ndim != model.ndim:
        raise located(ValueError, f"{what} has rank {x.ndim}, but its value has rank {model.ndim}")
    return as_array(x) if model.is_tensor else convert(x, model.type)


def make_like(make: Callable[..., Tracer], model: Tracer) -> Tracer:
    return make(model.type, model.shape if model.is_tensor else None)


def trace_region(user: Any, body: Callable[[], Sequence[Tracer]]) -> tuple[ir.Region, list[Slot]]:
    """A region, and what is known outside it of its results."""
    trace = ir.current()
    region = trace.region_in_here()
    with trace.inside(region), bodies.watching(user):
        results = body()
        if places.undo(region):
            message = "a differentiated or mapped function cannot update an array that it captures"
            raise located(TraceError, message)
        emit("acc.yield", results)
    slots = []
    for x in results:
        known = (None if isinstance(n, Tracer) and not n.region.is_open else n for n in x.shape)
        slots.append(Slot(x.type, tuple(known) if x.is_tensor else None))
    return region, slots
