"""Archives of the text that `f.mlir()` wrote in a release.

For each case below, an archive has the text, and a .npz file with the inputs and with what NumPy
gives for them. From `test`, with the released package on PYTHONPATH,
`python -m Compiler.traced_releases NAME` adds one.
"""

import contextlib
import sys
from pathlib import Path

import numpy as np

import acc

from .releases import new_archive

RANDOM = np.random.default_rng(0)
OFFSETS = np.array([0, 3, 3, 4, 40, 50], np.int32)


def floats(*shape):
    """Small whole numbers, whose sums are exact in any order."""
    return RANDOM.integers(-9, 10, shape).astype(np.float32)


def keys(limit, *shape):
    return RANDOM.integers(limit, size=shape, dtype=np.int32)


def alike(function, *inputs):
    """A case that acc and NumPy spell alike. Its function takes either one as `xp`."""
    return lambda *xs: function(acc, *xs), lambda *xs: function(np, *xs), inputs


def softmax(xp, x):
    e = xp.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def cross(w):
    return w[-1, 0] + 2 * w[1, 0] + 3 * w[0, -1] + 4 * w[0, 1]


def cross_by_slices(p):
    return p[:-2, 1:-1] + 2 * p[2:, 1:-1] + 3 * p[1:-1, :-2] + 4 * p[1:-1, 2:]


def cross_with_function(x):
    i, j = np.indices(np.add(x.shape, 2)) - 1
    padded = (10 * i - j).astype(x.dtype)
    padded[1:-1, 1:-1] = x
    return cross_by_slices(padded)


def cross_twice(x):
    return cross_by_slices(np.pad(cross_by_slices(np.pad(x, 1, "edge")), 1, "edge"))


def with_update(x, key, values, combine):
    x = x.copy()
    combine.at(x, key, values)
    return x


def philox_bits(key, count):
    """Philox4x32-10 of each position, as the first two words of its block."""
    w = [np.arange(count, dtype=np.uint64), *np.zeros((3, count), np.uint64)]
    for turn in range(10):
        k0, k1 = (key + turn * 0x9E3779B9) % 2**32, turn * 0xBB67AE85 % 2**32
        p, q = w[0] * 0xD2511F53, w[2] * 0xCD9E8D57
        w = [q >> 32 ^ w[1] ^ k0, q % 2**32, p >> 32 ^ w[3] ^ k1, p % 2**32]
    return w[0] | w[1] << 32


AWKWARD = np.concatenate([floats(90), np.float32([np.nan, -0.0, np.inf, 0.0, -np.inf])])

