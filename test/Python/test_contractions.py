"""Contractions by each skeleton, and einsum. Elements are small integers, so sums are exact."""

import ml_dtypes
import numpy as np
import pytest

import acc

BF16 = ml_dtypes.bfloat16


@pytest.fixture
def sizes(target):
    """Rows, depth and columns: ragged, thin, empty, and a sum that is long enough to split."""
    common = [(37, 29, 45), (1, 9, 20), (20, 0, 20), (18, 300, 17)]
    larger = {"cpu": [(270, 300, 261)], "cuda": [(1500, 40, 1701), (700, 704, 712), (33, 9000, 40)]}
    return common + larger.get(target.name, [])


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def same(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found.astype(float), expected.astype(float), strict=True)


def product(a, b):
    exact = a.astype(float) @ b.astype(float)
    return (exact.astype(int) if a.dtype.kind == "i" else exact).astype(a.dtype)


@pytest.mark.parametrize(
    "dtype", [np.float16, BF16, np.float32, np.float64, np.int8, np.int32, np.int64, np.bool_]
)
def test_products(jit, sizes, dtype):
    compiled = jit(acc.matmul)
    for m, k, n in sizes if dtype in (np.float16, np.float32) else [sizes[0], *sizes[3:]]:
        a, b = numbers(m, k, dtype=dtype), numbers(k, n, dtype=dtype)
        same(compiled(a, b), product(a, b))


LAYOUTS = {
    "transposed": lambda a, b: (a.T.copy().T, b.T.copy().T),
    "stepped": lambda a, b: (a.repeat(2, 1)[:, ::2], b[::-1]),
    "offset": lambda a, b: (a[1:, 1:], b[1:, :-1]),
}


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(jit, sizes, layout, dtype):
    compiled = jit(lambda a, b: acc.matmul(*layout(a, b)))
    for m, k, n in [sizes[0], *sizes[4:]]:
        a, b = numbers(m, k, dtype=dtype), numbers(k, n, dtype=dtype)
        same(compiled(a, b), product(*layout(a, b)))


@pytest.mark.parametrize("dtype", [BF16, np.float32])
def test_batches(jit, target, dtype):
    m, k, n = (400, 416, 424) if target.name == "cuda" else (19, 24, 21)
    for left, right in [((3,), (3,)), ((2, 1), (3,))]:
        a, b = numbers(*left, m, k, dtype=dtype), numbers(*right, k, n, dtype=dtype)
        same(jit(acc.matmul)(a, b), product(a, b))


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_work_before_and_after(jit, sizes, dtype):
    before = jit(lambda a, b, bias: acc.maximum(abs(a) @ (b + 1) + bias, 0))
    after = jit(lambda a, b, bias: acc.maximum(a @ b + bias, 0))
    for m, k, n in [sizes[0], *sizes[4:]]:
        a, b, bias = (numbers(*shape, dtype=dtype) for shape in [(m, k), (k, n), (n,)])
        same(before(a, b, bias), np.maximum(product(abs(a), b + 1) + bias, 0))
        same(after(a, b, bias), np.maximum(product(a, b) + bias, 0))


def min_plus(a, b):
    return (a[:, :, None] + b).min(1)


def nearest(points, centres):
    distances = ((points[:, None] - centres) ** 2).sum(-1)
    return distances.min(1), distances.argmin(1)


def best_step(a, b):
    return (a[:, :, None] * b).argmax(1)


def test_other_operators(jit, target):
    compiled = jit(min_plus), jit(best_step), jit(nearest)
    for m, k, n in [
        (37, 29, 45),
        *([] if target.name == "sim" else [(18, 300, 17), (900, 20, 801)]),
    ]:
        a, b = numbers(m, k) * numbers(m, 1), numbers(k, n)
        same(compiled[0](a, b), min_plus(a, b))
        same(compiled[1](a, b), best_step(a, b))
        for found, expected in zip(compiled[2](a, b.T.copy()), nearest(a, b.T), strict=True):
            same(found, expected)


