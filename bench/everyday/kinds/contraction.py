"""Matrix products of many shapes among other work, and contractions by other operators."""

from ..draft import FLOATS, HALVES, Draft, astype
from ..program import F32, I32, U8


def linear_layer(d: Draft) -> str:
    x = d.matrix(d.pick(*FLOATS), 384, 768, 1024)
    weights = d.array(x.dtype, (x.shape[1] // d.pick(1, 2), x.shape[1]))
    return d.epilogue(f"xp.linear({x}, {weights}, {d.array(x.dtype, weights.shape[:1])})")


def ragged_product(d: Draft) -> str:
    x = d.producer(d.matrix(d.pick(*FLOATS), 197, 333, 1001))
    return d.epilogue(f"xp.matmul({x}, {d.array(x.dtype, (x.shape[1], d.pick(77, 150)))})")


def thin_product(d: Draft) -> str:
    x = d.matrix(d.pick(*FLOATS), 64, 640, 4096)
    return d.epilogue(f"xp.matmul({x}, {d.array(x.dtype, (x.shape[1], d.pick(1, 3, 10, 16)))})")


def gram_matrix(d: Draft) -> str:
    x = d.producer(d.widen(d.matrix(d.pick(U8, F32, F32), 24, 100, 256)))
    return f"xp.matmul({x}.T, {x}) / {x.shape[0]}"


def small_batches(d: Draft) -> str:
    dtype, side = d.pick(*FLOATS), d.pick(3, 4, 16, 48)
    batch, side, _ = d.fit(dtype, None, side, side)
    a, b = (d.array(dtype, (batch, side, side)) for _ in range(2))
    return f"xp.matmul({a}, {b})"


def attention_scores(d: Draft) -> str:
    dtype, length = d.pick(F32, *HALVES), d.pick(128, 197, 512)
    batch, heads, length, _ = d.fit(dtype, None, 8, length, length)
    shape = batch, length, heads, d.pick(32, 64)
    scores = f"xp.einsum('bqhd,bkhd->bhqk', {d.array(dtype, shape)}, {d.array(dtype, shape)})"
    return d.pick("{}", "xp.softmax({}, 3)").format(f"{scores} * 0.125")


def mix_channels(d: Draft) -> str:
    x = d.maps(d.pick(*FLOATS))
    weights = d.array(x.dtype, (x.shape[1] // d.pick(1, 2), x.shape[1]))
    return d.epilogue(f"xp.einsum('oc,nchw->nohw', {weights}, {x})")


def low_rank(d: Draft) -> str:
    x, rank = d.matrix(d.pick(*FLOATS), 1024, 2560), d.pick(8, 32, 64)
    down, up = d.array(x.dtype, (x.shape[1], rank)), d.array(x.dtype, (rank, x.shape[1]))
    return f"{x} + xp.matmul(xp.matmul({x}, {down}), {up}) * 0.125"


def min_plus(d: Draft) -> str:
    """The array of all the sums has four times the size, as an eager peer stores it."""
    rows, depth, columns = d.fit(F32, None, *d.pick((64, 64), (200, 300)))
    a, b = d.array(F32, (4 * rows, depth)), d.array(F32, (depth, columns))
    return f"xp.{d.pick('min', 'max')}({a}[:, :, None] + {b}, 1)"


def nearest_centre(d: Draft) -> str:
    """Distances between bytes are exact, so every spelling finds the same centre."""
    count, centres = d.fit(F32, None, d.pick(64, 256, 1000))
    width = d.pick(3, 16, 64)
    points, means = (d.array(U8, (n, width)) for n in (count, centres))
    return astype(f"xp.nearest({astype(points, F32)}, {astype(means, F32)})", I32)


FORMS = (
    *(linear_layer, ragged_product, thin_product, gram_matrix, small_batches),
    *(attention_scores, mix_channels, low_rank, min_plus, nearest_centre),
)
