"""The program that a trace builds: values, ops and regions, named as in MLIR.

Ops are appended to the innermost open region. Values have no names until `printer` gives them some.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from acc import dtypes
from acc.locations import Location, TraceError, located, user_location

if TYPE_CHECKING:
    from acc._call.captures import Captures
    from acc._flow.state import Snapshot

    from .conditions import Conditions
    from .loops import Draft


class Type(NamedTuple):
    element: str
    """As MLIR spells it."""
    extents: tuple[int | None, ...] | None = None
    """None for a scalar. An extent is None if it is dynamic."""


@functools.lru_cache(maxsize=None, typed=True)
def type_of(element: dtypes.Type, rank: int | None) -> Type:
    return Type(dtypes.spell(element), None if rank is None else (None,) * rank)


INDEX, BOOL = Type("index"), Type("i1")


@dataclass(eq=False, slots=True)
class Value:
    type: Type
    op: Op | None = field(default=None, repr=False)
    """The one that defines it. The arguments of a function or a region have none."""
    is_distinct: bool = False
    """Whether it is known to be a vector of natural numbers that all differ."""


Entry: TypeAlias = Value | int | None
"""An item of a list such as `[%n, 3, all]`."""


@dataclass(eq=False, slots=True)
class Op:
    name: str
    inputs: Sequence[Value] = ()
    results: Sequence[Value] = ()
    regions: Sequence[Region] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    groups: Mapping[str, Sequence[Entry]] = field(default_factory=dict)
    """The other operands by their role, such as `init` or `shape`."""
    location: Location | None = None
    shapes: Sequence[Sequence[Value | int]] = ()
    """What the trace knows of the extents of each input."""

    @property
    def operands(self) -> list[Value]:
        grouped = (x for group in self.groups.values() for x in group if isinstance(x, Value))
        return [*self.inputs, *grouped]


class Literal(NamedTuple):
    """The value of a constant that comes from the user's function: a scalar or a vector."""

    element_type: dtypes.Type
    is_vector: bool
    elements: tuple[str, ...]
    """As MLIR spells them."""
    numbers: tuple[Any, ...]
    may_vary: bool
    """Whether it holds a number that the source does not spell out, such as a learning rate."""

    @property
    def is_varying_float(self) -> bool:
        is_whole = all(isinstance(each, int) for each in self.numbers)
        return self.may_vary and dtypes.kind(self.element_type) == "f" and not is_whole


def literal_of(op: Op) -> Literal | None:
    value = op.attributes.get("value")
    return value if isinstance(value, Literal) else None


@dataclass(eq=False)
class ScalarOp:
    """An array operation with a scalar function. Two of one name may lie in each other."""

    name: str


@dataclass(eq=False)
class Region:
    parent: Region | None = None
    scalar_op: ScalarOp | None = None
    """The innermost array operation whose scalar function this is, or lies in."""
    depth: int = 0
    arguments: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    known: dict[Any, Any] = field(default_factory=dict)
    """Values computed here, by what they were computed from."""
    outer_arrays: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    """By `id`, each array from outside that has been updated here, and a copy from before."""
    is_open: bool = True

    def recall(self, key: Any) -> Any:
        found = self.known.get(key)
        return self.parent.recall(key) if found is None and self.parent else found

    def lineage(self) -> list[Region]:
        """Those that it lies in, the outermost first, and then itself."""
        return [*self.parent.lineage(), self] if self.parent else [self]

    def walk(self) -> Iterator[Region]:
        """This region, and all that lie in it."""
        yield self
        for op in self.ops:
            for region in op.regions:
                yield from region.walk()

    def remove(self, first: Op) -> None:
        """Takes out an op, and all that depend on it."""
        start, gone = self.ops.index(first), set(first.results)
        later, self.ops[start:] = self.ops[start + 1 :], []
        for op in later:
            used = (*op.operands, *(x for region in op.regions for x in region.outer_values()))
            if gone.isdisjoint(used):
                self.ops.append(op)
            else:
                gone.update(op.results)

    def outer_values(self) -> list[Value]:
        """Those that are used in here but defined outside."""
        regions = list(self.walk())
        ops = [op for region in regions for op in region.ops]
        inner = {x for region in regions for x in region.arguments}
        inner.update(x for op in ops for x in op.results)
        return [*dict.fromkeys(x for op in ops for x in op.operands if x not in inner)]


