"""The meaning of scalar primitives, on many lanes at once.

Every integer is a sign-extended int64, except that i1 is 0 or 1, and every float
is a float64. `live` masks the lanes that really execute the op: the rest compute
garbage, and cannot fail.
"""

import operator

import numpy as np

from .ir import FLOATS, PRECISIONS, WIDTHS

# Floats stay multiples of GRAIN and below MAGNITUDE, so float64 holds the true
# product of any two and rounding in a narrower type can be seen.
GRAIN = 2.0**-6
MAGNITUDE = 2.0**20
LARGEST_F16 = 65504


class ProgramError(Exception):
    """The program must fail with an error of this kind: index, size or division."""

    def __init__(self, kind: str):
        super().__init__(kind)
        self.kind = kind


class UnsuitableError(Exception):
    """The program has no single right answer, or is too large to be a test."""


def check(condition, kind: str):
    if not np.all(condition):
        raise ProgramError(kind)


def require(condition, reason: str):
    if not np.all(condition):
        raise UnsuitableError(reason)


def widen(data, element: str) -> np.ndarray:
    """`data` as the model holds it, wrapped to the width of an integer type."""
    data = np.asarray(data)
    if element in FLOATS:
        return data.astype(np.float64)
    if element == "i1":
        return data.astype(np.int64) & 1
    return data.astype(f"int{WIDTHS[element]}").astype(np.int64)


def unsigned(x, element: str) -> np.ndarray:
    return np.asarray(x).astype(np.uint64) & np.uint64(2 ** WIDTHS[element] - 1)


def is_exact(x, element: str) -> np.ndarray:
    significand = np.ldexp(np.frexp(x)[0], PRECISIONS[element])
    largest = LARGEST_F16 if element == "f16" else MAGNITUDE
    return (significand % 1 == 0) & (x % GRAIN == 0) & (np.abs(x) <= largest)


def quotient(x, y):
    return x // y + ((x % y != 0) & ((x < 0) != (y < 0)))


def ceiling_quotient(x, y):
    return x // y + (x % y != 0)


def bits(x, width: int) -> np.ndarray:
    """The bits of `x` on a new last axis, least significant first."""
    return (np.asarray(x)[..., None] >> np.arange(width)) & 1


def shift(move, x, count, element: str):
    count = unsigned(count, element)
    moved = move(unsigned(x, element), count & np.uint64(63))
    return np.where(count < WIDTHS[element], moved, np.uint64(0))


def shift_signed(x, count, element: str):
    return x >> np.minimum(unsigned(count, element), np.uint64(63)).astype(np.int64)


def rotate_left(x, count, element: str):
    width = WIDTHS[element]
    high = shift(np.left_shift, x, count % width, element)
    return high | shift(np.right_shift, x, width - count % width, element)


def saturate(x, low: int, high: int, dtype):
    x = np.nan_to_num(np.trunc(x))
    return np.where(x >= high, dtype(high), np.maximum(x, float(low)).astype(dtype))


ARITHMETIC = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.minsi": np.minimum,
    "arith.maxsi": np.maximum,
    "arith.divsi": quotient,
    "arith.remsi": lambda x, y: x - quotient(x, y) * y,
    "arith.floordivsi": np.floor_divide,
    "arith.ceildivsi": ceiling_quotient,
    "acc.mod": np.mod,
    "acc.signum": np.sign,
    "math.absi": np.abs,
    "arith.select": np.where,
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.negf": np.negative,
    "arith.minimumf": np.minimum,
    "arith.maximumf": np.maximum,
    "arith.minnumf": np.fmin,
    "arith.maxnumf": np.fmax,
    "math.absf": np.abs,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
    "math.round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "math.fma": lambda x, y, z: x * y + z,
    "math.sqrt": np.sqrt,
    "math.exp": np.exp,
    "arith.extf": np.asarray,
    "arith.truncf": np.asarray,
    "arith.trunci": np.asarray,
}

# These read their operands as unsigned.
UNSIGNED = {
    "arith.minui": np.minimum,
    "arith.maxui": np.maximum,
    "arith.divui": np.floor_divide,
    "arith.remui": np.mod,
    "arith.ceildivui": ceiling_quotient,
    "arith.extui": np.asarray,
    "arith.index_castui": np.asarray,
    "arith.uitofp": np.asarray,
}

# These also take the operands' type.
BITWISE = {
    "arith.shli": lambda x, n, t: shift(np.left_shift, x, n, t),
    "arith.shrui": lambda x, n, t: shift(np.right_shift, x, n, t),
    "arith.shrsi": shift_signed,
    "acc.rotl": rotate_left,
    "acc.rotr": lambda x, n, t: rotate_left(x, -n, t),
    "math.ctpop": lambda x, t: bits(x, WIDTHS[t]).sum(-1),
    "math.cttz": lambda x, t: (bits(x, WIDTHS[t]).cumsum(-1) == 0).sum(-1),
    "math.ctlz": lambda x, t: (bits(x, WIDTHS[t])[..., ::-1].cumsum(-1) == 0).sum(-1),
}

SIGN_EXTENSIONS = ("arith.extsi", "arith.index_cast", "arith.sitofp")

DIVISIONS = (
    "arith.divsi",
    "arith.divui",
    "arith.remsi",
    "arith.remui",
    "arith.floordivsi",
    "arith.ceildivsi",
    "arith.ceildivui",
    "acc.mod",
)


def compare(predicate: str, x, y, source: str):
    if source not in FLOATS and predicate.startswith("u"):
        x, y = unsigned(x, source), unsigned(y, source)
    elif source == "i1":
        x, y = -x, -y
    # No float is NaN, so ordered and unordered predicates agree.
    return getattr(operator, predicate[-2:])(x, y)


def compute(op, operands):
    name, source, result = op.name, op.operands[-1].element, op.results[0].element
    if name in ("arith.cmpi", "arith.cmpf"):
        return compare(op.attributes["predicate"], *operands, source)
    if name == "arith.fptosi":
        half = 2 ** (WIDTHS[result] - 1)
        return saturate(*operands, -half, half - 1, np.int64)
    if name == "arith.fptoui":
        return saturate(*operands, 0, 2 ** WIDTHS[result] - 1, np.uint64)
    if name in SIGN_EXTENSIONS:
        return -operands[0] if source == "i1" else operands[0]
    if name in UNSIGNED:
        return UNSIGNED[name](*(unsigned(x, source) for x in operands))
    if name in BITWISE:
        return BITWISE[name](*operands, source)
    return ARITHMETIC[name](*operands)


def apply(op, operands, live) -> np.ndarray:
    if op.name in DIVISIONS:
        check((operands[1] != 0) | ~live, "division")
    element = op.results[0].element
    result = widen(compute(op, operands), element)
    # `math.exp` is approximate, and is only generated under a rounding.
    if element in FLOATS and op.name != "math.exp":
        require(is_exact(result, element) | ~live, "a float would be rounded")
    return result
