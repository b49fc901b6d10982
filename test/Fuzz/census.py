"""Counts what programs hold, by looking at the programs rather than at the generator."""

from collections import Counter
from collections.abc import Iterator

from .arrays import MEANINGS
from .ir import Op, Program, Region

CONTROL = ("scf.if", "scf.for", "scf.while", "func.call")
TUPLE_OPS = (*(name for name in MEANINGS if name.startswith("acc.")), "acc.compute")


def features(program: Program) -> set[tuple[str, str]]:
    """(heading, feature) pairs."""
    found = {("motif", name) for name in program.motifs}
    if program.fault:
        found.add(("fault", program.fault))
    for op in program.walk():
        found.update(describe(op))
    for data in program.inputs:
        found.update(("input extent", extent_class(n)) for n in data.shape)
    found.update(("program", trait) for trait in traits(program.main))
    return found


def extent_class(n: int) -> str:
    if n < 2:
        return str(n)
    near = [power for power in (32, 64, 256, 1024, 8192) if abs(n - power) <= 1]
    return f"{near[0]}±1" if near else f"below 10^{len(str(n))}"


def traits(main: Region) -> Iterator[str]:
    used = set(main.uses())
    if len(main.yields) > 1:
        yield "several results"
    if any(not value.is_array for value in main.yields):
        yield "scalar result"
    if set(main.yields) & set(main.arguments):
        yield "input returned"
    for op in main.ops:
        if op.name in MEANINGS and used.isdisjoint(op.results):
            yield "dead array"
        if op.name in ("acc.index", "tensor.extract"):
            yield "element read back"
        if op.name == "acc.permute" and op.operands == op.clauses["into"]:
            yield "permute into its source"
        if op.name in MEANINGS and sum(op.results[0] in user.uses() for user in main.ops) > 1:
            yield "shared array"


def describe(op: Op) -> Iterator[tuple[str, str]]:
    arrays = [value for value in op.results if value.is_array]
    if op.name in CONTROL:
        yield "control", f"{op.name} on {'arrays' if arrays else 'scalars'}"
    elif arrays or op.name == "acc.trace":
        yield "array op", op.name
    else:
        yield "scalar op", op.name
    if op.name not in TUPLE_OPS:
        return

    if max(len(op.operands), len(arrays) // (1 + bool(op.attributes.get("exclusive")))) > 1:
        yield "on tuples", op.name
    yield "rank", str(arrays[0].rank)
    yield from (("element", array.element) for array in arrays)
    yield from (("extents", "dynamic" if n is None else "static") for n in arrays[0].type.extents)
    yield from (("operator", region.operator) for region in op.regions if region.operator)
    for boundary in op.boundaries:
        yield "boundary", boundary.mode if isinstance(boundary.mode, str) else "for each axis"
    if any(region.operator for region in op.regions) or op.name == "acc.permute":
        yield "form", form(op)
    for attribute in ("commutative", "unsigned"):
        if attribute in op.attributes:
            yield "attribute", attribute


def form(op: Op) -> str:
    parts = [op.name.removeprefix("acc."), op.attributes.get("direction")]
    parts += [flag for flag in ("exclusive", "unique") if op.attributes.get(flag)]
    parts += [keyword for keyword in op.clauses if keyword != "into"]
    if len(op.regions) == 2:
        parts.append("combine")
    if "axis" in op.attributes and op.attributes["axis"] < op.operands[0].rank - 1:
        parts.append("outer")
    return " ".join(filter(None, parts))


def table(counts: Counter) -> str:
    """A paragraph for each heading, with the number of programs that have each feature."""
    paragraphs = []
    for heading in sorted({heading for heading, _ in counts}):
        entries = sorted((name, n) for (group, name), n in counts.items() if group == heading)
        paragraphs.append("\n".join([heading, *(f"{n:8}  {name}" for name, n in entries)]))
    return "\n".join(paragraphs)
