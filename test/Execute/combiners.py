"""Commutative operators for `acc.permute`, with inputs on which order cannot matter."""

import numpy as np

from harness import NUMPY_TYPES

from .operators import Operator, random_bits


def on_unsigned(ufunc):
    def apply(left, right):
        unsigned = f"u{left.itemsize}"
        return ufunc(left.view(unsigned), right.view(unsigned)).view(left.dtype)

    return apply


INTEGER_COMBINERS = {
    "addi": np.add,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "minui": on_unsigned(np.minimum),
    "maxui": on_unsigned(np.maximum),
}
FLOAT_COMBINERS = {
    "addf": np.add,
    "mulf": np.multiply,
    "minimumf": np.minimum,
    "maximumf": np.maximum,
    "minnumf": np.fmin,
    "maxnumf": np.fmax,
}


def single(name, element, apply, sample):
    return Operator(
        name,
        (element,),
        f"%o0 = arith.{name} %l0, %r0 : {element}",
        lambda left, right: [apply(left[0], right[0])],
        lambda rng, shape: [sample(rng, shape).astype(NUMPY_TYPES[element])],
    )


def integer_operators(element):
    def bits(rng, shape):
        return random_bits(rng, shape, element)

    def odd(rng, shape):
        return bits(rng, shape) | 1

    for name, apply in INTEGER_COMBINERS.items():
        yield single(name, element, apply, odd if name == "muli" else bits)
    # (1 + a)(1 + b) - 1, which no hardware has. Even operands keep it from reaching -1.
    yield Operator(
        "compound",
        (element,),
        f"""%sum = arith.addi %l0, %r0 : {element}
            %product = arith.muli %l0, %r0 : {element}
            %o0 = arith.addi %sum, %product : {element}""",
        lambda left, right: [left[0] + right[0] + left[0] * right[0]],
        lambda rng, shape: [bits(rng, shape) & -2],
    )


def float_operators(element):
    def signs(rng, shape):
        return rng.choice([-1.0, 1.0], shape)

    def with_nans(rng, shape):
        return np.where(rng.random(shape) < 0.02, np.nan, rng.integers(1, 200, shape) - 100.5)

    for name, apply in FLOAT_COMBINERS.items():
        yield single(name, element, apply, signs if name in ("addf", "mulf") else with_nans)


def argmax(value, index):
    """The greatest value, and the least index that has it. The fields depend on each other."""

    def apply(left, right):
        wins = (left[0] > right[0]) | ((left[0] == right[0]) & (left[1] < right[1]))
        return [np.where(wins, *pair) for pair in zip(left, right, strict=True)]

    return Operator(
        f"argmax-{value}-{index}",
        (value, index),
        f"""%greater = arith.cmpi sgt, %l0, %r0 : {value}
            %equal = arith.cmpi eq, %l0, %r0 : {value}
            %earlier = arith.cmpi slt, %l1, %r1 : {index}
            %wins_tie = arith.andi %equal, %earlier : i1
            %wins = arith.ori %greater, %wins_tie : i1
            %o0 = arith.select %wins, %l0, %r0 : {value}
            %o1 = arith.select %wins, %l1, %r1 : {index}""",
        apply,
        lambda rng, shape: [random_bits(rng, shape, value) >> 4, random_bits(rng, shape, index)],
    )
