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

from acc.locations import TraceError, located

from . import ir
from .tracer import Extent, Tracer

Check: TypeAlias = Callable[[], None]
Locator: TypeAlias = Callable[..., Sequence[Extent]]


class Access(enum.Enum):
    WRITABLE = enum.auto()
    READ_ONLY = enum.auto()
    IMMUTABLE = enum.auto()
    """As with a scalar or a JAX array, `+=` binds the name to a new value."""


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

    def refresh(self, array: Tracer) -> None:
        self.read_at = ir.current().updates
        self.settle_doubts()

    def settle_doubts(self) -> None:
        for check in self.doubts:
            check()

    def unsettle_twins(self) -> None:
        for first, check in self.twins.items():
            reached, pending = {self}, [first]
            for twin in pending:
                reached.add(twin)
                pending += [each for each in twin.twins if each not in reached]
                if check not in twin.doubts:
                    twin.doubts.append(check)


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
        array.place = Owner(access, array.is_ordered)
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


def as_twin(elements: Tracer, source: Tracer, check: Check) -> Tracer:
    """`check` raises unless the two are apart."""
    result = copy(elements, place_of(source).access)
    new, old = owner_of(result), owner_of(source)
    new.twins[old], old.twins[new], new.source = check, check, old
    return result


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
    if root.region is not trace.region:
        if trace.region.scalar_op != root.region.scalar_op:
            message = "a scalar function cannot update an array; return values, or use acc.permute"
            raise located(TraceError, message)
        before = copy(root, owner.access)
        before.region = root.region
        trace.region.outer_arrays[id(root)] = root, before
    root.assume(elements)
    root.region = trace.region
    trace.updates += 1
    owner.updated_at = owner.updated_at or trace.updates
    owner.unsettle_twins()


def undo(region: ir.Region) -> list[tuple[Tracer, Tracer]]:
    """Restores the outer arrays that a region has updated. Gives each with what it had become."""
    changes = [(root, copy(root)) for root, _ in region.outer_arrays.values()]
    for root, before in region.outer_arrays.values():
        root.assume(before)
    region.outer_arrays.clear()
    return changes
