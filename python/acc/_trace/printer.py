"""The MLIR text of a traced function. No other module knows the syntax of an op."""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from acc.locations import Location

from .ir import Entry, Function, Literal, Op, Port, Region, Type, Value

_INDENT = "  "

_CASTS = {"tensor.cast", "arith.index_cast", "arith.bitcast"}
_CASTS |= {f"arith.{name}" for name in ("extf", "extsi", "extui", "truncf", "trunci")}
_CASTS |= {f"arith.{name}" for name in ("fptosi", "fptoui", "sitofp", "uitofp")}
_TERMINATORS = {"acc.yield", "scf.yield", "tensor.yield", "return"}
_IN_BRACES = ("associative", "axis", "commutative", "in_order", "unique", "unsigned")
"""The attributes of array ops that have no syntax of their own."""


def to_text(function: Function) -> str:
    return _Printer().module(function)


@functools.cache
def _type(of: Type) -> str:
    if of.extents is None:
        return of.element
    return f"tensor<{''.join('?x' if n is None else f'{n}x' for n in of.extents)}{of.element}>"


def _types(values: Iterable[Any]) -> str:
    return ", ".join([_type(value.type) for value in values])


def _quote(text: str) -> str:
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
        for byte in text.encode(errors="backslashreplace")
    )
    return f'"{"".join(escaped)}"'


def _dictionary(attributes: Mapping[str, Any]) -> str:
    """True is a unit attribute, False none at all, and a tuple an array of integers."""

    def item(name: str, value: Any) -> str:
        if isinstance(value, tuple):
            return f"{name} = array<i64: {', '.join(map(str, value))}>"
        return name if value is True else f"{name} = {value}"

    items = [item(name, value) for name, value in attributes.items() if value is not False]
    return f" {{{', '.join(items)}}}" if items else ""


def _constant(value: Literal | bool | int | float, of: Type) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Literal):
        text = ", ".join(value.elements)
        text = f"dense<{text and f'[{text}]'}>" if value.is_vector else text
    else:
        text = str(value) if isinstance(value, int) else f"0x{struct.pack('>d', value).hex()}"
    return f"{text} : {_type(of)}"


