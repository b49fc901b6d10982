"""NumPy's spelling."""

from typing import Any

import numpy as np

import acc

from ...machine import Array
from .common import Common, count_up, recurrence_by_doubling, repeat_while


class Plain(Common):
    def __init__(self) -> None:
        super().__init__(np, acc.bfloat16)
        self.fori_loop, self.while_loop = count_up, repeat_while

    def results(self, *arrays: Array) -> tuple[Array, ...]:
        return tuple(np.asarray(array, order="C") for array in arrays)

    def cummax(self, x: Array, axis: int) -> Array:
        return np.maximum.accumulate(x, axis)

    def recurrence(self, a: Array, b: Array, axis: int) -> Array:
        return recurrence_by_doubling(a, b, axis, np.concatenate)

    def set_at(self, x: Array, key: Any, values: Array) -> Array:
        x[key] = values
        return x

    def add_at(self, x: Array, ids: Array, values: Array) -> Array:
        np.add.at(x, ids, values)
        return x

    def max_at(self, x: Array, ids: Array, values: Array) -> Array:
        np.maximum.at(x, ids, values)
        return x

    def bincount(self, keys: Array, bins: int, weights: Array = None) -> Array:
        return np.bincount(keys, weights, bins).astype("i4" if weights is None else weights.dtype)

    def sort(self, x: Array, axis: int) -> Array:
        """NumPy's fast sorts, like its fast products, are for the wider types."""
        return self.astype(np.sort(self._wide(x), axis), x.dtype)

    def argsort(self, x: Array, axis: int) -> Array:
        return np.argsort(x, axis, stable=True)

    def sort_by_key(self, keys: Array, values: Array) -> Array:
        order = self.argsort(keys, 0)
        return keys[order], values[order]

    def greatest(self, x: Array, count: int) -> Array:
        return -self.least(-x, count)

    def least(self, x: Array, count: int) -> Array:
        return self.astype(np.sort(np.partition(self._wide(x), count - 1)[..., :count]), x.dtype)

    def matmul(self, a: Array, b: Array) -> Array:
        return self.astype(self._wide(a) @ self._wide(b), a.dtype)

    def einsum(self, subscripts: str, a: Array, b: Array) -> Array:
        wide = np.einsum(subscripts, self._wide(a), self._wide(b), optimize=True)
        return self.astype(wide, a.dtype)
