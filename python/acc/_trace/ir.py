"""The MLIR text of a function that is being traced.

Ops are appended to the innermost open region. A few of them depend on which extents are 1
at run time (see `broadcasting`); those are `Deferred`, and one trace is printed in as many
variants as calls turn out to need. A variant may also take some of the trace's `Literal`s as
parameters, so that one program serves traces that differ only in those.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from acc.dtypes import Type, kind
from acc.locations import Location, TraceError, is_in_source, located, user_location

if TYPE_CHECKING:
    from acc._call.captures import Captures

    from .loops import Draft

_VALUE = re.compile(r"%\w+")
_INDENT = "  "


class Line(NamedTuple):
    depth: int
    text: str
    location: Location | None = None


@dataclass
class Variant:
    """One way to print a trace, and what printing it has found out so far."""

    is_one: dict[str, bool] | None = None
    """Whether an extent is 1, where that is known. If None, nothing is stretched at run time."""
    aliases: dict[str, str] = field(default_factory=dict)

    def alias(self, name: str, value: str) -> None:
        self.aliases[name] = self.resolve(value)

    def resolve(self, name: str) -> str:
        return self.aliases.get(name, name)


class Deferred(NamedTuple):
    depth: int
    print: Callable[[Variant], list[str]]
    location: Location | None = None


class Literal(NamedTuple):
    """A constant scalar or vector."""

    name: str
    type: str
    element_type: Type
    elements: tuple[str, ...]
    numbers: tuple[Any, ...]
    may_vary: bool
    """Whether it holds a number that the source does not spell out, such as a learning rate."""

    @property
    def is_varying_float(self) -> bool:
        is_whole = all(isinstance(each, int) for each in self.numbers)
        return self.may_vary and kind(self.element_type) == "f" and not is_whole

    def __str__(self) -> str:
        text = ", ".join(self.elements)
        if self.type.startswith("tensor"):
            text = f"dense<{text and f'[{text}]'}>"
        return f"{self.name} = arith.constant {text} : {self.type}"


class Constant(NamedTuple):
    depth: int
    literal: Literal
    location: Location | None = None


Statement: TypeAlias = Line | Deferred | Constant


@dataclass(eq=False)
class Region:
    parent: Region | None = None
    scalar_op: str | None = None
    """The array operation whose scalar function this is, or lies in."""
    depth: int = 1
    arguments: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    known: dict[Any, Any] = field(default_factory=dict)
    """Values computed here, by what they were computed from."""
    outer_arrays: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    """By `id`, each array from outside that has been updated here, and a copy from before."""
    is_open: bool = True

    def recall(self, key: Any) -> Any:
        found = self.known.get(key)
        return self.parent.recall(key) if found is None and self.parent else found


class Trace:
    def __init__(self, location: Location, captures: Captures) -> None:
        self.location = location
        """The function's own. It stands in for the caller's, which would defeat the disk cache."""
        self._caller = user_location()
        self.entry = self.region = Region()
        self.types: dict[str, str] = {}
        """The MLIR type of each value, in order of definition."""
        self._in_kernels: set[str] = set()
        self.parameters: list[str] = []
        self.prologue: list[Statement] = []
        self.functions: list[Statement] = []
        self.captures = captures
        self.function: Any = None
        """The user's, while it runs. It is None in a rehearsal."""
        self.updates = 0
        """How often an array has been updated in place."""
        self.reshapes = False
        self.draft: Draft | None = None
        """Set while a loop's body is traced only to learn what it carries."""
        self.input_extents: list[str] = []
        self.meetings: list[frozenset[str | int]] = []
        """The sets of extents that are broadcast together."""

    def here(self) -> Location:
        location = user_location()
        return self.location if location == self._caller else location

    def define(self, mlir_type: str, prefix: str = "") -> str:
        name = f"%{prefix}{len(self.types)}"
        self.types[name] = mlir_type
        if self.region.scalar_op and not prefix:
            self._in_kernels.add(name)
        return name

    def region_in_here(self, scalar_op: str | None = None) -> Region:
        outer = self.region
        return Region(outer, scalar_op or outer.scalar_op, outer.depth + 1, is_open=False)

    @contextlib.contextmanager
    def inside(self, region: Region) -> Iterator[None]:
        outer, was_open = self.region, region.is_open
        self.region, region.is_open = region, True
        try:
            yield
        finally:
            self.region, region.is_open = outer, was_open

    def emit(self, *parts: str | Region) -> None:
        """Appends an op, given as its lines and the regions between them."""
        statements, depth = self.region.statements, self.region.depth
        *leading, last = parts
        for part in leading:
            statements += part.statements if isinstance(part, Region) else [Line(depth, part)]
        assert isinstance(last, str)
        statements.append(Line(depth, last, self.here()))

    def literal(self, name: str, of: Type, elements: Sequence[str], numbers: Sequence[Any]) -> None:
        """Appends the constant op that defines `name`, given its numbers and their spellings."""
        may_vary = not all(map(is_in_source, numbers))
        literal = Literal(name, self.types[name], of, (*elements,), (*numbers,), may_vary)
        self.region.statements.append(Constant(self.region.depth, literal, self.here()))

    def literals(self) -> list[Literal]:
        return [each.literal for each in self.entry.statements if isinstance(each, Constant)]

    def defer(self, print_lines: Callable[[Variant], list[str]]) -> None:
        self.region.statements.append(Deferred(self.region.depth, print_lines, self.here()))

    def declare(self, names: Iterable[str]) -> str:
        return ", ".join(f"{name}: {self.types[name]}" for name in names)

    def outline(self, region: Region, result_type: str) -> tuple[str, list[str]]:
        """Makes a function of a scalar region. Gives its name and the outer values it takes."""
        lines = []
        for each in region.statements:
            if isinstance(each, Line):
                lines.append(each)
            elif isinstance(each, Constant) and each.literal.is_varying_float:
                self.region.statements.append(each._replace(depth=self.region.depth))
                self._in_kernels.remove(each.literal.name)
            elif isinstance(each, Constant):
                lines.append(Line(each.depth, str(each.literal), each.location))
        used = dict.fromkeys(name for line in lines for name in _VALUE.findall(line.text))
        outer = [name for name in used if name not in self._in_kernels]
        renamed = {name: self.define(self.types[name]) for name in outer}
        symbol = f"@boundary{len(self.functions)}"
        arguments = self.declare([*region.arguments, *renamed.values()])
        self.functions += [
            Line(0, f"func.func private {symbol}({arguments}) -> {result_type} {{"),
            *(
                Line(depth - region.depth + 1, _rename(text, renamed), location)
                for depth, text, location in lines
            ),
            Line(0, "}", self.here()),
        ]
        return symbol, outer

    def print(self, results: Sequence[str], variant: Variant, lifted: Collection[str] = ()) -> str:
        """The literals that are named in `lifted` become the last parameters."""
        parameters = self.parameters + [f"{name}: {self.types[name]}" for name in lifted]
        header = f"func.func @main({', '.join(parameters)}) -> ({', '.join(results)}) {{"
        body = [*self.prologue, *self.entry.statements]
        statements = [Line(0, header), *body, Line(0, "}", self.location), *self.functions]
        labels: dict[Location, str] = {}
        lines = []
        for depth, content, location in statements:
            if isinstance(content, Literal):
                texts = [] if content.name in lifted else [str(content)]
            else:
                texts = [content] if isinstance(content, str) else content(variant)
            for text in texts:
                line = _INDENT * depth + _rename(text, variant.aliases)
                if location and not text.endswith("{"):
                    line += f" loc({labels.setdefault(location, f'#loc{len(labels)}')})"
                lines.append(line)
        for (file, row, column), label in labels.items():
            lines.append(f"{label} = loc({quote(file)}:{row}:{column})")
        return "\n".join(lines) + "\n"


def _rename(text: str, names: dict[str, str]) -> str:
    return _VALUE.sub(lambda match: names.get(match[0], match[0]), text) if names else text


def quote(text: str) -> str:
    """An MLIR string. `%` is escaped too, so that nothing in it looks like a value."""
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\%' else f"\\{byte:02X}"
        for byte in text.encode(errors="backslashreplace")
    )
    return f'"{"".join(escaped)}"'


active: ContextVar[Trace | None] = ContextVar("acc.trace", default=None)


def current() -> Trace:
    trace = active.get()
    if trace is None:
        raise located(TraceError, "acc's operations work only in a function under @acc.jit")
    return trace


@contextlib.contextmanager
def tracing(function: Callable[..., Any], captures: Captures) -> Iterator[Trace]:
    code = getattr(function, "__code__", None)
    location = Location(code.co_filename, code.co_firstlineno, 1) if code else user_location()
    trace = Trace(location, captures)
    token = active.set(trace)
    try:
        yield trace
    finally:
        trace.entry.is_open = False
        active.reset(token)
