"""The operators and the methods of results, outside `jit`.

Each is a function that works alike on NumPy's arrays and on tracers. NumPy runs it if all the
operands are in the host's memory, which saves a compile. Otherwise it is compiled for their device.
"""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import acc
from acc import dtypes, trees
from acc._trace import ir

if TYPE_CHECKING:
    from acc._trace.tracer import Nest, Operand
    from acc.array import Array

_NUMPYS = (int, float, complex, list, tuple, range, np.ndarray, np.generic)


def _is_for_numpy(leaf: Any) -> bool:
    if type(leaf) is acc.Array:
        return leaf.view.is_on_host and leaf.dtype != dtypes.bfloat16
    return isinstance(leaf, np.ndarray) or not hasattr(leaf, "__dlpack__")


def _from_numpy(leaf: Any) -> Any:
    return acc.Array.of(leaf) if type(leaf) is np.ndarray or isinstance(leaf, np.generic) else leaf


def _run(function: Callable[..., Any], array: Array, /, *args: Any, **kwargs: Any) -> Any:
    leaves, structure = trees.flatten(((array, *args), kwargs))
    if any(type(leaf) is acc.Tracer for leaf in leaves):
        return function(acc.asarray(array), *args, **kwargs)
    if all(map(_is_for_numpy, leaves)):
        args, options = structure.build(x.on_host() if type(x) is acc.Array else x for x in leaves)
        result = function(*args, **options)
        if (out := kwargs.get("out")) is None:
            return trees.map_leaves(_from_numpy, result)
        if type(out) is acc.Array:
            out.share_change()
        return out
    outer = ir.active.set(None)
    try:
        return acc._call.eager.call(function, (array, *args), kwargs)
    finally:
        ir.active.reset(outer)


def _update(function: Callable[..., Any], array: Any, /, *args: Any, **kwargs: Any) -> None:
    array.require_writable()
    _run(function, array, *args, **kwargs)
    if array.view.is_on_host:  # Otherwise the compiled call has done so.
        array.share_change()


def _is_operand(other: Any) -> bool:
    return type(other) is not acc.Tracer and (
        isinstance(other, _NUMPYS) or hasattr(other, "__dlpack__")
    )


def _binary(function: Callable[[Any, Any], Any], is_reflected: bool = False) -> Callable[..., Any]:
    def run(x: Operand, y: Operand) -> Any:
        return function(y, x) if is_reflected else function(x, y)

    return lambda self, other: _run(run, self, other) if _is_operand(other) else NotImplemented


def _operators(name: str) -> tuple[Callable[..., Any], ...]:
    function, update = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")

    def run(x: Operand, y: Operand) -> None:
        update(x, y)

    def in_place(self: Array, other: Any) -> Any:
        if not self.ndim or not _is_operand(other):
            return NotImplemented
        _update(run, self, other)
        return self

    return _binary(function), _binary(function, is_reflected=True), in_place


