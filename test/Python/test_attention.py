"""Attention, chains of products and log-sums: their values, and which run as one kernel."""

import ml_dtypes
import numpy as np
import pytest

import acc

BF16 = ml_dtypes.bfloat16
TOLERANCES = {np.float16: 4e-3, BF16: 3e-2, np.float32: 1e-5}
ONE_KERNEL = "kernels: 1, temporary arrays: 0"


def operands(dtype=np.float16, batch=(), rows=70, length=83, depth=24, columns=20):
    """Queries, keys and values that fill no tile evenly. The scores are of the order of one."""
    rng = np.random.default_rng(0)
    shapes = [(rows, depth), (length, depth), (length, columns)]
    q, k, v = (rng.standard_normal(batch + shape) for shape in shapes)
    return [x.astype(dtype) for x in (q / depth**0.5, k, v)]


def check(jit, function, *arrays):
    """Compares with NumPy in doubles."""
    dtype = arrays[0].dtype.type
    found = jit(lambda *xs: function(acc, *xs))(*arrays)
    with np.errstate(invalid="ignore"):
        expected = function(np, *(x.astype(float) if x.dtype == dtype else x for x in arrays))
    if not isinstance(expected, tuple):
        found, expected = [found], [expected]
    for got, wanted in zip(map(np.asarray, found), expected, strict=True):
        assert got.dtype == dtype
        tolerance = TOLERANCES[dtype]
        np.testing.assert_allclose(got.astype(float), wanted, tolerance, tolerance, strict=True)


def explain(jit, function, *arrays):
    return jit(lambda *xs: function(acc, *xs)).explain(*arrays)


@pytest.fixture
def check_fused(jit, target):
    """Also requires that a GPU runs one kernel, with these words in its strategy."""

    def run(function, *arrays, words="chained"):
        check(jit, function, *arrays)
        if target.name != "cpu":
            plan = explain(jit, function, *arrays)
            assert ONE_KERNEL in plan
            assert words in plan

    return run


def scores(xp, q, k):
    return q @ xp.moveaxis(k, -1, -2)


def powers(xp, s, axis=-1):
    return xp.exp(s - s.max(axis, keepdims=True))


def normalize(e, axis=-1):
    return e / e.sum(axis, keepdims=True)


def softmax(xp, s, axis=-1):
    return normalize(powers(xp, s, axis), axis)


def log_sum(xp, s):
    return xp.log(powers(xp, s).sum(-1)) + s.max(-1)


def attention(xp, q, k, v):
    return softmax(xp, scores(xp, q, k)) @ v


def masked(xp, q, k, v, mask):
    return softmax(xp, xp.where(mask, scores(xp, q, k), -np.inf)) @ v


def causal(xp, q, k, v):
    return masked(xp, q, k, v, xp.arange(q.shape[-2])[:, None] >= xp.arange(k.shape[-2]))


def in_singles(xp, q, k, v):
    return softmax(xp, (q @ k.T).astype(np.float32) * 0.5).astype(v.dtype) @ v


def in_place(xp, q, k, v):
    s = q @ k.T
    s -= s.max(-1, keepdims=True)
    s = xp.exp(s)
    s /= s.sum(-1, keepdims=True)
    return s @ v


def by_reciprocal(xp, q, k, v):
    e = powers(xp, q @ k.T)
    return e * (1 / e.sum(-1, keepdims=True)) @ v


FUSED = {
    "scaled scores": lambda xp, q, k, v: softmax(xp, q @ k.T / q.shape[-1] ** 0.5) @ v,
    "scaled queries": lambda xp, q, k, v: attention(xp, q * 0.5, k, v),
    "capped": lambda xp, q, k, v: softmax(xp, 2 * xp.tanh(q @ k.T / 2)) @ v,
    "in place": in_place,
    "by reciprocal": by_reciprocal,
    "by log-sum": lambda xp, q, k, v: xp.exp(q @ k.T - log_sum(xp, q @ k.T)[:, None]) @ v,
    "no maximum": lambda xp, q, k, v: normalize(xp.exp(q @ k.T)) @ v,
    "residual": lambda xp, q, k, v: attention(xp, q, k, k) + q,
    "strided": lambda xp, q, k, v: attention(xp, q[::-1, ::2], k[::-1, 1::2], v[:, ::-3]),
    "two products": lambda xp, q, k, v: q @ k.T @ v / 8,
    "two layers": lambda xp, q, k, v: xp.maximum(q @ k.T + v[:, 0], 0) @ v / 8,
}


@pytest.mark.parametrize("function", FUSED.values(), ids=FUSED)
def test_spellings_that_fuse(check_fused, function):
    check_fused(function, *operands())


