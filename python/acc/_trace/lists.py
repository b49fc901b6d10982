"""Lists whose length depends on data. `_flow.loops.histories` makes them."""

from __future__ import annotations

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
        "this list's length depends on data, so it has only append, len, subscripts and `for`;"
        " make an array of it with np.array",
    )


class TracedList:
    """Its items are the rows of an array. They have one type, which may be a Python number's."""

    __class__ = list  # type: ignore[assignment]
    __bool__ = __eq__ = __len__ = __iter__ = __contains__ = __setitem__ = __delitem__ = _refuse
    __add__ = __radd__ = __iadd__ = __mul__ = __rmul__ = __array__ = _refuse
    clear = count = extend = index = insert = pop = remove = reverse = sort = _refuse

    def __init__(self, of: dtypes.Type) -> None:
        self.type = of

    def as_array(self) -> Tracer:
        raise NotImplementedError

    def length(self) -> Extent:
        return self.as_array().shape[0]

    def __getitem__(self, key: Any) -> Any:
        if type(key) is slice:
            return as_list(self.type, self.as_array()[key].copy())
        return self._typed(self.as_array()[key])

    def _typed(self, row: Tracer) -> Tracer:
        return acc._trace.values.convert(row, self.type) if dtypes.is_weak(self.type) else row


def as_list(of: dtypes.Type, rows: Any) -> Any:
    """The list of an array's rows."""
    if type(rows) is acc.Tracer:
        return acc._flow.loops.histories.Finished(of, rows)
    rows = np.asarray(rows) if type(rows) is acc.Array else rows
    return rows.tolist() if dtypes.is_weak(of) else [*rows]


class Moved:
    """All that is left in a Python list whose place a traced one has taken."""

    def __init__(self, successor: TracedList) -> None:
        self.successor = successor

    __bool__ = __eq__ = __float__ = __index__ = __array__ = __repr__ = _refuse


def latest(items: Any) -> Any:
    """A container, or what has taken its place."""
    is_moved = type(items) is list and len(items) == 1 and type(items[0]) is Moved
    return items[0].successor if is_moved else items
