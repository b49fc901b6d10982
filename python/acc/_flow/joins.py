"""What a variable holds where the paths of a branch or a loop meet.

A *form* describes the values on all the paths so far. What is the same object on each stays that
object. Tuples, lists and dicts are taken apart. Each array or number that is left is a `Leaf`, and
becomes a result of the op.
"""

from __future__ import annotations

import cmath
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from types import CellType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import acc
from acc import columns, dtypes, trees
from acc._call import interop
from acc._call.state import is_constant
from acc._trace import integers, ir, knowledge, mixed, places, ranges
from acc._trace.paths import Slot
from acc._trace.places import Access
from acc._trace.tracer import Extent, Operand, Tracer, same_extent
from acc._trace.values import checked, convert, is_number, require, settle, type_of
from acc.dtypes import Type
from acc.locations import TraceError, located

from .state import ABSENT, RESULT_NAME, Snapshot, Variable


class Maybe(NamedTuple):
    """What a variable holds if it is bound on some paths only."""

    value: Any
    is_bound: Any
    is_optional: bool = False
    """If so, it is None on the others."""

    def as_optional(self) -> Maybe:
        return Maybe(ABSENT, False, True) if self.value is None else self._replace(is_optional=True)


def as_maybe(value: Any) -> Maybe:
    return value if type(value) is Maybe else Maybe(value, value is not ABSENT)


def write(variable: Variable, maybe: Maybe) -> None:
    if type(maybe.is_bound) is Tracer:
        variable.set(maybe)
    else:
        variable.set(None if maybe.is_optional and not maybe.is_bound else maybe.value)


def is_none(value: Any, name: str) -> Any:
    is_open = type(value) is Maybe and value.is_optional
    return ~value.is_bound if is_open else bound(value, name) is None


def bound(value: Any, name: str) -> Any:
    """Reads a variable that may not have been assigned."""
    if type(value) is not Maybe:
        return value
    message = f"the variable {name} is read, but has not been assigned"
    if value.is_optional:
        message = f"the variable {name} is None, and so can only be tested with `is None`"
    if not ir.current().region.scalar_op:
        require(value.is_bound, message)
    elif type(value.value) is Tracer and not value.value.is_tensor:
        return checked(value.value, value.is_bound, "size", message)
    return value.value


@dataclass(frozen=True, eq=False)
class Same:
    value: Any


@dataclass(frozen=True, eq=False)
class Nest:
    structure: trees.Structure
    parts: tuple[Form, ...]


@dataclass(frozen=True, eq=False)
class Leaf:
    slot: Slot
    access: Access | None
    """None for a scalar."""
    is_dense: bool
    is_ordered: bool
    number: Any = None
    """A Python number that it may be, and that its type must therefore hold."""
    as_python: ranges.Range | None = None
    labels: Hashable = None

    @property
    def python_range(self) -> ranges.Range | None:
        return self.slot.bounds or self.as_python

    def outline(self) -> object:
        return self.slot.outline(), self.access, self.is_dense, self.is_ordered, self.as_python

    def fill(self, value: Operand) -> Tracer:
        """A path on which the variable is unbound gives zeros."""
        extents = self.slot.extents
        if value is ABSENT and extents:
            return acc.zeros([0 if n is None else n for n in extents], self.slot.type)
        value = False if value is ABSENT else settle(value)
        if not extents and not dtypes.same(Slot.of(value).type, self.slot.type):
            value = convert(exactly(value, self.slot.type), self.slot.type)
        return self.slot.fill(value)

    def adopt(self, value: Tracer) -> Tracer:
        if self.access is not None:
            value.place, value.is_ordered = (
                places.Owner(self.access, self.is_dense),
                self.is_ordered,
            )
        value.is_natural |= value.type is int and bool(value.bounds and value.bounds.low >= 0)
        value.as_python, value.labels = self.as_python, self.labels
        return value


Form: TypeAlias = Same | Nest | Leaf


def share_none(variable: Variable, values: Sequence[Maybe]) -> Sequence[Maybe]:
    """Lets a local variable be None on some paths, and an array or a number on others."""
    has_none = any(each.value is None or each.is_optional for each in values)
    has_other = any(_is_operand(each.value) or type(each.value) is tuple for each in values)
    is_local = type(variable.holder) is CellType and variable.name != RESULT_NAME
    return (
        [each.as_optional() for each in values] if has_none and has_other and is_local else values
    )


