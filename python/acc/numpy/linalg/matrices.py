"""What the factorisations share. Each works on a stack of matrices, in its last two axes."""

from __future__ import annotations

from collections.abc import Callable

import acc
from acc import dtypes
from acc._trace.tracer import Extent, Operand, Tracer
from acc._trace.values import require
from acc.locations import located
from acc.numpy.routines.common import floats, of_rank


def as_matrices(x: Operand, name: str) -> Tracer:
    array = floats(of_rank(x, name, 2))
    if dtypes.accumulator(array.dtype) != array.dtype:
        raise located(TypeError, f"{name} needs floats of 32 or 64 bits; use astype")
    return array


def as_square(x: Operand, name: str) -> Tracer:
    array = as_matrices(x, name)
    n, m = array.shape[-2:]
    require(n == m, f"{name} needs a square matrix, not one of {{0}} by {{1}}", n, m)
    return array


def adjoint(x: Tracer) -> Tracer:
    return acc.asarray(x.mT.conj())


def squared(x: Tracer) -> Tracer:
    """`abs(x) ** 2`, which is smooth at 0."""
    return x.real**2 + x.imag**2 if acc.iscomplexobj(x) else x * x


def identities(like: Tracer, n: Extent, m: Extent) -> Tracer:
    """One for each matrix of a stack."""
    return acc.broadcast_to(acc.eye(n, m, dtype=like.dtype), (*like.shape[:-2], n, m)).copy()


def repeat(count: Extent, step: Callable[[Tracer], None]) -> None:
    """A loop whose turns update arrays in place."""
    acc.fori_loop(0, count, lambda k, _: step(k), None)
