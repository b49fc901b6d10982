"""Python's built-in functions and those of `math`, for traced values.

Each calls the original where Python can have the numbers, as it can those that follow from extents.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import acc
from acc import dtypes
from acc._trace import integers, knowledge, lists, mixed, scalars
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import checked, convert, from_parts, is_number, parts, require, type_of

from . import branches, joins

BY_IDENTITY: dict[int, Callable[..., Any]] = {}


def _is_data(value: Any) -> bool:
    return type(value) is Tracer and not knowledge.follows_from_extents(value)


def _of_list(original: Any, ours: Any, items: lists.TracedList, **options: Any) -> Any:
    if original is bool:
        return branches.truth(items)
    if original in (min, max) and not options:
        require(items.length() > 0, f"{original.__name__} is given an empty sequence")
    is_ours = original in (sum, min, max, any, all) and not options
    if not is_ours or (result := ours(items.as_array())) is NotImplemented:
        return original(items, **options)
    return result if original in (any, all) else items.as_item(result)


def _substitute(original: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Ours serves if there is data among the arguments, or in the first, and no keyword."""

    def register(ours: Callable[..., Any]) -> None:
        def function(*arguments: Any, **options: Any) -> Any:
            if len(arguments) == 1 and isinstance(arguments[0], lists.TracedList):
                return _of_list(original, ours, arguments[0], **options)
            first = arguments[0] if arguments and type(arguments[0]) in (list, tuple) else ()
            is_ours = not options and any(map(_is_data, (*arguments, *first)))
            result = ours(*arguments) if is_ours else NotImplemented
            return original(*arguments, **options) if result is NotImplemented else result

        BY_IDENTITY[id(original)] = function

    return register


def _scalar(x: Operand) -> Operand:
    if type(x) is Tracer and x.ndim:
        require(x.size == 1, "an array of {0} elements is not a scalar", x.size)
        return x[(0,) * x.ndim]
    return x


def _int(x: Operand, rounding: Callable[[Operand], Tracer] | None = None) -> Tracer:
    x = _scalar(x)
    return convert(rounding(x) if rounding and dtypes.kind(type_of(x)) == "f" else x, int)


def _float(x: Operand) -> Tracer:
    return convert(_scalar(x), float)


def _complex(x: Operand, y: Operand = 0) -> Tracer:
    (a, b), (c, d) = (parts(convert(_scalar(each), complex)) for each in (x, y))
    return from_parts(a - d, b + c)


def _len(x: Any) -> Any:
    if isinstance(x := lists.latest(x), lists.TracedList):
        return x.length()
    return x.shape[0] if type(x) is Tracer and x.ndim else len(x)


def _type(*arguments: Any) -> Any:
    if len(arguments) == 1 and isinstance(arguments[0], lists.TracedList):
        return list
    is_traced = len(arguments) == 1 and type(arguments[0]) is Tracer
    return arguments[0].python_type if is_traced else type(*arguments)


def _is_infinite(*operands: Any) -> bool:
    return any(isinstance(each, float) and math.isinf(each) for each in operands)


def pick(is_max: bool, best: Any, other: Any) -> Any:
    """A step of `max` or `min`. The earlier operand stays unless the later one beats it."""
    if not _is_data(best) and not _is_data(other):
        return (max if is_max else min)(best, other)
    if type_of(best) is int and type_of(other) is int:
        return integers.call("maximum" if is_max else "minimum", best, other)
    best, other = _scalar(best), _scalar(other)
    of = joins.common_type(joins.describe(best), joins.describe(other))
    beats = other > best if is_max else other < best
    if type(known := branches.truth(beats) if _is_infinite(best, other) else None) is bool:
        return other if known else best
    operands = [beats, joins.exactly(other, of), joins.exactly(best, of)]
    result = acc.numpy.elementwise.apply(scalars.select, operands, [dtypes.bool_, of, of])
    return mixed.mark(result, mixed.join(of, map(mixed.python_range, (best, other))))


