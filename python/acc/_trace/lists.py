"""Lists whose length depends on data. `_flow.loops.histories` makes them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

import acc
from acc import dtypes
from acc.locations import TraceError, located

if TYPE_CHECKING:
    from .tracer import Extent, Tracer


def _refuse(*_: Any) -> NoReturn:
    raise located(
        TraceError,
        "this list's length depends on data, so it cannot be used in this way; make an array of it"
        " with np.array",
    )


class TracedList:
    """Its items are the rows of an array. They have one type, which may be a Python number's."""

    __class__ = list  # type: ignore[assignment]
    __bool__ = __eq__ = __len__ = __iter__ = __contains__ = __setitem__ = __delitem__ = _refuse
    __add__ = __radd__ = __mul__ = __rmul__ = __array__ = __str__ = _refuse
    clear = count = index = insert = pop = remove = reverse = sort = _refuse

    def __init__(self, of: dtypes.Type) -> None:
        self.type = of

    def as_array(self) -> Tracer:
        raise NotImplementedError

    def append(self, item: Any) -> None:
        raise NotImplementedError

    def state(self) -> Sequence[object]:
        """These stay the same objects for as long as the list is unchanged."""
        raise NotImplementedError

    def length(self) -> Extent:
        return self.as_array().shape[0]

    def extend(self, items: Iterable[Any]) -> None:
        for item in items:
            self.append(item)

    def __iadd__(self, items: Iterable[Any]) -> TracedList:  # type: ignore[misc]
        self.extend(items)
        return self

    def __getitem__(self, key: Any) -> Any:
        found = self.as_array()[key]
        return as_list(self.type, found) if type(key) is slice else self.as_item(found)

    def copy(self) -> TracedList:
        return self[:]  # type: ignore[no-any-return]

    def __deepcopy__(self, _: Any) -> TracedList:
        return as_list(self.type, self.as_array())  # type: ignore[no-any-return]

    __copy__ = copy

    def __repr__(self) -> str:
        return f"TracedList({dtypes.name(self.type)})"

    def as_item(self, row: Tracer) -> Tracer:
        """An array is read-only, since in Python it may be in other places too."""
        if dtypes.is_weak(self.type):
            return acc._trace.values.convert(row, self.type)
        places = acc._trace.places
        return places.copy(row, places.Access.READ_ONLY if row.ndim else None)


Sequence.register(TracedList)


def as_list(of: dtypes.Type, rows: Any) -> Any:
    """The list of an array's rows."""
    if type(rows) is acc.Tracer:
        return acc._flow.loops.histories.Finished(of, rows)
    rows = np.asarray(rows) if type(rows) is acc.Array else rows
    return rows.tolist() if dtypes.is_weak(of) else [*rows]


class Moved:
    """It fills a Python list whose place a traced one has taken."""

    def __init__(self, successor: TracedList) -> None:
        self.successor = successor

    __bool__ = __eq__ = __float__ = __index__ = __array__ = __repr__ = _refuse


def latest(items: Any) -> Any:
    """A container, or what has taken its place."""
    is_moved = type(items) is list and len(items) > 0 and type(items[0]) is Moved
    return items[0].successor if is_moved else items
