"""Prints a program as MLIR text."""

import numpy as np

from .ir import FLOATS, Boundary, Op, Program, Region, Value

CASTS = {
    "arith.extf",
    "arith.extsi",
    "arith.extui",
    "arith.fptosi",
    "arith.fptoui",
    "arith.index_cast",
    "arith.index_castui",
    "arith.sitofp",
    "arith.truncf",
    "arith.trunci",
    "arith.uitofp",
    "tensor.cast",
}
READS = {"acc.index", "acc.linear_index", "tensor.extract"}


def to_mlir(program: Program) -> str:
    printer = Printer(program.functions())
    return "\n\n".join(map(printer.function, program.functions())) + "\n"


def literal(data, element: str) -> str:
    if np.ndim(data):
        return "[" + ", ".join(literal(row, element) for row in data) + "]"
    if element == "i1":
        return "true" if data else "false"
    return repr(float(data)) if element in FLOATS else str(int(data))


def types(values) -> str:
    return ", ".join(str(value.type) for value in values)


def words(*parts) -> str:
    return " ".join(part for part in parts if part)


class Printer:
    def __init__(self, functions: list[Region]):
        self.symbols = {function: f"@f{i}" for i, function in enumerate(functions)}
        self.symbols[functions[0]] = "@main"
        self.numbers: dict[Value, int] = {}

    def name(self, operand) -> str:
        if not isinstance(operand, Value):
            return str(operand)
        return f"%{self.numbers.setdefault(operand, len(self.numbers))}"

    def names(self, operands) -> str:
        return ", ".join(map(self.name, operands))

    def typed(self, values) -> str:
        return f"{self.names(values)} : {types(values)}" if values else ""

    def arguments(self, region: Region) -> str:
        pairs = (f"{self.name(value)}: {value.type}" for value in region.arguments)
        return f"({', '.join(pairs)})"

    def bindings(self, arguments, initial) -> str:
        pairs = zip(arguments, initial, strict=True)
        return ", ".join(f"{self.name(a)} = {self.name(x)}" for a, x in pairs)

    def block(self, region: Region, terminator: str, label: str = "") -> str:
        lines = [self.statement(op) for op in region.ops]
        yields = region.yields
        if terminator == "scf.condition":
            terminator, yields = f"scf.condition({self.name(yields[0])})", yields[1:]
        lines.append(words(terminator, self.typed(yields)))
        return "{" + label + "\n  " + "\n".join(lines).replace("\n", "\n  ") + "\n}"

    def function(self, body: Region) -> str:
        symbol = self.symbols[body]
        return words(
            "func.func" if symbol == "@main" else "func.func private",
            f"{symbol}{self.arguments(body)} -> ({types(body.yields)})",
            self.block(body, "return"),
        )

    def statement(self, op: Op) -> str:
        results = f"{self.names(op.results)} =" if op.results else ""
        return words(results, op.name, self.syntax(op))

    def syntax(self, op: Op) -> str:
        """What follows the op's name."""
        operands, attributes = op.operands, op.attributes
        match op.name:
            case "arith.constant":
                return self.constant(attributes["value"], op.results[0])
            case "arith.cmpi" | "arith.cmpf":
                compared = f"{self.names(operands)} : {operands[0].type}"
                return f"{attributes['predicate']}, {compared}"
            case "tensor.dim":
                return f"{self.names(operands)} : {operands[0].type}"
            case "affine.linearize_index":
                basis = self.names(op.clauses["basis"])
                return f"[{self.names(operands)}] by ({basis}) : index"
            case "affine.delinearize_index":
                basis = self.names(op.clauses["basis"])
                return f"{self.names(operands)} into ({basis}) : {types(op.results)}"
            case "func.call":
                call = f"{self.symbols[op.callee]}({self.names(operands)})"
                return f"{call} : ({types(operands)}) -> ({types(op.results)})"
            case "scf.if" | "scf.for" | "scf.while":
                return self.control(op)
            case "acc.tap":
                offsets = self.names(attributes["offsets"])
                return f"{self.names(operands)}[{offsets}] : {types(op.results)}"
            case "acc.compute":
                return self.typed(operands)
            case "acc.trace":
                return f'"fuzz" {self.typed(operands)}'
            case "acc.foreign":
                routine = f'"unregistered" fallback({self.symbols[op.callee]})'
                return f"{routine} {self.typed(operands)} -> {types(op.results)}"
            case "acc.broadcast_extent":
                return self.names(operands)
            case "tensor.extract_slice":
                sliced = f"{self.names(operands)}{self.lists(op)}"
                return f"{sliced} : {types(operands)} to {types(op.results)}"
            case "tensor.insert_slice":
                new, old = operands
                sliced = f"{self.name(old)}{self.lists(op)}"
                return f"{self.name(new)} into {sliced} : {new.type} into {old.type}"
            case "tensor.concat":
                joined = f"dim({attributes['axis']}) {self.names(operands)}"
                return f"{joined} : ({types(operands)}) -> {types(op.results)}"
            case "tensor.pad":
                (body,) = op.regions
                return words(
                    self.names(operands),
                    *(f"{side}[{self.names(widths)}]" for side, widths in op.clauses.items()),
                    self.block(body, "tensor.yield", label=f"\n^body{self.arguments(body)}:"),
                    f": {types(operands)} to {types(op.results)}",
                )
            case "acc.contract":
                return self.contraction(op)
            case name if name in READS:
                array, *index = operands
                return f"{self.name(array)}[{self.names(index)}] : {array.type}"
            case name if name in CASTS:
                return f"{self.typed(operands)} to {types(op.results)}"
            case _ if op.results[0].is_array:
                return self.collective(op)
        return f"{self.names(operands)} : {types(op.results)}"

    def lists(self, op: Op) -> str:
        return " ".join(f"[{self.names(items)}]" for items in op.clauses.values())

    def contraction(self, op: Op) -> str:
        pairs = zip(op.operands, op.attributes["loops"], strict=True)
        body, combiner = (f"{self.arguments(r)} {self.block(r, 'acc.yield')}" for r in op.regions)
        return words(
            ", ".join(f"{self.name(x)} {loops}" for x, loops in pairs),
            *(f"init({self.typed(init)})" for init in op.clauses.values()),
            f": {types(op.operands)} -> {types(op.results)} {body} combine {combiner}",
        )

    def constant(self, data, result: Value) -> str:
        text = literal(data, result.element)
        if result.is_array:
            return f"dense<{text if data.size else ''}> : {result.type}"
        return text if result.element == "i1" else f"{text} : {result.type}"

    def control(self, op: Op) -> str:
        results = f"-> ({types(op.results)})"
        if op.name == "scf.if":
            then, otherwise = (self.block(r, "scf.yield") for r in op.regions)
            return f"{self.names(op.operands)} {results} {then} else {otherwise}"
        if op.name == "scf.for":
            (body,) = op.regions
            counter, *carried = body.arguments
            start, stop, step = map(self.name, op.clauses["bounds"])
            return words(
                f"{self.name(counter)} = {start} to {stop} step {step}",
                f"iter_args({self.bindings(carried, op.operands)}) {results}",
                self.block(body, "scf.yield"),
            )
        before, after = op.regions
        return words(
            f"({self.bindings(before.arguments, op.operands)})",
            f": ({types(op.operands)}) {results}",
            self.block(before, "scf.condition"),
            "do",
            self.block(after, "scf.yield", label=f"\n^body{self.arguments(after)}:"),
        )

    def collective(self, op: Op) -> str:
        attributes = dict(op.attributes)
        direction = attributes.pop("direction", "")
        exclusive = "exclusive" if attributes.pop("exclusive", False) else ""
        entries = [
            key if value is True else f"{key} = {value}" for key, value in attributes.items()
        ]
        boundaries = ", ".join(map(self.boundary, op.boundaries))
        head = words(
            direction,
            exclusive,
            self.names(op.operands),
            *(self.clause(keyword, items) for keyword, items in op.clauses.items()),
            boundaries and f"boundary({boundaries})",
            entries and "{" + ", ".join(entries) + "}",
            op.operands and f": {types(op.operands)}",
            f"-> {types(op.results)}",
        )
        keywords = ("target", "combine") if op.name == "acc.permute" else ("",)
        bodies = (
            words(keyword, self.arguments(region), self.block(region, "acc.yield"))
            for keyword, region in zip(keywords, op.regions, strict=False)
        )
        return "\n".join([head, *bodies]).replace("\n", "\n  ")

    def clause(self, keyword: str, items: list) -> str:
        if keyword == "brackets":
            return f"[{self.names(items)}]"
        if keyword == "by":
            return f"by [{self.names(items)}]"
        if keyword in ("init", "first"):
            return f"{keyword}({self.names(items)})"
        return f"{keyword}({self.typed(items)})"

    def boundary(self, boundary: Boundary) -> str:
        if isinstance(boundary.mode, list):
            return f"[{self.names(boundary.mode)}]"
        callee = [self.symbols[boundary.callee]] if boundary.callee else []
        arguments = self.names(callee + boundary.operands)
        return f"{boundary.mode}({arguments})" if arguments else boundary.mode
