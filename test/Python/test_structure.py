"""Slices, joins, products and sorts reach the compiler as such, and mean what NumPy's do."""

import functools
import itertools
import re

import numpy as np
import pytest

import acc

M = np.arange(12.0).reshape(3, 4)


def ops_of(f, *arguments):
    return set(re.findall(r"\b(?:acc|tensor)\.[a-z_]+", acc.jit(f).mlir(*arguments)))


def assigned(x, view, key):
    view(x)[key] = 7
    return x


@pytest.mark.parametrize(
    ("f", "op"),
    [
        (lambda x: x[1:, ::-2], "tensor.extract_slice"),
        (lambda x: x[-1, None], "tensor.extract_slice"),
        (lambda x: x[0, 1], "tensor.extract_slice"),
        (lambda x: acc.flip(x), "tensor.extract_slice"),
        (lambda x: x.T, "acc.transpose"),
        (lambda x: x - x.sum(1, keepdims=True), "acc.broadcast"),
        (lambda x: x + x.T, "acc.broadcast_extent"),
        (lambda x: acc.stack([x, x], 1), "tensor.concat"),
        (lambda x: acc.roll(x, 1, 0), "tensor.concat"),
        (lambda x: acc.pad(x, 1), "tensor.pad"),
        (lambda x: x.at[1:, 2].set(0), "tensor.insert_slice"),
        (lambda x: assigned(x, lambda x: x, np.s_[:2]), "tensor.insert_slice"),
        (
            lambda x: assigned(x, lambda x: x[::-1].T[1:, None], np.s_[0, :, ::2]),
            "tensor.insert_slice",
        ),
        (lambda x: x @ x.T, "acc.contract"),
        (lambda x: acc.argsort(x), "acc.sort"),
    ],
)
def test_structure_is_kept(f, op):
    ops = ops_of(f, M)
    assert op in ops
    assert not ops & {"acc.backpermute", "acc.permute", "acc.index", "acc.read"}


def test_a_subscript_on_the_device_stays_there():
    assert "tensor.extract_slice" not in ops_of(lambda x: x[x.sum(1).argmax()], M)


def second_difference(x):
    first = x[1:] - x[:-1]
    return first[1:] - first[:-1] + x[1:-1]


