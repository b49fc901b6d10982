"""Ops on single elements. As in eager mode, each computes halves in float32 and then rounds."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

import acc
from acc import dtypes
from acc._trace.tracer import Operand, Tracer, is_static
from acc._trace.values import is_number, lift
from acc.dtypes import DType
from acc.numpy.broadcasting import stretch
from acc.numpy.elementwise import apply
from acc.torch.backend.layouts import Layout

from .axes import undoing
from .table import Fault, Result, cast, rule, settle, widen

_ZERO_DIVISION = Fault(RuntimeError, "ZeroDivisionError")


def _in_stored_order(
    function: Callable[..., Tracer], out: Result, *operands: Any, **keywords: Any
) -> Tracer:
    """Computes on the result's long axes, in the order that they have in memory."""
    order = Layout.of(out.node.meta["val"]).order
    kept = [k for k in order if not is_static(out.shape[k], 1)] or order[:1]

    def arranged(x: Tracer) -> Tracer:
        """Broadcasting supplies the leading axes. With none left, it would promote as a scalar."""
        sources = undoing(range(len(order) - x.ndim, len(order)), kept)
        while sources[1:] and (sources[0] is None or is_static(x.shape[sources[0]], 1)):
            sources = sources[1:]
        return out.axes.arrange(x, sources)

    given = [arranged(x) if getattr(x, "ndim", 0) else x for x in operands]
    found = settle(function(out, *given, **keywords), tuple(out.shape[k] for k in kept), out.dtype)
    return out.axes.arrange(found, undoing(kept, range(len(order))))


def _rule(names: str, **traits: Any) -> Callable[[Callable[..., Tracer]], Callable[..., Tracer]]:
    def register(function: Callable[..., Tracer]) -> Callable[..., Tracer]:
        rule(names, **traits)(functools.partial(_in_stored_order, function))
        return function

    return register


def _promoted(x: Operand, to: DType) -> Tracer:
    """A scalar that meets halves keeps the precision of float32."""
    return widen(x, to) if getattr(x, "ndim", 0) else cast(x, dtypes.accumulator(to))


def _map(function: Callable[..., Tracer], *operands: Tracer) -> Tracer:
    return lift(apply(function, operands, [each.type for each in operands]))


def _arithmetic(function: Callable[..., Tracer]) -> Callable[..., Tracer]:
    return lambda out, *operands: _map(function, *(_promoted(x, out.dtype) for x in operands))


def _comparison(function: Callable[..., Tracer]) -> Callable[..., Tracer]:
    def compare(out: Result, *operands: Operand) -> Tracer:
        given = torch.fx.map_arg(out.node.args, lambda node: node.meta["val"])
        kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
        common = dtypes.as_dtype(elementwise_dtypes(*given, type_promotion_kind=kind)[1])
        return _map(function, *(widen(x, common) for x in operands))

    return compare


def _is_float(x: Tracer) -> bool:
    return dtypes.kind(x.type) == "f"


def _sign(x: Tracer) -> Tracer:
    """Of NaN it is 0."""
    return x if x.dtype == dtypes.bool_ else (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


_SAME_NAMES = """
    abs bitwise_and bitwise_or bitwise_xor ceil copysign cos cosh erf erfc exp exp2 expm1 floor fmax
    fmin hypot log log10 log1p log2 logaddexp logical_and logical_not logical_or logical_xor maximum
    minimum reciprocal rsqrt sin sinh sqrt tan tanh trunc"""
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(acc, name) for name in _SAME_NAMES.split()},
    **{f"a{name}": getattr(acc, f"arc{name}") for name in ("cos", "sin", "tan", "tan2")},
    **{f"a{name}": getattr(acc, f"arc{name}") for name in ("cosh", "sinh", "tanh")},
    "bitwise_left_shift __lshift__": operator.lshift,
    "bitwise_not": operator.invert,
    "bitwise_right_shift __rshift__": operator.rshift,
    "clamp_max": acc.minimum,
    "clamp_min": acc.maximum,
    "div.Tensor div.Scalar true_divide": operator.truediv,
    "mul": operator.mul,
    "neg": operator.neg,
    "relu": lambda x: acc.maximum(x, 0),
    "round.default": acc.round,
    "sigmoid": lambda x: 1 / (1 + acc.exp(-x)),
    "sign": _sign,
}
_COMPARISONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "isinf": acc.isinf,
    "isnan": acc.isnan,
    "signbit": lambda x: acc.signbit(x) if _is_float(x) else x < 0,
}
for _names, _function in _ARITHMETIC.items():
    _rule(_names)(_arithmetic(_function))