def _extreme(is_max: bool, *operands: Any) -> Any:
    if len(operands) == 1 and type(x := operands[0]) is Tracer:
        # A NaN never beats anything, and is never beaten.
        return (
            (acc.max if is_max else acc.min)(acc.where(x != x, x[0], x))
            if x.ndim == 1
            else NotImplemented
        )
    items = operands[0] if len(operands) == 1 else operands
    if not all(type(each) is Tracer or is_number(each) for each in items):
        return NotImplemented
    return functools.reduce(functools.partial(pick, is_max), items)


def _sum(items: Any, start: Any = 0) -> Any:
    if type(items) is not Tracer or not items.ndim:
        return NotImplemented
    of = dtypes.strengthen(dtypes.promote(type_of(start), items.type))
    return start + acc.sum(items, axis=0, dtype=of)


def _quantifier(method: str, combine: Callable[..., Any], items: Any) -> Any:
    if type(items) is Tracer:
        return branches.truth(getattr(items, method)()) if items.ndim == 1 else NotImplemented
    return functools.reduce(combine, map(branches.truth, items))


def _round(x: Any, digits: Any = None) -> Any:
    if digits is None:
        return _int(x, acc.rint)
    return NotImplemented if integers.is_pythons(x) else acc.round(x, digits)


BY_IDENTITY[id(len)], BY_IDENTITY[id(type)] = _len, _type
_substitute(int)(lambda x, *base: NotImplemented if base or type(x) is not Tracer else _int(x))
_substitute(float)(_float)
_substitute(complex)(_complex)
_substitute(bool)(branches.truth)
_substitute(round)(_round)
_substitute(sum)(_sum)
_substitute(max)(functools.partial(_extreme, True))
_substitute(min)(functools.partial(_extreme, False))
_substitute(any)(functools.partial(_quantifier, "any", operator.or_))
_substitute(all)(functools.partial(_quantifier, "all", operator.and_))


def _real(name: str, *operands: Operand) -> Tracer:
    result: Tracer = getattr(acc, name)(*map(_float, operands))
    return result


def _partial(name: str, *operands: Operand) -> Tracer:
    """Python raises where a function of finite numbers is not finite, or one of numbers is NaN."""
    result, floats = _real(name, *operands), [*map(_float, operands)]
    is_finite = functools.reduce(operator.and_, map(acc.isfinite, floats))
    is_nan = functools.reduce(operator.or_, map(acc.isnan, floats))
    is_valid = acc.isfinite(result) | is_nan | (~is_finite & ~acc.isnan(result))
    return checked(result, is_valid, "size", f"math domain or range error in {name}")


def _log(x: Operand, base: Operand = None) -> Tracer:
    return _partial("log", x) if base is None else _partial("log", x) / _partial("log", base)


def _hypot(*sides: Operand) -> Operand:
    return functools.reduce(lambda x, y: _real("hypot", x, y), (0.0, *sides))


_TOTAL = ("sin", "cos", "tan", "tanh", "cbrt", "erf", "erfc", "copysign")
_PARTIAL = ("sqrt", "exp", "exp2", "expm1", "log2", "log10", "log1p", "sinh", "cosh", "fmod")
for _name in _TOTAL:
    _substitute(getattr(math, _name))(functools.partial(_real, _name))
for _name in _PARTIAL:
    _substitute(getattr(math, _name))(functools.partial(_partial, _name))
for _name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"):
    _substitute(getattr(math, f"a{_name}"))(functools.partial(_partial, f"arc{_name}"))
for _name in ("isnan", "isinf", "isfinite"):
    _substitute(getattr(math, _name))(lambda x, name=_name: branches.truth(_real(name, x)))
for _name in ("floor", "ceil", "trunc"):
    _substitute(getattr(math, _name))(lambda x, name=_name: _int(x, getattr(acc, name)))
_substitute(math.log)(_log)
_substitute(math.pow)(functools.partial(_partial, "power"))
_substitute(math.fabs)(functools.partial(_real, "absolute"))
_substitute(math.hypot)(_hypot)
_substitute(math.degrees)(lambda x: _float(x) * (180 / math.pi))
_substitute(math.radians)(lambda x: _float(x) * (math.pi / 180))
