"""Making tracers: parameters, constants, captured arrays, conversions and the results of ops."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from acc import dtypes
from acc._call import interop
from acc.dtypes import DType, Type
from acc.locations import TraceError, located

from . import ir, ranges
from .ranges import Range
from .tracer import Extent, Operand, Shape, Tracer, spell_type

MAX_RANK = 8


def define(of: Type, shape: Shape | None = None, prefix: str = "") -> Tracer:
    """A new value in the current region: a scalar, or a tensor if it has a shape."""
    if shape and len(shape) > MAX_RANK:
        raise located(ValueError, f"an array has at most {MAX_RANK} axes, not {len(shape)}")
    trace = ir.current()
    name = trace.define(spell_type(of, None if shape is None else len(shape)), prefix)
    value = Tracer(name, of, shape, trace.region)
    if of is int:
        value.bounds = ranges.ANY._replace(wraps=bool(trace.region.scalar_op))
    for extent in shape or ():
        # Making the array checks its extents, so from here on they are known to be valid.
        if isinstance(extent, Tracer) and extent.region is trace.region:
            natural(extent)
    return value


def argument(of: Type, shape: Shape | None = None) -> Tracer:
    """The next argument of the current region."""
    value = define(of, shape)
    value.region.arguments.append(value.name)
    return value


def natural(value: Tracer) -> Tracer:
    """Marks an index, in a scalar function, or else an extent."""
    low, high, _ = value.bounds or ranges.ANY
    low, high = (min(max(n, 0), ranges.EXTENT.high) for n in (low, high))
    value.is_natural, value.bounds = True, Range(low, high, bool(value.region.scalar_op))
    return value


def bounds_of(operand: Operand) -> Range | None:
    """None unless it is a weak integer."""
    if type_of(operand) is not int:
        return None
    return Range(operand, operand) if is_number(operand) else operand.bounds or ranges.ANY


@contextlib.contextmanager
def hoisted(*operands: Operand) -> Iterator[None]:
    """Appends ops before the scalar function, if these operands are the same for each element.

    Checks among those ops are then made once, by the host. They never leave a branch or a loop.
    """
    trace = ir.current()
    region, outer = trace.region, trace.region.parent
    is_invariant = all(is_number(x) or x.region is not region for x in operands)
    if is_invariant and region.scalar_op and outer and not outer.scalar_op:
        trace.region = outer
    try:
        yield
    finally:
        trace.region = region


def names(values: Iterable[Tracer]) -> str:
    return ", ".join(value.name for value in values)


def types(values: Iterable[Tracer]) -> str:
    return ", ".join(value.mlir_type for value in values)


def typed(values: Sequence[Tracer]) -> str:
    """The operands of a terminator."""
    return f" {names(values)} : {types(values)}" if values else ""


def entries(items: Iterable[Extent | None]) -> str:
    """A bracketed list of extents or indices, in which None stands for `all`."""

    def spell(item: Extent | None) -> str:
        if isinstance(item, int) and item >= 0:
            return str(item)
        return "all" if item is None else convert(item, int).name

    return f"[{', '.join(map(spell, items))}]"


def scalar_op(text: str, of: Type) -> Tracer:
    """Appends an op that gives one scalar, unless an equal one is in scope."""
    trace = ir.current()
    key = text, dtypes.name(of), dtypes.is_weak(of)
    value: Tracer | None = trace.region.recall(key)
    if value is None:
        value = trace.region.known[key] = define(of)
        trace.emit(f"{value.name} = {text}")
    return value


def measure(array: Tracer, known: Sequence[Extent | None]) -> None:
    """Gives an array its shape, asking at run time for the extents that are not known."""

    def ask(axis: int) -> Tracer:
        number = scalar_op(f"arith.constant {axis} : index", int)
        text = f"tensor.dim {array.name}, {number.name} : {array.mlir_type}"
        return natural(scalar_op(text, int))

    array.extents = tuple(ask(axis) if n is None else n for axis, n in enumerate(known))


def with_signedness(text: str, of: Type) -> str:
    return f"{text} {{acc.unsigned}}" if dtypes.kind(of) == "u" else text


def parameter(of: Type, rank: int | None) -> Tracer:
    """The function's next parameter. It may be added from any depth."""
    trace = ir.current()
    value = define(of, None if rank is None else (0,) * rank, "in")
    value.region, value.bounds = trace.entry, ranges.ANY if of is int else None
    trace.parameters.append(with_signedness(f"{value.name}: {value.mlir_type}", of))
    shape = []
    for axis in range(rank or 0):
        extent = define(int, prefix="in")
        extent.region = trace.entry
        number = trace.define("index", "in")
        trace.prologue += [
            ir.Line(1, f"{number} = arith.constant {axis} : index"),
            ir.Line(1, f"{extent.name} = tensor.dim {value.name}, {number} : {value.mlir_type}"),
        ]
        trace.input_extents.append(extent.name)
        shape.append(natural(extent))
    value.extents = tuple(shape)
    return value


