"""Making tracers: parameters, constants, captured arrays, conversions and the results of ops."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import acc
from acc import dtypes
from acc._call import interop
from acc.dtypes import DType, Type
from acc.locations import TraceError, is_in_source, located

from . import ir, ranges
from .ranges import Range
from .tracer import Extent, Operand, Shape, Tracer

MAX_RANK = 8


def define(of: Type, shape: Shape | None = None) -> Tracer:
    """A new value in the current region: a scalar, or a tensor if it has a shape."""
    if shape and len(shape) > MAX_RANK:
        raise located(ValueError, f"an array has at most {MAX_RANK} axes, not {len(shape)}")
    trace = ir.current()
    element: Any = of  # To a type checker, a class is not hashable.
    ir_type = ir.type_of(element, None if shape is None else len(shape))
    value = Tracer(ir.Value(ir_type), of, shape, trace.region)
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
    value.region.arguments.append(value.value)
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


def _entry(item: Extent | None) -> ir.Entry:
    if isinstance(item, Tracer):
        return item.value
    return item if item is None or item >= 0 else constant(item, int).value


def emit(
    name: str,
    inputs: Iterable[Tracer] = (),
    results: Iterable[Tracer] = (),
    regions: Sequence[ir.Region] = (),
    attributes: Mapping[str, Any] | None = None,
    **groups: Iterable[Extent | None],
) -> None:
    """Appends an op. The keywords are its other operands, among which None stands for `all`."""
    inputs = list(inputs)
    operands, defined = [x.value for x in inputs], [x.value for x in results]
    entries = {role: [*map(_entry, group)] for role, group in groups.items()}
    op = ir.Op(name, operands, defined, regions, attributes or {}, entries)
    op.shapes = [shape_in_ir(x) for x in inputs]
    ir.current().append(op)


def shape_in_ir(array: Tracer) -> list[ir.Value | int]:
    return [n._value if isinstance(n, Tracer) else n for n in array.shape]


def scalar_op(
    name: str,
    inputs: Sequence[Tracer | ir.Value],
    of: Type,
    index: Sequence[Extent] | None = None,
    **attributes: Any,
) -> Tracer:
    """Appends an op that gives one scalar, unless an equal one is in scope."""
    trace = ir.current()
    operands = [x.value if isinstance(x, Tracer) else x for x in inputs]
    groups = {} if index is None else {"index": [*map(_entry, index)]}
    key = name, dtypes.is_weak(of), of, *operands, *groups.get("index", ()), *attributes.values()
    result: Tracer | None = trace.region.recall(key)
    if result is None:
        result = trace.region.known[key] = define(of)
        trace.append(ir.Op(name, operands, [result.value], (), attributes, groups))
    return result


def extent_of(array: Tracer, axis: int) -> Tracer:
    """Asks for it at run time."""
    number = scalar_op("arith.constant", [], int, value=axis)
    return natural(scalar_op("tensor.dim", [array, number], int))


def measure(array: Tracer, known: Sequence[Extent | None]) -> None:
    """Gives an array its shape, asking for the extents that are not known."""
    array.extents = tuple(extent_of(array, k) if n is None else n for k, n in enumerate(known))


def parameter(of: Type, shape: Sequence[int] | None) -> Tracer:
    """The function's next parameter, given its shape in the call at hand."""
    trace = ir.current()
    with trace.inside(trace.entry):
        array = define(of, None if shape is None else tuple(shape))
        array.extents = tuple(natural(define(int)) for _ in shape or ())
    trace.parameters.append(ir.Port.of(array.value, of))
    for axis, n in enumerate(shape or ()):
        number, extent = ir.Value(ir.INDEX), lift(array.shape[axis]).value
        trace.prologue += [
            ir.Op("arith.constant", [], [number], attributes={"value": axis}),
            ir.Op("tensor.dim", [array.value, number], [extent]),
        ]
        trace.conditions.declare(extent, n)
    return array


def _spell(number: Any, of: Type) -> str:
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


def _literal(result: ir.Value, of: Type, numbers: Sequence[Any]) -> None:
    elements, is_vector = [_spell(n, of) for n in numbers], result.type.extents is not None
    may_vary = not all(map(is_in_source, numbers))
    literal = ir.Literal(of, is_vector, (*elements,), (*numbers,), may_vary)
    ir.current().append(ir.Op("arith.constant", (), [result], (), {"value": literal}))


def constant(number: Any, of: Type) -> Tracer:
    """Only indices are shared, so that no other op depends on whether two numbers are equal."""
    if dtypes.kind(of) == "b":
        return scalar_op("arith.constant", [], of, value=bool(number))
    if dtypes.kind(of) == "c":
        return from_parts(*(constant(x, dtypes.real(of)) for x in (number.real, number.imag)))
    region = ir.current().region
    result: Tracer | None = region.recall(("index", int(number))) if of is int else None
    if result is None:
        result = define(of)
        result.is_natural = bool(number >= 0)
        _literal(result.value, of, [number])
        if of is int:
            result.bounds = bounds_of(int(number))
            region.known["index", int(number)] = result
    return result


