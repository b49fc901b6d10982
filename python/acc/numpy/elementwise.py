"""Functions of single elements, which broadcast over arrays as NumPy's ufuncs do."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

import acc
from acc import columns, dtypes, times, trees
from acc._trace import complexes, integers, ir, mixed, places, ranges, scalars
from acc._trace.tracer import Nest, Operand, Tracer
from acc._trace.values import bounds_of, convert, is_number, lift, settle, type_of
from acc.dtypes import DType, Type
from acc.exports import alias, public
from acc.locations import located
from acc.primitives import arrays

from .broadcasting import broadcast_shapes, stretch
from .updates import ufunc_into


def apply(rule: Callable[..., Nest], operands: Sequence[Operand], to: Sequence[Type]) -> Any:
    """Converts the operands' elements to these types, and applies a function of scalars."""
    operands = [settle(each) for each in operands]
    operands = [places.copy(x) if isinstance(x, Tracer) and not x.ndim else x for x in operands]
    tensors = {k: x for k, x in enumerate(operands) if isinstance(x, Tracer) and x.is_tensor}
    rank = max((tensor.ndim for tensor in tensors.values()), default=0)
    if not tensors or (rank == 0 and ir.current().region.scalar_op):
        return rule(*map(convert, operands, to))

    # Scalars are converted once, out here. Beside larger arrays, those of rank 0 are captured.
    operands = [x if k in tensors else convert(x, to[k]) for k, x in enumerate(operands)]
    mapped = {k: tensor for k, tensor in tensors.items() if tensor.ndim or not rank}
    shape = broadcast_shapes(*(tensor.shape for tensor in mapped.values()))

    def body(*elements: Tracer) -> Nest:
        given = dict(zip(mapped, elements, strict=True))
        return rule(*(convert(given.get(k, x), to[k]) for k, x in enumerate(operands)))

    return arrays.map(body, *(stretch(tensor, shape) for tensor in mapped.values()))


def _wide(operand: Operand) -> Operand:
    """For a Python integer beyond int64, a number that compares with integers as it does."""
    bounds = bounds_of(operand)
    if bounds is None or bounds.within(ranges.ANY):
        return operand
    return np.uint64(operand) if 0 < operand < 2**64 else np.inf if operand > 0 else -np.inf


def _comparand(operand: Operand, other: Type) -> Operand:
    """Integers compare by value, so a weak one that may not fit keeps 64 bits."""
    bounds = bounds_of(operand)
    if bounds and dtypes.kind(other) in "iu" and not bounds.within(ranges.limits(other)):
        return convert(operand, dtypes.int64)
    return operand


def _against_infinity(name: str, *operands: Operand) -> np.bool_ | None:
    """Every integer compares with an infinity in the same way, which a branch then knows."""
    wholes = [x for x in operands if type(x) is Tracer and not x.ndim and x.dtype.kind in "iu"]
    if not wholes or not any(isinstance(x, float) and np.isinf(x) for x in operands):
        return None
    result: np.bool_ = getattr(np, name)(*(0 if x is wholes[0] else x for x in operands))
    return result


def _call(name: str, *operands: Operand) -> Tracer:
    if any(map(times.is_temporal, operands)):
        return cast(Tracer, times.call_ufunc(name, *operands))
    operands, labels = tuple(map(settle, operands)), columns.shared_labels(operands)
    if "c" in map(dtypes.kind, found := tuple(map(type_of, operands))):
        to = dtypes.resolve(name, found)
        return lift(apply(complexes.RULES[name], operands, to))
    if name in scalars.COMPARISONS:
        left, right = operands
        if (known := _against_infinity(name, left, right)) is not None:
            return lift(known)
        if "f" not in map(dtypes.kind, map(type_of, operands)):
            left, right = _wide(left), _wide(right)
        operands = _comparand(left, type_of(right)), _comparand(right, type_of(left))
    if all(map(integers.is_pythons, operands)):
        return integers.call(name, *operands)
    operands = tuple(mixed.for_ufunc(name, operands))
    to = dtypes.resolve(name, tuple(map(type_of, operands)))
    result = mixed.follow(name, apply(scalars.RULES[name], operands, to), *operands)
    return lift(columns.with_labels(labels, result))


def _unary(name: str) -> Callable[..., Tracer]:
    def function(x: Operand, out: Any = None) -> Tracer:
        return ufunc_into(out, _call(name, x))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As `numpy.{name}`."
    return public(function)


def _binary(name: str) -> Callable[..., Tracer]:
    def function(x: Operand, y: Operand, out: Any = None) -> Tracer:
        return ufunc_into(out, _call(name, x, y))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As `numpy.{name}`."
    return public(function)


