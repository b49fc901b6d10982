"""Giving Python the numbers that follow from the extents of the inputs.

Extents are traced, so that one trace serves every shape. Where Python needs the number itself, as
in `range(x.shape[0])` or `if x.size > 10`, the ops that compute it are evaluated for the call at
hand. The trace then holds only for calls on which they give the same. A copy of those ops, with an
assertion of each answer, is both the test of later calls and the start of `f.mlir`'s program.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from acc.locations import Location, located

from . import ir
from .ir import Op, Value

Number: TypeAlias = Any
"""A bool, an int or a float. An `index` is exact, and an `i64` wraps and has a sign."""

_MESSAGE = "the function was traced for extents or numbers on which Python gets another value here"
_TYPES = {ir.Type("index"): int, ir.Type("i1"): bool, ir.Type("i64"): int, ir.Type("f64"): float}


def _broadcast_extent(first: int, second: int) -> int:
    if first != second and 1 not in (first, second):
        raise located(ValueError, f"cannot broadcast the extents {first} and {second} together")
    return second if first == 1 else first


def _unsigned(function: Callable[..., Number]) -> Callable[..., Number]:
    return lambda *numbers: function(*(n + 2**64 if n < 0 else n for n in numbers))


def _named(dialect: str, **functions: Callable[..., Number]) -> dict[str, Callable[..., Number]]:
    return {f"{dialect}.{name}": function for name, function in functions.items()}


_EXACT = {
    **_named("acc", broadcast_extent=_broadcast_extent, mod=operator.mod),
    **_named("arith", addi=operator.add, subi=operator.sub, muli=operator.mul),
    **_named("arith", addf=operator.add, subf=operator.sub, mulf=operator.mul),
    **_named("arith", divf=operator.truediv, negf=operator.neg, floordivsi=operator.floordiv),
    **_named("arith", divui=_unsigned(operator.floordiv), remui=_unsigned(operator.mod)),
    **_named("arith", minsi=min, maxsi=max, minui=_unsigned(min), maxui=_unsigned(max)),
    **_named("arith", andi=operator.and_, ori=operator.or_, xori=operator.xor),
    **_named("arith", shli=operator.lshift, shrsi=operator.rshift),
    **_named("arith", index_cast=int, extui=int, sitofp=float, uitofp=_unsigned(float)),
    **_named("arith", fptosi=lambda x: min(max(int(x), -(2**63)), 2**63 - 1)),
    **_named("arith", select=lambda test, first, second: first if test else second),
    **_named("math", absi=abs, absf=abs, sqrt=math.sqrt, copysign=math.copysign),
    **_named("math", floor=math.floor, ceil=math.ceil, trunc=math.trunc, roundeven=round),
}
"""The ops that compiled code evaluates as Python does."""

_ROUNDED = {
    **_named("arith", remf=math.fmod, minimumf=min, maximumf=max),
    **_named("math", powf=math.pow, cbrt=math.cbrt, exp=math.exp, exp2=math.exp2),
    **_named("math", log=math.log, log2=math.log2, log10=math.log10, log1p=math.log1p),
}
"""Compiled code may differ on these, so it is their operands that must stay the same."""


def _relation(predicate: str, is_integer: bool) -> Callable[..., Number]:
    relation: Callable[..., Number] = getattr(operator, predicate[-2:])
    return _unsigned(relation) if is_integer and predicate[0] == "u" else relation


def exact_meaning(op: Op) -> Callable[..., Number] | None:
    if op.name == "arith.constant":
        literal = ir.literal_of(op)
        return lambda: literal.numbers[0] if literal else op.attributes["value"]
    if op.name in ("arith.cmpi", "arith.cmpf"):
        return _relation(op.attributes["predicate"], op.name == "arith.cmpi")
    return _EXACT.get(op.name)


def as_element(number: Number, of: ir.Type) -> Number:
    if of.element == "i64":
        return (int(number) + 2**63) % 2**64 - 2**63
    return _TYPES[of](number)


def _assertion(value: Value, number: Number, location: Location) -> list[Op]:
    answer, is_same = Value(value.type), Value(ir.BOOL)
    name, predicate = ("cmpf", "oeq") if value.type.element == "f64" else ("cmpi", "eq")
    return [
        Op("arith.constant", [], [answer], (), {"value": number}, {}, location),
        Op(f"arith.{name}", [value, answer], [is_same], (), {"predicate": predicate}, {}, location),
        Op("acc.assert", [is_same], (), (), {"fault": "size", "message": _MESSAGE}, {}, location),
    ]


class Conditions:
    def __init__(self) -> None:
        self.extents: list[Value] = []
        """Those of all the inputs, one input after another."""
        self.ops: list[Op] = []
        self.answers: dict[Value, Number] = {}
        """The values of the trace that must stay what they are."""
        self.arguments: dict[Value, tuple[int, Number]] = {}
        """The scalars among the inputs, each with its position among the arguments' leaves."""
        self.pinned: dict[Value, None] = {}
        """Those of them that must stay what they are, which a guard tests."""
        self._numbers: dict[Value, Number] = {}
        self._copies: dict[Value, Value] = {}
        self._shared: dict[Hashable, Value] = {}
        self._asserted: set[Value] = set()
        """The copies that can have only one value."""
        self._formulas: dict[Value, tuple[Callable[..., Number], Sequence[Value]]] = {}

    def declare(self, extent: Value, number: int) -> None:
        """Adds the next extent of the inputs, and says what it is in the call at hand."""
        self.extents.append(extent)
        self._numbers[extent], self._copies[extent] = number, extent

    def equate(self, value: Value, function: Callable[..., Number], *operands: Value) -> None:
        """Says what an op with a region computes, since those are not evaluated."""
        self._formulas[value] = function, operands

    def offer(self, argument: Value, position: int, number: Number) -> None:
        """Adds a scalar argument. It is data, unless there is no other way."""
        if argument.type in _TYPES:
            self.arguments[argument] = position, as_element(number, argument.type)

    def can_decide(self, value: Value, with_arguments: bool = False) -> bool:
        return self._steps_to(value, with_arguments) is not None

    def decide(self, value: Value, with_arguments: bool = False) -> Number | None:
        """The value in the call at hand, which is then a condition. None if it depends on data."""
        steps = self._steps_to(value, with_arguments)
        if steps is None:
            return None
        for step in steps:
            self._evaluate(step)
        self._pin(value)
        return self._numbers[value]

    def hold(self, extents: Sequence[int]) -> bool:
        """Whether Python would get the same answers for inputs of these extents."""
        numbers: dict[Value, Number] = dict(zip(self.extents, extents, strict=False))
        try:
            for op in self.ops:
                operands = [numbers[each] for each in op.inputs]
                if meaning := exact_meaning(op):
                    numbers[op.results[0]] = as_element(meaning(*operands), op.results[0].type)
                elif not operands[0]:
                    return False
        except (ArithmeticError, ValueError):
            return False
        return True

    def _formula(self, value: Value) -> tuple[Callable[..., Number], Sequence[Value]] | None:
        if value.op is None or value.type not in _TYPES:
            return None
        meaning = exact_meaning(value.op) or _ROUNDED.get(value.op.name)
        return (meaning, value.op.inputs) if meaning else self._formulas.get(value)

    def _steps_to(self, value: Value, with_arguments: bool) -> list[Value] | None:
        """The values that are yet to be evaluated, each after its operands."""
        steps: dict[Value, None] = {}
        pending = [value]
        while pending:
            top = pending[-1]
            if top in self._numbers or top in steps:
                pending.pop()
            elif with_arguments and top in self.arguments:
                steps[top] = None
            elif (formula := self._formula(top)) is None:
                return None
            elif missing := [x for x in formula[1] if x not in self._numbers and x not in steps]:
                pending += missing
            else:
                steps[top] = None
        return list(steps)

    def _evaluate(self, value: Value) -> None:
        if value in self.arguments:
            number = self._numbers[value] = self.arguments[value][1]
            self._copies[value] = self._append("arith.constant", [], value.type, value=number)
            self.pinned[value] = None
            return
        formula, op = self._formula(value), value.op
        assert formula
        assert op
        (function, operands), is_copied = formula, False
        try:
            number = as_element(function(*(self._numbers[x] for x in operands)), value.type)
            is_copied = bool(operands and exact_meaning(op))
        finally:
            # The function may catch an error, so that too is an answer.
            for operand in () if is_copied else operands:
                self._pin(operand)
        self._numbers[value] = number
        self._copies[value] = (
            self._append(op.name, [self._copies[x] for x in operands], value.type, **op.attributes)
            if is_copied
            else self._append("arith.constant", [], value.type, value=number)
        )

    def _pin(self, value: Value) -> None:
        if value in self.answers:
            return
        self.answers[value] = self._numbers[value]
        copy = self._copies[value]
        if copy not in self._asserted:
            self._asserted.add(copy)
            self.ops += _assertion(copy, self._numbers[value], ir.current().here())

    def argument_checks(self, location: Location) -> list[Op]:
        return [op for x in self.pinned for op in _assertion(x, self._numbers[x], location)]

    def _append(self, name: str, inputs: list[Value], of: ir.Type, **attributes: Any) -> Value:
        key = name, *inputs, of, repr(attributes)
        if key in self._shared:
            return self._shared[key]
        result = self._shared[key] = Value(of)
        if self._asserted.issuperset(inputs):
            self._asserted.add(result)
        self.ops.append(Op(name, inputs, [result], (), attributes, {}, ir.current().here()))
        return result
