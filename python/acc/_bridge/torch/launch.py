"""Running a program in memory from PyTorch's allocator, on its current stream."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch._prims_common import make_contiguous_strides_for

from acc import _native, dtypes
from acc._bridge import shapes
from acc._bridge.computations import Computation
from acc._call import devices, interop, memory
from acc.array import Array

DTYPES = {of: getattr(torch, dtypes.name(of)) for of in dtypes.DTYPES}


def device_of(arguments: _native.Arguments) -> torch.device:
    is_host = arguments.device == devices.HOST
    return torch.device("cpu") if is_host else torch.device("cuda", arguments.device)


def as_tensor(array: Any) -> torch.Tensor:
    """A copy of another library's array."""
    if type(array) is _native.View and array.is_on_host:
        array = memory.copy_to_numpy(array)
    if isinstance(array, np.ndarray | np.generic):
        copy = np.array(array, dtypes.as_dtype(array.dtype), order="C")
        if copy.dtype == dtypes.bfloat16:
            return torch.from_numpy(copy.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(copy)
    return torch.from_dlpack(array).clone()


def describe(inputs: tuple[Any, ...]) -> _native.Arguments:
    """Of tensors and Python numbers."""
    arguments = _native.describe(inputs)
    return arguments or interop.prepare(inputs, "auto").arguments


def launch(program: _native.Program, inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> None:
    """Fills dense tensors with the results. Autograd sees nothing of it."""
    program.run_into(describe(inputs), outputs)


def _take(view: _native.View, holder: Any, device: torch.device) -> torch.Tensor:
    if holder is None:
        return torch.from_dlpack(Array(view)).to(device, copy=True)
    # The function for a single handle would leak it.
    (block,) = torch._C._aoti.alloc_tensors_by_stealing_from_void_ptrs([holder])
    empty = torch.empty(0, dtype=DTYPES[dtypes.DTYPES[view.dtype]], device=device)
    return empty.set_(block.untyped_storage(), 0, view.shape)


def run_unsized(program: _native.Program, arguments: _native.Arguments) -> tuple[Any, ...]:
    """For results whose shapes are known only afterwards."""
    device = device_of(arguments)
    return tuple(_take(*each, device) for each in program.run_in_torch_pool(arguments))


def allocator(shape: shapes.Shape, dtype: torch.dtype, device: torch.device) -> Callable[[], Any]:
    """Inductor's functions take a third of `torch.empty`'s time, but only the current device."""
    if device.type == "cuda" and torch.cuda.device_count() > 1:
        return functools.partial(torch.empty, shape, dtype=dtype, device=device)
    empty = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}")
    return functools.partial(empty, shape, make_contiguous_strides_for(shape), dtype)


class Launcher:
    """Runs a computation on inputs of one set of extents and one device."""

    def __init__(
        self, computation: Computation, context: _native.Context, arguments: _native.Arguments
    ) -> None:
        self._computation = computation
        self._program = computation.program(context, arguments.extents)
        self._allocators = self._plan(arguments, ())
        """None unless the shapes follow from the extents alone."""
        self._last: tuple[Any, list[Any] | None] = None, None
        """Otherwise, the Python numbers of the last call, and the plan for those."""

    def _plan(self, arguments: _native.Arguments, inputs: Sequence[Any]) -> list[Any] | None:
        """If there is an error, the program will name it."""
        with contextlib.suppress(ArithmeticError, ValueError, RecursionError):
            found, device = (
                self._computation.shapes(arguments.extents, inputs),
                device_of(arguments),
            )
            if shapes.are_known(found):
                pairs = zip(found, self._computation.dtypes, strict=True)
                return [allocator(shape, DTYPES[of], device) for shape, of in pairs]
        return None

    def run(self, arguments: _native.Arguments, inputs: Sequence[Any]) -> tuple[Any, ...]:
        if (allocators := self._allocators) is None:
            numbers = [x for x in inputs if type(x) in (int, float)]
            if (last := self._last)[0] != numbers:
                last = self._last = numbers, self._plan(arguments, inputs)
            allocators = last[1]
        if allocators is None:
            return run_unsized(self._program, arguments)
        outputs = (*map(operator.call, allocators),)
        self._program.run_into(arguments, outputs)
        return outputs
