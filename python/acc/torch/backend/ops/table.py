"""The table of rules, and the conversions that they all need.

A rule takes a `Result` and then the op's own arguments, with a tracer for each tensor or symbolic
number. PyTorch has already checked those arguments and inferred the result's shape and dtype, so
no rule repeats that. What a rule returns is cast to that dtype.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch.fx import Node

from acc import dtypes
from acc._trace.tracer import Operand, Shape, Tracer
from acc._trace.values import constant, convert, is_number, lift
from acc.dtypes import DType
from acc.primitives import arrays

from .axes import Axes

Function = TypeVar("Function", bound=Callable[..., Any])


class Fault(NamedTuple):
    """What eager mode raises for bad data."""

    error: type[Exception]
    message: str


class Result(NamedTuple):
    """What is known of an op's result, or of its first one."""

    node: Node
    shape: Shape
    dtype: DType
    require: Callable[[Tracer, Fault], None]
    """Reports the fault after the program has run, unless all these elements are true."""
    axes: Axes


class Rule(NamedTuple):
    function: Callable[..., Any]
    unless: Callable[..., str | None] | None = None
    """Takes the op's arguments as fake tensors, and gives a reason to leave it to PyTorch."""
    is_view: bool = False
    ignores_first: bool = False
    """Whether the first argument only lends its shape. The function gets None for it."""
    skips_empty: bool = False
    """Whether it takes empty operands."""


RULES: dict[Any, Rule] = {}

_LIBRARIES = {
    ("mm", "addmm", "bmm", "baddbmm", "addbmm", "addmv"): "BLAS multiplies matrices",
    ("convolution",): "a library has tuned convolutions",
    ("_scaled_dot_product", "_flash_attention", "_efficient_attention"): "its attention is fused",
    ("copy_", "_foreach_add_"): "it updates an input",
}
"""By the start of an op's name."""


def _overloads(name: str) -> list[Any]:
    """`add.Tensor` is one of ATen's ops, `add` all that return a new tensor, `prims::` not ATen."""
    namespace, _, name = name.rpartition("::")
    name, _, overload = name.partition(".")
    packet = getattr(getattr(torch.ops, namespace or "aten"), name)
    found = [getattr(packet, each) for each in ([overload] if overload else packet.overloads())]
    return [op for op in found if not op._schema.is_mutable]


def rule(names: str, **traits: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        for name in names.split():
            RULES.update(dict.fromkeys(_overloads(name), Rule(function, **traits)))
        return function

    return register


def why_absent(op: Any) -> str:
    if torch.Tag.nondeterministic_seeded in getattr(op, "tags", ()) and "attention" not in str(op):
        return "it draws from PyTorch's generator"
    name = getattr(op, "__name__", "")
    reasons = (why for starts, why in _LIBRARIES.items() if name.startswith(starts))
    return next(reasons, "acc has no rule for it")


def cast_scalar(x: Operand, to: DType) -> Tracer:
    """As in C++: an integer wraps, and a float becomes a narrow integer by way of a wide one."""
    if is_number(x):
        x = constant(x, dtypes.as_dtype("uint64" if type(x) is int and x >= 2**63 else type(x)))
    x = convert(x, x.dtype)
    if dtypes.kind(x.type) == "f" and dtypes.kind(to) in "iu" and dtypes.bits(to) < 32:
        x = convert(x, dtypes.int64)
    return convert(x, to)


def cast(x: Operand, to: DType) -> Tracer:
    if not getattr(x, "is_tensor", False):
        return cast_scalar(x, to)
    return lift(x if x.dtype == to else arrays.map(lambda element: cast_scalar(element, to), x))


def settle(found: Operand, shape: Shape, dtype: DType) -> Tracer:
    """Gives a result PyTorch's dtype, and the one spelling that each extent has."""
    array = arrays.as_array(cast(found, dtype))
    assert array.ndim == len(shape), (array, shape)
    return Tracer(array.value, array.type, shape, array.region)


def widen(x: Operand, to: DType) -> Tracer:
    """As that dtype, and then in the one in which PyTorch computes with it."""
    return cast(cast(x, to), dtypes.accumulator(to))