negative = _unary("negative")
positive = _unary("positive")
absolute = _unary("absolute")
sign = _unary("sign")
square = _unary("square")
reciprocal = _unary("reciprocal")
sqrt = _unary("sqrt")
cbrt = _unary("cbrt")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
log = _unary("log")
log2 = _unary("log2")
log10 = _unary("log10")
log1p = _unary("log1p")
sin = _unary("sin")
cos = _unary("cos")
tan = _unary("tan")
arcsin = _unary("arcsin")
arccos = _unary("arccos")
arctan = _unary("arctan")
sinh = _unary("sinh")
cosh = _unary("cosh")
tanh = _unary("tanh")
arcsinh = _unary("arcsinh")
arccosh = _unary("arccosh")
arctanh = _unary("arctanh")
floor = _unary("floor")
ceil = _unary("ceil")
trunc = _unary("trunc")
rint = _unary("rint")
isnan = _unary("isnan")
isinf = _unary("isinf")
isfinite = _unary("isfinite")
signbit = _unary("signbit")
invert = _unary("invert")
bitwise_count = _unary("bitwise_count")
logical_not = _unary("logical_not")

add = _binary("add")
subtract = _binary("subtract")
multiply = _binary("multiply")
divide = _binary("divide")
floor_divide = _binary("floor_divide")
remainder = _binary("remainder")
fmod = _binary("fmod")
minimum = _binary("minimum")
maximum = _binary("maximum")
fmin = _binary("fmin")
fmax = _binary("fmax")
arctan2 = _binary("arctan2")
hypot = _binary("hypot")
logaddexp = _binary("logaddexp")
copysign = _binary("copysign")
equal = _binary("equal")
not_equal = _binary("not_equal")
less = _binary("less")
less_equal = _binary("less_equal")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
bitwise_and = _binary("bitwise_and")
bitwise_or = _binary("bitwise_or")
bitwise_xor = _binary("bitwise_xor")
left_shift = _binary("left_shift")
right_shift = _binary("right_shift")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")

abs = alias("abs", absolute)
mod = alias("mod", remainder)
true_divide = alias("true_divide", divide)
asin = alias("asin", arcsin)
acos = alias("acos", arccos)
atan = alias("atan", arctan)
atan2 = alias("atan2", arctan2)
asinh = alias("asinh", arcsinh)
acosh = alias("acosh", arccosh)
atanh = alias("atanh", arctanh)
bitwise_invert = alias("bitwise_invert", invert)
bitwise_not = alias("bitwise_not", invert)
bitwise_left_shift = alias("bitwise_left_shift", left_shift)
bitwise_right_shift = alias("bitwise_right_shift", right_shift)


@public
def power(x: Operand, y: Operand, out: Any = None) -> Tracer:
    """As `numpy.power`. Small constant exponents become products or roots."""
    if integers.is_pythons(x) and dtypes.kind(type_of(x)) in "bi" and type(y) is int:
        x = convert(x, float if y < 0 else int)
    of, _ = dtypes.resolve("power", (type_of(x), type_of(y)))
    is_float = dtypes.kind(of) in "fc"
    rule: Callable[[Tracer], Tracer] | None = None
    if is_number(y) and y in (1, 2, 3, 4):
        rule = lambda base: functools.reduce(multiply, [base] * int(y.real))  # noqa: E731
    elif is_number(y) and is_float:
        rule = {0.5: sqrt, -1: reciprocal}.get(y) or scalars.by_squaring(of, y)
    if not rule:
        return ufunc_into(out, _call("power", x, y))
    result = mixed.follow("power", apply(rule, [x], [of]), x, y)
    return ufunc_into(out, integers.real_power(result, x, y) if of is float else result)


pow = alias("pow", power)


@public
def round(x: Operand, decimals: int = 0, out: Any = None) -> Tracer:
    """As `numpy.round`: to the nearest, with ties to even, in the same type."""
    is_integer, scale = dtypes.kind(type_of(x)) in "iu", 10.0 ** builtins.abs(decimals)
    if is_integer and decimals >= 0:
        return ufunc_into(out, places.copy(lift(x)))
    if not decimals:
        return ufunc_into(out, rint(x))
    result = rint(lift(x) * scale) / scale if decimals > 0 else rint(lift(x) / scale) * scale
    return ufunc_into(out, astype(result, lift(x).dtype) if is_integer else result)


around = alias("around", round)


def _float_function(mnemonic: str, x: Operand) -> Tracer:
    to = dtypes.resolve("cbrt", (type_of(x),))
    result: Tracer = apply(functools.partial(scalars.op, mnemonic), [x], to)
    return result


@public
def rsqrt(x: Operand) -> Tracer:
    """`1 / sqrt(x)`."""
    return _float_function("math.rsqrt", x)