def _equality(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Anything else, such as a test's approximate value, is compared with NumPy's array."""
    compare = _binary(function)

    def method(self: Array, other: Any) -> Any:
        is_known = _is_operand(other) or type(other) is acc.Tracer
        return compare(self, other) if is_known else function(np.asarray(self), other)

    return method


def _calling(name: str, takes_operands: bool = False) -> Callable[..., Any]:
    def with_options(x: Operand, *args: Any, **kwargs: Any) -> Any:
        return getattr(x, name)(*args, **kwargs)

    def with_operands(x: Operand, *args: Operand, **kwargs: Any) -> Any:
        return getattr(x, name)(*args, **kwargs)

    return with_operands if takes_operands else with_options


def _method(name: str, takes_operands: bool = False, run: Any = _run) -> Callable[..., Any]:
    function = _calling(name, takes_operands)
    return lambda self, *args, **kwargs: run(function, self, *args, **kwargs)


def _viewing(function: Callable[..., Any], needs_dense: bool = False) -> Callable[..., Any]:
    """A method for which NumPy gives a view, or does so if the array is dense."""

    def assign(x: Operand, values: Operand, *args: Any, **kwargs: Any) -> None:
        function(x, *args, **kwargs)[...] = values

    def method(self: Array, *args: Any, **kwargs: Any) -> Any:
        part = _run(function, self, *args, **kwargs)
        is_undecided = needs_dense and (self.source or "F" in (*args, kwargs.get("order")))
        if type(part) is acc.Array and self.ndim:
            part.follow(
                self,
                lambda: _run(function, self, *args, **kwargs),
                None if is_undecided else lambda new: _update(assign, self, new, *args, **kwargs),
            )
        return part

    return method


def _subscript(x: Operand, key: Nest) -> Any:
    return x[key]


def _assign(x: Operand, key: Nest, values: Operand) -> None:
    x[key] = values


def _key(key: Any) -> tuple[Any, ...]:
    """A list in it is an array, and not a nest."""
    items = key if type(key) is tuple else (key,)
    return tuple(
        np.asarray(x, None if x else int) if type(x) in (list, tuple, range) else x for x in items
    )


class Source(NamedTuple):
    """Results are dense, so a view of one is a copy, and each passes its updates to the other."""

    take: Callable[[], Array]
    put: Callable[[Array], None] | None


class Operations:
    __slots__ = ("__weakref__", "parts", "source")

    source: Source | None
    parts: weakref.WeakValueDictionary[int, Any] | None

    def follow(
        self: Any, array: Array, take: Callable[[], Array], put: Callable[[Array], None] | None
    ) -> None:
        """Makes this a view of an array. With no `put` it is read-only."""
        self.source = Source(take, put if array.is_writable else None)
        array.parts = weakref.WeakValueDictionary() if array.parts is None else array.parts
        array.parts[id(self)] = self

    @property
    def is_writable(self) -> bool:
        return self.source is None or self.source.put is not None

    def require_writable(self) -> None:
        if not self.is_writable:
            raise ValueError(
                "this view of a result is read-only; update a copy, made with x.copy()"
            )

    def share_change(self: Any) -> None:
        """Passes an update up to the array that owns the elements, and from there to all views."""
        if self.source:
            self.source.put(self)
        else:
            self._refresh_parts()

    def _refresh_parts(self) -> None:
        for part in list(self.parts.values()) if self.parts else ():
            part.write(part.source.take())
            part._refresh_parts()

    def __getitem__(self: Any, key: Any) -> Any:
        key = _key(key)
        part = _run(_subscript, self, key)
        is_copy = any(getattr(item, "ndim", 0) or type(item) is bool for item in key)
        if type(part) is acc.Array and part.ndim and not is_copy:
            take = lambda: _run(_subscript, self, key)  # noqa: E731
            part.follow(self, take, lambda new: _update(_assign, self, key, new))
        return part

    def __setitem__(self, key: Any, values: Operand) -> None:
        _update(_assign, self, _key(key), values)

    def __len__(self: Any) -> int:
        if not self.ndim:
            raise TypeError("a scalar has no len()")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, item: Any) -> bool:
        return bool(np.any(self == item))

    def __divmod__(self: Any, other: Operand) -> tuple[Any, Any]:
        return self // other, self % other

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        from acc.numpy.routines.types import namespace

        return namespace(api_version)

    def to_device(self: Any, device: Any, /, *, stream: Any = None) -> Any:
        if device is None or device == self.device:
            return self
        return acc.asarray(acc.Array.of(self.on_host()), device=device)

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floordiv")
    __mod__, __rmod__, __imod__ = _operators("mod")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("and")
    __or__, __ror__, __ior__ = _operators("or")
    __xor__, __rxor__, __ixor__ = _operators("xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("lshift")
    __rshift__, __rrshift__, __irshift__ = _operators("rshift")
    __eq__, __ne__ = _equality(operator.eq), _equality(operator.ne)
    __lt__, __le__ = _binary(operator.lt), _binary(operator.le)
    __gt__, __ge__ = _binary(operator.gt), _binary(operator.ge)
    __neg__, __pos__ = _method("__neg__"), _method("__pos__")
    __abs__, __invert__ = _method("__abs__"), _method("__invert__")

    sum, prod, mean, var, std = map(_method, ("sum", "prod", "mean", "var", "std"))
    min, max, argmin, argmax = map(_method, ("min", "max", "argmin", "argmax"))
    all, any, cumsum, cumprod = map(_method, ("all", "any", "cumsum", "cumprod"))
    argsort, argpartition, nonzero = map(_method, ("argsort", "argpartition", "nonzero"))
    astype, copy, flatten = map(_method, ("astype", "copy", "flatten"))
    round, trace, conj, conjugate = map(_method, ("round", "trace", "conj", "conjugate"))
    take, repeat, choose, compress = map(_method, ("take", "repeat", "choose", "compress"))
    clip, dot, searchsorted = (_method(name, True) for name in ("clip", "dot", "searchsorted"))
    sort, partition = _method("sort", run=_update), _method("partition", run=_update)
    fill, put = _method("fill", True, _update), _method("put", True, _update)

    reshape, ravel = _viewing(_calling("reshape"), True), _viewing(_calling("ravel"), True)
    transpose, swapaxes = _viewing(_calling("transpose")), _viewing(_calling("swapaxes"))
    squeeze, diagonal = _viewing(_calling("squeeze")), _viewing(_calling("diagonal"))
    T, mT = property(_viewing(lambda x: x.T)), property(_viewing(lambda x: x.mT))  # noqa: N815
    real, imag = property(_viewing(lambda x: x.real)), property(_viewing(lambda x: x.imag))
