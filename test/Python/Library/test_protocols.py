"""Other libraries' functions take traced values, and say so clearly where they cannot."""

# ruff: noqa: E501

import functools
import inspect

import array_api_compat
import array_api_strict
import einops
import einops.array_api
import numpy as np
import pytest
import scipy.special

import acc
from acc.numpy.protocols import dispatch

from .comparison import IS_WIDE, Sample, difference, expressions_of

jit = functools.partial(acc.jit, target="cpu")

STANDARD = {
    name: function
    for name, function in vars(array_api_strict).items()
    if inspect.isfunction(function) and "strict" not in name and name != "__getattr__"
}


def test_the_namespace_has_each_function_and_keyword_of_the_standard():
    assert len(STANDARD) >= 135
    for name, function in STANDARD.items():
        ours = inspect.signature(getattr(acc, name)).parameters
        theirs = inspect.signature(function).parameters.values()
        assert {
            x.name for x in theirs if x.kind > x.POSITIONAL_ONLY and x.kind != x.VAR_POSITIONAL
        } <= {*ours}, name


CALLS = """
    xp.asarray(a, dtype=xp.float64, copy=True), xp.arange(1, 7, 2), xp.eye(2, 3, k=1), xp.empty((0, 2))
    xp.full((2,), 7, device=a.device), xp.full_like(a, True), xp.linspace(0, 1, num=3, endpoint=False)
    xp.meshgrid(v, u, indexing="ij"), xp.ones(2, dtype=xp.bool), xp.zeros(1), xp.tril(a, k=-1)
    xp.astype(a, xp.complex128), xp.broadcast_arrays(a, u), xp.broadcast_to(u, (2, u.shape[0]))
    xp.clip(a, min=0, max=2), xp.take(v, i), xp.take_along_axis(v, i), xp.matmul(a, b.mT)
    xp.tensordot(a, b.T, axes=1), xp.vecdot(a, b, axis=-2), xp.concat([a, b], axis=None)
    xp.expand_dims(a, axis=-1), xp.flip(a, axis=0), xp.moveaxis(t, 0, -1), xp.permute_dims(t, (2, 0, 1))
    xp.repeat(v, i), xp.reshape(a, (-1,), copy=True), xp.roll(a, 1), xp.squeeze(a[None, ...], axis=0)
    xp.stack([v, w], axis=1), xp.tile(a, (2,)), xp.unstack(t, axis=2), xp.argmax(a, axis=1, keepdims=True)
    xp.searchsorted(xp.sort(v), w, side="right"), xp.where(a != 0, a, b), xp.unique_all(i), xp.unique_inverse(i)
    xp.isin(v, u)
    xp.argsort(v, descending=True), xp.sort(a, descending=True, stable=False), xp.diff(a, n=2)
    xp.cumulative_sum(v, include_initial=True), xp.cumulative_prod(a, axis=1), xp.std(a, correction=1)
    xp.var(a, axis=0, keepdims=True), xp.sum(a, dtype=xp.float64), xp.broadcast_shapes(a.shape, (2, 1, 1))
    xp.can_cast(a, xp.int8), xp.isdtype(a.dtype, ("integral", xp.bool)), xp.finfo(a).bits, xp.iinfo(a).max
    xp.result_type(a, xp.float32, 1) == xp.float64
"""
UNSPECIFIED = (
    "empty_like",
    "unique_values",
    "unique_inverse",
    "unique_all",
    "from_dlpack",
    "result_type",
    "finfo",
    "iinfo",
)
"""These give no array, or one whose elements are not specified."""


def plain_calls():
    """Of each function whose only required parameters are one or two arrays."""
    for name, function in STANDARD.items():
        required = [
            x.name for x in inspect.signature(function).parameters.values() if x.default is x.empty
        ]
        if name not in UNSPECIFIED and required in (["x"], ["x1", "x2"]):
            yield f"xp.{name}({'a' if required == ['x'] else 'a, abs(b) + 1'})"


SAMPLES = [Sample("float64", 5, 4, (np.nan,))]
if IS_WIDE:
    SAMPLES += [
        Sample(dtype, 5, 3) for dtype in ("bool", "int16", "uint8", "float32", "complex128")
    ]
    SAMPLES += [Sample("float32", 0, 3), Sample("int64", 3, 0)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_agrees_with_the_strict_implementation(sample):
    def function(expressions):
        body = f"(lambda xp: [{', '.join(expressions)}])(namespace(a))"
        return eval(
            f"lambda v, w, u, a, b, t, i: {body}", {"namespace": array_api_compat.array_namespace}
        )

    arrays, expected = sample.arguments()[:-1], {}
    for expression in [*expressions_of(CALLS), *plain_calls()]:
        try:
            (expected[expression],) = function([expression])(*map(array_api_strict.asarray, arrays))
        except (TypeError, ValueError, IndexError):
            continue
    assert len(expected) > 30
    found = dict(zip(expected, jit(function(expected))(*arrays), strict=True))
    assert not {x: wrong for x in expected if (wrong := difference(found[x], expected[x], 1e-6))}


def test_results_have_the_namespace():
    x = acc.arange(6.0, device="cpu")
    assert array_api_compat.array_namespace(x) is acc
    assert einops.array_api.reduce(x, "(a b) -> a", "sum", b=2).tolist() == [1, 5, 9]
    assert x.device in acc.__array_namespace_info__().devices()
    with pytest.raises(ValueError, match="version"):
        x.__array_namespace__(api_version="1999.12")


@pytest.mark.parametrize("library", [einops, einops.array_api], ids=["classic", "standard"])
def test_einops(library):
    def patches(images):
        tiles = library.rearrange(images, "b (h p) (w q) -> b (h w) (p q)", p=2, q=2)
        return library.repeat(library.reduce(tiles, "b n k -> b n", "max"), "b n -> n (b r)", r=2)

    compiled = jit(patches)
    for shape in (2, 4, 4), (3, 2, 6), (2, 4, 4):
        images = np.random.default_rng(0).random(shape)
        assert difference(compiled(images), patches(images), 0) is None
        assert difference(jit(patches)(images), patches(images), 0) is None
    assert compiled.cache_info().traces <= 2


def test_scipy_is_traced_once():
    def function(x):
        return scipy.special.softmax(scipy.special.expit(x)), scipy.special.logsumexp(x, axis=0)

    compiled = jit(function)
    for x in np.arange(3.0), np.arange(5.0):
        assert difference(compiled(x), function(x), 1e-12) is None
    assert compiled.cache_info().traces == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: np.roots(x), "acc has no numpy.roots"),
        (lambda x: np.linalg.eig(x), "acc has no numpy.linalg.eig"),
        (lambda x: scipy.special.j0(x), "acc has no scipy.special.j0"),
        (lambda x: np.quantile(x, 0.5, weights=x), "numpy.quantile does not take weights="),
        (lambda x: np.sort(x, order="age"), "numpy.sort does not take order="),
        (lambda x: np.add(x, x, signature="dd->d"), "add does not take signature="),
    ],
)
def test_what_is_missing_is_named(call, message):
    with pytest.raises(acc.TraceError, match=rf"test_protocols\.py:\d+:\d+: error: .*{message}"):
        jit(call)(np.ones(3))


