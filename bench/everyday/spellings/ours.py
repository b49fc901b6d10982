"""acc's spelling."""

import acc

from ...machine import Array
from ...programs import compose
from .common import Common


class Ours(Common):
    def __init__(self) -> None:
        super().__init__(acc, acc.bfloat16)
        self.fori_loop, self.while_loop = acc.fori_loop, acc.while_loop

    def rsqrt(self, x: Array) -> Array:
        return acc.rsqrt(x)

    def cummax(self, x: Array, axis: int) -> Array:
        return acc.scan(acc.maximum, x, axis=axis)

    def recurrence(self, a: Array, b: Array, axis: int) -> Array:
        return acc.scan(compose, (a, b), axis=axis)[1]

    def sort_by_key(self, keys: Array, values: Array) -> Array:
        return acc.sort(keys, values=values)

    def greatest(self, x: Array, count: int) -> Array:
        return acc.top_k(x, count)[0]

    def least(self, x: Array, count: int) -> Array:
        return acc.sort(x)[..., :count]

    def nearest(self, points: Array, centres: Array) -> Array:
        return acc.square(points[:, None] - centres).sum(2).argmin(1)
