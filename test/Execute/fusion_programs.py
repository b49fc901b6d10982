"""Inputs and a NumPy model for each program of test/Transforms/Fusion.

Floats are small multiples of a power of two, so that most sums are exact in any order.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness import REPOSITORY

DIRECTORY = REPOSITORY / "test" / "Transforms" / "Fusion"

LENGTHS = [(n,) for n in (0, 1, 2, 33, 1025, 2**14, 2**14 + 1, 2**20 + 3)]
# A block takes a whole row if there are 256 rows, or if a row has at most 2^14 elements.
ROWS = [(0, 0), (0, 5), (3, 0), (1, 1), (300, 3), (7, 100), (2, 2**14), (2, 2**14 + 1)]
ROWS += [(255, 2**14 + 1), (256, 2**14 + 1)]
# Tiles are given up for a large array that is much thinner than they are.
GRIDS = [(0, 0), (0, 5), (3, 0), (1, 1), (2, 3), (70, 131), (1, 5000), (5000, 2), (515, 1030)]


@dataclass(frozen=True)
class Case:
    name: str
    shapes: list[tuple[int, ...]]
    inputs: Callable  # (rng, *shape) -> the arguments
    model: Callable  # (*arguments) -> the list of results
    tolerance: float = 0  # Of the greatest magnitude in a result.

    def __str__(self):
        return self.name

    @property
    def source(self):
        return (DIRECTORY / f"{self.name}.mlir").read_text()


def floats(rng, *shape):
    return (rng.integers(-2, 3, shape) / 2).astype(np.float32)


def one_array(rng, *shape):
    return [floats(rng, *shape)]


def rare_extremes(rng, n):
    xs = floats(rng, n)
    if n:
        xs[rng.integers(0, n, 4)] = [-3, 5, 5, 4]
    return [xs]


def siblings(xs):
    return [xs.sum(), (xs * xs).sum(), xs.min(initial=np.inf), xs.argmax() if xs.size else 0]


def costly(xs):
    for _ in range(16):
        xs = np.sin(xs)
    return xs


def window(xs, axis, weights):
    """The weighted sum of a window along one axis, clamped at the edges."""
    places = np.arange(xs.shape[axis]) - len(weights) // 2
    return sum(w * xs.take(places + k, axis, mode="clip") for k, w in enumerate(weights))


def jacobi(grid, steps=1):
    for _ in range(steps):
        grid = (window(grid, 0, [1, 0, 1]) + window(grid, 1, [1, 0, 1])) / 4
    return grid


def blur(image):
    weights = np.array([1, 4, 6, 4, 1]) / 16
    return [window(window(image, 1, weights), 0, weights)]


def compaction(xs, threshold):
    kept = xs[xs > threshold]
    return [np.concatenate([kept, np.zeros(xs.size - kept.size)]), kept.size]


def sparse_matrix(rng, rows, longest):
    offsets = np.append(0, rng.integers(0, longest + 1, rows).cumsum()).astype(np.int32)
    columns = rng.integers(0, 50, offsets[-1], np.int32)
    return [offsets, columns, floats(rng, columns.size), floats(rng, 50)]


def spmv(offsets, columns, values, xs):
    return [np.diff(np.append(0, (values * xs[columns]).cumsum())[offsets])]


def nbody(*bodies):
    *places, masses = bodies
    gaps = [axis[None, :] - axis[:, None] for axis in places]
    pulls = masses * (sum(gap**2 for gap in gaps) + 0.01) ** -1.5
    return [(gap * pulls).sum(axis=1) for gap in gaps]


def kmeans(points, centres):
    distances = ((points[:, None] - centres) ** 2).sum(axis=2)
    return [distances.argmin(axis=1) if len(centres) else np.zeros(len(points), np.int64)]


def softmax(xs):
    weights = np.exp(xs)
    return [weights / weights.sum(axis=1, keepdims=True)]


def layer_norm(xs, gains, biases):
    if not xs.size:
        return [xs]
    deviations = np.sqrt(xs.var(axis=1, keepdims=True) + 1e-5)
    return [(xs - xs.mean(axis=1, keepdims=True)) / deviations * gains + biases]


def sequences(rng, batch, channels, state, length):
    u, delta = floats(rng, 2, batch, channels, length)
    b, c = floats(rng, 2, batch, state, length)
    return [u, abs(delta), -0.25 - abs(floats(rng, channels, state)), b, c]


def selective_scan(u, delta, a, b, c):
    ys, h = np.zeros_like(u), 0
    for t in range(u.shape[2]):
        step = delta[:, :, t, None]
        h = np.exp(step * a) * h + step * b[:, None, :, t] * u[:, :, t, None]
        ys[:, :, t] = (h * c[:, None, :, t]).sum(axis=2)
    return [ys]


def brackets(text):
    steps = (text == ord("(")).astype(int) - (text == ord(")"))
    return [steps.cumsum().max(initial=0)]


CASES = [
    Case("siblings", LENGTHS, rare_extremes, siblings),
    Case(
        "cheap_producer",
        LENGTHS,
        rare_extremes,
        lambda xs: [(xs * xs).max(initial=-np.inf), (xs * xs).cumsum()],
    ),
    Case(
        "costly_replicate",
        ROWS[:6],
        lambda rng, rows, n: [floats(rng, n), floats(rng, rows, n)],
        lambda xs, table: [costly(xs) * table],
        1e-5,
    ),
    Case(
        "costly_gather",
        [(0, 0), (5, 0), (1, 9), (100, 3000), (3000, 100)],
        lambda rng, n, count: [floats(rng, n), rng.integers(0, n, count, np.int32)],
        lambda xs, places: [costly(xs)[places]],
        1e-5,
    ),
    Case(
        "costly_stencil", LENGTHS[:5], one_array, lambda xs: [window(costly(xs), 0, [1] * 9)], 1e-5
    ),
    Case("map_and_sum", LENGTHS, one_array, lambda xs: [np.exp(xs), np.exp(xs).sum()], 1e-4),
    Case(
        "stencil_and_residual",
        GRIDS,
        one_array,
        lambda grid: [jacobi(grid), ((jacobi(grid) - grid) ** 2).sum()],
        1e-4,
    ),
    Case("fold_then_map", ROWS, one_array, lambda xs: [np.linalg.norm(xs, axis=1)], 1e-6),
    Case("scan_then_map", LENGTHS, rare_extremes, lambda xs: [np.maximum.accumulate(xs) - xs]),
    Case("stencil_then_map", GRIDS, one_array, lambda grid: [abs(jacobi(grid) - grid)]),
    Case("compaction", LENGTHS, lambda rng, n: [floats(rng, n), -0.75], compaction),
    Case(
        "radix_split",
        LENGTHS,
        lambda rng, n: [rng.integers(0, 2**31, n, np.int32), 5],
        lambda keys, bit: [keys[np.argsort(keys >> bit & 1, kind="stable")]],
    ),
    Case("spmv", [(0, 0), (4, 0), (1, 1), (1000, 3), (100, 70), (3, 9000)], sparse_matrix, spmv),
    Case(
        "nbody",
        [(0,), (1,), (2,), (33,), (130,), (1025,)],
        lambda rng, n: list(rng.random((4, n), np.float32)),
        nbody,
        1e-4,
    ),
    # One thread sums a point's features if they are at most 16, or if there are 2^16 such sums.
    Case(
        "kmeans",
        [
            *[(0, 3, 2), (3, 0, 2), (3, 2, 0), (1, 1, 1), (50, 7, 16), (50, 7, 17), (3, 700, 2)],
            *[(2, 3, 5000), (2**13 - 1, 8, 17), (2**13, 8, 17)],
        ],
        lambda rng, n, k, features: [floats(rng, n, features), floats(rng, k, features)],
        kmeans,
    ),
    Case("softmax", ROWS, lambda rng, *shape: [floats(rng, *shape) + 100], softmax, 1e-4),
    Case(
        "layer_norm",
        ROWS,
        lambda rng, rows, n: [floats(rng, rows, n), floats(rng, n), floats(rng, n)],
        layer_norm,
        1e-4,
    ),
    # A block takes all the states of a channel, so the limits are those of ROWS.
    Case(
        "selective_scan",
        [
            *[(0, 2, 3, 4), (2, 0, 3, 4), (2, 3, 0, 4), (2, 3, 4, 0), (1, 1, 1, 1), (2, 3, 4, 70)],
            *[(1, 2, 16, 1024), (1, 2, 16, 1025), (3, 85, 16, 1025), (2, 128, 16, 1025)],
        ],
        sequences,
        selective_scan,
        1e-4,
    ),
    Case("brackets", LENGTHS, lambda rng, n: [rng.choice(np.int8(list(b"(x)")), n)], brackets),
    Case("blur", GRIDS, one_array, blur),
    Case(
        "jacobi",
        GRIDS,
        lambda rng, *shape: [floats(rng, *shape), 7],
        lambda grid, steps: [jacobi(grid, steps)],
    ),
]
