"""The sizes and strides that PyTorch has inferred for a graph's tensors.

A size is an int, or a SymPy expression of the sizes of the graph's inputs. Comparing a SymInt would
add a guard to the graph, so decisions use its *hint*, which is its value in the first call. No
result depends on such a decision: it only chooses the order of a tensor's axes in memory.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch

Size: TypeAlias = Any


def as_size(number: int | torch.SymInt) -> Size:
    if isinstance(number, int):
        return number
    expression = number.node.expr
    return int(expression) if expression.is_number else expression


def as_sizes(numbers: Iterable[int | torch.SymInt]) -> tuple[Size, ...]:
    return tuple(map(as_size, numbers))


def hint(number: int | torch.SymInt) -> int:
    return number if isinstance(number, int) else int(number.node.hint)


def count_hint(tensor: torch.Tensor) -> int:
    return math.prod(map(hint, tensor.shape))


def dense_strides(shape: Sequence[Size], order: Sequence[int]) -> tuple[Size, ...]:
    """Those of an array whose axes lie in this order, the outermost first."""
    strides = {k: math.prod(shape[j] for j in order[at + 1 :]) for at, k in enumerate(order)}
    return tuple(strides[k] for k in range(len(shape)))


class Layout(NamedTuple):
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]
    offset: Size
    order: tuple[int, ...]
    """Of the axes in a program's array. It is their order in memory, if the tensor is dense."""
    is_dense: bool
    """Whether it has neither gaps nor overlaps."""

    @classmethod
    def of(cls, tensor: torch.Tensor) -> Layout:
        shape, strides = [*map(hint, tensor.shape)], [*map(hint, tensor.stride())]
        long = [k for k, n in enumerate(shape) if n != 1]
        outermost_first = iter(sorted(long, key=lambda k: -strides[k]))
        order = [next(outermost_first) if k in long else k for k in range(len(shape))]
        expected = dense_strides(shape, order)
        is_dense = all(strides[k] == expected[k] for k in long)
        return cls(
            as_sizes(tensor.shape),
            as_sizes(tensor.stride()),
            as_size(tensor.storage_offset()),
            tuple(order if is_dense else sorted(order)),
            is_dense,
        )

    @property
    def is_transposed(self) -> bool:
        return list(self.order) != sorted(self.order)

    @property
    def long_order(self) -> tuple[int, ...]:
        """The axes of a program's result, which has none of length 1."""
        return tuple(k for k in self.order if self.shape[k] != 1)

    @property
    def long_shape(self) -> tuple[Size, ...]:
        return tuple(self.shape[k] for k in self.long_order)

    @property
    def result_strides(self) -> tuple[Size, ...]:
        """Those of a program's result. An axis of 1 keeps its own, which tells a memory format."""
        dense = dense_strides(self.shape, self.order)
        return tuple(self.strides[k] if n == 1 else dense[k] for k, n in enumerate(self.shape))