class Port(NamedTuple):
    """A parameter or a result of the program."""

    value: Value
    attributes: Mapping[str, Any]

    @classmethod
    def of(cls, value: Value, element: dtypes.Type) -> Port:
        return cls(value, {"acc.unsigned": dtypes.kind(element) == "u"})


class Function(NamedTuple):
    parameters: Sequence[Port]
    ops: Sequence[Op]
    results: Sequence[Port]
    location: Location


def _traps() -> set[str]:
    """The floating-point errors on which NumPy would now do more than warn."""
    return {kind for kind, mode in np.geterr().items() if mode in ("raise", "call")}


def _is_inexact(value: Value) -> bool:
    return not value.type.element.startswith("i")


class Trace:
    def __init__(self, location: Location, captures: Captures, conditions: Conditions) -> None:
        self.location = location
        """The function's own. It stands in for the caller's, which would defeat the disk cache."""
        self._caller = user_location()
        self.entry = self.region = Region()
        self.parameters: list[Port] = []
        self.prologue: list[Op] = []
        """Asks for the extents of the parameters, which may be added from any depth."""
        self.captures, self.conditions = captures, conditions
        self.function: Any = None
        """The user's, while it runs. It is None in a rehearsal."""
        self.has_opened_objects = False
        """Whether the function has copies of its arguments' objects; see `_call.objects`."""
        self.updates = 0
        """How often an array has been updated in place."""
        self.reshapes = False
        self.reads_layouts = False
        """Whether a value depends on an input being dense, as its `strides` do."""
        self.draft: Draft | None = None
        """Set while a loop's body is traced only to learn what it carries."""
        self.meetings: set[frozenset[Value | int]] = set()
        """The sets of extents that are broadcast together."""
        self.size = 0
        """How many ops have been appended."""
        self.packages: set[str] = set()
        """The installed ones whose functions are rewritten as the user's own are."""
        self.unstaged: Collection[Location] = ()
        """The statements that Python must run itself, as a rehearsal has found."""
        self.snapshots: list[Snapshot] = []
        """One for each of Python's loops and branches that is being staged."""
        self.branches: list[CodeType] = []
        """The code of those branches."""
        self.journal: list[Callable[[], object]] = []
        """Each takes back something that has been noted, in case staging is given up."""
        self.final_checks: list[Callable[[], None]] = []
        """They raise when the function has returned."""
        self._traps = _traps()
        torch = sys.modules.get("torch")
        self._is_grad_on = torch.is_grad_enabled if torch and torch.is_grad_enabled() else None
        self.without_gradients: Location | None = None
        """Where it computes floats after it has turned PyTorch's gradients off."""

    def here(self) -> Location:
        location = user_location()
        return self.location if location == self._caller else location

    def region_in_here(self, scalar_op: str | None = None) -> Region:
        outer = self.region
        owner = ScalarOp(scalar_op) if scalar_op else outer.scalar_op
        return Region(outer, owner, outer.depth + 1, is_open=False)

    @contextlib.contextmanager
    def inside(self, region: Region) -> Iterator[None]:
        outer, was_open = self.region, region.is_open
        self.region, region.is_open = region, True
        try:
            yield
        finally:
            self.region, region.is_open = outer, was_open

    def append(self, op: Op) -> None:
        if not _traps() <= self._traps:
            message = "compiled code does not trap as np.errstate asks; test with np.isfinite"
            raise located(TraceError, message)
        op.location = self.here()
        if self._is_grad_on and not self._is_grad_on() and any(map(_is_inexact, op.operands)):
            self.without_gradients = self.without_gradients or op.location
        for result in op.results:
            result.op = op
        self.region.ops.append(op)
        self.size += 1


active: ContextVar[Trace | None] = ContextVar("acc.trace", default=None)


def current() -> Trace:
    trace = active.get()
    if trace is None:
        raise located(TraceError, "acc's operations work only in a function under @acc.jit")
    return trace


@contextlib.contextmanager
def tracing(
    function: Callable[..., Any], captures: Captures, conditions: Conditions
) -> Iterator[Trace]:
    code = getattr(function, "__code__", None)
    location = Location(code.co_filename, code.co_firstlineno, 1) if code else user_location()
    trace = Trace(location, captures, conditions)
    token = active.set(trace)
    try:
        yield trace
    finally:
        trace.entry.is_open = False
        active.reset(token)
