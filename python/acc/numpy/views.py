"""The functions that give another view of an array's elements, under NumPy's names."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import acc
from acc import dtypes
from acc._trace import integers, ir, places, scalars
from acc._trace.places import Access, View
from acc._trace.tracer import Extent, Operand, Shape, Tracer, is_static
from acc._trace.values import as_axes, as_shape, convert, from_parts, lift, require
from acc.exports import Extents, alias, public
from acc.locations import TraceError, located
from acc.primitives import structured
from acc.primitives.arrays import as_array
from acc.primitives.slicing import Slicing

from .broadcasting import broadcast_shapes, stretch
from .elementwise import apply, astype, maximum

_UNDECIDED = (
    "this array may or may not share memory with one that has been updated, as NumPy's reshape"
    " copies or not by the strides; reshape x.copy(), or use x.flatten()"
)


def _with_shape(shape: Shape) -> Callable[[Tracer], Tracer]:
    return lambda array: structured.reshape(as_array(array), shape)


def _ravel_index(shape: Shape, index: Sequence[Extent]) -> Any:
    return sum(i * integers.size(shape[k + 1 :]) for k, i in enumerate(index))


def _in_same_order(array: Tracer, take: Callable[[Tracer], Tracer]) -> Tracer:
    elements, shape = take(array), array.shape

    def locate(*index: Tracer) -> list[Extent]:
        offset, found = _ravel_index(elements.shape, index), []
        for extent in reversed(shape[1:]):
            offset, i = divmod(convert(offset, int), maximum(extent, 1))
            found.append(i)
        return [offset, *reversed(found)] if shape else []

    is_dense = places.place_of(array).is_dense
    return places.as_view(elements, View(array, take, locate, _with_shape(shape), is_dense))


def _with_axes(array: Tracer, sources: Sequence[int | None], is_dense: bool) -> Tracer:
    """A view of all the elements, which has these of the array's axes, and None for a new one."""
    slicing = Slicing.of_axes(array.shape, sources)
    back = [sources.index(k) if k in sources else None for k in range(array.ndim)]
    invert = Slicing.of_axes(slicing.shape, back).take
    view = View(array, slicing.take, slicing, invert, is_dense, is_strided=True)
    return places.as_view(slicing.take(array), view)


def _refuse() -> None:
    raise located(TraceError, _UNDECIDED)


def _require_gaps(array: Tracer, is_any_stride_fine: bool) -> None:
    """Checks that the elements of a view are not evenly spaced, so that flattening copies them."""
    views, root = [view for _, view in places.lineage(array)], places.root_of(array)
    steps = [view.locate for view in views if view.locate and view.is_strided]
    if len(steps) < len(views) or not places.owner_of(root).is_dense:
        _refuse()

    def offset(axis: int | None) -> Any:
        index: Sequence[Extent] = [convert(int(k == axis), int) for k in range(array.ndim)]
        for step in steps:
            index = step(*index)
        return _ravel_index(root.shape, index)

    strides = [offset(axis) - offset(None) for axis in range(array.ndim)]
    is_long = [convert(n, int) > 1 for n in array.shape]
    gaps = [convert(array.size, int) == 0]
    for k in () if is_any_stride_fine else range(array.ndim):
        gaps.append(is_long[k] & (strides[k] != integers.size(array.shape[k + 1 :])))
    for outer, inner in itertools.combinations(range(array.ndim), 2):
        span = strides[inner] * integers.size(array.shape[outer + 1 : inner + 1])
        gaps.append(is_long[outer] & is_long[inner] & (strides[outer] != span))
    require(functools.reduce(operator.or_, gaps), _UNDECIDED)


def _reshape(array: Tracer, shape: Any, is_any_stride_fine: bool) -> Tracer:
    extents, ir.current().reshapes = as_shape(shape), True
    known = tuple(n for n in extents if not is_static(n, -1))
    if len(extents) - len(known) > 1:
        raise located(ValueError, "only one extent of a new shape can be -1")
    if len(known) < len(extents):
        rest = functools.reduce(operator.mul, known or [1])
        require(rest != 0, "cannot infer an extent beside one of 0")
        missing = array.size if is_static(rest, 1) else array.size // rest
        extents = tuple(missing if is_static(n, -1) else n for n in extents)
    is_same = array.ndim == len(extents) == 1 and not known
    take = places.copy if is_same else _with_shape(extents)
    if places.place_of(array).is_dense or (array.ndim <= 1 and is_any_stride_fine):
        result = _in_same_order(array, take)
        result.is_ordered = True
        return result

    def check() -> None:
        region = ir.current().region
        if region.recall(check):
            return
        if len(extents) != 1 or region.scalar_op or not elements.region.is_open:
            _refuse()
        _require_gaps(array, is_any_stride_fine)
        region.known[check] = True

    elements = places.copy(take(array))
    elements.is_ordered = array.is_ordered or len(extents) == 1
    return places.as_twin(elements, array, check)


def _is_by_columns(array: Tracer, order: str) -> bool:
    if order not in ("C", "F") and not (order in ("A", "K") and places.place_of(array).is_dense):
        raise located(ValueError, f"the order must be 'C' or 'F', not {order!r}")
    ir.current().reads_layouts |= order in ("A", "K")
    return order == "F"


@public
def reshape(x: Operand, shape: Extents, order: str = "C", *, copy: bool | None = None) -> Tracer:
    """As `numpy.reshape`. One extent may be -1."""
    array = lift(x).copy() if copy else lift(x)
    shape = list(shape) if getattr(shape, "ndim", 0) else shape
    if _is_by_columns(array, order):
        return reshape(array.T, as_shape(shape)[::-1], copy=copy).T
    if copy is False and array.ndim > 1 and not places.place_of(array).is_dense:
        raise located(ValueError, "this array may need a copy to be reshaped")
    return _reshape(array, shape, is_any_stride_fine=True)