def _split(container: Any) -> tuple[list[Any], trees.Structure]:
    """One level of a nest, in which even None is a leaf."""
    parts = list(trees.children_of(container))
    keys = None if isinstance(container, tuple | list) else tuple(trees.contents_of(container))
    factory = container.default_factory if isinstance(container, defaultdict) else None
    return parts, trees.Structure(type(container), (trees.LEAF,) * len(parts), keys, factory)


def leaves(form: Form, value: Any) -> Iterator[tuple[Leaf, Any]]:
    """The leaves of a form, each with its part of a value."""
    if isinstance(form, Leaf):
        yield form, value
    elif isinstance(form, Nest):
        parts = [ABSENT] * len(form.parts) if value is ABSENT else _split(value)[0]
        for each, part in zip(form.parts, parts, strict=True):
            yield from leaves(each, part)


def build(form: Form, values: Iterator[Any]) -> Any:
    if isinstance(form, Nest):
        return form.structure.build([build(part, values) for part in form.parts])
    return form.value if isinstance(form, Same) else next(values)


def _holds(of: Type, weak: Leaf) -> bool:
    if dtypes.kind(of) in "iu":
        return (weak.slot.bounds or ranges.ANY).within(ranges.limits(of)) or dtypes.bits(of) == 64
    if not weak.number or not cmath.isfinite(weak.number) or of == dtypes.bfloat16:
        return True
    return bool(float(np.finfo(of).tiny) <= abs(weak.number) <= float(np.finfo(of).max))


def is_rounded(of: Type, to: Type) -> bool:
    """Whether one of NumPy's integers is held as a float."""
    return dtypes.kind(of) in "iu" and not dtypes.is_weak(of) and dtypes.kind(to) == "f"


def exactly(value: Operand, to: Type) -> Operand:
    """Checks that an integer which is a float on another path loses no digits as one."""
    if not is_rounded(of := type_of(value), to) or dtypes.bits(of) < 64:
        return value
    whole = convert(value, of)
    message = (
        "this integer is a float on another path, and too large to be one; use an integer there"
    )
    return checked(whole, convert(convert(whole, to), of) == whole, "overflow", message)


def common_type(first: Leaf, second: Leaf) -> Type:
    """A Python number gives way to a dtype that holds it. Other types are promoted."""
    types = first.slot.type, second.slot.type
    if dtypes.same(*types):
        return types[0]
    for weak, other in (first, second), (second, first):
        if dtypes.gives_way(weak.slot.type, of := other.slot.type):
            fits = dtypes.is_weak(of) or _holds(of, weak)
            return of if fits else dtypes.promote(of, dtypes.strengthen(weak.slot.type))
    return dtypes.promote(*types)


def describe(value: Operand) -> Leaf:
    slot = Slot.of(value := settle(value))
    if is_number(value) or (not value.ndim and value.place is None):
        if dtypes.kind(slot.type) == "b" and integers.is_pythons(value):
            slot = slot._replace(bounds=ranges.FLAG)
        if is_number(value):
            return Leaf(slot, None, True, True, value)
        return Leaf(slot, None, True, True, as_python=value.as_python)
    place = places.place_of(value)
    return Leaf(slot, place.access, place.is_dense, value.is_ordered, labels=value.labels)


def _is_operand(value: Any) -> bool:
    return type(value) is Tracer or is_number(value) or interop.is_array(value)


def _kind(value: Any) -> str:
    if _is_operand(value):
        return f"an array of rank {rank}" if (rank := getattr(value, "ndim", 0)) else "a number"
    if isinstance(value, tuple | list | dict):
        return f"a {type(value).__name__} of {len(value)}"
    return repr(value) if is_constant(value) else f"a {type(value).__name__}"


