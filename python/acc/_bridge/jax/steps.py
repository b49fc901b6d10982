"""A computation as JAX sees it: a function of arrays alone, whose types JAX may have narrowed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from acc import _native, dtypes
from acc._bridge import shapes
from acc._bridge.computations import Computation, Positions
from acc._call import memory
from acc.array import Array


def _as_operand(array: Any) -> Any:
    """JAX would wrap the integers that its 32 bits cannot hold."""
    if isinstance(array, np.ndarray):
        array = np.asarray(array, dtypes.as_dtype(array.dtype))
        narrow = jax.dtypes.canonicalize_dtype(array.dtype)
        if array.dtype.kind in "iu" and (array.astype(narrow) != array).any():
            raise OverflowError(f"an array has integers beyond {narrow}; set jax_enable_x64")
    return jnp.asarray(array)


def _on_host(x: Any) -> Any:
    if type(x) is _native.View:
        return memory.copy_to_numpy(x)
    return np.asarray(x) if type(x) is Array and x.view.is_on_host else x


def _is_number(x: Any) -> bool:
    return type(x) in (int, float) or (isinstance(x, np.ndarray | np.generic) and not x.ndim)


@dataclass(frozen=True)
class Step:
    """The parameter of the primitive."""

    computation: Computation
    numbers: Sequence[Any] = field(compare=False)
    """For each input of the computation, a number from the host, or None if JAX has it."""
    spelling: str
    """Of those, since numbers may be equal and yet differ."""
    derivative: tuple[Computation, Positions, Positions] | None = None
    """The arguments of the pull-back, if the computation is a push-forward."""

    @classmethod
    def of(
        cls, computation: Computation, given: Sequence[Any], derivative: Any = None
    ) -> tuple[Step, list[Any]]:
        """Also gives its operands."""
        inputs = [*map(_on_host, given)]
        numbers = [
            (x[()] if type(x) is np.ndarray else x) if _is_number(x) else None for x in inputs
        ]
        operands = [_as_operand(x) for x, n in zip(inputs, numbers, strict=True) if n is None]
        return cls(computation, numbers, repr(numbers), derivative), operands

    def __repr__(self) -> str:
        return str(self.computation.traced.trace.location)

    def inputs(self, operands: Sequence[Any]) -> list[Any]:
        """Those of the computation."""
        rest = iter(operands)
        return [next(rest) if number is None else number for number in self.numbers]

    def beside_inputs(self, items: Sequence[Any]) -> list[Any]:
        """From an item for each operand, one for each input. A number gets None."""
        rest = iter(items)
        return [next(rest) if number is None else None for number in self.numbers]

    def beside_operands(self, items: Sequence[Any]) -> list[Any]:
        return [x for x, number in zip(items, self.numbers, strict=True) if number is None]

    def result_dtypes(self) -> list[Any]:
        return [*map(jax.dtypes.canonicalize_dtype, self.computation.dtypes)]

    def result_shapes(self, operands: Sequence[Any]) -> list[shapes.Shape]:
        extents = [n for each in operands for n in each.shape]
        found = self.computation.shapes(extents, self.inputs(operands))
        if not shapes.are_known(found):
            raise TypeError(
                f"{self}: error: JAX must know the shapes of results, but an extent of this"
                " function's depends on data, or on a branch or a loop; return a fixed shape and a"
                " mask or a count, make a traced extent static, or call it outside jax.jit"
            )
        return found
