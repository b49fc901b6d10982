"""Other libraries' arrays as the inputs of a call."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from acc import _native
from acc.array import Array, is_aligned, view_of_numpy
from acc.locations import located

from . import devices
from .devices import HOST, Stream

_DLPACK_GPUS = (2, 13)
_SYMBOLS: dict[str, type[int | float]] = {"SymInt": int, "SymFloat": float}
_ANY_EXTENT = 2


def is_array(candidate: Any) -> bool:
    return hasattr(candidate, "__dlpack__")


def device_of(leaf: Any) -> int:
    if isinstance(leaf, np.ndarray) or not is_array(leaf):
        return HOST
    if devices.library_of(leaf) == "torch":
        return int(leaf.device.index) if leaf.is_cuda else HOST
    kind, ordinal = leaf.__dlpack_device__()
    return int(ordinal) if kind in _DLPACK_GPUS else HOST


def is_immutable(array: Any) -> bool:
    return type(array).__module__.partition(".")[0] in ("jax", "jaxlib")


def framework_of(inputs: Sequence[Any]) -> str:
    """The library whose arrays a call returns: "torch", "jax" or "cupy", or "" for acc's own."""
    libraries = (devices.library_of(x) or "jax" * is_immutable(x) for x in inputs)
    return next(filter(None, libraries), "")


CONVERSIONS = {"cupy": Array.__cupy_get_ndarray__}
"""For the libraries that take over acc's memory. PyTorch and JAX provide their own."""


def target_for(inputs: Sequence[Any], target: str) -> str:
    """PyTorch and JAX compute where the arrays are, so "auto" keeps theirs on the host."""
    is_placed = target == "auto" and framework_of(inputs) in ("torch", "jax")
    return "cpu" if is_placed and all(device_of(x) == HOST for x in inputs) else target


def stands_for_number(leaf: Any) -> type[int | float] | None:
    """The class of the Python number for which PyTorch or JAX has put this in, while tracing."""
    if devices.library_of(leaf) == "torch":
        return _SYMBOLS.get(type(leaf).__name__)
    is_weak = is_immutable(leaf) and getattr(leaf, "weak_type", False) and not leaf.ndim
    return {"i": int, "f": float}.get(leaf.dtype.kind) if is_weak else None


def example_number(n: Any) -> int:
    """An integer that PyTorch keeps symbolic has the value that it had in the call being traced."""
    hint = n.node.hint if hasattr(n, "node") else n
    return _ANY_EXTENT if hint is None else int(hint)


def example_shape(array: Any) -> tuple[int, ...]:
    return tuple([n if type(n) is int else example_number(n) for n in array.shape])


def is_dense(array: Any, library: str) -> bool:
    """Of PyTorch's or CuPy's. An extent that depends on data may leave that open."""
    if library == "cupy":
        return bool(array.flags.c_contiguous)
    if type(array).__name__ in ("FakeTensor", "FunctionalTensor"):
        return bool(sys.modules["torch"]._prims_common.is_contiguous_or_false(array))
    return bool(array.is_contiguous())


def reason_to_copy(leaf: Any) -> str | None:
    """Why an input is copied before a call, if it is. Any other is read where it lies."""
    if devices.library_of(leaf) == "torch" and is_array(leaf):
        if leaf.is_neg() or leaf.is_conj():
            return "PyTorch has yet to negate or conjugate it"
        return "it is not aligned" if leaf.data_ptr() % leaf.element_size() else None
    if not isinstance(leaf, np.ndarray):
        return None
    if not leaf.dtype.isnative:
        return "its bytes are swapped"
    return None if is_aligned(np.asarray(leaf)) else "it is not aligned"