def taps(x):
    n, padded = x.shape[0], acc.pad(x, 1)
    return x + sum(padded[k : k + n] for k in range(3)) + padded[2:]


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x[:-2] + x[1:-1] + x[2:],
        lambda x: sum(x[k : x.shape[0] - 2 + k] for k in range(3)),
        second_difference,
        taps,
    ],
)
def test_the_slices_of_a_stencil_have_one_length(f):
    source = acc.jit(f).mlir(np.ones(5))
    assert "broadcast_extent" not in source
    for start in re.findall(r"extract_slice %\w+\[(%\w+)\]", source):
        assert f"{start} = arith.constant" in source


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_every_slice(step):
    def f(x):
        n = x.shape[0]
        bounds = [None, 0, 2, -1, -3, n, n - 1, n - 2, n - 3, n + 1, n // 2]
        return [x[a:b:step] for a, b in itertools.product(bounds, repeat=2)]

    def joined(xp, x):
        return xp.concatenate([y for part in f(x) for y in (part, xp.full(1, -1))])

    compiled = acc.jit(functools.partial(joined, acc), target="cpu")
    for n in range(6):
        assert compiled(np.arange(n)).tolist() == joined(np, np.arange(n)).tolist()


VIEWS = [
    (lambda x: x[1:][::-1], np.s_[1:, ::2]),
    (lambda x: x.T[::-2], np.s_[-1]),
    (lambda x: x[None, :, 1:].transpose(2, 0, 1), np.s_[1:, 0, None, ::-1]),
    (lambda x: x[1], np.s_[-2]),
    (lambda x: x[5:], np.s_[:, 1]),
    (lambda x: x[None], np.s_[1:]),
    (lambda x: x[:, 2:3].squeeze(1), np.s_[:2]),
    (lambda x: x.reshape(-1)[2:], np.s_[::3]),
    (lambda x: x.view(np.int64)[1:], np.s_[0]),
]


@pytest.mark.parametrize(("view", "key"), VIEWS)
def test_an_update_through_views(jit, view, key):
    def f(xp, x):
        part = view(x)[key]
        view(x)[key] = xp.arange(part.size).reshape(part.shape) + 100

    found, wanted = M.copy(), M.copy()
    jit(functools.partial(f, acc))(found)
    f(np, wanted)
    assert found.tolist() == wanted.tolist()


def test_a_subscript_must_lie_in_its_view(jit):
    with pytest.raises(IndexError, match=r"index 2 is out of bounds for axis 0 of extent 2"):
        jit(lambda x: assigned(x, lambda x: x[:2], 2))(M.copy())


def agree(jit, f, *calls):
    compiled = jit(functools.partial(f, acc))
    for arguments in calls:
        for found, wanted in zip(compiled(*arguments), f(np, *arguments), strict=True):
            np.testing.assert_array_equal(np.asarray(found), wanted, strict=True)


def test_pad(jit):
    def f(xp, x, n):
        return (
            xp.pad(x, 1),
            xp.pad(x, (n, 2), constant_values=x.max()),
            xp.pad(x.astype(np.int8), [(0, 1), (n, 0)], constant_values=2.5),
            xp.pad(x, np.array([[1], [2]]), constant_values=((1, 2), (3, n))),
            *(xp.pad(x, ((n, 7), (0, 1)), mode) for mode in ("edge", "reflect", "wrap")),
        )

    agree(jit, f, (M, 2), (M[:1, :2], 0))
    agree(jit, lambda xp, x: (xp.pad(x, 1), xp.pad(x, [(0, 0), (1, 1)], "edge")), (M[:0],))


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: acc.pad(x, -1), "negative width -1"),
        (lambda x: acc.pad(x, x.shape[0] - 5), "negative width -2"),
        (lambda x: acc.pad(x, (1, 2, 3)), "a pair for each of the 2 axes"),
        (lambda x: acc.pad(x, 1, "median"), "the mode is one of"),
        (lambda x: acc.pad(x[3:], 1, "wrap"), "empty axis 0"),
        (lambda x: acc.roll(x, (1, 2, 3), (0, 1)), "3 shifts with 2 axes"),
        (lambda x: acc.concatenate([x, x.T]), "axis 1 has extents 4 and 3"),
        (lambda x: x @ x, "cannot pair the extents 4 and 3"),
        (lambda x: acc.sort((x, x), descending=[True]), "2 keys and 1 directions"),
        (lambda x: acc.sort(x, values=x[1:]), "3 and 2"),
        (lambda x: x.at[1:].set(x), "extent 3 to 2"),
    ],
)
def test_bad_extents(jit, f, message):
    with pytest.raises(ValueError, match=rf"test_structure.py:\d+:\d+: error: .*{message}"):
        jit(f)(M)


def test_roll(jit):
    def f(xp, x, n):
        return xp.roll(x, n), xp.roll(x, -1, 0), xp.roll(x, (n, 9), (1, 0)), xp.roll(x, 1, (0, 1))

    agree(jit, f, (M, 5), (M, -13), (M[:0], 1), (M[:1], 0))


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float16, np.float64])
def test_matmul(jit, dtype):
    def f(xp, a, b):
        return a @ b, a[0, 0] @ b, a[0, 0, 0] @ b, a @ b[0, :, 0], a[0, 0, 0] @ b[0, :, 0]

    rng = np.random.default_rng(0)
    shapes = [(2, 3, 4, 5), (3, 5, 2)], [(2, 1, 1, 3), (4, 3, 6)], [(1, 2, 3, 0), (1, 0, 2)]
    agree(jit, f, *([rng.integers(0, 9, each).astype(dtype) for each in pair] for pair in shapes))


def test_sorting_by_several_keys(jit):
    def f(a, b, v):
        return (
            acc.sort((a, b), 0, (True, False), values={"v": v}),
            acc.argsort((a, b), 0, (True, False)),
            acc.sort(b, None, descending=True),
            acc.argsort(a, descending=True),
        )

    rng = np.random.default_rng(0)
    a, v = rng.choice(np.array([0, 1, 255], np.uint8), (90, 3)), rng.random((90, 3))
    b = rng.choice([0.0, -0.0, 1.5, -np.inf, np.nan], (90, 3))
    (keys, values), order, falling, positions = jit(f)(a, b, v)
    wanted = np.lexsort((b, ~a), axis=0)
    np.testing.assert_array_equal(order, wanted)
    for found, given in zip([*keys, values["v"]], [a, b, v], strict=True):
        assert np.asarray(found).tobytes() == np.take_along_axis(given, wanted, 0).tobytes()
    np.testing.assert_array_equal(falling, np.sort(b, None)[::-1])
    np.testing.assert_array_equal(positions, np.argsort(~a, stable=True))
