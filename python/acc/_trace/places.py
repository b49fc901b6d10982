"""Arrays that change, on top of values that do not.

A tracer has the SSA value that its array holds now, and an update gives it another. An array
either owns its elements or is a view of a parent. Writing through a view updates the owner, and a
view is taken again when it is read after its owner has changed.

Whether NumPy's `reshape` gives a view can depend on strides that a trace does not know. The result
is then an owner too, and the source's twin: once one of them is updated, the other is in doubt.
"""

from __future__ import annotations

import enum
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from acc.dtypes import Type
from acc.locations import TraceError, located

from . import ir
from .tracer import Extent, Shape, Tracer

Check: TypeAlias = Callable[[], None]
Locator: TypeAlias = Callable[..., Sequence[Extent]]


class Access(enum.Enum):
    WRITABLE = enum.auto()
    READ_ONLY = enum.auto()
    IMMUTABLE = enum.auto()
    """As with a scalar or a JAX array, `+=` binds the name to a new value."""


def _depth() -> int:
    trace = ir.active.get()
    return trace.region.depth if trace else 0


@dataclass(eq=False)
class Owner:
    access: Access = Access.WRITABLE
    is_dense: bool = True
    """Whether NumPy would surely hold it contiguously, in row-major order."""
    before_store: Check | None = None
    updated_at: int | None = None
    """The number of the trace's update that first changed it."""
    read_at: int = 0
    """How many updates the trace had made when it was last read."""
    doubts: list[Check] = field(default_factory=list)
    """Each raises, now or at run time, unless the elements are still the right ones."""
    twins: weakref.WeakKeyDictionary[Owner, Check] = field(
        default_factory=weakref.WeakKeyDictionary
    )
    source: Owner | None = None
    """The twin that it was made from, which so lives on to link it with others."""
    aliases: weakref.WeakKeyDictionary[Owner, Check] = field(
        default_factory=weakref.WeakKeyDictionary
    )
    """Those that it may be, depending on the path that a branch or a loop has taken."""
    depth: int = field(default_factory=_depth)
    """That of the region that made it."""
    is_input: bool = False
    reads: int = 0
    views: weakref.WeakSet[View] = field(default_factory=weakref.WeakSet)

    def refresh(self, array: Tracer) -> None:
        self.read_at = ir.current().updates
        self.reads += 1
        self.settle_doubts()

    def settle_doubts(self) -> None:
        for check in self.doubts:
            check()

    def _all_twins(self) -> dict[Owner, Check]:
        found: dict[Owner, Check] = {}
        for first, check in self.twins.items():
            pending = [first]
            for twin in pending:
                found[twin] = check
                pending += [each for each in twin.twins if each is not self and each not in found]
        return found

    def sharers(self) -> dict[Owner, Check]:
        """The others that may have its memory, each with a check that they do not."""
        found = self._all_twins()
        for each in [self, *found]:
            for alias, check in each.aliases.items():
                found |= dict.fromkeys([alias, *alias._all_twins()], check)
        found.pop(self, None)
        return found

    def doubt(self, check: Check) -> None:
        if check not in self.doubts:
            self.doubts.append(check)
            _if_given_up(lambda: self.doubts.remove(check))

    def unsettle_twins(self) -> None:
        for other, check in self.sharers().items():
            other.doubt(check)


def _if_given_up(undo: Callable[[], object]) -> None:
    if (trace := ir.current()).snapshots:
        trace.journal.append(undo)


@dataclass(eq=False)
class View:
    parent: Tracer
    take: Callable[[Tracer], Tracer]
    """Gives its elements from the parent's."""
    locate: Locator | None = None
    """Gives the parent's index for one of its own. It is a `Slicing` wherever one can say that."""
    invert: Callable[[Tracer], Tracer] | None = None
    """Gives the parent's elements from its own, if it has them all."""
    is_dense: bool = False
    is_strided: bool = False
    """Whether `locate` only scales and shifts."""
    key: Any = None
    """The subscript that made it."""
    access: Access = field(init=False)
    root: Tracer = field(init=False)
    home: ir.Region = field(init=False)
    taken_from: ir.Value = field(init=False)
    """The root's value at that time."""

    def __post_init__(self) -> None:
        self.access, self.root = place_of(self.parent).access, root_of(self.parent)
        self.home, self.taken_from = ir.current().region, self.root.value
        owner_of(self.root).views.add(self)

    def refresh(self, array: Tracer) -> None:
        latest, stale = self.root.value, []
        for each, view in lineage(array):
            if not view.home.is_open or (view.taken_from is latest and each.region.is_open):
                break
            stale.append((each, view))
        for each, view in reversed(stale):
            # Not here, which may be a scalar function, but as far out as the operands allow.
            with ir.current().inside(max(view.home, self.root.region, key=lambda r: r.depth)):
                each.assume(view.take(copy(view.parent)))
            view.taken_from = latest