class _Printer:
    def __init__(self) -> None:
        self._names: dict[Entry, str] = {}
        self._labels: dict[Location, str] = {}
        self._boundaries: list[tuple[Region, Op]] = []
        """The functions of stencils, which are printed after the main one."""
        self._indent = ""

    def module(self, main: Function) -> str:
        self._names.update((each.value, f"%in{k}") for k, each in enumerate(main.parameters))
        parameters = (f"{self._name(each.value)}: {self._port(each)}" for each in main.parameters)
        results = ", ".join(map(self._port, main.results))
        end = Op("return", [each.value for each in main.results], location=main.location)
        lines = [
            f"func.func @main({', '.join(parameters)}) -> ({results})"
            f" {self._block([*main.ops, end])}{self._location(main.location)}"
        ]
        for k, (body, stencil) in enumerate(self._boundaries):
            arguments = self._declare([*body.arguments, *body.outer_values()])
            lines.append(
                f"func.func private @boundary{k}({arguments}) -> {_types(body.ops[-1].inputs)}"
                f" {self._block(body.ops)}{self._location(stencil.location)}"
            )
        for (file, row, column), label in self._labels.items():
            lines.append(f"{label} = loc({_quote(file)}:{row}:{column})")
        return "\n".join(lines) + "\n"

    @staticmethod
    def _port(port: Port) -> str:
        return _type(port.value.type) + _dictionary(port.attributes)

    def _location(self, location: Location | None) -> str:
        if location is None:
            return ""
        if location not in self._labels:
            self._labels[location] = f"#loc{len(self._labels)}"
        return f" loc({self._labels[location]})"

    def _name(self, entry: Entry) -> str:
        if name := self._names.get(entry):
            return name
        if isinstance(entry, Value):
            return self._names.setdefault(entry, f"%{len(self._names)}")
        return "all" if entry is None else str(entry)

    def _list(self, entries: Iterable[Entry]) -> str:
        return ", ".join(map(self._name, entries))

    def _typed(self, values: Sequence[Entry]) -> str:
        return f"{self._list(values)} : {_types(values)}" if values else ""

    def _declare(self, values: Iterable[Value]) -> str:
        return ", ".join([self._name(value) + ": " + _type(value.type) for value in values])

    def _bind(self, arguments: Sequence[Value], values: Sequence[Value]) -> str:
        pairs = zip(arguments, values, strict=True)
        return ", ".join(f"{self._name(argument)} = {self._name(x)}" for argument, x in pairs)

    def _block(self, ops: Sequence[Op], arguments: Sequence[Value] = ()) -> str:
        outer, self._indent = self._indent, self._indent + _INDENT
        lines = ["{", f"{outer}^bb0({self._declare(arguments)}):"] if arguments else ["{"]
        for op in ops:
            results = f"{self._list(op.results)} = " if op.results else ""
            text = f"{op.name} {self._syntax(op)}".rstrip()
            lines.append(f"{self._indent}{results}{text}{self._location(op.location)}")
        self._indent = outer
        return "\n".join([*lines, f"{outer}}}"])

    def _function(self, region: Region) -> str:
        return f"({self._declare(region.arguments)}) {self._block(region.ops)}"

    def _syntax(self, op: Op) -> str:
        """What follows an op's name."""
        name, inputs, attributes = op.name, op.inputs, op.attributes
        if name in _TERMINATORS:
            return self._typed(inputs)
        if name in _CASTS:
            return f"{self._typed(inputs)} to {_types(op.results)}"
        match name:
            case "arith.constant":
                return _constant(attributes["value"], op.results[0].type)
            case "acc.broadcast_extent":
                return self._list(inputs)
            case "acc.vjp" | "acc.jvp" | "acc.custom_vjp":
                return self._array_op(op)
            case "acc.compute" | "acc.stop_gradient":
                return self._typed(inputs)
            case "acc.reuse":
                return f"{self._name(inputs[0])} for {self._typed(inputs[1:])}"
            case "complex.create":
                return f"{self._list(inputs)} : {_types(op.results)}"
            case "tensor.dim":
                return f"{self._list(inputs)} : {_type(inputs[0].type)}"
            case "acc.index":
                return f"{self._list(inputs)}[{self._list(op.groups['index'])}] : {_types(inputs)}"
            case "acc.tap":
                return f"{self._list(inputs)}{[*attributes['offsets']]} : {_types(op.results)}"
            case "acc.assert" | "acc.guard":
                return self._check(op)
        if name.startswith("scf."):
            return self._control(op)
        if name.startswith("tensor."):
            return self._tensor_op(op)
        if op.results[0].type.extents is not None:
            return self._array_op(op)
        predicate = f"{attributes['predicate']}, " if attributes else ""
        return f"{predicate}{self._list(inputs)} : {_type(inputs[-1].type)}"

    def _check(self, op: Op) -> str:
        shown = f"({self._list(op.groups['shown'])})" if op.groups.get("shown") else ""
        fault, message = op.attributes["fault"], _quote(op.attributes["message"])
        text = f"{self._list(op.inputs)} else {fault} {message}{shown}"
        if not op.regions:
            return text
        return f"{text} -> {_types(op.results)} {self._block(op.regions[0].ops)}"

    def _control(self, op: Op) -> str:
        if op.name == "scf.condition":
            return f"({self._name(op.inputs[0])}) {self._typed(op.inputs[1:])}"
        first, last, types = op.regions[0], op.regions[-1], f"({_types(op.results)})"
        if op.name == "scf.if":
            test = self._list(op.inputs)
            return f"{test} -> {types} {self._block(first.ops)} else {self._block(last.ops)}"
        if op.name == "scf.while":
            header = f"({self._bind(first.arguments, op.inputs)}) : {types} -> {types}"
            return f"{header} {self._block(first.ops)} do {self._block(last.ops, last.arguments)}"
        counter, *carries = first.arguments
        start, stop, step = map(self._name, op.groups["range"])
        header = f"{self._name(counter)} = {start} to {stop} step {step}"
        if carries:
            header += f" iter_args({self._bind(carries, op.inputs)}) -> {types}"
        return f"{header} {self._block(first.ops)}"

    def _tensor_op(self, op: Op) -> str:
        inputs, result = self._list(op.inputs), _types(op.results)
        if op.name == "tensor.concat":
            return f"dim({op.attributes['axis']}) {inputs} : ({_types(op.inputs)}) -> {result}"
        source = _type(op.inputs[0].type)
        if op.name == "tensor.pad":
            low, high = (self._list(op.groups[side]) for side in ("low", "high"))
            body = self._block(op.regions[0].ops, op.regions[0].arguments)
            return f"{inputs} low[{low}] high[{high}] {body} : {source} to {result}"
        lists = op.groups["offsets"], op.groups["sizes"], op.attributes["strides"]
        part = " ".join(f"[{self._list(each)}]" for each in lists)
        if op.name == "tensor.extract_slice":
            return f"{inputs}{part} : {source} to {result}"
        return f"{inputs} into {self._list(op.groups['into'])}{part} : {source} into {result}"

    def _array_op(self, op: Op) -> str:
        """The dialect's ops on arrays share one form, of which each has some of the parts."""
        attributes, regions = op.attributes, op.regions
        words = [attributes.get("mode"), self._list(op.inputs)]
        if op.name == "acc.contract":
            pairs = zip(op.inputs, attributes["axes"], strict=True)
            words = [", ".join(f"{self._name(x)} {[*axes]}" for x, axes in pairs)]
        elif op.name == "acc.transpose":
            words.append(str([*attributes["order"]]))
        elif op.name == "acc.fft":
            words.append(f"length({attributes['length']})")
        elif op.name == "acc.sort":
            words.append(f"by [{', '.join(attributes['by'])}]")
        elif op.name == "acc.stencil":
            words.append(f"boundary({', '.join(self._boundary_clauses(op))})")
            regions = regions[:1]
        for role, group in op.groups.items():
            if role in ("shape", "index"):
                words.append(f"[{self._list(group)}]")
            elif role == "first" or (role == "init" and op.name != "acc.contract"):
                words.append(f"{role}({self._list(group)})")
            elif role != "constants":
                words.append(f"{role}({self._typed(group)})")
        text = " ".join(filter(None, words))
        text += _dictionary({name: attributes[name] for name in _IN_BRACES if name in attributes})
        text += f" : {_types(op.inputs)}" if op.inputs else ""
        labels = " target " if op.name == "acc.permute" else " ", " combine "
        functions = (label + self._function(x) for label, x in zip(labels, regions, strict=False))
        return f"{text} -> {_types(op.results)}{''.join(functions)}"

    def _boundary_clauses(self, stencil: Op) -> Iterable[str]:
        constants, functions = iter(stencil.groups["constants"]), iter(stencil.regions[1:])
        for boundary in stencil.attributes["boundaries"]:
            if boundary == "constant":
                yield f"constant({self._name(next(constants))})"
            elif boundary == "function":
                symbol, body = f"@boundary{len(self._boundaries)}", next(functions)
                self._boundaries.append((body, stencil))
                yield f"function({', '.join([symbol, *map(self._name, body.outer_values())])})"
            else:
                yield f"[{', '.join(boundary)}]"
