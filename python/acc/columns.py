"""Columns of pandas under `jit`, which are arrays with labels.

Where pandas would not do what NumPy does, a column follows pandas or raises. Its labels are a token
that is equal for columns whose rows are the same.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

import acc
from acc import dtypes
from acc.locations import TraceError, located

_POSITIONS = "positions"
_SKIPPING = {"sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax"}
_RUNNING = {"cumsum", "cumprod"}
_KEEPING = {"clip", "round", *_RUNNING}
_SYNONYMS = {"amin": "min", "amax": "max", "around": "round"}


def is_column(kind: type) -> bool:
    """A series or an index."""
    is_pandas = kind.__module__.startswith("pandas")
    return is_pandas and hasattr(kind, "to_numpy") and not hasattr(kind, "columns")


def identify(index: Any, seen: list[Any]) -> Hashable:
    """The labels of a series, given the indexes of the earlier arguments."""
    if index.equals(sys.modules["pandas"].RangeIndex(len(index))):
        return _POSITIONS
    if not any(map(index.equals, seen)):
        seen.append(index)
    return next(k for k, each in enumerate(seen) if index.equals(each))


def labels_of(value: Any) -> Hashable:
    return value.labels if type(value) is acc.Tracer else None


def with_labels(labels: Hashable, value: Any) -> Any:
    if labels is not None and type(value) is acc.Tracer and value.ndim == 1:
        value.labels = labels
    return value


def plain(value: Any) -> Any:
    """The same elements, as NumPy's array."""
    return value if labels_of(value) is None else acc.numpy.indexing.subscript(value, ...)


def shared_labels(operands: Iterable[Any]) -> Hashable:
    found = {labels for labels in map(labels_of, operands) if labels is not None}
    if len(found) > 1:
        message = "pandas would align these columns by their labels; take .to_numpy() of them first"
        raise located(TraceError, message)
    return found.pop() if found else None


def describe_difference(first: Hashable, second: Hashable) -> tuple[str, str]:
    if first is not None and second is not None:
        return "a column", "one with other labels"
    return ("an array", "a column") if first is None else ("a column", "an array")


def subscript(column: Any, key: Any) -> Any:
    """Slices and masks go by position, and integers by label."""
    result = acc.numpy.indexing.subscript(column, key)
    if isinstance(key, slice):
        ends = [x.value if type(x) is acc.Tracer else x for x in (key.start, key.stop, key.step)]
        is_whole = all(end is None for end in ends)
        return with_labels(column.labels if is_whole else (column.labels, *ends), result)
    if key is not ... and getattr(key, "dtype", None) != np.bool_ and column.labels != _POSITIONS:
        message = "pandas would take this subscript as a label; use .iloc or .to_numpy()"
        raise located(TraceError, message)
    return with_labels((column.labels, key.value if type(key) is acc.Tracer else id(key)), result)


def call(apply: Callable[..., Any], function: Any, column: Any, *args: Any, **kwargs: Any) -> Any:
    """`apply` calls one of NumPy's functions on arrays. Some of those leave a column to pandas."""
    x, name = plain(column), _SYNONYMS.get(function.__name__, function.__name__)
    skips = dtypes.kind(x.type) == "f" and name in _SKIPPING | _RUNNING
    result = apply(getattr(np, f"nan{name}") if skips else function, x, *args, **kwargs)
    if skips and name in _RUNNING:
        result = acc.where(acc.isnan(x), x, result)
    return with_labels(column.labels, result) if name in _KEEPING else result
