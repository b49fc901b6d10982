"""NumPy's reductions and running totals, as folds, scans and contractions."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from acc import dtypes
from acc._trace import integers, places
from acc._trace.tracer import Extent, Operand, Tracer, same_extent
from acc._trace.values import as_axes, convert, lift, require
from acc.locations import located
from acc.primitives import structured
from acc.primitives.arrays import as_array, generate, map
from acc.primitives.collectives import Operator, fold, permute, scan

from .broadcasting import broadcast_shapes, stretch
from .elementwise import astype, isnan, maximum, minimum, sqrt, square, where
from .shapes import greatest, zeros
from .updates import takes_out
from .views import expand_dims, ravel, reshape


def _reduce(x: Operand, axis: Any, keepdims: bool, along: Callable[[Tracer, int], Any]) -> Tracer:
    """Adjacent axes are reduced as one."""
    array = as_array(x)
    axes = as_axes(axis, array.ndim)
    remaining = sorted(axes)
    while remaining:
        first = last = remaining.pop()
        while remaining and remaining[-1] == first - 1:
            first = remaining.pop()
        if first < last:
            shape = array.shape
            merged = integers.size(shape[first : last + 1])
            array = reshape(array, (*shape[:first], merged, *shape[last + 1 :]))
        array = along(array, first)
    return places.copy(expand_dims(array, axes) if keepdims else array)


def _fold(f: Operator, init: Operand, x: Operand, axis: Any, keepdims: bool) -> Tracer:
    return _reduce(x, axis, keepdims, lambda array, k: fold(f, array, init, k, associative=True))


def _accumulate(x: Operand, dtype: Any, total: Callable[[Tracer], Tracer]) -> Tracer:
    """Integers widen to 64 bits, and half floats are accumulated in float32."""
    given = lift(x).dtype
    default = {"f": given, "u": dtypes.uint64}.get(dtypes.kind(given), dtypes.int64)
    result = default if dtype is None else dtypes.as_dtype(dtype)
    return astype(total(astype(x, dtypes.accumulator(result))), result)


@takes_out
def sum(x: Operand, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Tracer:
    """As `numpy.sum`."""
    return _accumulate(
        x, dtype, lambda a: _fold(operator.add, astype(0, a.dtype), a, axis, keepdims)
    )


@takes_out
def prod(x: Operand, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Tracer:
    """As `numpy.prod`."""
    return _accumulate(
        x, dtype, lambda a: _fold(operator.mul, astype(1, a.dtype), a, axis, keepdims)
    )


@takes_out
def min(x: Operand, axis: Any = None, keepdims: bool = False) -> Tracer:
    """As `numpy.min`."""
    return _fold(minimum, None, x, axis, keepdims)


@takes_out
def max(x: Operand, axis: Any = None, keepdims: bool = False) -> Tracer:
    """As `numpy.max`."""
    return _fold(maximum, None, x, axis, keepdims)


@takes_out
def all(x: Operand, axis: Any = None, keepdims: bool = False) -> Tracer:
    """As `numpy.all`."""
    return _fold(operator.and_, True, astype(x, bool), axis, keepdims)


@takes_out
def any(x: Operand, axis: Any = None, keepdims: bool = False) -> Tracer:
    """As `numpy.any`."""
    return _fold(operator.or_, False, astype(x, bool), axis, keepdims)


def _count(x: Operand, axis: Any) -> Extent:
    return integers.size(tuple(lift(x).shape[k] for k in as_axes(axis, lift(x).ndim)))


def _float_type(x: Operand) -> dtypes.DType:
    return lift(x).dtype if dtypes.kind(lift(x).dtype) == "f" else dtypes.float64


@takes_out
def mean(x: Operand, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Tracer:
    """As `numpy.mean`."""
    result = _float_type(x) if dtype is None else dtype
    return _accumulate(x, result, lambda a: sum(a, axis, keepdims=keepdims) / _count(x, axis))


def _variance(array: Tracer, axis: Any, ddof: Operand, keepdims: bool) -> Tracer:
    squares = square(array - mean(array, axis, keepdims=True))
    return sum(squares, axis, keepdims=keepdims) / greatest(_count(array, axis) - ddof, 0)


@takes_out
def var(x: Operand, axis: Any = None, *, ddof: Operand = 0, keepdims: bool = False) -> Tracer:
    """As `numpy.var`."""
    return _accumulate(x, _float_type(x), lambda a: _variance(a, axis, ddof, keepdims))


@takes_out
def std(x: Operand, axis: Any = None, *, ddof: Operand = 0, keepdims: bool = False) -> Tracer:
    """As `numpy.std`."""
    return _accumulate(x, _float_type(x), lambda a: sqrt(_variance(a, axis, ddof, keepdims)))


def _position(matches: Operator, x: Operand, axis: int | None, keepdims: bool) -> Tracer:
    def pick(left: tuple[Tracer, Tracer], right: tuple[Tracer, Tracer]) -> Any:
        (a, i), (b, j) = left, right
        may_win, may_lose = matches(a, b) | isnan(a), matches(b, a) | isnan(b)
        return where(may_win & (~may_lose | (i < j)), left, right)

    def along(array: Tracer, k: int) -> Any:
        positions = generate(array.shape, lambda *index: index[k])
        return fold(pick, (array, positions), axis=k, commutative=True, associative=True)[1]

    if axis is None and not lift(x).ndim:
        return astype(0, int)
    return _reduce(x, None if axis is None else operator.index(axis), keepdims, along)


@takes_out
def argmin(x: Operand, axis: int | None = None, keepdims: bool = False) -> Tracer:
    """As `numpy.argmin`: the first of the least, or the first NaN."""
    return _position(operator.le, x, axis, keepdims)


@takes_out
def argmax(x: Operand, axis: int | None = None, keepdims: bool = False) -> Tracer:
    """As `numpy.argmax`: the first of the greatest, or the first NaN."""
    return _position(operator.ge, x, axis, keepdims)


def _running(f: Operator, x: Operand, axis: int | None, dtype: Any) -> Tracer:
    array = ravel(x) if axis is None or not lift(x).ndim else x
    return _accumulate(array, dtype, lambda a: scan(f, a, axis=axis or 0, associative=True))


@takes_out
def cumsum(x: Operand, axis: int | None = None, dtype: Any = None) -> Tracer:
    """As `numpy.cumsum`."""
    return _running(operator.add, x, axis, dtype)


@takes_out
def cumprod(x: Operand, axis: int | None = None, dtype: Any = None) -> Tracer:
    """As `numpy.cumprod`."""
    return _running(operator.mul, x, axis, dtype)


@takes_out
def matmul(x: Operand, y: Operand) -> Tracer:
    """As `numpy.matmul`, as a contraction."""
    left, right = lift(x), lift(y)
    if not left.ndim or not right.ndim:
        raise located(ValueError, "matmul needs arrays; multiply scalars with *")
    n, m = left.shape[-1], right.shape[-1 if right.ndim == 1 else -2]
    if not same_extent(n, m):
        require(n == m, "matmul cannot pair the extents {0} and {1}", n, m)
    batch = broadcast_shapes(left.shape[:-2], right.shape[:-2])
    rows, columns = left.shape[-2:-1], right.shape[-1:] if right.ndim > 1 else ()
    shape = *batch, *rows, *columns

    def operand(array: Tracer, own: list[int]) -> tuple[Tracer, list[int]]:
        """With its loop axes. One of the batch that it lacks is not among them."""
        first = len(batch) - (array.ndim - len(own))
        stretched = stretch(array, (*batch[first:], *array.shape[-len(own) :]))
        return stretched, [*range(first, len(batch)), *own]

    inner = len(shape)
    operands = [
        operand(left, [len(batch), inner] if rows else [inner]),
        operand(right, [inner, inner - 1] if columns else [inner]),
    ]
    result = dtypes.strengthen(dtypes.promote(left.type, right.type))
    wide = dtypes.accumulator(result)

    def product(a: Tracer, b: Tracer) -> Tracer:
        return convert(a, wide) * convert(b, wide)

    total = structured.contract(product, operator.add, astype(0, wide), operands, shape)
    return astype(total, result)


def bincount(
    x: Operand, weights: Operand = None, minlength: Operand = 0, *, length: Operand = None
) -> Tracer:
    """As `numpy.bincount`. A fixed `length` saves the pass that finds the greatest key."""
    keys = lift(x)
    if keys.ndim != 1 or dtypes.kind(keys.type) == "f":
        raise located(TypeError, f"bincount needs a vector of integers, not {keys!r}")
    keys = astype(keys, dtypes.int64)
    if length is None:
        require(minlength >= 0, "bincount cannot have the minlength {0}", minlength)
        low, high = _fold(minimum, 0, keys, 0, False), _fold(maximum, -1, keys, 0, False)
        require(low >= 0, "bincount cannot count the negative key {0}", low)
        length = maximum(high + 1, minlength)
    if weights is None:
        return lift(permute(operator.add, zeros(length, int), keys, 1, associative=True))
    amounts = map(lambda _, weight: astype(weight, float), keys, weights)
    return lift(permute(operator.add, zeros(length), keys, amounts, associative=True))
