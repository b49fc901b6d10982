"""Reading and updating elements by indices and by conditions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import acc
from acc import _flow, dtypes
from acc._trace import integers
from acc._trace.tracer import Extent, Operand, Tracer
from acc._trace.values import as_axis, as_index, as_shape, require, type_of
from acc.exports import Extents, Result, public
from acc.locations import located
from acc.numpy.shapes import greatest

from .common import along, of_rank, on_axis, require_among, require_equal


def _integers(indices: Operand) -> Tracer:
    array = acc.asarray(indices)
    as_index(acc.astype(0, array.dtype))
    return array.astype(int)


def _in_mode(indices: Operand, n: Extent, mode: str) -> Tracer:
    require_among(mode, ("raise", "wrap", "clip"), "the mode")
    if mode == "raise":
        return acc.asarray(indices)
    return _integers(indices) % n if mode == "wrap" else acc.clip(_integers(indices), 0, n - 1)


@public
def take(
    x: Operand, indices: Operand, axis: int | None = None, *, mode: str = "raise", out: Any = None
) -> Result:
    """As `numpy.take`."""
    array = acc.ravel(x) if axis is None else acc.asarray(x)
    n = array.shape[as_axis(axis or 0, array.ndim)]
    indices = indices if mode == "raise" else _in_mode(indices, n, mode)
    return acc.numpy.indexing.take(array, indices, axis or 0, out=out)


def _along_axis(array: Tracer, indices: Operand, axis: int) -> tuple[Tracer, ...]:
    chosen, axis = _integers(indices), as_axis(axis, array.ndim)
    if chosen.ndim != array.ndim:
        raise located(
            ValueError, f"the indices have rank {chosen.ndim}, but the array {array.ndim}"
        )
    ranges = (on_axis(acc.arange(n), k, array.ndim) for k, n in enumerate(array.shape))
    return tuple(chosen if k == axis else each for k, each in enumerate(ranges))


@public
def take_along_axis(x: Operand, indices: Operand, axis: int | None = -1) -> Result:
    """As `numpy.take_along_axis`."""
    array = acc.ravel(x) if axis is None else acc.asarray(x)
    return array[_along_axis(array, indices, axis or 0)]


@public
def put_along_axis(x: Operand, indices: Operand, values: Operand, axis: int | None) -> None:
    """As `numpy.put_along_axis`."""
    if axis is None:
        put(x, indices, acc.broadcast_to(values, acc.shape(indices)))
    else:
        array = acc.asarray(x)
        array[_along_axis(array, indices, axis)] = values


@public
def put(x: Operand, indices: Operand, values: Operand, mode: str = "raise") -> None:
    """As `numpy.put`."""
    array = acc.asarray(x)
    elements, chosen = array.flatten(), acc.ravel(_in_mode(indices, array.size, mode))
    elements[chosen] = acc.resize(values, chosen.shape) if acc.ndim(values) else values
    array[...] = elements.reshape(array.shape)


@public
def putmask(x: Operand, mask: Operand, values: Operand) -> None:
    """As `numpy.putmask`."""
    new = acc.resize(values, acc.shape(x)) if acc.ndim(values) else values
    copyto(x, new, where=acc.reshape(acc.astype(mask, bool), acc.shape(x)))


@public
def place(x: Operand, mask: Operand, values: Operand) -> None:
    """As `numpy.place`."""
    require_equal(acc.size(x), acc.size(mask), "place")
    put(x, flatnonzero(mask), values)


@public
def copyto(x: Operand, values: Operand, casting: str = "same_kind", where: Operand = True) -> None:
    """As `numpy.copyto`."""
    array, found = acc.asarray(x), type_of(values)
    if not dtypes.gives_way(found, array.dtype) and not acc.can_cast(values, array.dtype, casting):
        raise located(TypeError, f"cannot store {dtypes.name(found)} in an array of {array.dtype}")
    new = acc.asarray(values, array.dtype)
    array[...] = new if where is True else acc.where(where, new, array)


@public
def flatnonzero(x: Operand) -> Result:
    """As `numpy.flatnonzero`."""
    return acc.nonzero(acc.ravel(x))[0]


@public
def argwhere(x: Operand) -> Result:
    """As `numpy.argwhere`."""
    return acc.stack(acc.nonzero(acc.atleast_1d(x)), 1)[:, : acc.ndim(x)]


@public
def compress(condition: Operand, x: Operand, axis: int | None = None) -> Result:
    """As `numpy.compress`."""
    array = acc.ravel(x) if axis is None else acc.asarray(x)
    chosen = flatnonzero(of_rank(condition, "compress", 1, 1))
    return array[along(as_axis(axis or 0, array.ndim), chosen)]


@public
def extract(condition: Operand, x: Operand) -> Result:
    """As `numpy.extract`."""
    return compress(acc.ravel(condition), x)


@public
def select(
    conditions: Sequence[Operand], choices: Sequence[Operand], default: Operand = 0
) -> Result:
    """As `numpy.select`."""
    pairs = list(zip(conditions, choices, strict=False))
    if not pairs or len(conditions) != len(choices):
        raise located(ValueError, "select needs one or more conditions, and a choice for each")
    result = acc.asarray(default, acc.result_type(default, *choices))
    for condition, choice in reversed(pairs):
        if acc.result_type(condition) != dtypes.bool_:
            raise located(TypeError, "the conditions of select must be bools")
        result = acc.where(condition, acc.asarray(choice, result.dtype), result)
    return result


@public
def choose(x: Operand, choices: Sequence[Operand], *, mode: str = "raise") -> Result:
    """As `numpy.choose`."""
    chosen = _in_mode(acc.asarray(x, int), len(choices), mode)
    require(((chosen >= 0) & (chosen < len(choices))).all(), "choose has an index with no choice")
    return select([chosen == k for k in range(len(choices))], choices, False)


@public
def piecewise(x: Operand, conditions: Sequence[Operand], functions: Sequence[Any]) -> Result:
    """As `numpy.piecewise`."""
    array = acc.asarray(x)
    is_single = not isinstance(conditions, list | tuple) and acc.ndim(conditions) == array.ndim
    masks = [acc.asarray(each, bool) for each in ([conditions] if is_single else conditions)]
    if len(functions) == len(masks) + 1:
        masks.append(~acc.stack(masks).any(0))
    if len(functions) != len(masks):
        raise located(ValueError, "piecewise needs a function for each condition, or one more")
    elements = array.flatten()
    result = acc.zeros_like(elements)
    for mask, function in zip(map(acc.ravel, masks), functions, strict=True):
        result[mask] = _flow.entry(function)(elements[mask]) if callable(function) else function
    return result.reshape(array.shape)


@public
def unravel_index(indices: Operand, shape: Extents, order: str = "C") -> Result:
    """As `numpy.unravel_index`."""
    require_among(order, ("C", "F"), "the order")
    rest, extents, step = _integers(indices), as_shape(shape), -1 if order == "C" else 1
    size = integers.size(extents)
    require(((rest >= 0) & (rest < size)).all(), "an index is out of bounds for the size {0}", size)
    index = []
    for n in extents[::step]:
        rest, i = divmod(rest, greatest(n, 1))
        index.append(i)
    return tuple(index[::step])


@public
def ravel_multi_index(
    index: Sequence[Operand], dims: Extents, mode: Any = "raise", order: str = "C"
) -> Result:
    """As `numpy.ravel_multi_index`."""
    require_among(order, ("C", "F"), "the order")
    extents, items = as_shape(dims), list(index)
    modes = [mode] * len(extents) if isinstance(mode, str) else mode
    if not len(items) == len(extents) == len(modes):
        raise located(ValueError, f"expected an index and a mode for each of {len(extents)} axes")
    offset: Operand = 0
    for item, n, its_mode in [*zip(items, extents, modes, strict=True)][
        :: 1 if order == "C" else -1
    ]:
        i = _in_mode(_integers(item), n, its_mode)
        require(((i >= 0) & (i < n)).all(), "an index is out of bounds for the extent {0}", n)
        offset = offset * n + i
    return offset
