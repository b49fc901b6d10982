"""A program while it is being drawn, and the random parts that all forms share."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from .program import BF16, BYTES, F16, F32, F64, U8, Input, Shape

T = TypeVar("T")

HALVES = BF16, F16
FLOATS = BF16, F16, F32, F32, F64
WIDTHS = 384, 640, 1024, 1280, 2560, 4096, 5120
ODD_WIDTHS = 77, 197, 333, 1001, 1500, 3001, 4099
SHORT = 2, 3, 4, 13
_LEAST_FREE_EXTENT = 8


@dataclass(frozen=True)
class Value:
    """A variable of the program. In an f-string it gives its name."""

    name: str
    shape: Shape
    dtype: str

    def __str__(self) -> str:
        return self.name


def working(dtype: str) -> str:
    """The float in which to compute with elements of this type."""
    return F64 if dtype == F64 else F32


def astype(text: object, dtype: str) -> str:
    return f"xp.astype({text}, xp.{dtype})"


def subscript(rank: int, parts: dict[int, str]) -> str:
    """Takes the whole of each axis that has no part."""
    return f"[{', '.join(parts.get(axis, ':') for axis in range(rank))}]"


class Draft:
    """No choice depends on the size, so a small program has the same ops as a large one."""

    def __init__(self, generator: random.Random, size: int) -> None:
        self._generator = generator
        self._bytes = int(size * self.pick(0.75, 1, 1.25, 1.5))
        self._lines: list[str] = []
        self._step = ""
        self.inputs: list[Input] = []
        self.slack = 0

    def pick(self, *options: T) -> T:
        return self._generator.choice(options)

    def fit(self, dtype: str, *extents: int | None) -> Shape:
        """Replaces `None` by the extent that fills the size. Others shrink if it is small."""
        elements = self._bytes // max(BYTES[dtype], 2)
        fixed = [extent or 1 for extent in extents]
        while math.prod(fixed) * _LEAST_FREE_EXTENT > elements and (most := max(fixed)) >= 16:
            fixed[fixed.index(most)] = most // 16 * 8 + most % 4
        free = max(elements // math.prod(fixed), _LEAST_FREE_EXTENT)
        fixed[extents.index(None)] = free - free % (64 if free > 1024 else 2)
        return tuple(fixed)

    def array(self, dtype: str, shape: Shape, **details: Any) -> Value:
        """A new input, with the other fields of `Input`."""
        self.inputs.append(Input(dtype, shape, **details))
        return Value(f"x{len(self.inputs) - 1}", shape, dtype)

    def matrix(self, dtype: str, *widths: int) -> Value:
        shape = self.fit(dtype, None, self.pick(*widths))
        return self.array(dtype, shape, layout=self.pick("", "", "strided"))

    def maps(self, dtype: str) -> Value:
        """A batch of feature maps, with the channels as axis 1."""
        channels, side = self.pick((32, 112), (64, 60), (160, 28), (320, 14), (48, 76))
        shape = self.fit(dtype, None, channels, side, side)
        return self.array(dtype, shape, layout=self.pick("", "channels-last"))

    def images(self, dtype: str = U8) -> Value:
        """A batch of pictures, with the colours as the last axis."""
        sides = self.pick((256, 256), (360, 640), (299, 299), (480, 854))
        return self.array(dtype, self.fit(dtype, None, *sides, self.pick(3, 3, 4)))

    def add(self, *lines: str) -> None:
        self._lines += lines

    def let(self, text: str) -> str:
        name = f"v{len(self._lines)}"
        self.add(f"{name} = {text}")
        return name

    def like(self, x: Value, text: str, dtype: str = "") -> Value:
        return Value(self.let(text), x.shape, dtype or x.dtype)

    def widen(self, x: Value) -> Value:
        """As a float of at least 32 bits, between -1 and 1."""
        if x.dtype == working(x.dtype):
            return x
        return self.like(x, astype(x, F32) + (" / 255" if x.dtype == U8 else ""), F32)

    def along(self, x: Value, axis: int) -> str:
        """A new vector that broadcasts along all other axes of x."""
        vector, later = self.array(x.dtype, (x.shape[axis],)), len(x.shape[axis:]) - 1
        return f"{vector}[:{', None' * later}]" if later else f"{vector}"

    def producer(self, x: Value) -> Value:
        """Some elementwise work on floats, or none."""
        text = self.pick("", "", "{} * 0.75 + 0.25", "xp.tanh({})", "xp.abs({})", "bias", "product")
        if text == "bias":
            text = f"{{}} + {self.along(x, -1)}"
        elif text == "product":
            is_wide = x.dtype == working(x.dtype) != self.inputs[0].dtype
            other = self.array(self.inputs[0].dtype if is_wide else x.dtype, x.shape)
            text = f"{{}} * {self.widen(other) if is_wide else other}"
        return self.like(x, text.format(x)) if text else x

    def epilogue(self, text: object) -> str:
        """The same for a result."""
        forms = "{}", "{}", "{} * 1.5 + 0.5", "xp.relu({})", "xp.silu({})", "xp.gelu({})"
        return self.pick(*forms).format(self.let(f"{text}"))

    def step(self, parameters: str, *lines: str) -> None:
        """Defines the body of the program's loop."""
        self._step = "\n    ".join((f"def step({parameters}):", *lines)) + "\n\n"

    def source(self, results: str) -> str:
        parameters = ", ".join(f"x{k}" for k in range(len(self.inputs)))
        lines = f"def program({parameters}):", *self._lines, f"return xp.results({results})"
        return self._step + "\n    ".join(lines) + "\n"


Form = Callable[[Draft], str]
"""Adds inputs and statements to a draft, and gives the text of the results."""
