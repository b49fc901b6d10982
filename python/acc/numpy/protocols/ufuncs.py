"""The keywords and the methods that all of NumPy's ufuncs have."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import acc
from acc import dtypes, exports
from acc._trace.tracer import Operand, Tracer
from acc._trace.values import as_axes, as_axis, is_number, require, type_of
from acc.locations import TraceError, located
from acc.numpy import reductions, updates
from acc.numpy.elementwise import as_numpy, coerce

_ASSOCIATIVE = {
    *("add", "multiply", "minimum", "maximum", "fmin", "fmax", "logaddexp", "logaddexp2", "hypot"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "logical_and", "logical_or", "logical_xor"),
}


def _operand(given: Any) -> Operand:
    return acc.asarray(given) if type(given) in exports.SEQUENCES else given


def _single(out: Any) -> Any:
    return out[0] if type(out) is tuple and len(out) == 1 else out


def _into(out: Any, result: Tracer) -> Any:
    """The result of a method is cast to `out`, but not broadcast."""
    if (out := _single(out)) is None:
        return result
    return updates.takes_out(acc.astype)(result, out.dtype, out=out)


class Ufunc(NamedTuple):
    theirs: np.ufunc
    ours: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.theirs.__name__

    def _cast(self, operand: Operand, dtype: Any, casting: str) -> Tracer:
        if casting != "unsafe" and not dtypes.is_same_kind(type_of(operand), dtype):
            names = dtypes.name(type_of(operand)), dtypes.name(dtype)
            raise located(TypeError, "{} cannot cast {} to {}".format(self.name, *names))
        return coerce(operand, dtype)

    def call(
        self,
        *given: Any,
        out: Any = None,
        where: Operand = True,
        dtype: Any = None,
        casting: str = "same_kind",
        order: str = "K",
        subok: bool = True,
        **options: Any,
    ) -> Any:
        count = self.theirs.nin
        if options.keys() - {"axis"} or (options and not self.theirs.signature):
            raise located(TraceError, f"acc's {self.name} does not take {next(iter(options))}=")
        operands = as_numpy(*map(_operand, given[:count]))
        out = _single(given[count:] or out)
        if dtype is not None and not (self.theirs.types[0][-1] == np.dtype(dtype).char == "?"):
            operands = [self._cast(x, dtypes.as_dtype(dtype), casting) for x in operands]
        elif not hasattr(np, self.name):  # SciPy's have loops for fewer types.
            loop = dtypes.resolve(self.theirs, tuple(map(type_of, operands)))
            operands = list(map(coerce, operands, loop))
        if where is not True:
            # What is left out must not fail, as a division by zero would.
            where = _operand(where)
            operands = [
                x if is_number(x) else acc.where(where, x, x.dtype.type(1)) for x in operands
            ]
        results = self.ours(*operands, **options)

        def store(result: Tracer, target: Any) -> Any:
            if target is not None and (casting == "unsafe" or where is not True):
                result = self._cast(result, dtypes.as_dtype(target.dtype), casting)
            if where is not True:
                result = acc.where(
                    where, result, acc.zeros_like(result) if target is None else target
                )
            return updates.ufunc_into(target, result)

        if self.theirs.nout == 1:
            return store(results, out)
        return tuple(map(store, results, out or [None] * self.theirs.nout))

    def _require_binary(self) -> None:
        if (self.theirs.nin, self.theirs.nout) != (2, 1) or self.theirs.signature:
            raise located(ValueError, f"this needs a ufunc of two elements, not {self.name}")

    def _elements(self, x: Operand, dtype: Any) -> Tracer:
        """In the type in which this combines them."""
        self._require_binary()
        array = acc.asarray(x)
        if dtype is None and self.name in ("add", "multiply"):
            dtype = reductions.total_type(array.dtype)
        elif dtype is None:
            is_logical = self.name.startswith("logical_")
            dtype = bool if is_logical else self.ours(*[acc.zeros((), array.dtype)] * 2).dtype
        return acc.astype(array, dtype)

    def reduce(
        self,
        x: Operand,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Operand = None,
        where: Operand = True,
    ) -> Any:
        array = self._elements(x, dtype)
        axis = None if not array.ndim and axis in (0, -1) else axis
        if total := {"add": acc.sum, "multiply": acc.prod}.get(self.name):
            return _into(
                out, total(array, axis, array.dtype, keepdims, initial=initial, where=where)
            )
        is_associative = self.name in _ASSOCIATIVE
        if not is_associative and (where is not True or len(as_axes(axis, array.ndim)) > 1):
            raise located(ValueError, f"{self.name} reduces one whole axis at a time")
        has_identity = self.theirs.identity is not None
        first = (
            acc.astype(np.asarray(self.theirs.identity)[()], array.dtype)
            if has_identity
            else initial
        )
        result = reductions.reduce(self.ours, array, axis, keepdims, first, where, is_associative)
        if has_identity and initial is not None:
            result = self.ours(coerce(initial, array.dtype), result)
        return _into(out, result)

    def accumulate(self, x: Operand, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        array, is_associative = self._elements(x, dtype), self.name in _ASSOCIATIVE
        return _into(out, acc.scan(self.ours, array, axis=axis, associative=is_associative))

    def reduceat(
        self, x: Operand, indices: Operand, axis: int = 0, dtype: Any = None, out: Any = None
    ) -> Any:
        elements = self._elements(x, dtype)
        array = acc.moveaxis(elements, as_axis(axis, elements.ndim), -1)
        starts, n = acc.asarray(indices, int), array.shape[-1]
        message = f"an index of {self.name}.reduceat is out of bounds for the extent {{0}}"
        require(((starts >= 0) & (starts < n)).all(), message, n)
        gaps = acc.diff(starts, append=n)
        lengths = acc.maximum(gaps, 1)

        def fold(rows: Tracer) -> Any:
            is_associative = self.name in _ASSOCIATIVE
            return acc.fold_seg(self.ours, rows, lengths=lengths, associative=is_associative)

        def overlapping() -> Any:
            return fold(
                array[..., acc.expand(lambda s: s[1], lambda s, k: s[0] + k, (starts, lengths))]
            )

        first = n - gaps.sum()
        result = acc.cond((gaps > 0).all(), lambda: fold(array[..., first:]), overlapping)
        return _into(out, acc.moveaxis(result, -1, axis).copy())

    def outer(self, x: Operand, y: Operand, **options: Any) -> Any:
        self._require_binary()
        left, right = acc.asarray(x), acc.asarray(y)
        return self.call(left[(..., *[None] * right.ndim)], right, **options)

    def at(self, x: Operand, key: Any, y: Operand = None) -> None:
        self._require_binary()
        array = acc.asarray(x)
        values = self._cast(_operand(y), array.dtype, "same_kind")
        # A sum can be made in any order.
        combine, values = (acc.add, -values) if self.name == "subtract" else (self.ours, values)
        array[...] = array.at[key].apply(lambda new, old: combine(old, new), values)


METHODS: dict[str, Callable[..., Any]] = {
    "__call__": Ufunc.call,
    **{name: getattr(Ufunc, name) for name in ("reduce", "accumulate", "reduceat", "outer", "at")},
}
