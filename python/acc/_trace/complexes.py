"""NumPy's ufuncs on complex scalars, as ops of the dialect `complex` or as formulas on the parts.

The inverse functions follow Kahan's "Branch cuts for complex elementary functions" (1987).
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import acc
from acc import dtypes

from .scalars import Rule, op, select
from .tracer import Tracer
from .values import convert, from_parts, parts


def _op(name: str) -> Rule:
    return lambda *operands: op(f"complex.{name}", *operands)


def _real(name: str) -> Rule:
    return lambda z: op(f"complex.{name}", z, result=dtypes.real(z.type))


def _test(name: str) -> Rule:
    return lambda z, w: op(f"complex.{name}", z, w, result=dtypes.bool_)


def _on_parts(name: str, join: Callable[[Tracer, Tracer], Tracer]) -> Rule:
    return lambda z: join(*map(getattr(acc, name), parts(z)))


def _scaled(rule: Rule, factor: float) -> Rule:
    return lambda z: from_parts(*(part * factor for part in parts(rule(z))))


def _turned(rule: Rule) -> Rule:
    """`-i * rule(i * z)`, which keeps the signs of zeros."""

    def turned(z: Tracer) -> Tracer:
        x, y = parts(z)
        u, v = parts(rule(from_parts(-y, x)))
        return from_parts(v, -u)

    return turned


def _cosh(z: Tracer) -> Tracer:
    x, y = parts(z)
    return op("complex.cos", from_parts(-y, x))


def _root(x: Tracer, y: Tracer) -> tuple[Tracer, Tracer]:
    return parts(op("complex.sqrt", from_parts(x, y)))


def _arcsin(z: Tracer) -> Tracer:
    x, y = parts(z)
    (a, b), (c, d) = _root(1 - x, -y), _root(1 + x, y)
    return from_parts(acc.arctan2(x, a * c - b * d), acc.arcsinh(a * d - b * c))


def _arccos(z: Tracer) -> Tracer:
    x, y = parts(z)
    (a, b), (c, d) = _root(1 - x, -y), _root(1 + x, y)
    return from_parts(2 * acc.arctan2(a, c), acc.arcsinh(b * c - a * d))


def _arccosh(z: Tracer) -> Tracer:
    x, y = parts(z)
    (a, b), (c, d) = _root(x - 1, y), _root(x + 1, y)
    return from_parts(acc.arcsinh(a * c + b * d), 2 * acc.arctan2(b, c))


_arctanh = _scaled(lambda z: op("complex.log1p", z) - op("complex.log1p", -z), 0.5)
_isnan = _on_parts("isnan", operator.or_)


def _ordering(strict: Callable[..., Tracer], last: Callable[..., Tracer]) -> Rule:
    """By the real parts, and then by the imaginary ones."""

    def rule(z: Tracer, w: Tracer) -> Any:
        (a, b), (c, d) = parts(z), parts(w)
        return (strict(a, c) & ~_isnan(z) & ~_isnan(w)) | ((a == c) & last(b, d))

    return rule


def _logical(name: str) -> Rule:
    return lambda *operands: getattr(acc, name)(*(convert(z, dtypes.bool_) for z in operands))


RULES: dict[str, Rule] = {
    **{name: _op(name) for name in ("exp", "expm1", "log", "log1p", "sqrt", "sign")},
    **{name: _op(name) for name in ("sin", "cos", "tan", "tanh", "add")},
    **{f"logical_{name}": _logical(f"logical_{name}") for name in ("and", "or", "xor", "not")},
    "subtract": _op("sub"),
    "multiply": _op("mul"),
    "divide": _op("div"),
    "power": _op("pow"),
    "negative": _op("neg"),
    "conjugate": _op("conj"),
    "absolute": _real("abs"),
    "angle": _real("angle"),
    "positive": lambda z: z,
    "square": lambda z: z * z,
    "reciprocal": lambda z: 1 / z,
    "rint": _on_parts("rint", from_parts),
    "exp2": lambda z: op("complex.exp", _scaled(operator.pos, math.log(2))(z)),
    "log2": _scaled(_op("log"), 1 / math.log(2)),
    "log10": _scaled(_op("log"), 1 / math.log(10)),
    "sinh": _turned(_op("sin")),
    "cosh": _cosh,
    "arcsin": _arcsin,
    "arccos": _arccos,
    "arctan": _turned(_arctanh),
    "arcsinh": _turned(_arcsin),
    "arccosh": _arccosh,
    "arctanh": _arctanh,
    "isnan": _isnan,
    "isinf": _on_parts("isinf", operator.or_),
    "isfinite": _on_parts("isfinite", operator.and_),
    "equal": _test("eq"),
    "not_equal": _test("neq"),
    "less": _ordering(operator.lt, operator.lt),
    "less_equal": _ordering(operator.lt, operator.le),
    "greater": _ordering(operator.gt, operator.gt),
    "greater_equal": _ordering(operator.gt, operator.ge),
    "minimum": lambda z, w: select((z <= w) | _isnan(z), z, w),
    "maximum": lambda z, w: select((z >= w) | _isnan(z), z, w),
    "fmin": lambda z, w: select((z <= w) | _isnan(w), z, w),
    "fmax": lambda z, w: select((z >= w) | _isnan(w), z, w),
}