for _names, _function in _COMPARISONS.items():
    _rule(_names)(_comparison(_function))


def _scaled(function: Callable[..., Tracer]) -> Callable[..., Tracer]:
    def add(out: Result, x: Operand, y: Operand, alpha: Operand = 1) -> Tracer:
        if is_number(alpha) and alpha == 1:
            return _arithmetic(function)(out, x, y)
        return _arithmetic(lambda a, b, scale: function(a, scale * b))(out, x, y, alpha)

    return add


_rule("add")(_scaled(operator.add))
_rule("sub")(_scaled(operator.sub))


@_rule("clamp")
def _clamp(out: Result, x: Tracer, min: Operand = None, max: Operand = None) -> Tracer:
    for function, bound in ((acc.maximum, min), (acc.minimum, max)):
        if bound is not None:
            x = _arithmetic(function)(out, x, bound)
    return x


@_rule("where.self")
def _where(out: Result, condition: Tracer, x: Tracer, y: Tracer) -> Tracer:
    return _map(acc.where, cast(condition, dtypes.bool_), cast(x, out.dtype), cast(y, out.dtype))


def _divide(function: Callable[..., Tracer], out: Result, x: Operand, y: Operand) -> Tracer:
    """Only on a CPU is it an error to divide an integer by zero."""
    dividend, divisor = _promoted(x, out.dtype), _promoted(y, out.dtype)
    if not _is_float(divisor) and not (is_number(y) and 0 < abs(y) < 2 ** dtypes.bits(out.dtype)):
        if out.node.meta["val"].is_cpu:
            out.require(divisor != 0, _ZERO_DIVISION)
        divisor = acc.where(divisor == 0, 1, divisor)
    return _map(function, dividend, divisor)


_rule("floor_divide")(functools.partial(_divide, operator.floordiv))
_rule("remainder")(functools.partial(_divide, operator.mod))
_rule("fmod")(functools.partial(_divide, acc.fmod))


@_rule("div.Tensor_mode div.Scalar_mode")
def _div(out: Result, x: Operand, y: Operand, *, rounding_mode: str | None) -> Tracer:
    if rounding_mode == "floor":
        return _divide(operator.floordiv, out, x, y)
    if dtypes.kind(out.dtype) != "f":
        return _divide(lambda a, b: (a - acc.fmod(a, b)) // b, out, x, y)
    quotient = cast(_divide(operator.truediv, out, x, y), out.dtype)
    return acc.trunc(quotient) if rounding_mode else quotient


@_rule("prims::div")
def _primitive_div(out: Result, x: Operand, y: Operand) -> Tracer:
    return _div(out, x, y, rounding_mode=None if dtypes.kind(out.dtype) == "f" else "trunc")


_POWERS: dict[float, Callable[[Tracer], Tracer]] = {
    **{n: functools.partial(acc.power, y=n) for n in (1, 2, 3, -1, 0.5)},
    -0.5: acc.rsqrt,
    -2: lambda x: 1 / (x * x),
}
"""Eager mode has the same special cases."""


def _is_integer_power(x: Any, y: Any) -> str | None:
    is_float = (
        each.is_floating_point()
        if torch.is_tensor(each)
        else isinstance(each, float | torch.SymFloat)
        for each in (x, y)
    )
    is_small = type(y) is int and y in (1, 2, 3)
    return None if any(is_float) or is_small else "it raises integers to a power"


@_rule("pow", unless=_is_integer_power)
def _pow(out: Result, x: Operand, y: Operand) -> Tracer:
    if is_number(y) and y in _POWERS:
        return _arithmetic(_POWERS[y])(out, x)
    return _arithmetic(acc.power)(out, x, y)


@_rule("clone _to_copy lift_fresh_copy prims::convert_element_type")
def _convert(out: Result, x: Tracer, *_: Any, **__: Any) -> Tracer:
    return x


@rule("copy.default", ignores_first=True)
def _copy(out: Result, _: None, source: Operand, non_blocking: bool = False) -> Tracer:
    return stretch(cast(source, out.dtype), out.shape)
