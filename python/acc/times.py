"""Dates and durations under `jit`: NumPy's datetime64 and timedelta64, as counts of their unit."""

from __future__ import annotations

import datetime
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

import acc
from acc.locations import TraceError, located

if TYPE_CHECKING:
    from acc._trace.tracer import Operand
    from acc.dtypes import DType

_NAT = np.int64(-(2**63))
_DAYS: DType = np.dtype("M8[D]")
_MONTHS: DType = np.dtype("M8[M]")
_ERA, _EPOCH = 146097, 719468
"""The days in 400 years, and those from March of the year 0 to 1970."""

_REARRANGING = {
    *("reshape", "ravel", "flatten", "transpose", "squeeze", "expand_dims", "broadcast_to", "copy"),
    *("flip", "roll", "repeat", "tile", "take", "take_along_axis", "delete", "append"),
    *("concatenate", "stack", "hstack", "vstack", "where", "min", "max", "amin", "amax"),
}
_ORDERING = {"sort", "unique", "argsort", "lexsort", "searchsorted", "digitize"}
_QUESTIONS = {"argmin", "argmax", "shape", "ndim", "size"}
_TOTALS = {"sum", "cumsum", "mean", "median"}


def is_temporal(value: Any) -> bool:
    kind = type(value)
    if kind is np.ndarray:
        return bool(value.dtype.kind in "Mm")
    return kind in (Times, np.datetime64, np.timedelta64)


def ticks_of(value: Any) -> Operand:
    return value.ticks if type(value) is Times else value.view(np.int64)


def with_unit(dtype: DType, ticks: Operand) -> Any:
    """The inverse of `ticks_of`. Outside a trace it gives NumPy's array, on the host."""
    if type(ticks) in (acc.Tracer, str):  # A structure is printed with strings as its leaves.
        return Times(ticks, dtype)
    host = np.asarray(ticks).view(dtype)
    return host if host.ndim else host[()]


# The two conversions follow Howard Hinnant's "chrono-compatible low-level date algorithms".


