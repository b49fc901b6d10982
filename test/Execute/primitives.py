"""The scalar primitives, each with its spelling and a model in plain Python.

A spelling reads the operands %a and %b, and %d, which is %b unless that is zero. Models of
integer primitives work on unbounded integers, and those of float primitives in f64; `fit`
then brings the value to the result's type.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

WIDTHS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}
# The bits of precision, and the greatest exponent.
FORMATS = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}


@dataclass(frozen=True)
class Primitive:
    spelling: str
    result: str
    model: Callable
    ulps: int = 0
    zero_has_sign: bool = True


def ulp(value, element):
    precision, greatest = FORMATS[element]
    exponent = max(math.frexp(value)[1] - 1 if value else -math.inf, 1 - greatest)
    return Fraction(2) ** (exponent - precision + 1)


def fit(value, element):
    """Wraps an integer, or rounds once to the nearest float."""
    if element == "i1":
        return bool(value % 2)
    if element in WIDTHS:
        half = 2 ** (WIDTHS[element] - 1)
        return (value + half) % (2 * half) - half
    if not math.isfinite(value):
        return float(value)
    step = ulp(value, element)
    rounded = abs(round(Fraction(value) / step) * step)
    overflows = rounded >= 2 ** (FORMATS[element][1] + 1)
    return math.copysign(math.inf if overflows else float(rounded), value)


def quotient(a, b):
    return math.trunc(Fraction(a, b))


def integer_primitives(element):
    width = WIDTHS[element]

    def unsigned(x):
        return x % 2**width

    def rotate_left(x, count):
        return unsigned(x) << count % width | unsigned(x) >> (width - count % width)

    table = {
        "arith.addi %a, %b": operator.add,
        "arith.subi %a, %b": operator.sub,
        "arith.muli %a, %b": operator.mul,
        "math.absi %a": lambda a, _: abs(a),
        "acc.signum %a": lambda a, _: (a > 0) - (a < 0),
        "arith.andi %a, %b": operator.and_,
        "arith.ori %a, %b": operator.or_,
        "arith.xori %a, %b": operator.xor,
        "arith.shli %a, %b": lambda a, b: a << min(unsigned(b), width),
        "arith.shrsi %a, %b": lambda a, b: a >> min(unsigned(b), width),
        "arith.shrui %a, %b": lambda a, b: unsigned(a) >> min(unsigned(b), width),
        "acc.rotl %a, %b": rotate_left,
        "acc.rotr %a, %b": lambda a, b: rotate_left(a, -b),
        "math.ctpop %a": lambda a, _: unsigned(a).bit_count(),
        "math.ctlz %a": lambda a, _: width - unsigned(a).bit_length(),
        "math.cttz %a": lambda a, _: (a & -a).bit_length() - 1 if a else width,
        "arith.minsi %a, %b": min,
        "arith.maxsi %a, %b": max,
        "arith.minui %a, %b": lambda a, b: min(a, b, key=unsigned),
        "arith.maxui %a, %b": lambda a, b: max(a, b, key=unsigned),
    }
    for spelling, model in table.items():
        yield Primitive(f"{spelling} : {element}", element, model)

    divisions = {
        "arith.divsi": quotient,
        "arith.remsi": lambda a, d: a - d * quotient(a, d),
        "arith.floordivsi": operator.floordiv,
        "acc.mod": operator.mod,
        "arith.ceildivsi": lambda a, d: -(-a // d),
        "arith.divui": lambda a, d: unsigned(a) // unsigned(d),
        "arith.remui": lambda a, d: unsigned(a) % unsigned(d),
        "arith.ceildivui": lambda a, d: -(-unsigned(a) // unsigned(d)),
    }
    for name, divide in divisions.items():
        yield Primitive(f"{name} %a, %d : {element}", element, lambda a, b, f=divide: f(a, b or 1))

    comparisons = {"eq": operator.eq, "ne": operator.ne}
    for name in ("lt", "le", "gt", "ge"):
        compare = getattr(operator, name)
        comparisons[f"s{name}"] = compare
        comparisons[f"u{name}"] = lambda a, b, f=compare: f(unsigned(a), unsigned(b))
    for name, model in comparisons.items():
        yield Primitive(f"arith.cmpi {name}, %a, %b : {element}", "i1", model)


def round_half_away(x):
    whole = np.trunc(x)
    return whole + np.sign(x) if abs(x - whole) >= 0.5 else whole


def extreme(pick):
    """IEEE's minimum or maximum: NaN wins, and -0.0 is less than 0.0."""

    def model(a, b):
        is_unordered = math.isnan(a) or math.isnan(b)
        return math.nan if is_unordered else pick(a, b, key=lambda x: (x, math.copysign(1, x)))

    return model