@pytest.mark.parametrize(
    ("name", "function", "dtype", "side", "words"),
    [
        ("cuda", acc.matmul, np.float32, 200, "a contraction in tiles"),
        ("cuda", acc.matmul, np.int32, 1024, "a contraction in tiles"),
        ("cuda", acc.matmul, np.float16, 200, "on tensor cores"),
        ("cuda", acc.matmul, BF16, 200, "on tensor cores"),
        ("cuda", acc.matmul, np.float32, 1024, "cuBLAS"),
        ("cuda", lambda a, b: acc.einsum("ji,kj", a, b), np.float16, 1024, "cuBLAS"),
        ("cuda", min_plus, np.float32, 1024, "a contraction in tiles"),
        ("cuda", lambda a, b: nearest(a, b)[1], np.float32, 1024, "a contraction in tiles"),
        ("cpu", acc.matmul, np.float32, 200, "packed panels"),
        ("cpu", min_plus, np.float32, 200, "packed panels"),
        ("cpu", lambda a, b: nearest(a, b)[1], np.float32, 200, "packed panels"),
    ],
)
def test_the_skeleton(name, function, dtype, side, words):
    a, b = np.empty((2, side, side), dtype)
    assert words in acc.jit(function, target=name).explain(a, b)


def test_the_smallest_product_here_is_tiled(jit):
    assert "a contraction in tiles" in jit(acc.matmul).explain(numbers(37, 29), numbers(29, 45))


EINSUMS = {
    "ij,jk->ki": [(20, 9), (9, 21)],
    "ba,aC": [(3, 4), (4, 5)],
    "ii": [(4, 4)],
    "iji->ji": [(4, 3, 4)],
    "ij->": [(3, 4)],
    "ji": [(3, 4)],
    "i, j": [(3,), (4,)],
    ",i": [(), (3,)],
    ",": [(), ()],
    "iij,jk->i": [(3, 3, 4), (4, 2)],
    "...ij,...jk": [(2, 1, 3, 4), (5, 4, 2)],
    "i...j,j->...i": [(2, 3, 4, 5), (5,)],
    "ij,ij->i": [(3, 1), (1, 4)],
    "ij,jk": [(3, 0), (0, 2)],
    "ij,jk,k": [(3, 4), (4, 5), (5,)],
    "ij,j,ij->i": [(3, 4), (1,), (3, 1)],
    "ab,cd,bc,da": [(2, 3), (4, 5), (3, 4), (5, 2)],
    "abcde,defghi->abcfghi": [(2,) * 5, (2,) * 6],
}


@pytest.mark.parametrize("text", EINSUMS)
def test_einsum(jit, text):
    operands = [numbers(*shape) + k for k, shape in enumerate(EINSUMS[text])]
    same(jit(acc.einsum)(text, *operands), np.einsum(text, *operands))


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.einsum(x, [0, 30], x, [..., 30], [..., 0]),
        lambda xp, x: xp.einsum(x, [27, 1]),
        lambda xp, x: xp.einsum("ij->j", x.astype(np.int8) * 40),
        lambda xp, x: xp.einsum("ij,jk", x > 2, x < 0),
        lambda xp, x: xp.einsum("ij,jk", x.astype(np.int8), x.astype(np.int8).astype(np.uint8)),
        lambda xp, x: xp.einsum("ij,", x, 2),
        lambda xp, x: xp.einsum("ij,kj", x, x, dtype=float, optimize=True),
        lambda xp, x: xp.einsum("ij,kj", x, x, out=xp.zeros_like(x)),
        lambda xp, x: (xp.einsum("ii->i", x).fill(9), x)[1],
    ],
)
def test_einsum_types_and_forms(function):
    compiled = acc.jit(lambda x: function(acc, x), target="cpu")
    same(compiled(numbers(4, 4)), function(np, numbers(4, 4)))


def test_einsum_takes_the_vector_first():
    compiled = acc.jit(lambda a, v: acc.einsum("ij,jk,k", a, a, v), target="cpu")
    assert "in tiles" not in compiled.explain(numbers(99, 99), numbers(99))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ij", "subscripts for 1 operands, but got 2"),
        ("i,jk", "'i' for operand 0, of rank 2"),
        ("ij,...jkl", "for operand 1, of rank 2"),
        ("i1,jk", "takes letters"),
        ("i..,jk", "takes letters"),
        ("ij,jk->ii", "more than once"),
        ("ij,jk->z", "in no operand"),
        ("...j,jk->k", "needs '...' in the output"),
        ("ii,jk", "repeats 'i' in operand 0 on the extents 2 and 3"),
        ("ij,ik", "extents 2 and 3"),
    ],
)
def test_einsum_refusals(text, message):
    with pytest.raises(ValueError, match=rf"test_contractions.py:.*{message}"):
        acc.jit(lambda a, b: acc.einsum(text, a, b), target="cpu")(numbers(2, 3), numbers(3, 4))