def _months_from_days(days: Operand) -> Operand:
    era, day = divmod(days + _EPOCH, _ERA)
    year = (day - day // 1460 + day // 36524 - day // (_ERA - 1)) // 365
    month = (5 * (day - (365 * year + year // 4 - year // 100)) + 2) // 153
    return (era * 400 + year - 1970) * 12 + month + 2


def _days_from_months(months: Operand) -> Operand:
    year, month = divmod(months + (1970 * 12 - 2), 12)
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - _EPOCH


def _is_calendar(dtype: DType) -> bool:
    return np.datetime_data(dtype)[0] in ("Y", "M")


def _rescale(ticks: Operand, old: DType, new: DType) -> Operand:
    """Rounds down."""
    if old == new or np.datetime_data(old)[0] == "generic":
        return ticks
    if _is_calendar(old) == _is_calendar(new):
        units = [np.ones((), each.str.replace("M8", "m8"))[()] for each in (old, new)]
        first, second = np.array(units).view(np.int64).tolist()
        return ticks * first // second
    if old.kind == "m":
        raise located(TypeError, f"{old} has no fixed length in the unit of {new}")
    if _is_calendar(new):
        return _rescale(_months_from_days(_rescale(ticks, old, _DAYS)), _MONTHS, new)
    return _rescale(_days_from_months(_rescale(ticks, old, _MONTHS)), _DAYS, new)


def _in_unit(value: Any, dtype: DType) -> Operand:
    if not is_temporal(value):
        return acc.astype(value, dtype if dtype.kind not in "Mm" else np.int64)
    ticks = acc.astype(ticks_of(value), np.int64)
    return acc.where(ticks == _NAT, ticks, _rescale(ticks, value.dtype, dtype))


def _as_numpys(value: Any) -> Any:
    if isinstance(value, str | datetime.date):
        return np.datetime64(value)
    return np.timedelta64(value) if isinstance(value, datetime.timedelta) else value


def call_ufunc(name: str, *operands: Any) -> Any:
    """NumPy decides the units. The result is NaT, NaN or false where an operand is NaT."""
    operands = tuple(map(_as_numpys, operands))
    given = [x.dtype if is_temporal(x) else acc.result_type(x) for x in operands]
    try:
        *types, result = getattr(np, name).resolve_dtypes((*given, None))
    except TypeError:
        raise located(
            TypeError, f"{name} is not defined on {' and '.join(map(str, given))}"
        ) from None
    ticks = list(map(_in_unit, operands, types))
    tests = [x == _NAT for x, of in zip(ticks, types, strict=True) if of.kind in "Mm"]
    is_nat = functools.reduce(acc.logical_or, tests)
    if name in ("isnat", "isnan", "isfinite"):
        return ~is_nat if name == "isfinite" else is_nat
    if name in ("fmin", "fmax", "isinf", "sign"):
        raise located(TraceError, f"acc has no {name} of dates or durations")
    value = getattr(acc, name)(*ticks)
    if result.kind not in "Mm":
        return acc.where(
            is_nat, {"b": name == "not_equal", "f": np.nan, "i": 0}[result.kind], value
        )
    if name in ("divide", "floor_divide") and types[1].kind == "i":
        is_nat, divisor = is_nat | (ticks[1] == 0), acc.where(ticks[1] == 0, 1, ticks[1])
        value = (ticks[0] - acc.fmod(ticks[0], divisor)) // divisor
    elif name == "floor_divide":
        value = ticks[0] / ticks[1]
    return Times(
        acc.where(is_nat | ~acc.isfinite(value), _NAT, acc.astype(value, np.int64)), result
    )


def _on_ticks(name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Applies a function to the ticks, in the finest unit among the arguments."""
    leaves, structure = acc.trees.flatten((args, kwargs), opens_times=False)
    dtype = np.result_type(*(leaf.dtype for leaf in leaves if is_temporal(leaf)))

    def apply(change: Callable[[Operand], Operand], to: Callable[..., Any] = function) -> Any:
        args, kwargs = structure.build(
            change(_in_unit(x, dtype)) if is_temporal(x) else x for x in leaves
        )
        return to(*args, **kwargs)

    if name in _QUESTIONS or name in _REARRANGING:
        # NaT is the least integer, but it must also win a maximum. Less one, it wraps around.
        shift = int(name in ("max", "amax", "argmax"))
        result = apply(lambda ticks: ticks - shift)
        return result if name in _QUESTIONS else Times(result + shift, dtype)
    if name in _ORDERING:
        result = apply(lambda ticks: ticks - 1)
        if name not in ("sort", "unique"):
            return result
        return (
            (Times(result[0] + 1, dtype), *result[1:])
            if type(result) is tuple
            else Times(result + 1, dtype)
        )
    if name in _TOTALS and dtype.kind == "m":
        total = function if name in ("sum", "cumsum") else np.sum
        has_nat = apply(lambda ticks: ticks == _NAT, total) > 0
        if name == "mean":
            return _on_ticks("sum", np.sum, args, kwargs) / apply(acc.ones_like, np.sum)
        return Times(acc.where(has_nat, _NAT, acc.astype(apply(acc.positive), np.int64)), dtype)
    raise located(TraceError, f"acc has no {name} of dates or durations; convert with astype(int)")


def _difference(
    x: Times, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> Any:
    parts = [
        each if each.ndim else each[..., None] for each in (prepend, x, append) if each is not None
    ]
    result, before = np.concatenate(parts, axis), [slice(None)] * (axis % x.ndim)
    for _ in range(n):
        result = result[(*before, slice(1, None))] - result[(*before, slice(-1))]
    return result


def call_function(function: Any, args: Any, kwargs: Any) -> Any:
    """Traces a call of one of NumPy's functions."""
    if function is np.diff:
        return _difference(*args, **kwargs)
    return _on_ticks(
        function.__name__,
        functools.partial(acc.numpy.protocols.dispatch.call, function),
        args,
        kwargs,
    )


def _ufunc(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: call_ufunc(name, *operands[:: -1 if is_reflected else 1])


def _in_place(name: str) -> Callable[..., Any]:
    def method(self: Times, other: Any) -> Any:
        result = call_ufunc(name, self, other)
        if not self.ndim:
            return result
        self[...] = result
        return self

    return method


class Times:
    """What a function under `jit` sees in place of an array of dates or of durations."""

    __slots__ = ("dtype", "ticks")

    def __init__(self, ticks: Operand, dtype: DType) -> None:
        self.ticks, self.dtype = ticks, dtype

    def __repr__(self) -> str:
        return f"Times({self.ticks!r}, {self.dtype})"

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, key: Any) -> Times:
        return Times(self.ticks[key], self.dtype)

    def __iter__(self) -> Any:
        return (Times(each, self.dtype) for each in self.ticks)

    def __bool__(self) -> bool:
        return bool(self.ticks)

    def __setitem__(self, key: Any, values: Any) -> None:
        values = _as_numpys(values)
        if is_temporal(values) and values.dtype.kind != self.dtype.kind:
            raise located(TypeError, f"cannot store {values.dtype} in an array of {self.dtype}")
        self.ticks[key] = _in_unit(values, self.dtype)

    def astype(self, dtype: Any) -> Any:
        to = np.dtype(dtype)
        if to.kind not in "Mm":
            return self.ticks.astype(to)
        if to.kind != self.dtype.kind:
            raise located(TypeError, f"cannot convert {self.dtype} to {to}")
        to = self.dtype if np.datetime_data(to)[0] == "generic" else to
        return Times(_in_unit(self, to), to)

    def view(self, dtype: Any) -> Any:
        return (
            Times(self.ticks, np.dtype(dtype))
            if np.dtype(dtype).kind in "Mm"
            else self.ticks.view(dtype)
        )

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size"):
            return getattr(self.ticks, name)
        if name not in {*_REARRANGING, *_ORDERING, *_QUESTIONS, *_TOTALS} - {"sort"} or not hasattr(
            np.ndarray, name
        ):
            raise AttributeError(f"a traced array of {self.dtype} has no {name}")

        def method(*args: Any, **kwargs: Any) -> Any:
            function = getattr(np, name) if name in _TOTALS else getattr(acc.Tracer, name)
            return _on_ticks(name, function, (self, *args), kwargs)

        return method

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise located(TraceError, "NumPy cannot make an array of its own from traced dates")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return acc.numpy.protocols.dispatch.call_ufunc(ufunc, method, *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return call_function(function, args, kwargs)

    __add__, __radd__, __iadd__ = _ufunc("add"), _ufunc("add", True), _in_place("add")
    __sub__, __rsub__, __isub__ = (
        _ufunc("subtract"),
        _ufunc("subtract", True),
        _in_place("subtract"),
    )
    __mul__, __rmul__, __imul__ = (
        _ufunc("multiply"),
        _ufunc("multiply", True),
        _in_place("multiply"),
    )
    __truediv__, __rtruediv__ = _ufunc("divide"), _ufunc("divide", True)
    __floordiv__, __rfloordiv__ = _ufunc("floor_divide"), _ufunc("floor_divide", True)
    __mod__, __rmod__ = _ufunc("remainder"), _ufunc("remainder", True)
    __itruediv__, __ifloordiv__, __imod__ = map(_in_place, ("divide", "floor_divide", "remainder"))
    __eq__, __ne__ = _ufunc("equal"), _ufunc("not_equal")
    __lt__, __le__ = _ufunc("less"), _ufunc("less_equal")
    __gt__, __ge__ = _ufunc("greater"), _ufunc("greater_equal")
    __neg__, __abs__ = _ufunc("negative"), _ufunc("absolute")
