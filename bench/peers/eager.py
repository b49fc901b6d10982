"""PyTorch op by op, and cuSPARSE through it."""

import importlib
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .. import programs, references
from ..machine import Array
from . import Contender

torch = importlib.import_module("torch")
warnings.filterwarnings("ignore", "Sparse ")


def scatter_add(keys: Array, x: Array, bins: int) -> Array:
    return x.new_zeros(bins).index_add_(0, keys, x)


def stencil(u: Array) -> Array:
    padded = torch.nn.functional.pad(u[None], (1, 1, 1, 1), mode="replicate")
    return references.five_points(padded[0])


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "saxpy": lambda x, y: torch.add(y, x, alpha=2.5),
    "dot": programs.dot,
    "argmax": programs.argmax,
    "row_sums": programs.row_sums,
    "column_sums": programs.column_sums,
    "transpose": lambda x: x.T.contiguous(),
    "softmax": lambda x: x.softmax(-1),
    "prefix_sum": programs.prefix_sum,
    "histogram": lambda keys, bins: torch.bincount(keys, minlength=bins),
    "scatter_add": scatter_add,
    "keep_half": programs.keep_half,
    "stencil": stencil,
}


def contenders(program: str, inputs: tuple[Any, ...]) -> Iterator[Contender]:
    if program == "spmv":
        offsets, columns, values, x = inputs
        matrix = torch.sparse_csr_tensor(offsets, columns, values, (len(offsets) - 1, len(x)))
        yield Contender("cuSPARSE", lambda: matrix @ x)
    elif program in FUNCTIONS:
        yield Contender("PyTorch", partial(FUNCTIONS[program], *inputs))