def constant_array(elements: np.ndarray[Any, Any], dtype: DType) -> Tracer:
    """Puts a small array in the program itself, so that calls need not upload it."""
    if dtypes.kind(dtype) == "c":
        of = dtypes.strengthen(dtypes.real(dtype))
        return lift(
            acc.map(from_parts, *(constant_array(x, of) for x in (elements.real, elements.imag)))
        )
    flat, array = define(dtype, (elements.size,)), define(dtype, elements.shape)
    flat.value.type = flat.value.type._replace(extents=(elements.size,))
    _literal(flat.value, dtype, elements.ravel().tolist())
    emit("acc.reshape", [flat], [array], shape=elements.shape)
    return array


def is_number(operand: Operand) -> bool:
    # A tracer's `__class__` is slow, and `isinstance` would ask for it.
    return type(operand) is not Tracer and isinstance(operand, int | float | complex | np.generic)


def type_of(operand: Operand) -> Type:
    if isinstance(operand, Tracer):
        return operand.type
    if isinstance(operand, bool | np.generic):
        return dtypes.as_dtype(np.result_type(operand))
    if is_number(operand):
        return int if isinstance(operand, int) else float if isinstance(operand, float) else complex
    return lift(operand).type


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
    return scalar_op("acc.index", [array], array.type, as_indices(index))


def parts(z: Tracer) -> tuple[Tracer, Tracer]:
    """The real and the imaginary one."""
    of = dtypes.real(z.type)
    return scalar_op("complex.re", [z], of), scalar_op("complex.im", [z], of)


def from_parts(x: Tracer, y: Tracer) -> Tracer:
    return scalar_op("complex.create", [x, y], dtypes.promote(x.type, complex))


def _convert_complex(value: Tracer, to: Type) -> Tracer:
    """To or from a complex type. As in NumPy, a real type takes the real part."""
    if dtypes.kind(value.type) != "c":
        return from_parts(convert(value, dtypes.real(to)), constant(0, dtypes.real(to)))
    if value.type is complex and dtypes.kind(to) not in "bc":
        raise located(
            TypeError, f"a complex number cannot become {dtypes.name(to)}; take its .real"
        )
    x, y = (convert(part, dtypes.real(to)) for part in parts(value))
    return from_parts(x, y) if dtypes.kind(to) == "c" else x | y if dtypes.kind(to) == "b" else x


def _cast(op: str, value: Tracer, to: Type) -> Tracer:
    return scalar_op(f"arith.{op}", [value], to)


def _convert_scalar(value: Tracer, to: Type) -> Tracer:
    source, target = dtypes.kind(value.type), dtypes.kind(to)
    is_signed = source == "i"
    widens = dtypes.bits(to) > dtypes.bits(value.type)
    spellings = dtypes.spell(value.type), dtypes.spell(to)
    if spellings[0] == spellings[1]:
        return Tracer(value.value, to, None, value.region)
    if "c" in (source, target):
        return _convert_complex(value, to)
    if target == "b":
        name, predicate = ("arith.cmpf", "une") if source == "f" else ("arith.cmpi", "ne")
        return scalar_op(name, [value, constant(0, value.type)], to, predicate=predicate)
    if "index" in spellings:
        if "i64" not in spellings:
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
    if to is int and dtypes.kind(value.type) in "biu":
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
        operands = scalar(operand), constant(ranges.ANY.high, dtypes.uint64)
        operand = scalar_op("arith.minui", operands, dtypes.uint64)
    return convert(operand, int)


def as_indices(items: Iterable[Extent]) -> list[Extent]:
    """Converts the tracers to the type of an index."""
    return [n if isinstance(n, int) else convert(n, int) for n in items]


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
    shown, complaint = [convert(x, int) for x in values], {"fault": "size", "message": message}
    emit("acc.assert", [scalar(condition)], attributes=complaint, shown=shown)


def checked(value: Tracer, condition: Tracer, fault: str, message: str, *values: Extent) -> Tracer:
    """A scalar that may be used only if a condition holds. This works in scalar functions too."""
    trace, test, shown = ir.current(), scalar(condition), [convert(x, int) for x in values]
    complaint = {"fault": fault, "message": message}
    key = fault, message, value.value, test.value, *(x.value for x in shown)
    result: Tracer | None = trace.region.recall(key)
    if result is None and trace.region.scalar_op:
        result, body = define(value.type), trace.region_in_here()
        result.is_natural, result.bounds = value.is_natural, value.bounds
        with trace.inside(body):
            emit("acc.yield", [value])
        emit("acc.guard", [test], [result], [body], complaint, shown=shown)
        trace.conditions.equate(result.value, lambda same: same, value.value)
    elif result is None:
        result = value
        emit("acc.assert", [test], attributes=complaint, shown=shown)
    trace.region.known[key] = result
    return result