# The function for acc, the same for NumPy, and their inputs.
CASES = {
    "slices": alike(lambda _, x: x[1:-1, ::2] - x[2:, :1], floats(6, 9)),
    "slices_with_bounds": alike(lambda _, x, a, b: x[a:b] * 2, floats(20), -15, 99),
    "slices_empty": alike(lambda _, x: (x[7:2], x[7:2].sum()), floats(9)),
    "negative_steps": alike(lambda xp, x: (x[::-1, 7:1:-3], xp.flip(x, 1)), floats(5, 9)),
    "subscripts": alike(lambda _, x, i: (x[-1, ..., None], x[i, 2]), floats(4, 3, 5), -2),
    "subscript_outside": alike(lambda _, x, i: x[i] + 1, floats(4, 3), 4),
    "gather": alike(lambda _, x, i: x[i], floats(7, 3), keys(14, 20) - 7),
    "gather_outside": alike(lambda _, x, i: x[i], floats(7), np.int32([1, 7, 2])),
    "transposes": alike(
        lambda _, x, y: (x.transpose(2, 0, 1), y * y.T), floats(2, 3, 4), floats(35, 35)
    ),
    "reshape": alike(lambda _, x: x.T.reshape(-1, 4).sum(0), floats(6, 10)),
    "reshape_mismatch": alike(lambda _, x: x.reshape(-1, 4), floats(5, 3)),
    "broadcast": alike(lambda _, x, y, z: x * y + z[:, None], floats(5, 7), floats(7), floats(5)),
    "broadcast_one": alike(lambda _, x, y: x - y, floats(5, 1), floats(1, 7)),
    "broadcast_computed_one": alike(lambda _, x, y: x[2:] + y, floats(3, 4), floats(6, 4)),
    "broadcast_mismatch": alike(lambda _, x, y: x + y, floats(5), floats(7)),
    "concatenate": alike(
        lambda xp, x, y: xp.concatenate([x, y.T, x], 1), floats(3, 4), floats(5, 3)
    ),
    "stack_and_repeat": alike(
        lambda xp, x, n: xp.repeat(xp.stack([x, -x]), n, 1), floats(6), keys(4, 6)
    ),
    "sort": (lambda x: acc.sort(x), lambda x: np.sort(x, stable=True), [AWKWARD]),
    "argsort": (
        lambda x: acc.argsort(x, 0),
        lambda x: np.argsort(x, 0, stable=True),
        [keys(9, 12, 3)],
    ),
    "matmul": alike(lambda _, a, b: a @ b, floats(2, 9, 17), floats(17, 5)),
    "softmax": alike(softmax, floats(6, 40)),
    "reductions": alike(lambda _, x: (x.var(0), x.argmax(1), x.cumsum(1)), floats(4, 11, 3)),
    "empty_maximum": alike(lambda _, x: x.max(), floats(0)),
    "integer_power": alike(lambda _, x, k: x**k, keys(9, 30), keys(6, 30)),
    "integer_power_negative": alike(lambda _, x, k: x**k, keys(9, 3), np.int32([2, -1, 0])),
    "bincount": alike(lambda xp, k: xp.bincount(k, minlength=4), keys(11, 200)),
    "filter": alike(lambda xp, x: (x[x > 2], *xp.nonzero(x < -5)), floats(8, 9)),
    "fold_seg": (
        lambda x, offsets: acc.fold_seg(acc.add, x, 0, offsets=offsets),
        lambda x, offsets: np.float32([part.sum() for part in np.split(x, offsets[1:-1])]),
        [floats(50), OFFSETS],
    ),
    "scan_seg": (
        lambda x, lengths: acc.scan_seg(acc.add, x, lengths=lengths),
        lambda x, lengths: np.hstack([part.cumsum() for part in np.split(x, lengths.cumsum())]),
        [floats(50), np.diff(OFFSETS)],
    ),
    "stencil_function": (
        lambda x: acc.stencil(cross, x, boundary=lambda i, j: acc.astype(10 * i - j, x.dtype)),
        cross_with_function,
        [floats(9, 34)],
    ),
    "stencil_mixed": (
        lambda x: acc.stencil(cross, x, boundary=("wrap", acc.constant(5))),
        lambda x: cross_by_slices(
            np.pad(np.pad(x, 1, "wrap")[:, 1:-1], [(0, 0), (1, 1)], constant_values=5)
        ),
        [floats(6, 7)],
    ),
    "stencil_by_slices": alike(lambda _, x: cross_by_slices(x), floats(10, 36)),
    "counted_loop": (
        lambda x, n: acc.fori_loop(0, n, lambda _, x: acc.stencil(cross, x), x),
        lambda x, _: cross_twice(x),
        [floats(9, 33), 2],
    ),
    "shrinking_loop": (
        lambda x: acc.while_loop(lambda x: x.shape[0] > 1, lambda x: x[::2] + x[1::2], x),
        lambda x: x.sum(keepdims=True),
        [floats(32)],
    ),
    "branch": (
        lambda x: acc.cond(x.min() < 0, lambda: x[1:] - x.min(), lambda: x),
        lambda x: x[1:] - x.min(),
        [floats(30)],
    ),
    "update_slice": (
        lambda x, v: x.at[2:9:3].set(v),
        lambda x, v: np.concatenate([x[:2], v[:1], x[3:5], v[1:2], x[6:8], v[2:], x[9:]]),
        [floats(12), floats(3)],
    ),
    "update_indices": (
        lambda x, k, v: (x.at[k].add(v), x.at[k].max(v)),
        lambda x, k, v: (with_update(x, k, v, np.add), with_update(x, k, v, np.maximum)),
        [floats(6), keys(12, 40) - 6, floats(40)],
    ),
    "random": (
        lambda key, n: (acc.random.bits(key, n), acc.random.uniform(key, n)),
        lambda key, n: (philox_bits(key, n), (philox_bits(key, n) >> 11) * 2.0**-53),
        [42, 25],
    ),
}


def expected(reference, inputs):
    try:
        results = reference(*inputs)
    except (IndexError, ValueError) as error:
        return {"error": type(error).__name__}
    results = results if isinstance(results, tuple) else [results]
    return {f"result{k}": result for k, result in enumerate(results)}


def store(path, function, reference, inputs):
    jitted = acc.jit(function, target="cpu")
    with contextlib.suppress(IndexError, ValueError):
        jitted(*inputs)  # A call can change the text, by finding an extent of 1 to broadcast.
    text = jitted.mlir(*inputs).replace(f"{Path(__file__).parent}/", "")
    assert '"/' not in text, f"{path.name} has an absolute path"
    path.with_suffix(".mlir").write_text(text)
    np.savez(path, *inputs, **expected(reference, inputs))


def add_archive(name):
    with new_archive(f"traced-{name}") as directory:
        for stem, case in CASES.items():
            store(directory / stem, *case)


if __name__ == "__main__":
    add_archive(*sys.argv[1:])
