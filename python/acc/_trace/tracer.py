"""What a function under `jit` sees in place of its arrays and numbers.

Every operator and method here is another spelling of a function of the package.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

import acc
from acc import dtypes
from acc.dtypes import DType, Type
from acc.locations import TraceError, is_ours, located, operator_at

from . import ir
from .ranges import Range

if TYPE_CHECKING:
    from .places import Owner, View

Extent: TypeAlias = "int | Tracer"
Shape: TypeAlias = "tuple[Extent, ...]"
Operand: TypeAlias = Any
"""A tracer, a Python number, or an array that the function captures."""
Nest: TypeAlias = Any
"""An operand, or tuples, lists and dicts of them."""


def _method(function: str) -> Callable[..., Tracer]:
    def method(self: Tracer, *arguments: Any, **keywords: Any) -> Any:
        return getattr(acc, function)(self, *arguments, **keywords)

    method.__doc__ = f"See `acc.{function}`."
    return method


def _operators(function: str) -> tuple[Callable[..., Tracer], ...]:
    def forward(self: Tracer, other: Operand) -> Any:
        return getattr(acc, function)(self, other)

    def reflected(self: Tracer, other: Operand) -> Any:
        # Python comes here for `other += self` too, if the other's library declines.
        if str(operator_at(sys._getframe(1))).endswith("="):
            return acc.numpy.updates.in_foreign_place(getattr(acc, function), other, self)
        return getattr(acc, function)(other, self)

    def in_place(self: Tracer, other: Operand) -> Tracer:
        return acc.numpy.updates.in_place(getattr(acc, function), self, other)

    return forward, reflected, in_place


def _refusal(problem: str, advice: str) -> Callable[..., NoReturn]:
    def refuse(self: Tracer, *arguments: Any, **keywords: Any) -> NoReturn:
        self.require_in_scope()
        raise located(TraceError, f"{problem}; {advice}")

    return refuse


def _is_users_question(frame: FrameType) -> bool:
    """Other libraries must see a tracer for what it is, to leave their operators to it."""
    if is_ours(frame.f_code):
        return False
    library = str(frame.f_globals.get("__name__")).partition(".")[0]
    return not operator_at(frame) and library not in ("jax", "torch", "cupy")


class Tracer:
    """An array or a scalar whose value is known only when the compiled function runs.

    A value of rank 0 is either an MLIR scalar or a tensor, which stays on the device. Users
    cannot tell the two apart.
    """

    __slots__ = (
        *("_name", "bounds", "extents", "is_natural", "is_ordered", "is_tensor"),
        *("place", "region", "sources", "type"),
    )

    def __init__(self, name: str, of: Type, shape: Shape | None, region: ir.Region) -> None:
        self._name = name
        self.type = of
        self.extents: Shape = shape or ()
        self.is_tensor = shape is not None
        self.region = region
        self.is_natural = dtypes.kind(of) == "u"
        """Whether it is known not to be negative, so that as a subscript it needs no wrapping."""
        self.bounds: Range | None = None
        self.sources: frozenset[str | int] = frozenset([name])
        """Of an extent, those that were broadcast together to give it."""
        self.place: Owner | View | None = None
        """Where its elements are, once that matters."""
        self.is_ordered = True
        """Whether NumPy would surely lay out its axes in row-major order."""

    @property
    def name(self) -> str:
        """The SSA value, which must be in scope."""
        if self.place is not None:
            self.place.refresh(self)
        self.require_in_scope()
        return self._name

    def require_in_scope(self) -> None:
        if not self.region.is_open:
            raise located(
                TraceError,
                "a traced value is used outside the function that made it; return it instead",
            )

    def assume(self, other: Tracer) -> None:
        """Takes on the value of another array of its type and shape."""
        self._name, self.region, self.is_tensor = other.name, other.region, other.is_tensor

    @property
    def python_type(self) -> Any:
        """The class of what it stands for."""
        if self.ndim or self.place is not None:
            return np.ndarray
        if dtypes.is_weak(self.type):
            return self.type
        return bool if self.bounds and dtypes.kind(self.type) == "b" else self.dtype.type

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """So that a user's `isinstance` takes the branch that it would without `jit`."""
        return self.python_type if _is_users_question(sys._getframe(1)) else Tracer

    @property
    def shape(self) -> Shape:
        return self.extents

    @property
    def mlir_type(self) -> str:
        return spell_type(self.type, self.ndim if self.is_tensor else None)

    @property
    def dtype(self) -> DType:
        return dtypes.strengthen(self.type)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Extent:
        return count_elements(self.shape)

    @property
    def T(self) -> Tracer:  # noqa: N802
        return acc.transpose(self)

    @property
    def at(self) -> acc.indexing.Updater:
        """`xs.at[i].set(v)`, `.add(v)` and their kin give an updated copy."""
        return acc.indexing.Updater(self)

    def __repr__(self) -> str:
        extents = ", ".join(str(n) if isinstance(n, int) else "?" for n in self.shape)
        return f"Tracer({dtypes.name(self.type)}[{extents}])"

    def __str__(self) -> str:
        if self.region.is_open and not self.ndim and dtypes.kind(self.type) != "f":
            message = "a traced integer has no text to make a key or a name of"
            raise located(TraceError, f"{message}; use static_argnames, or repr to print it")
        return repr(self)

    def __getitem__(self, key: Any) -> Tracer:
        return acc.indexing.subscript(self, key)

    def __setitem__(self, key: Any, values: Operand) -> None:
        acc.indexing.assign(self, key, values)

    def __iter__(self) -> Iterator[Tracer]:
        if not self.shape or not isinstance(self.shape[0], int):
            raise located(
                TraceError,
                "Python cannot iterate over a traced value; use acc.map, acc.fold or acc.fori_loop",
            )
        return (self[i] for i in range(self.shape[0]))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        function = getattr(acc, ufunc.__name__, None)
        if function is None or method != "__call__" or options.keys() - {"out"}:
            message = f"numpy.{ufunc.__name__} cannot be traced this way; use acc's functions"
            raise located(TraceError, message)
        return function(*acc.numpy.elementwise.as_numpy(*operands), **options)

    def __divmod__(self, other: Operand) -> tuple[Tracer, Tracer]:
        return self // other, self % other

    def fill(self, value: Operand) -> None:
        self[...] = acc._trace.values.scalar(value) if isinstance(value, Tracer) else value

    def flatten(self) -> Tracer:
        return acc.ravel(self.copy()).copy()

    def copy(self) -> Tracer:
        """In row-major order, unlike `acc.copy`."""
        result = self.__copy__()
        result.is_ordered = acc._trace.places.owner_of(result).is_dense = True
        return result

    def __copy__(self, memo: Any = None) -> Tracer:
        return acc.copy(self) if self.place else acc._trace.places.copy(self)

    __deepcopy__ = __copy__

    def reshape(self, *shape: Any) -> Tracer:
        return acc.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Tracer:
        return acc.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__: Callable[..., Any] = _method("equal")
    __ne__: Callable[..., Any] = _method("not_equal")
    __neg__, __pos__ = _method("negative"), _method("positive")
    __abs__, __invert__ = _method("absolute"), _method("invert")

    astype, view, clip = _method("astype"), _method("view"), _method("clip")
    ravel, squeeze = _method("ravel"), _method("squeeze")
    sum, prod, mean = _method("sum"), _method("prod"), _method("mean")
    var, std = _method("var"), _method("std")
    min, max, all, any = _method("min"), _method("max"), _method("all"), _method("any")
    argmin, argmax, argsort = _method("argmin"), _method("argmax"), _method("argsort")
    cumsum, cumprod = _method("cumsum"), _method("cumprod")
    take, repeat = _method("take"), _method("repeat")

    __bool__ = _refusal(
        "Python cannot branch on a traced value",
        "use acc.where or acc.cond for `if`, acc.while_loop for `while`, & | ~ for `and`, `or` and"
        " `not`, and acc.minimum and acc.maximum for `min` and `max`",
    )
    __index__ = __int__ = __float__ = __round__ = _refusal(
        "a traced value is not a Python number",
        "use astype to convert it, acc's functions for math's, acc.fori_loop for `range`,"
        " acc.asarray(table)[i] to index with it, or static_argnames to make it a constant",
    )
    __array__ = _refusal(
        "NumPy cannot take a traced value",
        "use acc's functions, and acc.asarray(table)[i] to index a captured array",
    )
    __len__ = _refusal("len() cannot give a traced extent", "use x.shape[0]")


def spell_type(of: Type, rank: int | None) -> str:
    """A scalar's type if there is no rank, else a tensor's."""
    return dtypes.spell(of) if rank is None else f"tensor<{'?x' * rank}{dtypes.spell(of)}>"


def count_elements(shape: Shape) -> Extent:
    factors: list[Any] = [n for n in shape if not is_static(n, 1)]
    count: Extent = math.prod(factors[1:], start=factors[0]) if factors else 1
    return count


def is_static(extent: Any, value: int) -> bool:
    """Whether an extent is known, while tracing, to have this value."""
    return isinstance(extent, int) and extent == value


def same_extent(first: Extent, second: Extent) -> bool:
    return first is second or (isinstance(second, int) and is_static(first, second))


def same_shape(first: Shape, second: Shape) -> bool:
    return len(first) == len(second) and all(map(same_extent, first, second))
