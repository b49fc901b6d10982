"""The makers of arrays that take a subscript in place of arguments."""

# ruff: noqa: N801

from __future__ import annotations

from typing import Any

import acc
from acc.exports import Result, export
from acc.locations import TraceError, located


def _range(key: slice) -> Result:
    """An imaginary step is a number of points, which then include the end."""
    start = 0 if key.start is None else key.start
    if type(key.step) is complex:
        return acc.linspace(start, key.stop, int(abs(key.step)), dtype=float)
    if key.step is not None and acc.iscomplexobj(key.step):
        return acc.linspace(start, key.stop, acc.astype(abs(key.step), int), dtype=float)
    return acc.arange(start, key.stop, key.step)


def _grids(key: tuple[slice, ...], sparse: bool) -> Result:
    ranges = [_range(each) for each in key]
    of = acc.result_type(*ranges)
    return acc.meshgrid(*(each.astype(of) for each in ranges), sparse=sparse, indexing="ij")


def _parts(key: Any) -> list[Any]:
    """Python's numbers take the type of the arrays."""
    items = key if type(key) is tuple else (key,)
    if any(type(item) is str for item in items):
        raise located(TraceError, "acc's r_ and c_ take no string; use concatenate")
    parts = [_range(item) if type(item) is slice else item for item in items]
    of = acc.result_type(*parts)
    return [acc.atleast_1d(acc.asarray(part, of)) for part in parts]


@export
class mgrid:
    """As `numpy.mgrid`."""

    def __class_getitem__(cls, key: Any) -> Result:
        return _range(key) if type(key) is slice else acc.stack(_grids(key, sparse=False))


@export
class ogrid:
    """As `numpy.ogrid`."""

    def __class_getitem__(cls, key: Any) -> Result:
        return _range(key) if type(key) is slice else _grids(key, sparse=True)


@export
class r_:
    """As `numpy.r_`, without its strings."""

    def __class_getitem__(cls, key: Any) -> Result:
        return acc.concatenate(_parts(key))


@export
class c_:
    """As `numpy.c_`."""

    def __class_getitem__(cls, key: Any) -> Result:
        return acc.concatenate([x[:, None] if x.ndim == 1 else x for x in _parts(key)], -1)
