"""What a function under `jit` sees in place of its arrays and numbers.

Every operator and method here is another spelling of a function of the package.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Hashable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import numpy as np

import acc
from acc import columns, dtypes
from acc.dtypes import DType, Type
from acc.locations import TraceError, is_ours, located, operator_at

from . import ir
from .methods import Methods
from .ranges import Range

if TYPE_CHECKING:
    from .places import Owner, View

Extent: TypeAlias = "int | Tracer"
Shape: TypeAlias = "tuple[Extent, ...]"
Operand: TypeAlias = Any
"""A tracer, a Python number, or an array that the function captures."""
Nest: TypeAlias = Any
"""An operand, or tuples, lists and dicts of them."""

_NO_BRANCH = (
    "Python cannot branch on a traced value in a library, a generator, a comprehension's filter, or"
    " a function whose source is not in a file; use acc.where, acc.cond or acc.while_loop"
)
_NO_NUMBER = (
    "a value that depends on data is not a Python number; use arrays in place of lists, and `range`"
    " only in the head of a `for`, in a function whose source is in a file"
)
_NO_ARRAY = (
    "NumPy cannot make an array of its own from a traced value; use acc.asarray, as in"
    " acc.asarray(table)[i] to index a captured array"
)
_NO_TEXT = (
    "a traced integer has no text to make a key or a name of; use static_argnames, or repr to"
    " print it"
)
_NO_FORMAT = (
    "a value that depends on data is not a Python number yet; return it, and format it then"
)
_NO_KEY = "a traced value cannot be a key of a dict or a set; use static_argnames"
_NO_LENGTH = "len() cannot give an extent that depends on data; use x.shape[0]"
_NO_ITERATION = (
    "Python cannot iterate over a traced scalar, or over an extent that depends on data; use"
    " acc.map, acc.fold or acc.fori_loop"
)


class Shifted(NamedTuple):
    """An integer as `base + offset`, or as the greater of that and 0."""

    base: Tracer
    offset: int
    is_clamped: bool = False


def _method(function: str) -> Callable[..., Tracer]:
    def method(self: Tracer, *arguments: Any, **keywords: Any) -> Any:
        return getattr(acc, function)(self, *arguments, **keywords)

    method.__doc__ = f"See `acc.{function}`."
    return method


def _operators(function: str) -> tuple[Callable[..., Tracer], ...]:
    def forward(self: Tracer, other: Operand) -> Any:
        if function == "multiply" and _repeats(self, other):
            return other * operator.index(self)
        return getattr(acc, function)(self, other)

    def reflected(self: Tracer, other: Operand) -> Any:
        if function == "multiply" and _repeats(self, other):
            return NotImplemented
        # Python comes here for `other += self` too, if the other's library declines.
        if str(operator_at(sys._getframe(1))).endswith("="):
            return acc.numpy.updates.in_foreign_place(getattr(acc, function), other, self)
        return getattr(acc, function)(other, self)

    def in_place(self: Tracer, other: Operand) -> Tracer:
        return acc.numpy.updates.in_place(getattr(acc, function), self, other)

    return forward, reflected, in_place


def _repeats(count: Tracer, other: Any) -> bool:
    """Whether their product is Python's, as in `[0] * n`."""
    return count.type is int and isinstance(other, list | tuple | str)