class Joiner:
    """For the paths of a statement in the current region."""

    def __init__(self, snapshot: Snapshot, is_loop: bool = False) -> None:
        self._snapshot, self._is_loop, self._depth = snapshot, is_loop, ir.current().region.depth
        self._name = ""
        self.rebuilt: list[Any] = []
        """The lists and dicts from before the statement, for which a result holds a copy."""

    def join(self, variable: Variable, form: Form | None, value: Any) -> Form:
        """The same form, if it covers the value already."""
        self._name = variable.name
        return self._join(form or Same(ABSENT), value)

    def _refuse(self, first: str, second: str) -> TraceError:
        when = "before a turn of this loop" if self._is_loop else "on one path of this branch"
        then = "after it" if self._is_loop else "on the other"
        advice = "; use a number or an array in place of None" * ("None" in (first, second))
        return located(TraceError, f"{self._name} is {first} {when}, and {second} {then}{advice}")

    def _outlives(self, value: Any) -> bool:
        if type(value) is not Tracer:
            return not trees.is_container(value) or self._snapshot.has(value)
        place = value.place
        return (place.home if isinstance(place, places.View) else value.region).depth <= self._depth

    def _open(self, value: Any) -> Form:
        if trees.is_container(value):
            parts, structure = _split(value)
            if not isinstance(value, tuple) and self._snapshot.has(value):
                self.rebuilt.append(value)
            return Nest(structure, tuple(self._join(Same(ABSENT), part) for part in parts))
        leaf = describe(value)
        if not leaf.slot.extents:
            return leaf
        extents = tuple(n if self._outlives(n) else None for n in leaf.slot.extents)
        return replace(leaf, slot=leaf.slot._replace(extents=extents))

    def _join(self, form: Form, value: Any) -> Form:
        if value is ABSENT:
            return form
        if not isinstance(form, Same):
            return self._join_opened(
                form, value, "a nest" if isinstance(form, Nest) else "a number"
            )
        old = form.value
        if old is ABSENT:
            return Same(value) if self._outlives(value) else self._open(value)
        if old is value or (is_constant(old) and is_constant(value) and repr(old) == repr(value)):
            return form
        if not _is_operand(old) and not trees.is_container(old):
            raise self._refuse(_kind(old), _kind(value))
        return self._join_opened(self._open(old), value, _kind(old), is_first=True)

    def _join_opened(self, form: Form, value: Any, kind: str, is_first: bool = False) -> Form:
        if isinstance(form, Leaf):
            rank = len(form.slot.extents or ())
            if not _is_operand(value) or getattr(value, "ndim", 0) != rank:
                raise self._refuse(f"an array of rank {rank}" if rank else "a number", _kind(value))
            return self._join_leaves(form, describe(value), is_first)
        assert isinstance(form, Nest)
        if not trees.is_container(value) or _split(value)[1] != form.structure:
            raise self._refuse(kind, _kind(value))
        if not isinstance(value, tuple) and self._snapshot.has(value):
            self.rebuilt.append(value)
        parts = tuple(map(self._join, form.parts, _split(value)[0]))
        return form if parts == form.parts else Nest(form.structure, parts)

    def _join_leaves(self, old: Leaf, new: Leaf, is_first: bool) -> Leaf:
        """A scalar's dtype may differ between branches, as that of `max(a, b)` does."""
        of, types = common_type(old, new), (old.slot.type, new.slot.type)
        is_exact = dtypes.same(*types) or dtypes.is_weak(types[0]) or dtypes.is_weak(types[1])
        # As from `best = inf` to an integer, which a first turn in Python gets out of the way.
        is_narrowed = self._is_loop and old.number is not None and is_rounded(types[1], of)
        changes = not is_exact and (old.access or (self._is_loop and not dtypes.same(of, types[0])))
        if changes or is_narrowed:
            raise self._refuse(*(f"of {dtypes.name(each)}" for each in types))
        if old.labels != new.labels:
            raise self._refuse(*columns.describe_difference(old.labels, new.labels))
        extents = None
        if old.slot.extents is not None or new.slot.extents is not None:
            pairs = zip(old.slot.extents or (), new.slot.extents or (), strict=True)
            extents = tuple(self._join_extents(m, n) for m, n in pairs)
            of = dtypes.strengthen(of)
        bounds = ranges.join(old.slot.bounds, new.slot.bounds) if extents is None else None
        if bounds and of is int and self._is_loop:
            assumed = ranges.carried(old.slot.bounds) if is_first else old.slot.bounds
            bounds = ranges.settled(assumed, new.slot.bounds)
        elif of is not int and dtypes.kind(of) != "b":
            bounds = None
        as_python = mixed.join(of, [old.python_range, new.python_range])
        if (
            self._is_loop
            and old.python_range
            and as_python not in (None, mixed.join(of, [old.python_range]))
        ):
            as_python = ranges.limits(of)
        joined = Leaf(
            Slot(of, extents, bounds),
            max(old.access, new.access, key=lambda x: x.value)
            if old.access and new.access
            else None,
            old.is_dense and new.is_dense,
            old.is_ordered and new.is_ordered,
            as_python=as_python,
            labels=old.labels,
        )
        return old if joined.outline() == old.outline() else joined

    def _join_extents(self, old: Extent | None, new: Extent | None) -> Extent | None:
        """Extents that are equal in the call at hand tie the trace to their being so."""
        if old is None or new is None:
            return None
        return old if same_extent(old, new) or knowledge.are_equal(old, new) else None
