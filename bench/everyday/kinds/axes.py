"""Short last axes, odd row lengths, and folds, softmax and norms over any set of axes."""

from ..draft import FLOATS, ODD_WIDTHS, SHORT, Draft, Value, astype
from ..program import F32, I32, U8


def _fold(d: Draft, x: Value, axes: tuple[int, ...]) -> str:
    """The result stays wide if the batch is folded, as a sum could then overflow f16."""
    wide = d.producer(d.widen(x))
    text = d.pick(
        *(f"xp.{name}({wide}, {axes})" for name in ("sum", "mean", "max", "min")),
        f"xp.sqrt(xp.sum({wide} * {wide}, {axes}))",
    )
    return text if x.dtype == U8 or 0 in axes else astype(text, x.dtype)


def _vectors(d: Draft, dtype: str) -> Value:
    return d.array(dtype, d.fit(dtype, None, d.pick(*SHORT)))


def fold_short_rows(d: Draft) -> str:
    return _fold(d, _vectors(d, d.pick(U8, *FLOATS)), (d.pick(1, 1, 0),))


def fold_odd_rows(d: Draft) -> str:
    return _fold(d, d.matrix(d.pick(U8, *FLOATS), *ODD_WIDTHS), (d.pick(0, 1),))


def fold_some_axes(d: Draft) -> str:
    axes = d.pick((1,), (2,), (0, 1), (0, 2), (1, 3), (2, 3), (0, 2, 3))
    return _fold(d, d.maps(d.pick(*FLOATS)), axes)


def fold_images(d: Draft) -> str:
    return _fold(d, d.images(), d.pick((3,), (0,), (1, 2), (0, 1, 2)))


def pool(d: Draft) -> str:
    x = d.maps(d.pick(*FLOATS))
    batch, channels, height, width = x.shape
    shape = batch, channels, height // 2, 2, width // 2, 2
    return _fold(d, Value(d.let(f"{x}.reshape({shape})"), shape, x.dtype), (3, 5))


def softmax_short_or_odd(d: Draft) -> str:
    dtype = d.pick(*FLOATS)
    x = _vectors(d, dtype) if d.pick(True, False) else d.matrix(dtype, *ODD_WIDTHS)
    return f"xp.softmax({d.producer(x)}, 1)"


def softmax_inner_axis(d: Draft) -> str:
    dtype = d.pick(*FLOATS)
    shape = d.fit(dtype, None, *d.pick((21, 128, 128), (150, 64, 64), (4, 500, 333)))
    x = d.array(dtype, shape, layout=d.pick("", "", "channels-last"))
    return f"xp.softmax({d.producer(x)}, {d.pick(1, 1, 2)})"


def unit_vectors(d: Draft) -> str:
    x = _vectors(d, d.pick(*FLOATS))
    wide = d.widen(x)
    size = d.pick(f"xp.sum(xp.abs({wide}), 1, keepdims=True)", f"xp.norm({wide}, 1)")
    return astype(d.epilogue(f"{wide} / ({size} + 0.001)"), x.dtype)


def norm_some_axes(d: Draft) -> str:
    x = d.maps(d.pick(*FLOATS))
    wide, axes = d.producer(d.widen(x)), d.pick((1,), (2, 3), (1, 2, 3), (0, 2, 3))
    scale = f"xp.rsqrt(xp.mean({wide} * {wide}, {axes}, keepdims=True) + 1e-5)"
    return astype(d.epilogue(f"{wide} * {scale} * {d.along(wide, 1)}"), x.dtype)


def argmax(d: Draft) -> str:
    dtype = d.pick(U8, I32, F32, *FLOATS)
    x = d.maps(dtype) if d.pick(True, False) else _vectors(d, dtype)
    return astype(f"xp.argmax({x}, 1)", I32)


FORMS = (
    *(fold_short_rows, fold_odd_rows, fold_some_axes, fold_images, pool),
    *(softmax_short_or_odd, softmax_inner_axis, unit_vectors, norm_some_axes, argmax),
)
