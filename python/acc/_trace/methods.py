"""The methods and attributes that a tracer has because NumPy's arrays have them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

import acc
from acc import columns, dtypes, times
from acc.locations import TraceError, is_ours, located

if TYPE_CHECKING:
    from .tracer import Extent, Operand, Tracer


def _like(function: Callable[..., Any]) -> Callable[..., Tracer]:
    """A method that takes the further arguments of NumPy's function."""

    def method(self: Tracer, *args: Any, **kwargs: Any) -> Any:
        if self.labels is not None and is_ours(sys._getframe(1).f_code):
            self = columns.plain(self)
        elif self.labels is not None and function in (np.var, np.std):
            kwargs.setdefault("ddof", 1)
        return acc.numpy.protocols.dispatch.call(function, self, *args, **kwargs)

    method.__doc__ = f"See `acc.{function.__name__}`."
    return method


def _in_place(function: Callable[..., Any]) -> Callable[..., None]:
    def method(self: Tracer, *args: Any, **kwargs: Any) -> None:
        self[...] = _like(function)(self, *args, **kwargs)

    return method


def _joined(x: Operand, y: Operand) -> Any:
    from acc.numpy.routines.complexes import join

    return join(x, y)


class Flat:
    """`x.flat`: the elements in row-major order, to read and to update."""

    def __init__(self, array: Tracer) -> None:
        self._array = array

    def __len__(self) -> int:
        return int(self._array.size)

    def __iter__(self) -> Iterator[Tracer]:
        return iter(acc.ravel(self._array))

    def __getitem__(self, key: Any) -> Tracer:
        return self._array.flatten()[key]

    def __setitem__(self, key: Any, values: Operand) -> None:
        acc.put(self._array, acc.arange(self._array.size)[key], values)


class Methods:
    __slots__ = ()

    device = None
    """A trace serves every device."""

    def to_device(self: Any, device: Any, /, *, stream: Any = None) -> Any:
        return self

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        from acc.numpy.routines.types import namespace

        return namespace(api_version)

    def to_numpy(self: Any) -> Any:
        """For a column of pandas, as are `values` and `iloc`."""
        return columns.plain(self)

    @property
    def values(self: Any) -> Any:
        if self.labels is None:
            raise AttributeError("only a column of pandas has values and iloc")
        return columns.plain(self)

    iloc = values

    @property
    def itemsize(self: Any) -> int:
        return int(self.dtype.itemsize)

    @property
    def nbytes(self: Any) -> Extent:
        size: Extent = self.size * self.itemsize
        return size

    @property
    def strides(self: Any) -> tuple[Extent, ...]:
        if not acc._trace.places.place_of(self).is_dense:
            raise located(TraceError, "the strides of this view are not known; use those of a copy")
        acc._trace.ir.current().reads_layouts = True
        sizes = (acc._trace.integers.size(self.shape[k + 1 :]) for k in range(self.ndim))
        return tuple(size * self.itemsize for size in sizes)

    @property
    def T(self) -> Tracer:  # noqa: N802
        return acc.transpose(self)

    @property
    def mT(self) -> Any:  # noqa: N802
        return acc.matrix_transpose(self)

    @property
    def real(self) -> Any:
        return acc.real(self)

    @real.setter
    def real(self: Any, values: Operand) -> None:
        self[...] = _joined(values, self.imag) if acc.iscomplexobj(self) else values

    @property
    def imag(self) -> Any:
        return acc.imag(self)

    @imag.setter
    def imag(self: Any, values: Operand) -> None:
        if not acc.iscomplexobj(self):
            raise located(TypeError, "a real array has no imaginary part to set")
        self[...] = _joined(self.real, values)

    @property
    def flat(self: Any) -> Flat:
        return Flat(self)

    def astype(
        self,
        dtype: Any,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Tracer:
        if (
            isinstance(dtype, str | np.dtype)
            and dtype != "bfloat16"
            and np.dtype(dtype).kind in "Mm"
        ):
            return cast("Tracer", times.Times(acc.astype(self, int), np.dtype(dtype)))
        if casting != "unsafe" and not acc.can_cast(self, dtype, casting):
            raise located(TypeError, f"the rule {casting!r} forbids this cast to {np.dtype(dtype)}")
        result = acc.astype(self, dtype, copy=copy)
        result = result if order == "K" or result is self else result.copy(order)
        return cast("Tracer", columns.with_labels(columns.labels_of(self), result))

    def view(self: Any, dtype: Any = None) -> Tracer:
        return acc.view(self, self.dtype if dtype is None else dtype)

    def reshape(self, *shape: Any, **options: Any) -> Tracer:
        return acc.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Tracer:
        return acc.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self: Any, order: str = "C") -> Tracer:
        return acc.ravel(self.copy() if order in ("C", "F") else self, order).copy()

    def compress(self, condition: Operand, axis: int | None = None) -> Any:
        return acc.compress(condition, self, axis)

    def conj(self) -> Any:
        return acc.conjugate(self) if acc.iscomplexobj(self) else self

    def item(self: Any, *index: Any) -> Tracer:
        """One element, as the Python number that it would be."""
        if len(index) == 1 and type(index[0]) is not tuple:
            element = self.flat[index[0]]
        else:
            element = self[index[0] if len(index) == 1 else index] if index else self
        scalar = element.reshape(()) if element.ndim else element
        to = {**dtypes.WEAK, "u": int}.get(dtypes.kind(scalar.type), scalar.type)
        if dtypes.same(scalar.type, dtypes.uint64):
            acc._trace.values.require(scalar < 2**63, "item() needs an integer below 2**63")
        return acc._trace.values.convert(acc._trace.places.copy(scalar), to)

    def tolist(self: Any) -> Any:
        return [each.tolist() for each in self] if self.ndim else self.item()

    conjugate = conj
    sum, prod, mean = _like(np.sum), _like(np.prod), _like(np.mean)
    var, std, trace = _like(np.var), _like(np.std), _like(np.trace)
    min, max, all, any = _like(np.min), _like(np.max), _like(np.all), _like(np.any)
    argmin, argmax = _like(np.argmin), _like(np.argmax)
    cumsum, cumprod = _like(np.cumsum), _like(np.cumprod)
    argsort, argpartition = _like(np.argsort), _like(np.argpartition)
    sort, partition = _in_place(np.sort), _in_place(np.partition)
    searchsorted, nonzero = _like(np.searchsorted), _like(np.nonzero)
    ravel, squeeze = _like(np.ravel), _like(np.squeeze)
    swapaxes, diagonal = _like(np.swapaxes), _like(np.diagonal)
    take, put, choose, repeat = _like(np.take), _like(np.put), _like(np.choose), _like(np.repeat)
    clip, round, dot = _like(np.clip), _like(np.round), _like(np.dot)
