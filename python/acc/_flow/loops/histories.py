"""Lists to which a loop appends, as in `losses.append(loss)`.

A first attempt at staging shows what the items are like. In the next, a stand-in for the list
writes them to the rows of an array. If their number can be known, the list then gets a view of each
row, which costs no op until it is read, and `np.array` of the list is the array itself. If not, the
array doubles whenever it is full, and a traced list takes the place of Python's.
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
from acc._flow.state import GrowthError, Snapshot, Variable, growth_error, refusal
from acc._trace import ir, knowledge, mixed, places
from acc._trace.lists import Moved, TracedList
from acc._trace.places import Access, Owner, View
from acc._trace.tracer import Extent, Tracer, same_extent
from acc._trace.values import convert, is_number, lift, type_of
from acc.primitives.slicing import Axis, Slicing

_LEAST_CAPACITY = 16


def _refuse(*_: Any) -> NoReturn:
    raise refusal("can put in a list only arrays of one shape and dtype, or numbers of one type")


def _fitted(item: Any, of: dtypes.Type, shape: Sequence[Extent]) -> Any:
    """A Python number will do if an array of the list would have the same dtype anyway."""
    own, extents = type_of(item := mixed.widen(item)), getattr(item, "shape", ())
    is_absorbed = dtypes.is_weak(own) and dtypes.same(
        dtypes.promote(dtypes.strengthen(own), of), dtypes.strengthen(of)
    )
    if len(extents) != len(shape) or not (dtypes.same(own, of) or is_absorbed):
        _refuse()
    pairs = zip(extents, shape, strict=True)
    if not all(same_extent(m, n) or knowledge.are_equal(m, n) for m, n in pairs):
        _refuse()
    return item


class Retry(BaseException):
    """An attempt has shown that a list needs another kind of stand-in. Its loop catches this."""


class Finished(TracedList):
    """What a loop leaves of a list whose length depends on data."""

    def __init__(self, of: dtypes.Type, rows: Tracer) -> None:
        super().__init__(of)
        self.__wrapped__ = self._rows = Variable(CellType(None))
        self.is_replaced = False
        """Whether a history stands in for it."""
        self.assign(rows)

    def assign(self, rows: Tracer) -> None:
        self.witness = places.copy(rows, Access.WRITABLE) if rows.place is None else rows
        """It falls in doubt if an array that is in the list is updated."""
        self._rows.set(places.copy(rows, Access.IMMUTABLE))

    def as_array(self) -> Tracer:
        if self.is_replaced:
            raise refusal("cannot change a list that it goes through, or knows by two names")
        _ = self.witness.value
        return self._rows.get()  # type: ignore[no-any-return]

    def state(self) -> Sequence[object]:
        return [self._rows.get()]

    def __getitem__(self, key: Any) -> Any:
        if type(found := super().__getitem__(key)) is Finished:
            found.witness = self.witness
        return found

    def append(self, item: Any) -> None:
        """A loop must use a history instead, as this copies the items."""
        if any(each.is_loop and each.has(self) for each in ir.current().snapshots):
            raise growth_error(self, item)
        rows = self.as_array()
        last = acc.asarray(item := _fitted(item, self.type, rows.shape[1:]), rows.dtype)
        self._rows.set(places.copy(acc.concatenate([rows, last[None]]), Access.IMMUTABLE))
        aliases.link(self.witness, aliases.reach(aliases.owner_of(item)), aliases.undecided())


class Growth:
    """What failed attempts have shown of a list, and the variables that hold it."""

    def __init__(self, error: GrowthError, roots: Iterable[Any], guess: int | None) -> None:
        self.items, item = error.items, mixed.widen(error.item)
        self.holders = [each for each in Snapshot(roots).variables() if each.get() is self.items]
        if not self.holders or not (is_number(item) or type(item) is Tracer):
            raise error
        self.type = self.items.type if type(self.items) is Finished else type_of(item)
        decide = ir.current().conditions.decide
        extents = (
            n if type(n) is int else decide(n._value, True) for n in getattr(item, "shape", ())
        )
        self.shape: tuple[Any, ...] = tuple(extents)
        if None in self.shape:
            raise error
        self.count = guess if type(self.items) is list else None
        """How many items the loop appends. If None, the array grows."""
        self.is_whole = self.count is None
        """Whether the array also has the items from before the loop."""
        self.shrinks = False


class History(TracedList):
    """It stands in for the list while the loop is traced."""

    def __init__(self, growth: Growth) -> None:
        super().__init__(growth.type)
        self._growth, self._shape = growth, growth.shape
        self._appended: set[Owner] = set()
        self._versions: list[tuple[Tracer, ir.Value]] = []
        room = (_LEAST_CAPACITY if growth.count is None else growth.count, *self._shape)
        rows = acc.zeros(room, dtypes.strengthen(self.type))
        self._earlier: Extent = 0
        if growth.is_whole and (earlier := self._take_earlier()) is not None:
            self._earlier = earlier.shape[0]
            rows = acc.concatenate([earlier.astype(rows.dtype), rows])
        self._rows, self._begin, self._end = self.__wrapped__ = tuple(
            Variable(CellType(x)) for x in (places.copy(rows, Access.IMMUTABLE), 0, self._earlier)
        )

    def _take_earlier(self) -> Tracer | None:
        if type(items := self._growth.items) is Finished:
            self._note(items.witness)
            return items.as_array()
        if not all(is_number(x) or hasattr(x, "__dlpack__") or type(x) is Tracer for x in items):
            _refuse()
        fitted = [self._note(_fitted(x, self.type, self._shape)) for x in items]
        return stacked(fitted) if fitted else None

    def _note(self, item: Any) -> Any:
        if owner := aliases.owner_of(item):
            self._appended |= aliases.reach(owner)
            self._versions.append((root := places.root_of(lift(item)), root.value))
        return item

    def _require_whole(self) -> None:
        if not self._growth.is_whole:
            self._growth.is_whole = True
            raise Retry(self)

    def length(self) -> Extent:
        self._require_whole()
        return self._end.get() - self._begin.get()  # type: ignore[no-any-return]

    def state(self) -> Sequence[object]:
        return self._begin.get(), self._end.get()

    def as_array(self) -> Tracer:
        self._require_whole()
        return places.copy(self._rows.get()[self._begin.get() : self._end.get()], Access.READ_ONLY)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is slice:
            return super().__getitem__(key)
        position = acc.numpy.slices.inside(acc.numpy.slices.wrap(key, n := self.length()), n, 0)
        row = self._rows.get()[self._begin.get() + position]
        return self.as_item(row)

    def append(self, item: Any) -> None:
        item, rows = self._note(_fitted(item, self.type, self._shape)), self._rows.get()
        end = self._end.get()
        if self._growth.count is None:
            rows = acc.cond(
                end < rows.shape[0], lambda x: x, lambda x: acc.concatenate([x, x]), rows
            )
        self._rows.set(places.copy(rows.at[end].set(item), Access.IMMUTABLE))
        self._end.set(end + 1)

    def pop(self, position: int = -1) -> Any:
        if not self._growth.shrinks:
            self._growth.count, self._growth.is_whole, self._growth.shrinks = None, True, True
            raise Retry(self)
        if type(position) is not int or position not in (0, -1):
            raise refusal("can pop only the first or the last item of a list")
        item, moved = self[position], self._end if position else self._begin
        moved.set(moved.get() + (position or 1))
        return item

    @contextlib.contextmanager
    def standing_in(self) -> Iterator[None]:
        finished = self._growth.items if type(self._growth.items) is Finished else None
        for each in self._growth.holders:
            each.set(self)
        if finished is not None:
            finished.is_replaced = True
        try:
            yield
        finally:
            if finished is not None:
                finished.is_replaced = False
            for each in self._growth.holders:
                if each.get() is self:
                    each.set(self._growth.items)

    def require_lasting(self, snapshot: Snapshot, updated: Collection[Owner]) -> None:
        """Nothing may have seen the list itself, or changed an item since it was appended."""
        has_changed = any(root._value is not value for root, value in self._versions)
        is_in_doubt = any(each.doubts or each in updated for each in self._appended)
        if snapshot.has(self._growth.items) or has_changed or is_in_doubt:
            raise refusal("cannot update an array that it has put in a list; append a copy")
        rows = self._rows.get()
        rows = rows if self._growth.count is not None else rows[self._begin.get() : self._end.get()]
        self._result = places.copy(rows, Access.WRITABLE)
        aliases.link(self._result, self._appended, aliases.undecided())

    def link(self, result: Tracer, sources: Collection[Owner]) -> None:
        """A result of the loop may be the last item."""
        if not self._appended.isdisjoint(sources):
            aliases.link(result, [places.owner_of(self._result)], aliases.undecided())

    def settle(self) -> bool:
        """Once the loop is in the trace, says whether Python can know the list's length."""
        growth = self._growth
        is_countable = type(growth.items) is list and not growth.shrinks
        count = knowledge.value_of(self._end.get() - self._earlier) if is_countable else None
        if count != growth.count:
            growth.count, growth.is_whole = count, growth.is_whole or count is None
            raise Retry(self)
        if count is None and any(each.has(growth.items) for each in ir.current().snapshots):
            raise growth_error(growth.items, self.as_item(self._result[0]))
        return count is not None

    def hand_over(self) -> None:
        growth, rows, first = self._growth, self._result, self._earlier
        if type(growth.items) is Finished:
            growth.items.assign(rows)
        elif growth.count is None:
            # An iterator over the list must not come to its end unawares.
            successor = Finished(self.type, rows)
            growth.items[:] = [Moved(successor)] * (len(growth.items) + 1)
            for each in growth.holders:
                each.set(successor)
        elif dtypes.is_weak(self.type) and (known := knowledge.value_of(rows)) is not None:
            growth.items += known[first:].tolist()
        else:
            # In Python an array may be in the list twice, or in another list too.
            places.owner_of(rows).before_store = aliases.undecided()
            growth.items += map(self._row, range(first, first + growth.count))

    def _row(self, k: int) -> Tracer:
        axes = tuple(Axis(axis, 1, n) for axis, n in enumerate(self._shape, 1))
        slicing, of = Slicing((k, *[0] * len(axes)), axes), self.type

        def take(rows: Tracer) -> Tracer:
            return convert(slicing.take(rows), of) if dtypes.is_weak(of) else slicing.take(rows)

        view = View(self._result, take, slicing, is_dense=True, is_strided=True, key=(k,))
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