@public
def ravel(x: Operand, order: str = "C") -> Tracer:
    """As `numpy.ravel`."""
    array = lift(x)
    return _reshape(
        array.T if _is_by_columns(array, order) else array, -1, is_any_stride_fine=False
    )


@public
def expand_dims(x: Operand, axis: Any = 0) -> Tracer:
    """As `numpy.expand_dims`."""
    array = lift(x)
    rank = array.ndim + (len(axis) if isinstance(axis, tuple | list) else 1)
    new, old = as_axes(axis, rank), iter(range(array.ndim))
    sources = [None if k in new else next(old) for k in range(rank)]
    return _with_axes(array, sources, places.place_of(array).is_dense)


@public
def squeeze(x: Operand, axis: Any = None) -> Tracer:
    """As `numpy.squeeze`. With no axis, the trace is kept while the same extents are 1."""
    array = lift(x)
    if axis is None:
        axis = [k for k, n in enumerate(array.shape) if n == 1]
    gone = as_axes(axis, array.ndim)
    for k in gone:
        require(array.shape[k] == 1, "cannot squeeze an axis of extent {0}", array.shape[k])
    sources = [k for k in range(array.ndim) if k not in gone]
    return _with_axes(array, sources, places.place_of(array).is_dense)


def read_only(array: Tracer, take: Callable[[Tracer], Tracer]) -> Tracer:
    """A view that follows the array's updates, and takes none of its own."""
    view = View(array, take)
    if view.access is Access.WRITABLE:
        view.access = Access.READ_ONLY
    return places.as_view(take(array), view)


@public
def broadcast_to(x: Operand, shape: Extents) -> Tracer:
    """As `numpy.broadcast_to`."""
    return read_only(lift(x), functools.partial(stretch, shape=as_shape(shape)))


@public
def broadcast_arrays(*xs: Operand) -> tuple[Tracer, ...]:
    """As `numpy.broadcast_arrays`, with results that are read-only."""
    arrays = [lift(x) for x in xs]
    take = functools.partial(stretch, shape=broadcast_shapes(*(each.shape for each in arrays)))
    return tuple(read_only(each, take) for each in arrays)


@public
def transpose(x: Operand, axes: Sequence[int] | None = None) -> Tracer:
    """As `numpy.transpose`."""
    array = lift(x)
    same = list(range(array.ndim))
    order = same[::-1] if axes is None else as_axes(axes, array.ndim)
    if len(order) != array.ndim:
        raise located(ValueError, f"expected {array.ndim} axes, not {axes}")
    if order == same:
        return array
    result = _with_axes(array, order, is_dense=False)
    result.is_ordered = False
    return result


permute_dims = alias("permute_dims", transpose)


@public
def moveaxis(x: Operand, source: Any, destination: Any) -> Tracer:
    """As `numpy.moveaxis`."""
    array = lift(x)
    sources, destinations = as_axes(source, array.ndim), as_axes(destination, array.ndim)
    if len(sources) != len(destinations):
        raise located(ValueError, f"cannot move the axes {source} to {destination}")
    order = [k for k in range(array.ndim) if k not in sources]
    for position, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(position, axis)
    return transpose(array, order)


@public
def flip(x: Operand, axis: Any = None) -> Tracer:
    """As `numpy.flip`."""
    array = lift(x)
    flipped = as_axes(axis, array.ndim)
    return array[tuple(slice(None, None, -1 if k in flipped else 1) for k in range(array.ndim))]


def _reinterpret(to: dtypes.DType, array: Tracer) -> Tracer:
    if array.dtype == dtypes.bool_ and to.itemsize == 1:
        return astype(array, to)
    is_mixed = to != array.dtype and "c" in (to.kind, array.dtype.kind)
    if is_mixed or dtypes.bits(array.dtype) != dtypes.bits(to):
        found, wanted = dtypes.name(array.dtype), dtypes.name(to)
        raise located(TypeError, f"cannot view {found} as {wanted}: their widths differ")
    return lift(apply(lambda element: scalars.bitcast(element, to), [array], [array.dtype]))


def _as_parts(array: Tracer) -> Tracer:
    pairs = acc.stack([array.real, array.imag], -1)
    return structured.reshape(pairs, (*array.shape[:-1], 2 * array.shape[-1]))


def _as_complex(array: Tracer) -> Tracer:
    require(
        array.shape[-1] % 2 == 0, "the odd extent {0} holds no complex numbers", array.shape[-1]
    )
    pairs = structured.reshape(array, (*array.shape[:-1], array.shape[-1] // 2, 2))
    return lift(acc.map(from_parts, pairs[..., 0], pairs[..., 1]))


@public
def view(x: Operand, dtype: Any) -> Tracer:
    """Reads the bits of each element as another type of the same width.

    It also reads complex numbers as pairs of floats along the last axis, or the reverse. Such a
    view is read-only.
    """
    array, to = lift(x), dtypes.as_dtype(dtype)
    if array.ndim and to != array.dtype and dtypes.real(to) == dtypes.real(array.dtype):
        return read_only(array, _as_complex if dtypes.kind(to) == "c" else _as_parts)
    take = functools.partial(_reinterpret, to)
    invert = functools.partial(_reinterpret, array.dtype)
    is_dense = places.place_of(array).is_dense
    whole = Slicing.of_axes(array.shape, range(array.ndim))
    return places.as_view(take(array), View(array, take, whole, invert, is_dense))