def _as_number(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *arguments: function(self.require_number(_NO_NUMBER), *arguments)


def _as_integer(rounding: str) -> Callable[[Tracer], int]:
    """The trace is then kept wherever the rounded number is the same."""

    def method(self: Tracer) -> int:
        is_float = dtypes.kind(self.type) == "f" and not self.is_tensor
        return int((getattr(acc, rounding)(self) if is_float else self).require_number(_NO_NUMBER))

    return method


def _is_users_question(frame: FrameType) -> bool:
    """Other libraries must see a tracer for what it is, to leave their operators to it."""
    if is_ours(frame.f_code):
        return False
    library = str(frame.f_globals.get("__name__")).partition(".")[0]
    return not operator_at(frame) and library not in ("jax", "torch", "cupy")


class Tracer(Methods):
    """An array or a scalar whose value is known only when the compiled function runs.

    A value of rank 0 is either an MLIR scalar or a tensor, which stays on the device. Users
    cannot tell the two apart. A scalar that follows from the extents of the inputs can also become
    a Python number; see `conditions`.
    """

    __slots__ = (
        *("_answer", "_value", "as_python", "bounds", "extents", "is_natural", "is_ordered"),
        *("is_tensor", "labels", "place", "region", "shifted", "sources", "type"),
    )

    def __init__(self, value: ir.Value, of: Type, shape: Shape | None, region: ir.Region) -> None:
        self._value = value
        self._answer: Any = None
        """The number that Python has been given for it."""
        self.type = of
        self.extents: Shape = shape or ()
        self.is_tensor = shape is not None
        self.region = region
        self.is_natural = dtypes.kind(of) == "u"
        """Whether it is known not to be negative, so that as a subscript it needs no wrapping."""
        self.bounds: Range | None = None
        self.as_python: Range | None = None
        """Set if it is one of these Python integers on some path; see `mixed`."""
        self.shifted: Shifted | None = None
        self.sources: frozenset[ir.Value | int] | None = None
        """Of an extent, those that were broadcast together to give it."""
        self.place: Owner | View | None = None
        """Where its elements are, once that matters."""
        self.labels: Hashable = None
        """Set if it stands for a column of pandas."""
        self.is_ordered = True
        """Whether NumPy would surely lay out its axes in row-major order."""

    @property
    def value(self) -> ir.Value:
        """The SSA value, which must be in scope."""
        if self.place is not None:
            self.place.refresh(self)
        self.require_in_scope()
        return self._value

    def require_in_scope(self) -> None:
        if not self.region.is_open:
            raise located(
                TraceError,
                "a traced value is used outside the function that made it; return it instead",
            )

    def assume(self, other: Tracer) -> None:
        """Takes on the value of another array of its type and shape."""
        self._value, self.region, self.is_tensor = other.value, other.region, other.is_tensor

    def number(self, with_arguments: bool = False) -> Any:
        """What it is in the call at hand, to which that ties the trace. None if it is data."""
        if self.is_tensor:
            return None
        value = self.value
        number = ir.current().conditions.decide(value, with_arguments)
        if number is not None:
            number = number % 2**64 if dtypes.kind(self.type) == "u" else number
            number = self._answer = (self.dtype.type if self.place else self.python_type)(number)
        return number

    def require_number(self, refusal: str) -> Any:
        self.require_in_scope()
        if (number := acc._trace.knowledge.value_of(self)) is None:
            raise located(TraceError, refusal)
        return number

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
    def __torch_function__(self) -> None:
        """A module takes a buffer only if it has this. Only one that is written back may."""
        is_modules = sys._getframe(1).f_globals.get("__name__") == "torch.nn.modules.module"
        if not (is_modules and (trace := ir.active.get()) and trace.has_opened_objects):
            raise AttributeError("__torch_function__")

    @property
    def shape(self) -> Shape:
        # einops keeps what it computes from a shape in a cache, which outlives the trace.
        if "einops" in sys.modules and sys._getframe(1).f_globals.get("__package__") == "einops":
            return tuple(map(int, self.extents))
        return self.extents

    @shape.setter
    def shape(self, shape: Any) -> None:
        acc._trace.places.become(self, lambda old: acc.reshape(old, shape))

    @property
    def dtype(self) -> DType:
        return dtypes.strengthen(self.type)

    @property
    def ndim(self) -> int:
        return len(self.extents)

    @property
    def size(self) -> Extent:
        return acc._trace.integers.size(self.shape)

    @property
    def at(self) -> acc.numpy.indexing.Updater:
        """`xs.at[i].set(v)`, `.add(v)` and their kin give an updated copy."""
        return acc.numpy.indexing.Updater(self)

    def _shown(self) -> Any:
        """What it stands for, if that does not depend on data."""
        return acc._trace.knowledge.value_of(self) if self.region.is_open else self._answer

    def __repr__(self) -> str:
        if (number := self._shown()) is not None:
            return repr(number)
        extents = ", ".join(str(n) if isinstance(n, int) else "?" for n in self.shape)
        return f"Tracer({dtypes.name(self.type)}[{extents}])"

    def __str__(self) -> str:
        return format(self)

    def __format__(self, specification: str) -> str:
        if (number := self._shown()) is not None:
            return format(number, specification)
        if self.region.is_open and not self.ndim and dtypes.kind(self.type) not in "fc":
            raise located(TraceError, _NO_TEXT)
        if specification:
            raise located(TraceError, _NO_FORMAT)
        return repr(self)

    def __hash__(self) -> int:
        return hash(self.require_number(_NO_KEY) if self._answer is None else self._answer)

    def _is_unlike(self, other: object) -> bool:
        """As in `x.shape[0] in (None, 3)`."""
        return not self.ndim and (other is None or type(other) is str)

    def __eq__(self, other: object) -> Any:
        if self._is_unlike(other):
            return False
        # A dict may keep an extent as its key after the trace has ended.
        left, right = (
            x._answer if type(x) is Tracer and x._answer is not None and not x.region.is_open else x
            for x in (self, other)
        )
        is_traced = type(left) is Tracer or type(right) is Tracer
        return acc.equal(left, right) if is_traced else left == right

    def __ne__(self, other: object) -> Any:
        return self._is_unlike(other) or acc.not_equal(self, other)

    def __bool__(self) -> bool:
        is_test = self.is_tensor or dtypes.kind(self.type) == "b"
        return bool((self if is_test else self != 0).require_number(_NO_BRANCH))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.require_number(_NO_ARRAY), dtype)

    def _length(self, refusal: str) -> int:
        self.require_in_scope()
        n = self.shape[0]
        return n if isinstance(n, int) else int(n.require_number(refusal))

    def __len__(self) -> int:
        if not self.ndim:
            raise located(TypeError, "a scalar has no len()")
        return self._length(_NO_LENGTH)

    def __getitem__(self, key: Any) -> Tracer:
        if self.labels is not None and not is_ours(sys._getframe(1).f_code):
            return cast(Tracer, columns.subscript(self, key))
        return acc.numpy.indexing.subscript(self, key)

    def __setitem__(self, key: Any, values: Operand) -> None:
        acc.numpy.indexing.assign(self, key, values)

    def __iter__(self) -> Iterator[Tracer]:
        if not self.ndim:
            raise located(TraceError, _NO_ITERATION)
        return (self[i] for i in range(self._length(_NO_ITERATION)))

    def __contains__(self, item: Operand) -> bool:
        return bool((self == item).any())

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return acc.numpy.protocols.dispatch.call_ufunc(ufunc, method, *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return acc.numpy.protocols.dispatch.call(function, *args, **kwargs)

    def __divmod__(self, other: Operand) -> tuple[Tracer, Tracer]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[Tracer, Tracer]:
        return other // self, other % self

    def fill(self, value: Operand) -> None:
        self[...] = acc._trace.values.scalar(value) if isinstance(value, Tracer) else value

    def copy(self, order: str = "C") -> Tracer:
        """In row-major order, unlike `acc.copy`."""
        result = self.__copy__()
        is_ordered = order == "C" or (order != "F" and self.is_ordered) or self.ndim < 2
        result.is_ordered = acc._trace.places.owner_of(result).is_dense = is_ordered
        return result

    def __copy__(self, memo: Any = None) -> Tracer:
        return acc.copy(self) if self.place else acc._trace.places.copy(self)

    __deepcopy__ = __copy__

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
    __neg__, __pos__ = _method("negative"), _method("positive")
    __abs__, __invert__ = _method("absolute"), _method("invert")

    __index__, __float__ = _as_number(operator.index), _as_number(float)
    __round__, bit_length = _as_number(round), _as_number(int.bit_length)
    __int__ = __trunc__ = _as_integer("trunc")
    __floor__, __ceil__ = _as_integer("floor"), _as_integer("ceil")


def is_static(extent: Any, value: int) -> bool:
    """Whether an extent is known, while tracing, to have this value."""
    return type(extent) is not Tracer and isinstance(extent, int) and extent == value


def same_extent(first: Extent, second: Extent) -> bool:
    return first is second or (isinstance(second, int) and is_static(first, second))
