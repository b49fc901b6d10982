"""Associative operators, each as a region and as NumPy code, and models built on the latter.

An array of tuples is a list of equally shaped arrays, called its fields.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness import NUMPY_TYPES


@dataclass(frozen=True)
class Operator:
    name: str
    elements: tuple[str, ...]
    body: str  # Defines %o0, %o1, ... from %l0, %l1, ... and %r0, %r1, ...
    apply: Callable
    sample: Callable  # (rng, shape) -> fields

    def __str__(self):
        return self.name

    @property
    def region(self):
        fields = list(enumerate(self.elements))
        arguments = ", ".join(f"%{side}{k}: {element}" for side in "lr" for k, element in fields)
        results = ", ".join(f"%o{k}" for k, _ in fields)
        return (
            f"({arguments}) {{\n{self.body}\nacc.yield {results} : {', '.join(self.elements)}\n}}"
        )

    def seed(self, rng):
        """An initial value, which is unlikely to be neutral."""
        return [field[0] for field in self.sample(rng, (1,))]


def random_bits(rng, shape, element):
    limits = np.iinfo(NUMPY_TYPES[element])
    return rng.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)


def sums(*elements):
    """Adds each field. Floats are sampled from -1, 0 and 1, so that their sums are exact."""

    def sample(rng, shape):
        return [
            random_bits(rng, shape, element)
            if element[0] == "i"
            else rng.integers(-1, 2, shape).astype(NUMPY_TYPES[element])
            for element in elements
        ]

    body = "\n".join(
        f"%o{k} = arith.add{'i' if element[0] == 'i' else 'f'} %l{k}, %r{k} : {element}"
        for k, element in enumerate(elements)
    )
    name = "-".join(["sum", *elements])
    return Operator(
        name, elements, body, lambda left, right: list(map(np.add, left, right)), sample
    )


def affine(element):
    """Composes maps x -> a x + b. Multipliers are odd, or long products would become zero."""
    return Operator(
        f"affine-{element}",
        (element, element),
        f"""%o0 = arith.muli %l0, %r0 : {element}
            %scaled = arith.muli %r0, %l1 : {element}
            %o1 = arith.addi %scaled, %r1 : {element}""",
        lambda left, right: [left[0] * right[0], right[0] * left[1] + right[1]],
        lambda rng, shape: [random_bits(rng, shape, element) | 1, random_bits(rng, shape, element)],
    )


def join_spans(left, right):
    joins = (left[0] >= 0) & (right[0] >= 0) & (right[0] == left[1] + 1)
    return [np.where(joins, left[0], -1), np.where(joins, right[1], -1)]


SUM = sums("i32")
AFFINE = affine("i32")

# Joins adjacent intervals. Any element that is swapped, lost or repeated leaves (-1, -1).
SPAN = Operator(
    "span",
    ("i32", "i32"),
    """%one = arith.constant 1 : i32
       %poison = arith.constant -1 : i32
       %lowest = arith.minsi %l0, %r0 : i32
       %sound = arith.cmpi sgt, %lowest, %poison : i32
       %next = arith.addi %l1, %one : i32
       %adjacent = arith.cmpi eq, %next, %r0 : i32
       %joins = arith.andi %sound, %adjacent : i1
       %o0 = arith.select %joins, %l0, %poison : i32
       %o1 = arith.select %joins, %r1, %poison : i32""",
    join_spans,
    lambda rng, shape: [np.arange(np.prod(shape), dtype=np.int32).reshape(shape)] * 2,
)


def take(fields, index):
    return [field[..., index] for field in fields]


def scan(apply, fields):
    """The inclusive left scan of the last axis, by scanning the combined pairs."""
    length = fields[0].shape[-1]
    if length < 2:
        return fields
    odd = scan(apply, apply(take(fields, slice(0, -1, 2)), take(fields, slice(1, None, 2))))
    even = apply(take(odd, slice((length - 1) // 2)), take(fields, slice(2, None, 2)))
    results = [field.copy() for field in fields]
    for result, odd_part, even_part in zip(results, odd, even, strict=True):
        result[..., 1::2], result[..., 2::2] = odd_part, even_part
    return results


def scan_segments(apply, fields, starts):
    """As `scan`, but begins anew wherever the vector `starts` is true."""

    def restarting(left, right):
        joined = apply(left[1:], right[1:])
        picked = [np.where(right[0], *pair) for pair in zip(right[1:], joined, strict=True)]
        return [left[0] | right[0], *picked]

    return scan(restarting, [np.broadcast_to(starts, fields[0].shape), *fields])[1:]


def insert(fields, positions, seed):
    return [np.insert(f, positions, z, axis=-1) for f, z in zip(fields, seed, strict=True)]


def flipped(apply):
    return lambda left, right: apply(right, left)


def reverse(fields):
    return take(fields, slice(None, None, -1))
