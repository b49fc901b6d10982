"""Every scalar primitive on edge values: in a kernel, on the host, and with constant operands."""

import itertools
import math

import numpy as np
import pytest

from harness import DivisionError, Target

from .expectations import fails
from .primitive_programs import constant_source, evaluate, map_source
from .primitives import FORMATS, WIDTHS, arithmetic, fit, table, ulp
from .text import function

NUMBERS = [element for element in [*WIDTHS, *FORMATS] if element != "i1"]


def edges(element):
    if element in WIDTHS:
        width = WIDTHS[element]
        top = 2 ** (width - 1)
        values = [0, 1, -1, 2, -2, 7, -7, width - 1, width, width + 1, top, top - 1, top + 1]
        # The last two round differently if they are first rounded to a wider float.
        values += [0x5A5A_1234_8765_0FF1, 2**30 + 2**22 + 1, 2**60 + 2**36 + 1]
    else:
        precision, greatest = FORMATS[element]
        epsilon, smallest = 2.0 ** (1 - precision), float(ulp(0, element))
        values = [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 3.0, 10.0, 129.0, 256.0, 2.0**31, 2.0**63, math.inf]
        values += [0.5 - epsilon / 4, smallest, smallest / epsilon, (2 - epsilon) * 2.0**greatest]
        values += [1 + 2.0**-11 + 2.0**-40, 1 + 2.0**-8 + 2.0**-40]
        values += [-value for value in values] + [math.nan]
    return list({repr(x): x for x in (fit(value, element) for value in values)}.values())


def hard_pairs(element):
    """The few pairs that are worth compiling as constants."""
    if element == "i1":
        return [(False, True), (True, False)]
    if element in WIDTHS:
        width = WIDTHS[element]
        low, high = -(2 ** (width - 1)), 2 ** (width - 1) - 1
        return [(low, -1), (-7, 2), (7, -2), (-1, width), (1, width - 1), (high, low), (0, 0)]
    huge = max(x for x in edges(element) if math.isfinite(x))
    pairs = [(math.nan, 1), (-0.0, 0), (math.inf, -math.inf), (2.5, -0.0), (-1.5, 3), (0.5, 10)]
    return [(float(a), float(b)) for a, b in [*pairs, (huge, 2), (-huge, math.nan)]]


def run_map(target, source, pairs):
    firsts, seconds = map(list, zip(*pairs, strict=True))
    divisors = [second or 1 for second in seconds]
    return target.compile(source).run(firsts, seconds, divisors, list(range(len(pairs))))


def agrees(primitive, found, expected):
    if primitive.result in WIDTHS or math.isinf(expected):
        return found == expected
    if math.isnan(expected) or not math.isfinite(found):
        return math.isnan(found) and math.isnan(expected)
    if found == expected == 0 and primitive.zero_has_sign:
        return math.copysign(1, found) == math.copysign(1, expected)
    return abs(found - expected) <= primitive.ulps * ulp(expected, primitive.result)


def check(primitives, pairs, columns):
    wrong = []
    for primitive, column in zip(primitives, columns, strict=True):
        for (a, b), found in zip(pairs, np.asarray(column).tolist(), strict=True):
            with np.errstate(all="ignore"):
                expected = fit(primitive.model(a, b), primitive.result)
            if not agrees(primitive, found, expected):
                wrong.append(f"{primitive.spelling} on {a}, {b} is {found}, not {expected}")
                break
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("element", ["i1", *NUMBERS])
def test_in_a_kernel(target, element):
    primitives, pairs = table(element), list(itertools.product(edges(element), repeat=2))
    source = map_source(element, primitives, *evaluate(primitives, "v"))
    check(primitives, pairs, run_map(target, source, pairs))


@pytest.mark.parametrize("element", ["i1", *NUMBERS])
def test_on_the_host(element):
    primitives, pairs = table(element), list(itertools.product(edges(element), repeat=2))
    lines, results = evaluate(primitives, "v")
    arguments = {"%a": element, "%b": element, "%d": element}
    program = Target("cpu").compile(function(arguments, results, *lines))
    rows = [program.run(a, b, b or 1) for a, b in pairs]
    check(primitives, pairs, zip(*rows, strict=True))


@pytest.mark.parametrize("element", ["i1", *NUMBERS])
def test_as_constants(target, element):
    primitives, pairs = table(element), hard_pairs(element)
    source = constant_source(element, primitives, pairs, ["%a", "%b", "%d"])
    check(primitives, pairs, run_map(target, source, pairs))


@pytest.mark.parametrize("element", ["i8", "i32", "i64", "f32"])
def test_with_a_constant_right_operand(target, element):
    primitives = [p for p in arithmetic(element) if "%b" in p.spelling or "%d" in p.spelling]
    pairs = hard_pairs(element)
    source = constant_source(element, primitives, pairs, ["%b", "%d"])
    check(primitives, pairs, run_map(target, source, pairs))


def test_every_division_by_zero_is_an_error(target):
    for primitive in arithmetic("i16"):
        if "%d" in primitive.spelling:
            program = target.compile(map_source("i16", [primitive], *evaluate([primitive], "v")))
            with fails(DivisionError):
                program([6, 6], [0, 0], [3, 0], [0, 1])
