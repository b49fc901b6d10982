"""What is timed, in acc's Python API.

A peer or a reference that spells a program alike calls it from here, and gives its own
namespace as `xp`.
"""

from typing import Any

import acc

from .machine import Array

Step = tuple[Array, Array]


def saxpy(x: Array, y: Array) -> Array:
    return 2.5 * x + y


def exp(x: Array) -> Array:
    return acc.exp(x)


def black_scholes(u: Array, v: Array, xp: Any = acc) -> tuple[Array, Array]:
    """The prices of a call and a put, for options drawn from two uniform numbers."""
    rate, volatility = 0.02, 0.3
    spot, strike = 5 + 25 * u, 1 + 99 * v
    years = 0.25 + 0.1 * strike
    spread = volatility * xp.sqrt(years)
    d = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    p, q = (0.5 + 0.5 * xp.erf(z * 0.5**0.5) for z in (d, d - spread))
    discounted = strike * xp.exp(-rate * years)
    call = spot * p - discounted * q
    return call, call - spot + discounted


def dot(x: Array, y: Array) -> Array:
    return (x * y).sum()


def argmax(x: Array) -> Array:
    return x.argmax()


def row_sums(x: Array) -> Array:
    return x.sum(1)


def column_sums(x: Array) -> Array:
    return x.sum(0)


def transpose(x: Array) -> Array:
    return x.T


def softmax(x: Array, xp: Any = acc) -> Array:
    e = xp.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def prefix_sum(x: Array) -> Array:
    return x.cumsum(0)


def compose(first: Step, second: Step) -> Step:
    """Two steps of the form h -> a h + b, as one."""
    return first[0] * second[0], first[1] * second[0] + second[1]


def recurrence(a: Array, b: Array) -> Array:
    return acc.scan(compose, (a, b))[1]


def selective_scan(
    a: Array, delta: Array, b: Array, c: Array, u: Array, xp: Any = acc, scan: Any = recurrence
) -> Array:
    """Mamba's. The axes of the state are batch, channel, state and time."""
    decay = xp.exp(-a[None, :, :, None] * delta[:, :, None])
    drive = (delta * u)[:, :, None] * b[:, None]
    return (scan(decay, drive) * c[:, None]).sum(2)


def segmented_sum(offsets: Array, x: Array) -> Array:
    return acc.fold_seg(acc.add, x, 0, offsets=offsets)


def spmv(offsets: Array, columns: Array, values: Array, x: Array) -> Array:
    return segmented_sum(offsets, values * x[columns])


def histogram(keys: Array, bins: int) -> Array:
    return acc.zeros(bins, acc.int32).at[keys].add(1)


def scatter_add(keys: Array, x: Array, bins: int) -> Array:
    return acc.zeros(bins, acc.float32).at[keys].add(x)


def keep_half(x: Array) -> Array:
    return x[x < 0.5]


def stencil(u: Array) -> Array:
    return acc.stencil(lambda w: 0.2 * (w[0, 0] + w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1]), u)


def heat(u: Array, steps: int) -> Array:
    return acc.fori_loop(0, steps, lambda _, u: stencil(u), u)


def nbody(x: Array, y: Array, z: Array, mass: Array, xp: Any = acc) -> list[Array]:
    return pull((x, y, z), (x, y, z), mass, xp)


def pull(on: tuple[Array, ...], by: tuple[Array, ...], mass: Array, xp: Any) -> list[Array]:
    """The accelerations of some bodies, by softened gravity."""
    dx, dy, dz = (q[None] - p[:, None] for p, q in zip(on, by, strict=True))
    r = xp.rsqrt(dx * dx + dy * dy + dz * dz + 1e-3)
    strength = mass[None] * r * r * r
    return [(d * strength).sum(1) for d in (dx, dy, dz)]


# The programs below are written op by op, and each needs one of fusion's rules.


def siblings(x: Array) -> tuple[Array, ...]:
    return x.sum(), (x * x).sum(), x.min(), x.argmax()


def cheap_producer(x: Array) -> tuple[Array, Array]:
    squares = x * x
    return squares.max(), squares.cumsum(0)


def costly(x: Array) -> Array:
    return acc.map(lambda y: acc.fori_loop(0, 16, lambda _, y: acc.sin(y), y), x)


def costly_replicate(x: Array, table: Array) -> Array:
    return costly(x) * table


def costly_gather(x: Array, places: Array) -> Array:
    return costly(x)[places]


def costly_stencil(x: Array) -> Array:
    return acc.stencil(lambda w: sum(w[k] for k in range(-4, 5)), costly(x))


def map_and_sum(x: Array) -> tuple[Array, Array]:
    y = acc.exp(x)
    return y, y.sum()


def mean_of_neighbours(u: Array) -> Array:
    return acc.stencil(lambda w: 0.25 * (w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1]), u)


def stencil_and_residual(u: Array) -> tuple[Array, Array]:
    means = mean_of_neighbours(u)
    change = means - u
    return means, (change * change).sum()


def fold_then_map(x: Array) -> Array:
    return acc.sqrt((x * x).sum(1))


def scan_then_map(x: Array) -> Array:
    return acc.scan(acc.maximum, x) - x


def stencil_then_map(u: Array) -> Array:
    return abs(mean_of_neighbours(u) - u)


def compaction(x: Array, threshold: float) -> tuple[Array, Array]:
    keep = x > threshold
    places, count = acc.scan(acc.add, keep.astype(acc.int32), 0, exclusive=True)
    return acc.permute(None, acc.zeros_like(x), places, x, where=keep, unique=True), count


def radix_split(keys: Array, bit: int) -> Array:
    """Keys whose bit is clear go first, in order."""
    clear = ((keys >> bit) & 1) ^ 1
    before, _ = acc.scan(acc.add, clear, 0, exclusive=True)
    after = acc.fold(acc.add, clear, 0) + acc.arange(keys.shape[0]).astype(acc.int32) - before
    places = acc.where(clear == 1, before, after)
    return acc.permute(None, acc.zeros_like(keys), places, keys, unique=True)


def kmeans(points: Array, centres: Array) -> Array:
    differences = points[:, None] - centres
    return (differences * differences).sum(2).argmin(1)


def layer_norm(x: Array, gains: Array, biases: Array) -> Array:
    centred = x - x.mean(1, keepdims=True)
    variances = (centred * centred).mean(1, keepdims=True)
    return centred * acc.rsqrt(variances + 1e-5) * gains + biases


def brackets(text: Array) -> Array:
    """How deep they nest."""
    steps = acc.map(lambda c: (c == ord("(")).astype(acc.int32) - (c == ord(")")), text)
    return acc.scan(acc.add, steps).max()


def blur(image: Array) -> Array:
    weights = {-2: 0.0625, -1: 0.25, 0: 0.375, 1: 0.25, 2: 0.0625}
    across = acc.stencil(lambda w: sum(c * w[0, k] for k, c in weights.items()), image)
    return acc.stencil(lambda w: sum(c * w[k, 0] for k, c in weights.items()), across)


def jacobi(u: Array, steps: int) -> Array:
    return acc.fori_loop(0, steps, lambda _, u: mean_of_neighbours(u), u)
