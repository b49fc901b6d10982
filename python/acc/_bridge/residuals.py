"""Choosing what a forward call keeps, so that the backward call need not compute it again.

The candidates are the results of the ops that take more than a map does, unless they are much
larger than the inputs. The compiler says which of them the derivative reads.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from acc import _native
from acc._trace import ir

from . import replay, shapes
from .computations import Computation, Positions, kept

_COSTLY = {
    f"acc.{name}" for name in ("contract", "fold", "fold_seg", "permute", "scan", "scan_seg")
}
_MOST_GROWTH = 2
"""An array may have so many times the elements of the inputs and results together."""


class Residuals(NamedTuple):
    arrays: tuple[ir.Value, ...]
    """Those of the trace."""
    forward: Computation
    """After the function's results, it gives the arrays that are not among them."""
    positions: Positions
    """Those of the arrays among the results of `forward`."""


@kept
def _costly(computation: Computation) -> list[ir.Op]:
    return [op for op in computation.traced.trace.entry.ops if op.name in _COSTLY]


def _is_real(value: ir.Value) -> bool:
    return value.type.element.startswith(("f", "bf"))


def _candidates(computation: Computation, extents: Sequence[int]) -> Iterator[ir.Value]:
    """Storing the fold of a very large array may take that array out of a fused kernel."""
    traced = computation.traced
    ends = [port.value for port in (*computation.parameters, *traced.results)]

    def count(value: ir.Value) -> float:
        shape = shapes.of_array(traced, extents, value)
        return math.inf if None in shape else math.prod(shape)

    most = _MOST_GROWTH * sum(n for n in map(count, ends) if n < math.inf)
    for op in _costly(computation):
        is_small = op.name != "acc.fold" or count(op.inputs[0]) <= most
        yield from (
            x for x in filter(_is_real, op.results) if x in ends or (is_small and count(x) <= most)
        )


def _stand_in(value: ir.Value) -> Any:
    dtype = replay.element_type(ir.Port(value, {}))
    return np.zeros((2,) * len(value.type.extents or ()), dtype)


@kept
def _extend(computation: Computation, arrays: tuple[ir.Value, ...]) -> Residuals:
    results = [port.value for port in computation.traced.results]
    extra = [x for x in arrays if x not in results]
    forward = computation.extended(extra) if extra else computation
    return Residuals(arrays, forward, tuple(map([*results, *extra].index, arrays)))


def choose(
    computation: Computation, tracked: Positions, inputs: Sequence[Any], extents: Sequence[int]
) -> Residuals | None:
    """For a call whose inputs at the positions `tracked` will want cotangents."""
    ends = computation.connected(tracked, tuple(range(len(computation.dtypes))))
    if not ends[0] or not _costly(computation):
        return None
    try:
        candidates = tuple(_candidates(computation, extents))
        key = choose, ends, candidates
        if candidates and key not in computation.known:
            seeds = (computation.traced.results[k].value for k in ends[1])
            given = [*inputs, *map(_stand_in, (*seeds, *candidates))]
            source = computation.pullback(*ends, candidates).mlir(*given)
            flags = _native.find_read_inputs(source, len(given))[-len(candidates) :]
            computation.known[key] = tuple(x for x, f in zip(candidates, flags, strict=True) if f)
    except (ArithmeticError, ValueError, RuntimeError):
        return None  # The call that meets the error reports it.
    arrays = computation.known.get(key)
    return _extend(computation, arrays) if arrays else None