def power(a, b):
    """NumPy may take a square root for an exponent of one half, which differs at -0 and -inf."""
    return np.power(np.where((b == 0.5) & ((a == 0) | np.isinf(a)), np.abs(a), a), b)


def float_primitives(element):
    def unary(name, model, result=element, **options):
        return Primitive(f"{name} %a : {element}", result, lambda a, _: model(a), **options)

    def binary(name, model, result=element, **options):
        return Primitive(f"{name} %a, %b : {element}", result, model, **options)

    yield binary("arith.addf", np.add)
    yield binary("arith.subf", np.subtract)
    yield binary("arith.mulf", np.multiply)
    yield binary("arith.divf", np.divide)
    yield binary("arith.remf", np.fmod)
    yield binary("arith.minimumf", extreme(min))
    yield binary("arith.maximumf", extreme(max))
    yield binary("arith.minnumf", np.fmin, zero_has_sign=False)
    yield binary("arith.maxnumf", np.fmax, zero_has_sign=False)
    yield binary("math.copysign", np.copysign)
    yield unary("arith.negf", np.negative)
    yield unary("math.absf", np.abs)
    yield unary("acc.signum", lambda a: np.sign(a) if a else a)
    yield unary("math.sqrt", np.sqrt)
    yield unary("math.trunc", np.trunc)
    yield unary("math.floor", np.floor)
    yield unary("math.ceil", np.ceil)
    yield unary("math.roundeven", np.rint)
    yield unary("math.round", round_half_away)
    for name in ("isnan", "isinf", "isfinite"):
        yield unary(f"math.{name}", getattr(math, name), "i1")

    # libm and libdevice are each within a few units in the last place.
    ulps = 5 if element in ("f32", "f64") else 2
    yield binary("math.powf", power, ulps=ulps)
    yield binary("math.atan2", np.arctan2, ulps=ulps)
    yield binary("acc.log_base", lambda base, x: np.log(x) / np.log(base), ulps=ulps)
    yield unary("math.rsqrt", lambda a: 1 / np.sqrt(a), ulps=ulps)
    yield unary("math.erf", math.erf, ulps=ulps)
    for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt"):
        yield unary(f"math.{name}", getattr(np, name), ulps=ulps)
    for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
        yield unary(f"math.{name}", getattr(np, name), ulps=ulps)
        yield unary(f"math.a{name}", getattr(np, f"arc{name}"), ulps=ulps)

    def unordered(a, b):
        return math.isnan(a) or math.isnan(b)

    yield binary("arith.cmpf uno,", unordered, "i1")
    yield binary("arith.cmpf ord,", lambda a, b: not unordered(a, b), "i1")
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        f = getattr(operator, name)
        yield binary(
            f"arith.cmpf o{name},", lambda a, b, f=f: not unordered(a, b) and f(a, b), "i1"
        )
        yield binary(f"arith.cmpf u{name},", lambda a, b, f=f: unordered(a, b) or f(a, b), "i1")


def saturate(low, high):
    return lambda x: 0 if math.isnan(x) else math.trunc(min(max(x, low), high))


def float_conversions(source):
    for result, width in WIDTHS.items():
        if result not in ("i1", "index"):
            yield "fptosi", result, saturate(-(2 ** (width - 1)), 2 ** (width - 1) - 1)
            yield "fptoui", result, saturate(0, 2**width - 1)
    bits = int(source[-2:])
    for result in FORMATS:
        if int(result[-2:]) != bits:
            yield "extf" if int(result[-2:]) > bits else "truncf", result, float


def integer_conversions(source):
    def signed(x):
        return -x if source == "i1" else x

    def unsigned(x):
        return x % 2 ** WIDTHS[source]

    for result, width in WIDTHS.items():
        if (source == "index") != (result == "index"):
            yield "index_cast", result, signed
            yield "index_castui", result, unsigned
        elif width < WIDTHS[source]:
            yield "trunci", result, signed
        elif width > WIDTHS[source]:
            yield "extsi", result, signed
            yield "extui", result, unsigned
    for result in FORMATS if source != "index" else ():
        yield "sitofp", result, signed
        yield "uitofp", result, unsigned
    if source in ("i16", "i32", "i64"):
        size = WIDTHS[source] // 8
        yield (
            "bitcast",
            f"f{WIDTHS[source]}",
            lambda x: np.array(x, f"i{size}").view(f"f{size}").item(),
        )


def conversions(source):
    family = float_conversions if source in FORMATS else integer_conversions
    for name, result, convert in family(source):
        yield Primitive(
            f"arith.{name} %a : {source} to {result}", result, lambda a, _, f=convert: f(a)
        )


def arithmetic(element):
    return (float_primitives if element in FORMATS else integer_primitives)(element)


def table(element):
    return [*(arithmetic(element) if element != "i1" else ()), *conversions(element)]