def _literal(number: Any, of: Type) -> str:
    dtype = dtypes.strengthen(of)
    if dtype == dtypes.bool_:
        return "true" if number else "false"
    if dtypes.kind(dtype) != "f":
        limits = np.iinfo(dtype)
        if not limits.min <= int(number) <= limits.max:
            message = f"the Python integer {number} is out of bounds for {dtype}"
            raise located(OverflowError, message)
        return str(int(number))
    if math.isnan(number) or math.isinf(number):
        is_brain = dtype == dtypes.bfloat16
        stored = np.array(number, np.float32 if is_brain else dtype)
        return hex(int(stored.view(f"u{stored.itemsize}")) >> (16 if is_brain else 0))
    digits, e, exponent = repr(float(number)).partition("e")
    return f"{digits if '.' in digits else f'{digits}.0'}{e}{exponent}"


def constant(number: Any, of: Type) -> Tracer:
    """Only indices are shared, so that no other text depends on whether two numbers are equal."""
    trace, text = ir.current(), _literal(number, of)
    if dtypes.kind(of) == "b":
        return scalar_op(f"arith.constant {text}", of)
    value: Tracer | None = trace.region.recall(("constant", text)) if of is int else None
    if value is None:
        value = define(of)
        value.is_natural = bool(number >= 0)
        trace.literal(value.name, of, [text], [number])
        if of is int:
            value.bounds = bounds_of(int(number))
            trace.region.known["constant", text] = value
    return value


def constant_array(elements: np.ndarray[Any, Any], dtype: DType) -> Tracer:
    """Puts a small array in the program itself, so that calls need not upload it."""
    array = define(dtype, elements.shape)
    trace = ir.current()
    flat_type = f"tensor<{elements.size}x{dtypes.spell(dtype)}>"
    flat, numbers = trace.define(flat_type), elements.ravel().tolist()
    trace.literal(flat, dtype, [_literal(number, dtype) for number in numbers], numbers)
    extents = entries(elements.shape)
    trace.emit(f"{array.name} = acc.reshape {flat} {extents} : {flat_type} -> {array.mlir_type}")
    return array


def is_number(operand: Operand) -> bool:
    return isinstance(operand, int | float | np.generic)


def type_of(operand: Operand) -> Type:
    if isinstance(operand, bool | np.generic):
        return dtypes.as_dtype(np.result_type(operand))
    if is_number(operand):
        return int if isinstance(operand, int) else float
    return operand.type if isinstance(operand, Tracer) else lift(operand).type


def lift(operand: Operand) -> Tracer:
    """The tracer for anything that may be an operand."""
    if isinstance(operand, Tracer):
        return operand
    if is_number(operand):
        return constant(operand, type_of(operand))
    if interop.is_array(operand):
        return ir.current().captures.capture(operand)
    advice = "as with static_argnames, any other argument stays the Python value that it is"
    if isinstance(operand, list | tuple):
        advice = "make an array of it with acc.asarray"
    message = f"expected an array or a number, not {type(operand).__name__}; {advice}"
    raise located(TypeError, message)


def settle(operand: Operand) -> Operand:
    """Like `lift`, but leaves numbers as they are until their type is decided."""
    return operand if is_number(operand) else lift(operand)


def scalar(operand: Operand) -> Tracer:
    value = lift(operand)
    if value.ndim:
        raise located(TraceError, f"expected a scalar, not an array of rank {value.ndim}")
    return read(value, ()) if value.is_tensor else value


def read(array: Tracer, index: Sequence[Extent]) -> Tracer:
    """One element. Negative indices are errors."""
    return scalar_op(f"acc.index {array.name}{entries(index)} : {array.mlir_type}", array.type)


def _cast(op: str, value: Tracer, to: Type) -> Tracer:
    return scalar_op(f"arith.{op} {value.name} : {value.mlir_type} to {dtypes.spell(to)}", to)


def _convert_scalar(value: Tracer, to: Type) -> Tracer:
    source, target = dtypes.kind(value.type), dtypes.kind(to)
    is_signed = source == "i"
    widens = dtypes.bits(to) > dtypes.bits(value.type)
    if value.mlir_type == dtypes.spell(to):
        return Tracer(value.name, to, None, value.region)
    if target == "b":
        test = "cmpf une" if source == "f" else "cmpi ne"
        operands = names([value, constant(0, value.type)])
        return scalar_op(f"arith.{test}, {operands} : {value.mlir_type}", to)
    if "index" in (value.mlir_type, dtypes.spell(to)):
        if "i64" not in (value.mlir_type, dtypes.spell(to)):
            return convert(convert(value, dtypes.int64), to)
        return _cast("index_cast", value, to)
    if source == target == "f":
        if dtypes.bits(to) == dtypes.bits(value.type):
            return convert(convert(value, dtypes.float32), to)
        return _cast("extf" if widens else "truncf", value, to)
    if source == "f":
        return _cast("fptosi" if target == "i" else "fptoui", value, to)
    if target == "f":
        return _cast("sitofp" if is_signed else "uitofp", value, to)
    return _cast(("extsi" if is_signed else "extui") if widens else "trunci", value, to)


