"""Folds that need the result of another fold, on rows of any length."""

from ..draft import FLOATS, ODD_WIDTHS, WIDTHS, Draft, Value, astype
from ..program import F16, I32, U8

LONG = 32000, 65536, 100277, 151936, 262144, 1000003


def _rows(d: Draft) -> Value:
    return d.matrix(d.pick(*FLOATS), *d.pick(WIDTHS, ODD_WIDTHS, LONG, LONG))


def layer_norm(d: Draft) -> str:
    x = d.matrix(d.pick(*FLOATS), *WIDTHS, 1500, 12288, 16384)
    total = d.let(f"{x} + {d.array(x.dtype, x.shape)}") if d.pick(True, False) else x
    normed = d.epilogue(f"xp.layer_norm({total}, {d.along(x, -1)}, {d.along(x, -1)})")
    return normed if total is x else f"{normed}, {total}"


def group_norm(d: Draft) -> str:
    x = d.maps(d.pick(*FLOATS))
    return d.epilogue(f"xp.group_norm({x}, {d.pick(1, 8, x.shape[1])})")


def standardise(d: Draft) -> str:
    x, axis = _rows(d), d.pick(0, 1, 1)
    wide = d.widen(x)
    var, mean = (d.let(f"xp.{name}({wide}, {axis}, keepdims=True)") for name in ("var", "mean"))
    return astype(d.epilogue(f"({wide} - {mean}) / xp.sqrt({var} + 1e-5)"), x.dtype)


def mean_and_variance(d: Draft) -> str:
    x = d.maps(d.pick(U8, *FLOATS))
    axes = d.pick((0, 2, 3), (2, 3), (1, 2, 3), (0, 1, 2, 3))
    return f"*xp.var_mean({d.producer(d.widen(x))}, {axes})"


def softmax_long_rows(d: Draft) -> str:
    x = d.matrix(d.pick(*FLOATS), *LONG)
    # The probabilities of a long row are too small for f16.
    return f"xp.softmax({d.producer(d.widen(x) if x.dtype == F16 else x)}, 1)"


def log_softmax(d: Draft) -> str:
    return f"xp.log_softmax({d.producer(_rows(d))}, 1)"


def log_sum_exp(d: Draft) -> str:
    return f"xp.logsumexp({d.producer(d.widen(_rows(d)))}, {d.pick(0, 1, 1)})"


def cross_entropy(d: Draft) -> str:
    x = d.widen(d.matrix(d.pick(*FLOATS), 1000, 21843, *LONG[:4]))
    labels = d.array(I32, x.shape[:1], limit=x.shape[1])
    return d.pick("{}", "xp.mean({}, 0)").format(f"xp.cross_entropy({x}, {labels})")


def quantise(d: Draft) -> str:
    x, axes = d.producer(d.widen(_rows(d))), d.pick((1,), (1,), (0,), (0, 1))
    low, high = (d.let(f"xp.{name}({x}, {axes}, keepdims=True)") for name in ("min", "max"))
    scale = d.let(f"({high} - {low} + 0.01) / 255")
    d.slack = 1
    return f"{astype(f'({x} - {low}) / {scale} + 0.5', U8)}, {scale}"


def correlation(d: Draft) -> str:
    x = _rows(d)
    pair = d.widen(x), d.widen(d.array(x.dtype, x.shape))
    a, b = (d.let(f"{v} - xp.mean({v}, 1, keepdims=True)") for v in pair)
    return f"xp.sum({a} * {b}, 1) * xp.rsqrt(xp.sum({a} * {a}, 1) * xp.sum({b} * {b}, 1))"


FORMS = (
    *(layer_norm, group_norm, standardise, mean_and_variance, softmax_long_rows),
    *(log_softmax, log_sum_exp, cross_entropy, quantise, correlation),
)