def test_numpy_still_computes_with_extents():
    assert jit(lambda x: x * np.i0(x.shape[0]))(np.ones(2)).tolist() == [np.i0(2)] * 2


def test_each_parameter_of_numpy_has_at_most_one_of_ours():
    for module in np, np.linalg, np.fft:
        for function in filter(dispatch.counterpart, vars(module).values()):
            if type(function) is not np.ufunc:
                theirs = dispatch._Parameters.of(function)
                ours = dispatch._Parameters.of(dispatch._namesake(function))
                pairs = {name: dispatch._our_name(name, theirs, ours) for name in theirs.positional}
                # A parameter that is paired by its position must be one that takes no default.
                moved = [
                    x
                    for x, y in pairs.items()
                    if y not in (None, x) and x not in dispatch._SYNONYMS
                ]
                assert all(
                    theirs.all[x].default is inspect.Parameter.empty or x in "MN" for x in moved
                ), function


DIFFERENTIABLE = """
    np.median(x), np.quantile(x, 0.3, axis=0), np.interp(x[0], np.arange(4.0) - 1.5, x[1]), np.diag(x[0])
    np.convolve(x[0], x[1, :2]), np.gradient(x, axis=1), np.cov(x), np.linalg.norm(x, axis=0), np.tile(x, 2)
    abs(np.fft.rfft(x)), np.fft.irfft(x + 1j * x[::-1]), np.angle(np.exp(x * 1j) + 2), np.nanstd(x)
    scipy.special.gammaln(x), scipy.special.ndtri(scipy.special.expit(x)), np.unique(x)
"""


def test_derivatives():
    parts = ", ".join(expressions_of(DIFFERENTIABLE))
    total = eval(f"lambda x: sum(np.sin(np.cumsum(y)).sum() for y in [{parts}])")
    x, steps = np.random.default_rng(0).normal(size=(3, 4)), np.eye(12).reshape(12, 3, 4) * 1e-6
    wanted = np.reshape([(total(x + h) - total(x - h)) / 2e-6 for h in steps], (3, 4))
    assert difference(acc.grad(jit(total))(x), wanted, 1e-6) is None


def test_complex_arguments_and_cotangents():
    def advance(z, c):
        return z * complex(z[1].imag, z[0].real) + c

    step = jit(advance)
    z = np.complex64([1 + 2j, 3j, 0, 1])[::-2]
    for c in 0.5j, 1 + 1j, 2 - 1j, 3j, np.complex64(1j):
        assert difference(step(z, c), advance(z, c), 0) is None
    assert step.cache_info().compiles <= 3
    # As in JAX, the gradient is the conjugate of the steepest direction.
    assert acc.grad(jit(lambda z: (abs(z) ** 2).sum()))(z).tolist() == pytest.approx([2, -6j])


@np.vectorize
def collatz(n, limit):
    steps = 0
    while n != 1 and steps < limit:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def test_functions_with_control_flow_as_arguments():
    def spread(row):
        return row.max() - row.min() if row[0] > 1 else row[0]

    def function(x):
        pairs = np.lib.stride_tricks.as_strided(x, (x.size - 1, 2), (x.itemsize,) * 2)
        halves = np.vectorize(lambda n: n / 2 if n > 2 else n, otypes=[int])(x)
        return collatz(x, 10), np.apply_along_axis(spread, 1, x), halves, pairs

    compiled = jit(function)
    for x in np.arange(1, 7).reshape(2, 3), np.arange(1, 9).reshape(4, 2):
        assert difference(compiled(x), function(x), 0) is None
    assert compiled.cache_info().traces == 1
    assert acc.map(lambda n: n if n > 2 else -n, x[:2, 1]).tolist() == [-2, 4]


def test_the_order_of_memory_is_not_guessed():
    in_memory = jit(lambda x: x.ravel("K"))
    x = np.arange(4).reshape(2, 2)
    assert in_memory(x).tolist() == in_memory(x).tolist() == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="order must be"):
        in_memory(x.T)
