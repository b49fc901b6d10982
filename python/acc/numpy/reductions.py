"""NumPy's reductions and running totals, as folds, scans and contractions."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from acc import dtypes
from acc._trace import integers, places
from acc._trace.tracer import Operand, Tracer, same_extent
from acc._trace.values import as_axes, convert, lift, require
from acc.exports import alias, public
from acc.locations import located
from acc.primitives import structured
from acc.primitives.arrays import as_array, generate, map
from acc.primitives.collectives import Operator, fold, permute, scan

from .broadcasting import broadcast_shapes, stretch
from .elementwise import astype, coerce, isnan, maximum, minimum, sqrt, square, where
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


def masked(x: Operand, mask: Operand, neutral: Operand) -> Tracer:
    """The array, with a neutral element in place of those that `where=` leaves out."""
    array = lift(x)
    if mask is True:
        return array
    return lift(where(stretch(mask, array.shape), array, astype(neutral, array.dtype)))


def reduce(
    f: Operator,
    x: Operand,
    axis: Any,
    keepdims: bool,
    initial: Operand = None,
    mask: Operand = True,
    associative: bool = True,
) -> Tracer:
    """Folds over any axes. `initial` must change nothing if it is combined twice."""
    if initial is not None:
        initial = coerce(initial, lift(x).dtype)
    elif mask is not True:
        raise located(ValueError, "a reduction with no identity needs initial= to take where=")
    array = masked(x, mask, initial)
    if initial is not None and not as_axes(axis, array.ndim):
        return lift(f(initial, array))
    return _reduce(
        array, axis, keepdims, lambda a, k: fold(f, a, initial, k, associative=associative)
    )


def total_type(dtype: dtypes.DType) -> dtypes.DType:
    """Sums and products of integers have 64 bits."""
    return {"b": dtypes.int64, "i": dtypes.int64, "u": dtypes.uint64}.get(dtypes.kind(dtype), dtype)


def _accumulate(x: Operand, dtype: Any, total: Callable[[Tracer], Tracer]) -> Tracer:
    """Half floats are accumulated in float32."""
    result = total_type(lift(x).dtype) if dtype is None else dtypes.as_dtype(dtype)
    found = total(astype(x, dtypes.accumulator(result)))
    return astype(found, result if dtypes.kind(found.type) == "c" else dtypes.real(result))


def _total(
    f: Operator, unit: int, x: Operand, axis: Any, dtype: Any, keepdims: bool, initial: Operand
) -> Tracer:
    def total(array: Tracer) -> Tracer:
        init = astype(unit, array.dtype)
        result = _reduce(array, axis, keepdims, lambda a, k: fold(f, a, init, k, associative=True))
        return result if initial is None else lift(f(result, coerce(initial, array.dtype)))

    return _accumulate(x, dtype, total)


@public
@takes_out
def sum(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    *,
    initial: Operand = None,
    where: Operand = True,
) -> Tracer:
    """As `numpy.sum`."""
    return _total(operator.add, 0, masked(x, where, False), axis, dtype, keepdims, initial)


@public
@takes_out
def prod(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    *,
    initial: Operand = None,
    where: Operand = True,
) -> Tracer:
    """As `numpy.prod`."""
    return _total(operator.mul, 1, masked(x, where, True), axis, dtype, keepdims, initial)


@public
@takes_out
def min(
    x: Operand,
    axis: Any = None,
    keepdims: bool = False,
    *,
    initial: Operand = None,
    where: Operand = True,
) -> Tracer:
    """As `numpy.min`."""
    return reduce(minimum, x, axis, keepdims, initial, where)


@public
@takes_out
def max(
    x: Operand,
    axis: Any = None,
    keepdims: bool = False,
    *,
    initial: Operand = None,
    where: Operand = True,
) -> Tracer:
    """As `numpy.max`."""
    return reduce(maximum, x, axis, keepdims, initial, where)


amin = alias("amin", min)
amax = alias("amax", max)


@public
@takes_out
def all(x: Operand, axis: Any = None, keepdims: bool = False, *, where: Operand = True) -> Tracer:
    """As `numpy.all`."""
    return reduce(operator.and_, masked(astype(x, bool), where, True), axis, keepdims, True)


@public
@takes_out
def any(x: Operand, axis: Any = None, keepdims: bool = False, *, where: Operand = True) -> Tracer:
    """As `numpy.any`."""
    return reduce(operator.or_, masked(astype(x, bool), where, False), axis, keepdims, False)


def _count(array: Tracer, axis: Any, keepdims: bool, mask: Operand) -> Operand:
    if mask is True:
        return integers.size(tuple(array.shape[k] for k in as_axes(axis, array.ndim)))
    return astype(sum(stretch(mask, array.shape), axis, keepdims=keepdims), array.dtype)


def _float_type(x: Operand, dtype: Any) -> dtypes.DType:
    return dtypes.inexact(lift(x).dtype) if dtype is None else dtypes.as_dtype(dtype)


@public
@takes_out
def mean(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Tracer:
    """As `numpy.mean`."""

    def average(array: Tracer) -> Any:
        return sum(array, axis, keepdims=keepdims, where=where) / _count(
            array, axis, keepdims, where
        )

    return _accumulate(x, _float_type(x, dtype), average)


def _variance_type(x: Operand, dtype: Any) -> dtypes.DType:
    of = _float_type(x, dtype)
    if not dtypes.is_same_kind(lift(x).dtype, of):
        raise located(TypeError, f"a variance of {lift(x).dtype} cannot be computed in {of}")
    return of


def _variance(array: Tracer, axis: Any, ddof: Operand, keepdims: bool, mask: Operand) -> Tracer:
    deviations = array - mean(array, axis, keepdims=True, where=mask)
    is_complex = dtypes.kind(array.type) == "c"
    squares = (
        square(deviations.real) + square(deviations.imag) if is_complex else square(deviations)
    )
    freedom = greatest(_count(squares, axis, keepdims, mask) - ddof, 0)
    return sum(squares, axis, keepdims=keepdims, where=mask) / freedom


@public
@takes_out
def var(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Operand = 0,
    keepdims: bool = False,
    where: Operand = True,
    correction: Operand = None,
) -> Tracer:
    """As `numpy.var`. `correction` is another name for `ddof`."""
    ddof = ddof if correction is None else correction
    return _accumulate(
        x, _variance_type(x, dtype), lambda a: _variance(a, axis, ddof, keepdims, where)
    )


@public
@takes_out
def std(
    x: Operand,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Operand = 0,
    keepdims: bool = False,
    where: Operand = True,
    correction: Operand = None,
) -> Tracer:
    """As `numpy.std`. `correction` is another name for `ddof`."""
    ddof = ddof if correction is None else correction
    return _accumulate(
        x, _variance_type(x, dtype), lambda a: sqrt(_variance(a, axis, ddof, keepdims, where))
    )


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


@public
@takes_out
def argmin(x: Operand, axis: int | None = None, keepdims: bool = False) -> Tracer:
    """As `numpy.argmin`: the first of the least, or the first NaN."""
    return _position(operator.le, x, axis, keepdims)


@public
@takes_out
def argmax(x: Operand, axis: int | None = None, keepdims: bool = False) -> Tracer:
    """As `numpy.argmax`: the first of the greatest, or the first NaN."""
    return _position(operator.ge, x, axis, keepdims)


def _running(
    f: Operator, x: Operand, axis: int | None, dtype: Any, init: int | None = None
) -> Tracer:
    array = ravel(x) if axis is None or not lift(x).ndim else x

    def totals(a: Tracer) -> Tracer:
        first = None if init is None else astype(init, a.dtype)
        return lift(scan(f, a, first, axis or 0, associative=True))

    return _accumulate(array, dtype, totals)


@public
@takes_out
def cumsum(x: Operand, axis: int | None = None, dtype: Any = None) -> Tracer:
    """As `numpy.cumsum`."""
    return _running(operator.add, x, axis, dtype)


@public
@takes_out
def cumprod(x: Operand, axis: int | None = None, dtype: Any = None) -> Tracer:
    """As `numpy.cumprod`."""
    return _running(operator.mul, x, axis, dtype)


def _only_axis(x: Operand, axis: int | None) -> int | None:
    if axis is None and lift(x).ndim > 1:
        raise located(ValueError, "an array with more than one axis needs axis=")
    return axis


@public
@takes_out
def cumulative_sum(
    x: Operand, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Tracer:
    """As `numpy.cumulative_sum`."""
    return _running(operator.add, x, _only_axis(x, axis), dtype, 0 if include_initial else None)


@public
@takes_out
def cumulative_prod(
    x: Operand, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Tracer:
    """As `numpy.cumulative_prod`."""
    return _running(operator.mul, x, _only_axis(x, axis), dtype, 1 if include_initial else None)


@public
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


@public
def bincount(
    x: Operand, weights: Operand = None, minlength: Operand = 0, *, length: Operand = None
) -> Tracer:
    """As `numpy.bincount`. A fixed `length` saves the pass that finds the greatest key."""
    keys = lift(x)
    if keys.ndim != 1 or dtypes.kind(keys.type) in "fc":
        raise located(TypeError, f"bincount needs a vector of integers, not {keys!r}")
    keys = astype(keys, dtypes.int64)
    if length is None:
        require(minlength >= 0, "bincount cannot have the minlength {0}", minlength)
        low, high = min(keys, initial=0), max(keys, initial=-1)
        require(low >= 0, "bincount cannot count the negative key {0}", low)
        length = maximum(high + 1, minlength)
    if weights is None:
        return lift(permute(operator.add, zeros(length, int), keys, 1, associative=True))
    amounts = map(lambda _, weight: astype(weight, float), keys, weights)
    return lift(permute(operator.add, zeros(length), keys, amounts, associative=True))