def place_of(array: Tracer) -> Owner | View:
    if array.place is None:
        access = Access.WRITABLE if array.ndim else Access.IMMUTABLE
        if access is Access.IMMUTABLE:
            return Owner(access)
        array.place = Owner(access, array.is_ordered, depth=array.region.depth)
    return array.place


def root_of(array: Tracer) -> Tracer:
    return array.place.root if isinstance(array.place, View) else array


def owner_of(array: Tracer) -> Owner:
    owner = place_of(root_of(array))
    assert isinstance(owner, Owner)
    return owner


def lineage(array: Tracer) -> Iterator[tuple[Tracer, View]]:
    """The array and its ancestors, as far as they are views."""
    while isinstance(view := array.place, View):
        yield array, view
        array = view.parent


def copy(array: Tracer, access: Access | None = None) -> Tracer:
    """A new array with the present elements. It costs no op."""
    if array.place is None and not array.ndim and access is None:
        return array
    shape = array.shape if array.is_tensor else None
    result = Tracer(array.value, array.type, shape, ir.current().region)
    result.is_ordered = array.is_ordered
    result.place = None if access is None else Owner(access, array.is_ordered)
    return result


def as_view(elements: Tracer, view: View) -> Tracer:
    """A scalar has no memory to share, so a view of one is a new array."""
    if view.access is Access.IMMUTABLE and view.parent.place is None:
        return copy(elements, Access.WRITABLE if elements.ndim else None)
    result = copy(elements, view.access)
    result.place = view
    return result


def lazily(view: View, of: Type, shape: Shape | None) -> Tracer:
    """A view that is taken when it is first read."""
    result = Tracer(view.taken_from, of, shape, view.home)
    result.place, view.taken_from = view, ir.Value(view.taken_from.type)
    return result


def as_twin(elements: Tracer, source: Tracer, check: Check) -> Tracer:
    """`check` raises unless the two are apart."""
    result = copy(elements, place_of(source).access)
    new, old = owner_of(result), owner_of(source)
    new.twins[old], old.twins[new], new.source = check, check, old
    return result


def become(array: Tracer, view_of: Callable[[Tracer], Tracer]) -> None:
    """Turns an array into a view of what it was, as setting its `shape` does."""
    place, region = place_of(array), ir.current().region
    is_local = place.home is region if isinstance(place, View) else place.depth == region.depth
    if not is_local or (isinstance(place, Owner) and place.is_input) or not place.is_dense:
        raise located(TraceError, "the shape of this array cannot be set; use x = x.reshape(...)")
    old = copy(array)
    old.place = place
    for view in list(owner_of(array).views):
        view.parent, view.root = (old if x is array else x for x in (view.parent, view.root))
    new = view_of(old)
    array.assume(new)
    array.place, array.extents = new.place, new.extents


def require_writable(array: Tracer) -> None:
    access = place_of(array).access
    if access is Access.READ_ONLY:
        raise located(ValueError, "the array is read-only; update a copy, made with x.copy()")
    if access is Access.IMMUTABLE:
        raise located(TypeError, "scalars and JAX's arrays are immutable; use x = x.at[i].set(v)")
    if check := owner_of(array).before_store:
        check()


def rebind(root: Tracer, elements: Tracer) -> None:
    """Gives an owner new elements, of its type and shape."""
    trace, owner = ir.current(), owner_of(root)
    if trace.region.scalar_op != root.region.scalar_op:
        message = "a scalar function cannot update an array; return values, or use acc.permute"
        raise located(TraceError, message)
    region, before = trace.region, (root._value, root.region, root.is_tensor)

    def take_back() -> None:
        root._value, root.region, root.is_tensor = before
        if root.region is not region:
            region.outer_arrays.pop(id(root), None)

    _if_given_up(take_back)
    redo(root, elements)
    trace.updates += 1
    if owner.updated_at is None:
        owner.updated_at = trace.updates
        _if_given_up(lambda: setattr(owner, "updated_at", None))
    owner.unsettle_twins()


def redo(root: Tracer, elements: Tracer) -> None:
    """Repeats an update that `undo` has taken back."""
    region = ir.current().region
    if root.region is not region:
        before = copy(root, owner_of(root).access)
        before.region = root.region
        region.outer_arrays[id(root)] = root, before
    root.assume(elements)
    root.region = region


def restore(region: ir.Region) -> None:
    """Gives the outer arrays that a region has updated their old elements."""
    for root, before in region.outer_arrays.values():
        root.assume(before)
    region.outer_arrays.clear()


def undo(region: ir.Region) -> list[tuple[Tracer, Tracer]]:
    """Restores the outer arrays that a region has updated. Gives each with what it had become."""
    changes = [(root, copy(root)) for root, _ in region.outer_arrays.values()]
    restore(region)
    return changes
