"""Lists to which a loop only appends, as in `losses.append(loss)`.

A first attempt at staging shows what the items are like. In the next, a stand-in for the list
writes them to the rows of an array. Afterwards the list gets a view of each row, which costs no op
until it is read, and `np.array` of the list is the array itself.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from types import CellType
from typing import Any, NoReturn

import acc
from acc import dtypes
from acc._flow import aliases
from acc._flow.state import GrowthError, Snapshot, Variable, refusal
from acc._trace import ir, knowledge, mixed, places
from acc._trace.places import Access, Owner, View
from acc._trace.tracer import Tracer, same_extent
from acc._trace.values import convert, is_number, lift, type_of
from acc.primitives.slicing import Axis, Slicing


def _refuse(*_: Any) -> NoReturn:
    raise refusal("can append to a list only arrays or numbers of one kind, and cannot read it")


class ResizeError(Exception):
    """The loop appends another number of items than was guessed, which is now known."""


class Growth:
    """What a failed attempt has shown of a list, and the variables that hold it."""

    def __init__(self, error: GrowthError, roots: Iterable[Any], guess: int) -> None:
        self.items, self.count, item = error.items, guess, mixed.widen(error.item)
        self.holders = [each for each in Snapshot(roots).variables() if each.get() is self.items]
        if not self.holders or not (is_number(item) or type(item) is Tracer):
            raise error
        self.type = type_of(item)
        decide = ir.current().conditions.decide
        extents = (
            n if type(n) is int else decide(n._value, True) for n in getattr(item, "shape", ())
        )
        self.shape: tuple[Any, ...] = tuple(extents)
        if None in self.shape:
            raise error


class History:
    """It stands in for the list."""

    def __init__(self, growth: Growth) -> None:
        self._growth, self._type, self._shape = growth, growth.type, growth.shape
        self._rows = acc.zeros((growth.count, *self._shape), dtypes.strengthen(self._type))
        self.__wrapped__ = self._count = Variable(CellType(0))
        self._appended: set[Owner] = set()
        self._versions: list[tuple[Tracer, ir.Value]] = []

    __bool__ = __eq__ = __len__ = _refuse
    __class__ = list  # type: ignore[assignment]

    def append(self, item: Any) -> None:
        shape = getattr(item := mixed.widen(item), "shape", ())
        if len(shape) != len(self._shape) or not dtypes.same(type_of(item), self._type):
            _refuse()
        pairs = zip(shape, self._shape, strict=True)
        if not all(same_extent(m, n) or knowledge.are_equal(m, n) for m, n in pairs):
            _refuse()
        self._rows[self._count.get()] = item
        self._count.set(self._count.get() + 1)
        if owner := aliases.owner_of(item):
            self._appended |= aliases.reach(owner)
            self._versions.append((root := places.root_of(lift(item)), root.value))

    @contextlib.contextmanager
    def standing_in(self) -> Iterator[None]:
        for each in self._growth.holders:
            each.set(self)
        try:
            yield
        finally:
            for each in self._growth.holders:
                if each.get() is self:
                    each.set(self._growth.items)

    def require_lasting(self, snapshot: Snapshot, updated: Collection[Owner]) -> None:
        """Nothing may have seen the list itself, or changed an item since it was appended."""
        has_changed = any(root._value is not value for root, value in self._versions)
        is_in_doubt = any(each.doubts or each in updated for each in self._appended)
        if snapshot.has(self._growth.items) or has_changed or is_in_doubt:
            _refuse()
        aliases.link(self._rows, self._appended, aliases.undecided())

    def link(self, result: Tracer, sources: Collection[Owner]) -> None:
        """A result of the loop may be the last item."""
        if not self._appended.isdisjoint(sources):
            aliases.link(result, [places.owner_of(self._rows)], aliases.undecided())

    def rows(self) -> list[Any]:
        """What has been appended, once the loop is in the trace."""
        count = knowledge.value_of(self._count.get())
        if count is None:
            raise refusal("cannot make a list whose length depends on data; fill an array instead")
        if count != self._growth.count:
            self._growth.count = count
            raise ResizeError
        if dtypes.is_weak(self._type) and (known := knowledge.value_of(self._rows)) is not None:
            return list(known.tolist())
        return [self._row(k) for k in range(count)]

    def _row(self, k: int) -> Tracer:
        axes = tuple(Axis(axis, 1, n) for axis, n in enumerate(self._shape, 1))
        slicing, of = Slicing((k, *[0] * len(axes)), axes), self._type

        def take(rows: Tracer) -> Tracer:
            return convert(slicing.take(rows), of) if dtypes.is_weak(of) else slicing.take(rows)

        view = View(self._rows, take, slicing, is_dense=True, is_strided=True, key=(k,))
        view.access = view.access if axes else Access.IMMUTABLE
        return places.lazily(view, of, None if dtypes.is_weak(of) else self._shape)


def _source(item: Any) -> tuple[int, int] | None:
    """The array of which it is a row, and the position."""
    match getattr(item, "place", None):
        case View(key=(position,), parent=parent) if type(position) is int and position >= 0:
            return id(parent), position
    return None


def has_rows(items: Any) -> bool:
    return type(items) is list and len(items) > 2 and None not in map(_source, items[-2:])


def stacked(items: Sequence[Any]) -> Tracer:
    """`np.array(items)`, in which consecutive rows of one array are taken at once."""

    def run(pair: tuple[int, Any]) -> object:
        source = _source(pair[1])
        return source and (source[0], source[1] - pair[0])

    parts = []
    for is_run, pairs in itertools.groupby(enumerate(items), run):
        group = [item for _, item in pairs]
        if is_run:
            (start,) = (view := group[0].place).key
            parts.append(view.parent[start : start + len(group)])
        else:
            parts.append(acc.asarray(group))
    return acc.copy(acc.concatenate(parts))
