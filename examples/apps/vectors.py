"""Vectors in space. A vector is a nest, so one of arrays is also an array of vectors."""

from __future__ import annotations

from typing import Any, NamedTuple

import acc


class Vector(NamedTuple):
    x: Any
    y: Any
    z: Any

    def __add__(self, other: Any) -> Vector:
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vector) -> Vector:
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, scale: Any) -> Vector:
        return Vector(self.x * scale, self.y * scale, self.z * scale)

    def dot(self, other: Vector) -> Any:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def unit(self) -> Vector:
        return self * acc.rsqrt(self.dot(self))

    def at(self, *key: Any) -> Vector:
        return Vector(self.x[key], self.y[key], self.z[key])