@public
def erf(x: Operand) -> Tracer:
    """The error function."""
    return _float_function("math.erf", x)


@public
def erfc(x: Operand) -> Tracer:
    """`1 - erf(x)`, without the cancellation."""
    return _float_function("math.erfc", x)


def _integer_function(mnemonic: str, x: Operand, *counts: Operand) -> Tracer:
    operands = x, *counts
    if any(dtypes.kind(type_of(each)) not in "iu" for each in operands):
        raise located(TypeError, "expected integers; get at a float's bits with view")
    to = [dtypes.strengthen(type_of(x))] * len(operands)
    operands = x, *(bitwise_and(n, 63) if type_of(n) is int else n for n in counts)
    result: Tracer = apply(functools.partial(scalars.op, mnemonic), operands, to)
    return result


@public
def rotate_left(x: Operand, count: Operand) -> Tracer:
    """Rotates the bits, by the count modulo the width."""
    return _integer_function("acc.rotl", x, count)


@public
def rotate_right(x: Operand, count: Operand) -> Tracer:
    """Rotates the bits, by the count modulo the width."""
    return _integer_function("acc.rotr", x, count)


@public
def count_leading_zeros(x: Operand) -> Tracer:
    """The zero bits above the highest one."""
    return _integer_function("math.ctlz", x)


@public
def count_trailing_zeros(x: Operand) -> Tracer:
    """The zero bits below the lowest one."""
    return _integer_function("math.cttz", x)


@public
def where(condition: Operand, x: Nest = None, y: Nest = None) -> Any:
    """As `numpy.where`, and on nests field by field. Both sides are evaluated; see `cond`."""
    if x is None and y is None:
        return acc.nonzero(condition)
    firsts, structure = trees.flatten(x)
    seconds = trees.flatten_like(structure, y)
    if seconds is None:
        message = f"where cannot choose between {structure} and {trees.flatten(y)[1]}"
        raise located(TypeError, message)

    def choose(first: Operand, second: Operand) -> Any:
        first, second = mixed.among([first, second])
        of = dtypes.promote(type_of(first), type_of(second))
        return apply(scalars.select, [condition, first, second], [dtypes.bool_, of, of])

    return structure.build(map(choose, firsts, seconds))


def _limit(bound: Operand, limit: int, inward: Callable[[Operand, Operand], Tracer]) -> Operand:
    """A Python integer that lies beyond a type's limit clips nothing."""
    if bound is None or type_of(bound) is not int:
        return bound
    if is_number(bound):
        return (max if inward is maximum else min)(bound, limit)
    return inward(bound, min(limit, ranges.ANY.high))


@public
def clip(x: Operand, min: Operand = None, max: Operand = None, out: Any = None) -> Tracer:
    """As `numpy.clip`."""
    of = type_of(x)
    if of is not int and dtypes.kind(of) in "iu":
        limits = ranges.limits(of)
        min, max = _limit(min, limits.low, maximum), _limit(max, limits.high, minimum)
    limited = [(rule, n) for rule, n in ((maximum, min), (minimum, max)) if n is not None]
    to = dtypes.promote(of, *(type_of(n) for _, n in limited))
    result = lift(x) if dtypes.is_weak(to) else coerce(x, to)
    for rule, n in limited:
        result = rule(result, n)
    return ufunc_into(out, result)


@public
def astype(x: Operand, dtype: Any, *, copy: bool = True, device: Any = None) -> Tracer:
    """Converts the elements. From float to integer this saturates, and NaN gives 0."""
    to = dtypes.as_dtype(dtype)
    if not copy and not is_number(x) and dtypes.same(type_of(x), to):
        return lift(x)
    if isinstance(x, Tracer) and x.type is int:
        x = convert(x, dtypes.int64)
    result = lift(x) if dtypes.same(type_of(x), to) else apply(lambda element: element, [x], [to])
    is_array = isinstance(x, Tracer) and x.place is not None
    return places.copy(result, places.Access.WRITABLE if is_array else None)


def coerce(x: Operand, dtype: Any) -> Tracer:
    """Converts as an assignment does: like `astype`, but a Python integer must fit."""
    to = dtypes.as_dtype(dtype)
    return convert(x, to) if type_of(x) is int else astype(x, to)


def as_numpy(*operands: Operand) -> Sequence[Operand]:
    """The operands of one of NumPy's own functions, whose result is never a Python number."""
    found = [type_of(each) for each in operands]
    if not all(map(integers.is_pythons, operands)):
        return operands
    return [_strong(x, dtypes.strengthen(of)) for x, of in zip(operands, found, strict=True)]


def _strong(x: Operand, to: DType) -> Tracer:
    value = convert(x, to)
    return Tracer(value.value, to, None, value.region)