def _fit(value: Tracer, to: Type) -> Tracer:
    """A weak integer, checked to lie within the limits of a type."""
    bounds, limits = value.bounds or ranges.ANY, ranges.limits(to)
    if bounds.within(limits):
        return value
    with hoisted(value):
        fits = value >= limits.low
        if bounds.high > limits.high:
            fits = fits & (value <= limits.high)
        message = f"the Python integer {{0}} is out of bounds for {dtypes.name(to)}"
        return checked(value, fits, "overflow", message, value)


def convert(operand: Operand, to: Type) -> Tracer:
    """A scalar as another type. A Python integer must fit it."""
    if is_number(operand) and (dtypes.gives_way(type_of(operand), to) or type(operand) is bool):
        return constant(operand, to)
    value = scalar(operand)
    if dtypes.same(value.type, to):
        return value
    if value.type is int and dtypes.kind(to) in "iu":
        value = _fit(value, to)
    converted = _convert_scalar(value, to)
    if to is int and dtypes.kind(value.type) != "f":
        limits = ranges.limits(value.type)
        wraps = bool(converted.region.scalar_op) and value.bounds is None
        converted.is_natural |= value.is_natural
        converted.bounds = (limits if limits.within(ranges.ANY) else ranges.ANY)._replace(
            wraps=wraps
        )
    return converted


def as_index(operand: Operand, what: str = "an index") -> Extent:
    if dtypes.kind(type_of(operand)) not in "iu":
        found = dtypes.name(type_of(operand))
        raise located(TypeError, f"{what} must be an integer, not {found}; use // or astype")
    if is_number(operand):
        return operator.index(operand)
    if dtypes.same(type_of(operand), dtypes.uint64) and not ir.current().region.scalar_op:
        operands = names([scalar(operand), constant(ranges.ANY.high, dtypes.uint64)])
        operand = scalar_op(f"arith.minui {operands} : i64", dtypes.uint64)
    return convert(operand, int)


def as_shape(shape: Any) -> Shape:
    extents = shape if isinstance(shape, tuple | list) else [shape]
    return tuple(as_index(extent, "an extent") for extent in extents)


def as_axis(axis: Any, rank: int) -> int:
    if not -rank <= operator.index(axis) < rank:
        raise located(np.exceptions.AxisError, f"axis {axis} is out of bounds for rank {rank}")
    return operator.index(axis) % rank


def as_axes(axes: Any, rank: int) -> list[int]:
    """Takes an axis, several, or None for all."""
    if axes is None:
        return list(range(rank))
    found = [as_axis(axis, rank) for axis in (axes if isinstance(axes, tuple | list) else [axes])]
    if len(set(found)) < len(found):
        raise located(ValueError, f"an axis is repeated in {axes}")
    return found


def require(condition: Operand, message: str, *values: Extent) -> None:
    """Raises ValueError, now or at run time. `{0}` and `{1}` in the message are the values."""
    if not isinstance(condition, Tracer):
        if not condition:
            raise located(ValueError, message.format(*values))
        return
    ir.current().emit(f"acc.assert {_complaint(condition, 'size', message, values)}")


def checked(value: Tracer, condition: Tracer, fault: str, message: str, *values: Extent) -> Tracer:
    """A scalar that may be used only if a condition holds. This works in scalar functions too."""
    trace, complaint = ir.current(), _complaint(condition, fault, message, values)
    key = complaint, value.name
    result: Tracer | None = trace.region.recall(key)
    if result is None and trace.region.scalar_op:
        result = define(value.type)
        result.is_natural, result.bounds = value.is_natural, value.bounds
        header = f"{result.name} = acc.guard {complaint} -> {result.mlir_type} {{"
        trace.emit(header, f"  acc.yield{typed([value])}", "}")
    elif result is None:
        result = value
        trace.emit(f"acc.assert {complaint}")
    trace.region.known[key] = result
    return result


def _complaint(condition: Tracer, fault: str, message: str, values: Sequence[Extent]) -> str:
    operands = f"({names(convert(value, int) for value in values)})" if values else ""
    return f"{scalar(condition).name} else {fault} {ir.quote(message)}{operands}"