def borrow(array: Any, stream: Stream | None) -> _native.View:
    """Without a stream, the view is not ordered after the library's work."""
    library, device = devices.library_of(array), device_of(array)
    # DLPack calls the default stream 1.
    options = {} if device == HOST else {"stream": (stream.handle or 1) if stream else -1}
    with devices.selecting(library, device):
        if library == "torch":
            array = array.detach().clone() if reason_to_copy(array) else array.detach()
        try:
            capsule = array.__dlpack__(max_version=(1, 0), **options)
        except TypeError:
            capsule = array.__dlpack__(**options)
    return _native.from_capsule(capsule)


def _adopt(leaf: Any, context: _native.Context, stream: Stream) -> Any:
    """A Python number or a view, which is ready for work on the stream."""
    if type(leaf) is int and not -(2**63) <= leaf < 2**63:
        raise located(OverflowError, f"the Python integer {leaf} is out of bounds for int64")
    if type(leaf) in (int, float):
        return leaf
    if isinstance(leaf, np.ndarray | np.generic):
        return view_of_numpy(np.asarray(leaf))
    if isinstance(leaf, Array):
        if not leaf.view.is_on_host and leaf.view.context is not context:
            return view_of_numpy(np.asarray(leaf))
        leaf.order_before(stream)
        return leaf.view
    return leaf if type(leaf) is _native.View else borrow(leaf, stream)


class Inputs(NamedTuple):
    arguments: _native.Arguments
    context: _native.Context
    stream: Stream
    must_outlive_call: bool
    """Whether an owner might reuse an array's memory without regard to the stream."""

    def run(self, program: _native.Program) -> list[_native.View]:
        views = program.run(self.arguments)
        self.release()
        if self.stream.owner is not None:
            for view in views:
                view.keep = {self.stream.owner}
        return views

    def release(self) -> None:
        """After a run, waits for as long as the owners of the inputs need."""
        if self.must_outlive_call:
            self.context.record(self.stream.handle).wait()


def _prepare_beside_torch(leaves: Sequence[Any], target: str) -> Inputs | None:
    """PyTorch's tensors describe themselves and their stream in C, which is much quicker."""
    if not any(devices.library_of(leaf) == "torch" for leaf in leaves):
        return None
    views = [leaf.view if type(leaf) is Array else leaf for leaf in leaves]
    arguments = _native.describe(tuple(views))
    if arguments is None:
        return None
    if arguments.device == HOST and target == "cpu":
        return Inputs(arguments, devices.context(target), Stream(), must_outlive_call=False)
    if not any(getattr(leaf, "is_cuda", False) for leaf in leaves):
        return None
    context, stream = devices.context(target, arguments.device), Stream(arguments.stream)
    for view in views:
        if type(view) is _native.View:
            if not view.is_on_host and view.context is not context:
                return None
            Array(view).order_before(stream)
    return Inputs(arguments, context, stream, must_outlive_call=False)


def prepare(leaves: Sequence[Any], target: str) -> Inputs:
    if inputs := _prepare_beside_torch(leaves, target):
        return inputs
    homes = [leaf.device if type(leaf) is _native.View else device_of(leaf) for leaf in leaves]
    gpus = set(homes) - {HOST}
    if len(gpus) > 1:
        raise located(ValueError, f"the arguments are on several GPUs: {sorted(gpus)}")
    device = max(gpus, default=HOST)
    context = devices.context(target, device)
    lent = [x for x, at in zip(leaves, homes, strict=True) if at != HOST and type(x) is not Array]
    is_gpu = devices.TARGETS[context.target] == "cuda"
    owners = leaves if framework_of(leaves) == "torch" else lent
    stream = devices.current_stream(owners, context.ordinal) if is_gpu else Stream()
    arguments = _native.describe(tuple([_adopt(leaf, context, stream) for leaf in leaves]))
    assert arguments is not None
    arguments.stream = stream.handle
    libraries = {devices.library_of(x) for x in lent}
    must_outlive = ("" in libraries or len(libraries) > 1) and not stream.is_capturing
    return Inputs(arguments, context, stream, must_outlive)
