"""The shapes of a trace's results, from those of its inputs and without running it.

The tracer knows each extent as an integer value of the trace, so this evaluates those. Where it has
had to ask for one at run time, after a branch, a loop or a transform, this looks inside that op.
Extents may be PyTorch's symbolic integers, which record each comparison that is made of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from acc._call.tracing import Traced
from acc._trace import ir
from acc._trace.conditions import Number, as_element, exact_meaning
from acc._trace.values import shape_in_ir

Shape: TypeAlias = tuple[Any, ...]
"""An extent is None if it depends on data."""

_EXACT_TYPES = ("index", "i1", "i64", "f64")
_MOST_TURNS = 1000


def _apply(op: ir.Op, operands: Sequence[Number | None]) -> Number | None:
    meaning, of = exact_meaning(op), op.results[0].type
    if meaning is None or of.element not in _EXACT_TYPES or any(x is None for x in operands):
        return None
    is_symbolic = any(hasattr(x, "node") for x in operands)
    if is_symbolic and op.name == "arith.index_cast":
        return operands[0]
    try:
        number = meaning(*operands)
        return number if is_symbolic and of != ir.BOOL else as_element(number, of)
    except (ArithmeticError, ValueError) as error:
        reason = str(error).rpartition(": error: ")[2]
        raise type(error)(f"{op.location}: error: {reason}") from None
    except RuntimeError:
        return None  # PyTorch cannot compare an extent that depends on data.


def _join(first: Shape, second: Shape) -> Shape:
    pairs = zip(first, second, strict=True)
    return tuple(m if m is not None and n is not None and m == n else None for m, n in pairs)


class _Evaluator:
    def __init__(self, known: dict[ir.Value, Any]) -> None:
        self._known = known
        """The number of a scalar, or the shape of an array."""

    def shape(self, entries: Sequence[ir.Entry]) -> Shape:
        return tuple(self._number(n) if isinstance(n, ir.Value) else n for n in entries)

    def _number(self, value: ir.Value) -> Number | None:
        if value not in self._known:
            op, number = value.op, None
            if op and op.name == "tensor.dim":
                number = self._measure(op.inputs[0])[self._number(op.inputs[1])]
            elif op and exact_meaning(op):
                number = _apply(op, [*map(self._number, op.inputs)])
            self._known[value] = number
        return self._known[value]

    def _measure(self, array: ir.Value) -> Any:
        if array not in self._known and array.op:
            self._known.update(zip(array.op.results, self._results_of(array.op), strict=False))
            for scalar in (x for x in array.op.results if x.type.extents is None):
                self._known[scalar] = None
        return self._known.get(array) or (None,) * len(array.type.extents or ())

    def _yielded(self, region: ir.Region) -> list[Shape]:
        return [*map(self.shape, region.ops[-1].shapes)]

    def _results_of(self, op: ir.Op) -> list[Shape]:
        """It may leave out the last ones, if the tracer never asks for those."""
        match op.name:
            case "scf.if":
                return [*map(_join, *map(self._yielded, op.regions))]
            case "scf.for":
                shapes = self._invariant(op)
                return shapes if are_known(shapes) else self._after_each_turn(op) or shapes
            case "scf.while":
                return self._invariant(op)
            case "acc.vjp":
                return self._yielded(op.regions[0])
            case "acc.jvp":
                shapes = self._yielded(op.regions[0])
                pairs = zip(shapes, op.results, strict=False)
                return shapes + [shape for shape, x in pairs if x.type.element[0] != "i"]
            case "acc.vmap":
                size = self.shape(op.shapes[0][:1])
                return [size + shape for shape in self._yielded(op.regions[0])]
        return []

    def _turn(self, body: ir.Region, shapes: Sequence[Shape], counter: Any = None) -> list[Shape]:
        """Those of the carries after it. They are the last arguments, after any counter."""
        given = zip(reversed(body.arguments), [*reversed(shapes), counter], strict=False)
        assumed = {argument: known for argument, known in given if known != ()}
        return _Evaluator(self._known | assumed)._yielded(body)

    def _invariant(self, loop: ir.Op) -> list[Shape]:
        """The extents that no turn changes."""
        shapes = [*map(self.shape, loop.shapes)]
        while True:
            joined = [*map(_join, shapes, self._turn(loop.regions[-1], shapes))]
            if _count_unknown(joined) == _count_unknown(shapes):
                return shapes
            shapes = joined

    def _after_each_turn(self, loop: ir.Op) -> list[Shape] | None:
        """For a short loop whose carries grow or shrink."""
        bounds, shapes = self.shape(loop.groups["range"]), [*map(self.shape, loop.shapes)]
        if any(type(n) is not int for n in bounds) or len(range(*bounds)) > _MOST_TURNS:
            return None
        for counter in range(*bounds):
            if not are_known(shapes := self._turn(loop.regions[0], shapes, counter)):
                return None
        return shapes


def _count_unknown(shapes: Sequence[Shape]) -> int:
    return sum(n is None for shape in shapes for n in shape)


def are_known(shapes: Sequence[Shape]) -> bool:
    return not _count_unknown(shapes)


def of_results(
    traced: Traced, extents: Sequence[Any], numbers: dict[ir.Value, Number]
) -> list[Shape]:
    """`extents` are those of all the inputs, and `numbers` are the scalar inputs that are known."""
    evaluator = _Evaluator(dict(zip(traced.conditions.extents, extents, strict=False)) | numbers)
    shapes = [evaluator.shape(shape_in_ir(each)) for each in traced.outputs]
    for n in (n for shape in shapes for n in shape if type(n) is int and n < 0):
        raise ValueError(f"{traced.trace.location}: error: a result has the negative extent {n}")
    return shapes


def of_array(traced: Traced, extents: Sequence[int], value: ir.Value) -> Shape:
    """That of a value outside any region."""
    entries = traced.shapes.get(value)
    known = dict(zip(traced.conditions.extents, extents, strict=False))
    return (None,) if entries is None else _Evaluator(known).shape(entries)


def conditions_hold(traced: Traced, extents: Sequence[Any]) -> bool:
    """As `Conditions.hold`, but it leaves symbolic extents as free as it can."""
    numbers = dict(zip(traced.conditions.extents, extents, strict=False))
    for op in traced.conditions.ops:
        operands = [numbers[each] for each in op.inputs]
        if op.results:
            numbers[op.results[0]] = _apply(op, operands)
        elif not operands[0]:
            return False
    return True
