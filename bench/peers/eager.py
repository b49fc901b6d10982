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
    "dot": torch.dot,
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


def sparse_product(offsets: Array, columns: Array, values: Array, x: Array) -> Contender:
    matrix = torch.sparse_csr_tensor(offsets, columns, values, (len(offsets) - 1, len(x)))
    return Contender("cuSPARSE", lambda: matrix @ x)


def contenders(program: str, inputs: tuple[Any, ...]) -> Iterator[Contender]:
    if program == "spmv":
        offsets, columns, values, x = inputs
        yield sparse_product(offsets, columns, values, x)
    elif program == "segmented_sum":
        # Each segment is a row, and the vector is ones. The columns are given for free.
        offsets, x = inputs
        lengths = offsets.diff()
        starts = offsets[:-1].repeat_interleave(lengths)
        columns = torch.arange(len(x), dtype=offsets.dtype, device=x.device) - starts
        yield sparse_product(offsets, columns, x, x.new_ones(int(lengths.max())))
    elif program in FUNCTIONS:
        yield Contender("PyTorch", partial(FUNCTIONS[program], *inputs))
