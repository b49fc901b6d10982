"""The parts of complex numbers."""

from __future__ import annotations

import functools
import math

import acc
from acc import dtypes
from acc._trace import places
from acc._trace.complexes import RULES
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import from_parts, lift, parts, type_of
from acc.exports import Result, alias, public
from acc.numpy.elementwise import apply
from acc.numpy.views import read_only


def join(x: Operand, y: Operand) -> Result:
    """The complex numbers with these parts. `x + 1j * y` would make NaN of an infinite `y`."""
    of = dtypes.real(acc.result_type(x, y, 1j))
    return apply(from_parts, [x, y], [of, of])


def _part(which: int, array: Tracer) -> Tracer:
    return lift(apply(lambda z: parts(z)[which], [array], [array.type]))


@public
def real(x: Operand) -> Result:
    """As `numpy.real`. Of a complex array it is a view that is read-only."""
    return read_only(lift(x), functools.partial(_part, 0)) if acc.iscomplexobj(x) else lift(x)


@public
def imag(x: Operand) -> Result:
    """As `numpy.imag`: a view that is read-only."""
    return read_only(lift(x), functools.partial(_part, 1) if acc.iscomplexobj(x) else _zeros)


def _zeros(array: Tracer) -> Tracer:
    return places.copy(acc.zeros_like(array))


@public
def conjugate(x: Operand) -> Result:
    """As `numpy.conjugate`."""
    return (
        apply(RULES["conjugate"], [x], [type_of(x)])
        if acc.iscomplexobj(x)
        else places.copy(lift(x))
    )


conj = alias("conj", conjugate)


@public
def angle(x: Operand, deg: bool = False) -> Result:
    """As `numpy.angle`."""
    is_complex = acc.iscomplexobj(x)
    radians = apply(RULES["angle"], [x], [acc.result_type(x)]) if is_complex else acc.arctan2(0, x)
    return radians * (180 / math.pi) if deg else radians


@public
def isreal(x: Operand) -> Result:
    """As `numpy.isreal`."""
    return imag(x) == 0


@public
def iscomplex(x: Operand) -> Result:
    """As `numpy.iscomplex`."""
    return imag(x) != 0