@pytest.mark.parametrize("dtype", [np.float16, BF16])
@pytest.mark.parametrize("function", [attention, causal, in_singles])
def test_both_kinds_of_halves(check_fused, function, dtype):
    check_fused(function, *operands(dtype))


@pytest.mark.parametrize(("depth", "columns"), [(1, 3), (64, 64), (65, 33), (128, 128)])
def test_each_size_of_tile(check_fused, depth, columns):
    check_fused(attention, *operands(depth=depth, columns=columns))


def test_long_rows(check_fused, target):
    rows, length = (1000, 3001) if target.name == "cuda" else (33, 700)
    check_fused(causal, *operands(rows=rows, length=length))
    check_fused(attention, *operands(rows=rows, length=length))


@pytest.mark.parametrize("slope", [-1, 1])
def test_scores_far_apart(check_fused, slope):
    """Their exponentials overflow unless the totals are rescaled. The scores are exact."""
    q, k, v = operands(length=200)
    q[:], k[:] = slope, 0
    k[:, 0] = np.arange(200)
    check_fused(attention, q, k, v)


def test_a_bias_for_each_head(check_fused):
    bias = np.random.default_rng(1).standard_normal((2, 70, 83)).astype(np.float16)
    check_fused(
        lambda xp, q, k, v, bias: softmax(xp, scores(xp, q, k) + bias) @ v,
        *operands(batch=(2, 2)),
        bias,
    )


def test_ragged_lengths(check_fused):
    check_fused(
        lambda xp, q, k, v, n: masked(xp, q, k, v, xp.arange(k.shape[1]) < n[:, None, None]),
        *operands(batch=(3,)),
        np.array([1, 40, 83]),
    )


def test_masked_rows(check_fused):
    """A row that is all masked is NaN, as in NumPy. One that only starts so is not."""
    mask = np.random.default_rng(1).random((70, 83)) < 0.5
    mask[3] = False
    mask[5] = np.arange(83) > 80
    check_fused(masked, *operands(), mask)


def test_grouped_heads(check_fused):
    q, k, v = operands(batch=(2, 2))
    check_fused(attention, q, k[:, :1].copy(), v[:, :1].copy())


def test_heads_after_positions(check_fused):
    def function(xp, q, k, v):
        return xp.einsum("bhqk,bkhd->bqhd", softmax(xp, xp.einsum("bqhd,bkhd->bhqk", q, k)), v)

    check_fused(function, *(x.swapaxes(1, 2).copy() for x in operands(batch=(2, 2))))


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float32])
def test_a_linear_layer_into_a_log_sum(check_fused, target, dtype):
    x, w, v = operands(dtype, depth=130)
    # Small register tiles have no room for the fold of exponentials.
    is_tiled = dtype is not np.float32 or not target.small_tiles
    check_fused(
        lambda xp, x, w, bias: log_sum(xp, x @ w.T + bias),
        *(x, w, v[:, 0].copy()),
        words="a contraction in tiles" if is_tiled else "",
    )


def divided_last(xp, q, k, v):
    e = powers(xp, q @ k.T)
    return e @ v / e.sum(-1, keepdims=True)


OTHERS = {
    "divided last": divided_last,
    "by columns": lambda xp, q, k, v: softmax(xp, k @ q.T, 0).T @ v,
    "weights too": lambda xp, q, k, v: (attention(xp, q, k, v), softmax(xp, q @ k.T)),
    "log-sum too": lambda xp, q, k, v: (attention(xp, q, k, v), log_sum(xp, q @ k.T)),
    "dropout": lambda xp, q, k, v: softmax(xp, q @ k.T) * (v[:, 0] > 0) @ v,
}


@pytest.mark.parametrize("function", OTHERS.values(), ids=OTHERS)
def test_other_spellings(jit, function):
    check(jit, function, *operands())


@pytest.mark.parametrize(
    "options", [{"dtype": np.float32}, {"depth": 129}, {"columns": 129}, {"rows": 1}], ids=str
)
def test_beyond_the_limits_of_a_chain(jit, options):
    arrays = operands(**options)
    check(jit, attention, *arrays)
    assert "chained" not in explain(jit, attention, *arrays)


def test_a_gather_is_checked(jit):
    def function(xp, q, k, v, pages):
        return attention(xp, q, k[pages], v[pages])

    pages = np.random.default_rng(1).permutation(83)
    check(jit, function, *operands(), pages)
    with pytest.raises(IndexError, match="index 83 is out of bounds"):
        check(jit, function, *operands(), pages + 1)
