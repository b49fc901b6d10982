"""A drawn program: its source, which calls the namespace `xp`, and the inputs that it takes."""

import linecache
import math
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from ..machine import Array, Machine, cast

Shape = tuple[int, ...]

BF16, F16, F32, F64, U8, I32 = "bfloat16", "float16", "float32", "float64", "uint8", "int32"
BYTES = {BF16: 2, F16: 2, F32: 4, F64: 8, U8: 1, I32: 4}
_SHORT = {BF16: "bf16", F16: "f16", F32: "f32", F64: "f64", U8: "u8", I32: "i32"}


@dataclass(frozen=True)
class Input:
    """Floats lie between -1 and 1, and integers in [0, limit)."""

    dtype: str
    shape: Shape
    layout: Literal["", "strided", "channels-last"] = ""
    """A strided array has gaps after its rows. A channels-last one has axis 1 innermost."""
    limit: int = 256
    spread: Literal["", "skewed", "distinct"] = ""

    def __str__(self) -> str:
        array = f"{_SHORT[self.dtype]}[{'x'.join(map(str, self.shape))}]"
        return " ".join(filter(None, (array, self.layout, self.spread)))

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * BYTES[self.dtype]

    def _stored_shape(self) -> Shape:
        if self.layout == "strided":
            return *self.shape[:-1], self.shape[-1] + 24
        if self.layout == "channels-last":
            return self.shape[0], *self.shape[2:], self.shape[1]
        return self.shape

    def store(self, machine: Machine) -> Array:
        """The contiguous array of which this input is a view."""
        shape = self._stored_shape()
        if self.spread == "distinct":
            values = machine.uniform(self.limit).argsort()[: shape[0]]
        elif self.spread == "skewed":
            values = (machine.uniform(*shape) ** 3 * self.limit).clip(0, self.limit - 1)
        elif self.dtype in (U8, I32):
            values = machine.integers(self.limit, *shape)
        else:
            values = machine.uniform(*shape) * 2 - 1
        return cast(values, self.dtype)

    def view(self, xp: Any, stored: Array) -> Array:
        if self.layout == "strided":
            return stored[..., : self.shape[-1]]
        return xp.moveaxis(stored, -1, 1) if self.layout == "channels-last" else stored


class Entry(Protocol):
    """What a contest needs of a program, of this suite or another."""

    @property
    def name(self) -> str: ...

    @property
    def slack(self) -> int: ...

    def store(self, machine: Machine) -> list[Array]: ...


@dataclass(frozen=True)
class Program:
    name: str
    seed: int
    source: str
    """Defines `program`, and `step` if that has a loop."""
    inputs: tuple[Input, ...]
    slack: int = 0
    """How far an integer result may be off, because it is a rounded float."""

    @property
    def signature(self) -> str:
        return ", ".join(map(str, self.inputs))

    def define(self, xp: Any) -> dict[str, Any]:
        """The globals of a new copy, which shares no code object and so no compiler's cache."""
        file = f"everyday/{self.seed}/{self.name}.py"
        linecache.cache[file] = len(self.source), None, self.source.splitlines(True), file
        scope = {"xp": xp}
        exec(compile(self.source, file, "exec"), scope)
        return scope

    def store(self, machine: Machine) -> list[Array]:
        machine.reset()
        stored = [each.store(machine) for each in self.inputs]
        machine.wait()
        return stored

    def views(self, xp: Any, stored: Any) -> list[Array]:
        return [each.view(xp, array) for each, array in zip(self.inputs, stored, strict=True)]
