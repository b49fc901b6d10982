"""NumPy, with SciPy's `erf`."""

import ctypes
import importlib
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import programs, references
from ..machine import Array
from . import Contender

# acc reuses freed memory. Make malloc do so too, or NumPy and Numba pay for page faults.
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)

erf = importlib.import_module("scipy.special").erf
XP = SimpleNamespace(sqrt=np.sqrt, log=np.log, exp=np.exp, erf=erf, rsqrt=lambda x: 1 / np.sqrt(x))


def spmv(offsets: Array, columns: Array, values: Array, x: Array) -> Array:
    return np.add.reduceat(values * x.take(columns), offsets[:-1])


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "exp": np.exp,
    "dot": np.dot,
    "argmax": np.argmax,
    "row_sums": partial(np.einsum, "ij->i"),  # Several times as fast as `sum` on short rows.
    "column_sums": programs.column_sums,
    "transpose": lambda x: x.T.copy(),
    "prefix_sum": np.cumsum,
    "histogram": references.histogram,
    "keep_half": lambda x: x.compress(x < 0.5),
    "saxpy": programs.saxpy,
    "black_scholes": partial(programs.black_scholes, xp=XP),
    "softmax": partial(programs.softmax, xp=np),
    "spmv": spmv,
    "stencil": references.stencil,
    "heat": references.heat,
    "nbody": partial(programs.nbody, xp=XP),
}


def contenders(program: str, inputs: tuple[Any, ...]) -> Iterator[Contender]:
    if program in FUNCTIONS:
        yield Contender("NumPy", partial(FUNCTIONS[program], *inputs))
