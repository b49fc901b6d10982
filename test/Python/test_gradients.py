"""Derivatives, against central differences and against JAX's rules.

ACC_GRADIENTS=N tries N random compositions, and every second derivative.
"""

import inspect
import os
import re

import ml_dtypes
import numpy as np
import pytest

import acc

RNG = np.random.default_rng
SEEDS = range(int(os.environ.get("ACC_GRADIENTS", "3")))
IS_THOROUGH = "ACC_GRADIENTS" in os.environ
INDICES, OFFSETS = np.array([0, 3, 3, 1, 6, 2, 3]), np.array([0, 2, 2, 6, 7])
M, V, W = (5, 7), (7,), (7, 3)


def normal(*shapes, seed=0):
    rng = RNG(seed)
    return tuple(rng.standard_normal(shape) for shape in shapes)


def close(found, expected, tolerance=1e-9):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(found), expected, tolerance, tolerance)


def share(target, names, name):
    """The simulator is slow, so it takes every sixth case."""
    if target.name == "sim" and list(names).index(name) % 6:
        pytest.skip("not in the simulator's share")


def linear(left, right):
    return left[0] * right[0], left[1] * right[0] + right[1]


def softmax(x):
    e = acc.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def update(a, b):
    a = a.copy()
    a[1:3, ::2] = b[:2, :4] ** 2
    a[0] *= 3
    return a


def blur(x, boundary):
    return acc.stencil(lambda s: s[-1, 0] * s[0, 2] + acc.sin(s[1, -1]), x, boundary=boundary)


def exclusive(x, init, reverse=False):
    scanned, total = acc.scan(acc.multiply, x, init, reverse=reverse, exclusive=True)
    return scanned + total[..., None]


def row_loops(a, b):
    return acc.generate(
        (5,), lambda i: acc.fori_loop(0, 7, lambda j, c: acc.sin(c) + a[i, j] * b[j], 0.0)
    )


def repeat_while(a):
    return acc.while_loop(lambda c: c[0] < 3, lambda c: (c[0] + 1, acc.sin(c[1]) * a), (0, a))[1]


@acc.custom_vjp
def sine(x):
    return acc.sin(x)


sine.defvjp(lambda x: (sine(x), acc.cos(x)), lambda cosine, g: (cosine * g,))

CASES = {
    "elementwise": (lambda a, b: acc.sin(a) * b / (2 + acc.cos(b)), M, M),
    "broadcast": (lambda a, b: a * b + b, M, V),
    "stretch": (lambda a, b: a * b, (1, 7), (5, 1)),
    "scalar": (lambda a, s: acc.tanh(a * s) + s, M, ()),
    "sum": (lambda a: a.sum(0) * a.mean() + a.var(0), M),
    "prod": (lambda a: acc.prod(a, 1), M),
    "softmax": (softmax, M),
    "matmul": (lambda a, b: acc.tanh(a @ b), M, W),
    "einsum": (lambda a, b: acc.einsum("ij,kj,jl->ikl", a, a, b), M, W),
    "min_plus": (lambda a, b: (a[:, :, None] + b[None]).min(1), M, W),
    "slices": (lambda a: a[1:, ::-2] * a[0, 1] + a[:-1, 1:5], M),
    "update": (update, M, M),
    "concatenate": (lambda a, b: acc.concatenate([a, b * b], 1).T.reshape(-1), M, M),
    "pad": (lambda a: acc.pad(acc.roll(a, 2, 1) * a, 1) ** 2, M),
    "gather": (lambda a: a[INDICES] ** 2, W),
    "cumsum": (lambda a: acc.cumsum(a * a, 1), M),
    "scan": (lambda a, b: acc.scan(linear, (a, b), axis=0, reverse=True)[1], M, M),
    "scan_in_order": (lambda a: acc.scan(lambda c, x: acc.tanh(c * 0.5 + x), a), M),
    "scan_init": (lambda a, z: acc.scan(acc.multiply, a, z), M, ()),
    "scan_init_reverse": (lambda a, z: acc.scan(acc.add, a * a, z, reverse=True), M, ()),
    "scan_exclusive": (exclusive, M, ()),
    "scan_exclusive_reverse": (lambda a, z: exclusive(a, z, True), V, ()),
    "scan_captures": (lambda a, s: acc.scan(lambda c, x: acc.sin(c * s) + x, a), V, ()),
    "fold": (lambda a, b: acc.fold(linear, (a, b))[1], M, M),
    "fold_init": (lambda a, z: acc.fold(acc.multiply, a, z), M, ()),
    "fold_seg_sum": (lambda a, z: acc.fold_seg(acc.add, a * a, z, offsets=OFFSETS), M, ()),
    "fold_seg_max": (lambda a: acc.fold_seg(acc.maximum, a, -0.2, offsets=OFFSETS), M),
    "fold_seg_prod": (lambda a, z: acc.fold_seg(acc.multiply, a, z, offsets=OFFSETS), M, ()),
    "scan_seg": (lambda a: acc.scan_seg(acc.multiply, a, offsets=OFFSETS), M),
    "scan_seg_exclusive": (
        lambda a, z: acc.scan_seg(
            acc.multiply, a, z, lengths=np.diff(OFFSETS), reverse=True, exclusive=True
        )[0],
        V,
        (),
    ),
    "sort": (lambda a: acc.sort(a) ** 2, M),
    "top_k": (lambda a: acc.top_k(a, 3)[0], M),
    "filter": (lambda a: (acc.filter(lambda x: x > 0, a) ** 2).sum(), V),
    "fori_loop": (
        lambda a, b: acc.fori_loop(0, 11, lambda i, c: acc.tanh(c * b + a[i % 5]), a[0]),
        M,
        V,
    ),
    "while_loop": (repeat_while, V),
    "cond": (lambda a: acc.cond(a.sum() > 0, lambda: a * a, lambda: acc.exp(a)), M),
    "scalar_loop": (row_loops, M, V),
    "scalar_cond": (
        lambda a: acc.generate((9,), lambda i: acc.cond(i < 7, lambda: a[i] ** 2, lambda: a[0])),
        V,
    ),
    "map_accum": (lambda a: acc.map_accum(lambda c, x: (acc.tanh(c + x), c * x), a[0], a)[1], M),
    "custom_vjp": (lambda a: sine(a * 2), M),
    "stencil_clamp": (lambda a: blur(a, "clamp"), M),
    "stencil_mirror": (lambda a: blur(a, "mirror"), M),
    "stencil_wrap": (lambda a: blur(a, "wrap"), M),
    "stencil_constant": (lambda a: blur(a, acc.constant(0.5)), M),
    "permute_add": (lambda a, b: acc.permute(acc.add, b, INDICES, a), V, V),
    "permute_max": (lambda a, b: acc.permute(acc.maximum, b, INDICES, a), V, V),
    "permute_prod": (lambda a, b: acc.permute(acc.multiply, b, INDICES, a), V, V),
    "permute_set": (lambda a, b: acc.permute(None, b, (INDICES[2:6] + 1) % 7, a[:4]), V, V),
}


def dot(xs, ys):
    return sum((np.asarray(x) * y).sum() for x, y in zip(xs, ys, strict=True))


def difference(f, point, direction, h=1e-6):
    """A central difference of fourth order, as nested gradients can curve sharply."""

    def at(step):
        return np.asarray(f(*(x + step * d for x, d in zip(point, direction, strict=True))))

    return (8 * (at(h / 2) - at(-h / 2)) - (at(h) - at(-h))) / (6 * h)


def check_derivatives(jit, f, point, second=False):
    """Along one random direction."""
    direction, plain = normal(*map(np.shape, point), seed=1), jit(f)
    slope = difference(plain, point, direction)
    (seed,) = normal(slope.shape, seed=2)

    value, tangent = jit(lambda x, t: acc.jvp(f, x, t))(point, direction)
    close(value, np.asarray(plain(*point)))
    close(tangent, slope, 1e-5)
    pull = jit(lambda *x: acc.vjp(f, *x)[1](seed))
    close(dot(pull(*point), direction), dot([tangent], [seed]))
    if second:
        curve = jit(lambda x, t: acc.jvp(pull, x, t)[1])(point, direction)
        change = difference(lambda *x: dot(pull(*x), direction), point, direction)
        close(dot(curve, direction), change, 1e-5)


@pytest.mark.parametrize("name", CASES)
def test_against_differences(jit, target, name):
    """Every eighth case also has its second derivative checked."""
    share(target, CASES, name)
    f, *shapes = CASES[name]
    second = IS_THOROUGH or list(CASES).index(name) % 8 == 0
    check_derivatives(jit, f, normal(*shapes), second and name != "scalar_loop")


def test_second_derivative_of_a_scalar_loop(jit):
    with pytest.raises(RuntimeError, match="no second derivative"):
        check_derivatives(jit, row_loops, normal(M, V), second=True)


def bounded_while(a, b):
    turns = 1 + acc.argmax(a[0]) % 3
    end = acc.while_loop(lambda c: c[0] < turns, lambda c: (c[0] + 1, acc.sin(c[1]) * b), (0, a))
    return end[1]


# Each takes two matrices of the shape M to a third.
STEPS = {
    "product": lambda a, b: a * b,
    "where": lambda a, b: acc.where(a > b, a * a, acc.cos(b)),
    "softmax": lambda a, b: softmax(a) + b,
    "center": lambda a, b: a - b.mean(0) * a.max(),
    "matmul": lambda a, b: (a @ b.T) @ a / 8,
    "reshape": lambda a, b: a.T.reshape(M) + b[::-1],
    "row": lambda a, b: a * b[2] + b[:, 3:4],
    "concatenate": lambda a, b: acc.concatenate([a[:, 4:], b[:, :4]], 1),
    "pad": lambda a, b: acc.pad(a, 1)[:5, 2:] + acc.roll(b, 2, 0),
    "update": update,
    "gather": lambda a, b: a[:, INDICES] + b,
    "gather_by_data": lambda a, b: a[acc.argmax(b[:, 0])] + b,
    "scatter": lambda a, b: acc.permute(acc.add, a[0], INDICES, b[1]) + a,
    "cumsum": lambda a, b: acc.cumsum(a, 0) * b,
    "recurrence": lambda a, b: acc.scan(linear, (a, b))[1],
    "exclusive": lambda a, b: exclusive(a, b[0, 0]),
    "fold": lambda a, b: acc.fold(linear, (a, b), axis=0)[1] + a,
    "scan_seg": lambda a, b: acc.scan_seg(acc.add, a, offsets=OFFSETS) * b,
    "fold_seg": lambda a, b: (
        acc.fold_seg(acc.multiply, a, 1.0, offsets=OFFSETS)[:, INDICES % 4] + b
    ),
    "sort": lambda a, b: acc.sort(a, axis=0) + b,
    "filter": lambda a, b: acc.filter(lambda x: x > 0.1, a[1]).sum() * b,
    "stencil": lambda a, b: blur(a, "mirror") + b,
    "generate": lambda a, b: acc.generate(M, lambda i, j: a[i, (i + j) % 7] * b[4 - i, j]),
    "scalar_loop": lambda a, b: row_loops(a, b[0])[:, None] + b,
    "fori_loop": lambda a, b: acc.fori_loop(0, 3, lambda i, c: acc.sin(c) + b[i], a),
    "while_loop": bounded_while,
    "cond": lambda a, b: acc.cond(a[1, 1] > 0.1, lambda: a * b, lambda: a - b[0]),
    "map_accum": lambda a, b: acc.map_accum(lambda c, x: (acc.sin(c + x), c * x), b[0], a)[1],
    "custom_vjp": lambda a, b: sine(a) + b,
    "vmap": lambda a, b: acc.vmap(lambda x, y: acc.cumsum(x) * y[0], 1, 1)(a, b),
    "grad": lambda a, b: acc.grad(lambda x: acc.sin(x * b).sum(0).prod())(a) + a,
}


def composition(seed):
    """A function of two matrices. Each step takes the last value and any that there is."""
    rng = RNG(seed)
    plan = [(str(rng.choice(list(STEPS))), int(rng.integers(k + 2))) for k in range(3)]
    print(plan)

    def composed(*inputs):
        values = list(inputs)
        for name, other in plan:
            values.append(acc.sin(STEPS[name](values[-1], values[other])))
        return values[-1] + values[0]

    return composed


@pytest.mark.parametrize("seed", SEEDS)
def test_composition(jit, target, seed):
    share(target, SEEDS, seed)
    check_derivatives(jit, composition(seed), normal(M, M, seed=seed + 3))


def root_if_positive(x):
    return acc.cond(x > 0, lambda: acc.sqrt(x), lambda: x)


# The gradient of the sum, at a point.
RULES = {
    "maximum": (lambda x: acc.maximum(x, 0), [-1, 0, 1], [0, 0.5, 1]),
    "minimum": (lambda x: acc.minimum(x, x[1]), [-1, 0, 1], [1, 2, 0]),
    "max": (acc.max, [3, 1, 3, 3], [1 / 3, 0, 1 / 3, 1 / 3]),
    "min": (acc.min, [1, 1, 3], [0.5, 0.5, 0]),
    "abs": (acc.abs, [-2, 0, 2], [-1, 1, 1]),
    "clip": (lambda x: acc.clip(x, 0, 1), [-1, 0, 0.5, 1, 2], [0, 0.5, 1, 0.5, 0]),
    "steps": (lambda x: acc.floor(x) + acc.sign(x) + acc.round(x), [0, 1.5], [0, 0]),
    "through_integers": (lambda x: x.astype(np.int32) * x, [2.5, -1.5], [2, -1]),
    "prod_of_a_zero": (acc.prod, [2, 0, 3], [0, 6, 0]),
    "prod_of_zeros": (acc.prod, [0, 0, 3], [0, 0, 0]),
    "cumprod_of_a_zero": (acc.cumprod, [2, 0, 3], [1, 8, 0]),
    "square_at_zero": (lambda x: x**2.0 + x**1 + x**0, [0, -3], [1, -5]),
    "power_of_zero": (lambda x: x[0] ** x[1], [0, 2], [0, 0]),
    "sqrt_at_zero": (acc.sqrt, [0, 4], [np.inf, 0.25]),
    "logaddexp": (lambda x: acc.logaddexp(x, 0), [-1000, 0, 1000], [0, 0.5, 1]),
    "tanh_far_out": (acc.tanh, [-1000, np.inf], [0, 0]),
    "sort_ties": (lambda x: acc.sort(x) * acc.arange(3), [1, 1, 0], [1, 2, 0]),
    "scatter_ties": (
        lambda x: acc.permute(acc.maximum, x[:1], np.array([0, 0]), x[1:]),
        [1, 2, 2],
        [0, 0.5, 0.5],
    ),
    "guarded_where": (
        lambda x: acc.where(x > 0, acc.sqrt(acc.where(x > 0, x, 1)), 0),
        [-1, 0, 4],
        [0, 0, 0.25],
    ),
    "untaken_where": (lambda x: acc.where(x > 0, acc.sqrt(x), x), [-1, 4], [1, 0.25]),
    "untaken_cond": (lambda x: acc.cond(x[0] > 0, lambda: acc.sqrt(x), lambda: x), [-1], [1]),
    "untaken_scalar_cond": (lambda x: acc.map(root_if_positive, x), [-1, 0, 4], [1, 1, 0.25]),
    "no_turns": (lambda x: acc.fori_loop(0, 0, lambda i, c: acc.sqrt(c), x), [-1], [1]),
    "unused": (lambda x: acc.ones(3, np.float64), [1, 2], [0, 0]),
    "stop_gradient": (lambda x: x * acc.stop_gradient({"x": x})["x"], [2, 3], [2, 3]),
    "stop_scalars": (lambda x: acc.map(lambda e: e * acc.stop_gradient(e), x), [2, 3], [2, 3]),
    "empty_sum": (lambda x: x * x, [], []),
    "empty_scan": (lambda x: acc.scan(acc.multiply, x, 2.0), [], []),
    "empty_sort": (lambda x: acc.sort(acc.cumsum(x)), [], []),
    "empty_slice": (lambda x: acc.prod(x[:0]) * x, [2], [1]),
    "empty_filter": (lambda x: acc.filter(lambda e: e > 5, x), [1, 2], [0, 0]),
    "empty_matmul": (lambda x: x[:, None][:, :0] @ x[None][:0], [1, 2], [0, 0]),
}


@pytest.mark.parametrize("name", RULES)
def test_rule(jit, target, name):
    share(target, RULES, name)
    f, point, expected = RULES[name]
    close(jit(acc.grad(lambda x: acc.sum(f(x))))(np.array(point, float)), expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_narrow_matmul(jit, dtype):
    a, b, c = (RNG(0).integers(-2, 3, s).astype(dtype) for s in [(16, 32), (32, 8), (16, 8)])
    found = jit(acc.grad(lambda a, b: ((a @ b) * c).sum(), (0, 1)))(a, b)
    wide = c.astype(float)
    for slope, expected in zip(
        found, [wide @ b.T.astype(float), a.T.astype(float) @ wide], strict=True
    ):
        assert np.asarray(slope).dtype == dtype
        close(np.asarray(slope).astype(float), expected)


def test_narrow_sums_do_not_stall(jit):
    one, many = np.ones(1, ml_dtypes.bfloat16), np.ones(1024, ml_dtypes.bfloat16)
    assert np.asarray(jit(acc.grad(lambda s: (s * many).sum()))(one))[0] == 1024
    assert np.asarray(jit(acc.grad(lambda s: (s[0] * many).sum()))(one))[0] == 1024


def test_mixed_types(jit):
    a, b = jit(acc.grad(lambda a, b: (a * b).sum(), (0, 1)))(np.ones(2, "f4"), np.full(2, 3.0))
    np.testing.assert_array_equal(np.asarray(a), np.full(2, 3, "f4"), strict=True)
    np.testing.assert_array_equal(np.asarray(b), np.ones(2), strict=True)


def test_nests_argnums_and_aux(jit):
    def loss(x, weights, *, scale):
        y = x * weights["w"] + weights["b"][0]
        return y.sum() * scale, {"best": acc.argmax(y), "y": y}

    x, w, b = normal(V, V, ())
    both = jit(acc.value_and_grad(loss, (-1, 0), has_aux=True))
    (value, aux), (by_weights, by_x) = both(x, {"w": w, "b": [b, None]}, scale=2.0)
    close(value, 2 * (x * w + b).sum())
    close(aux["best"], np.argmax(x * w))
    close(aux["y"], x * w + b)
    close(by_x, 2 * w)
    close(by_weights["w"], 2 * x)
    close(by_weights["b"][0], 14)
    assert by_weights["b"][1] is None


def test_outside_jit(jit):
    (x,) = normal(V)
    f = jit(lambda x: acc.sin(x).sum())
    close(acc.grad(f)(x), np.cos(x))
    close(acc.grad(acc.grad(f))(0.5), -np.sin(0.5), 1e-6)
    close(acc.jvp(f, (x,), (x,))[1], np.cos(x) @ x)
    value, pull, aux = acc.vjp(jit(lambda x: (x * x, x + 1)), x, has_aux=True)
    before = x.copy()
    x[:] = 0
    close(value, before**2)
    close(aux, before + 1)
    close(pull(before)[0], 2 * before**2)
    assert acc.stop_gradient(x) is x


def test_static_arguments(jit):
    @jit(static_argnames="power")
    def f(x, power):
        return (x * x if power == 2 else x).sum()

    close(acc.grad(f)(np.arange(3.0), power=2), [0, 2, 4])
    close(acc.grad(f)(np.arange(3.0), 1), [1, 1, 1])


def test_an_argument_twice_in_argnums(jit):
    for slope in jit(acc.grad(lambda x: (x * x).sum(), (0, -1)))(np.arange(3.0)):
        close(slope, [0, 2, 4])


def test_updates_stay_inside(jit):
    def f(x):
        x[0] = x[1] * 3
        return x.sum()

    x = np.arange(3.0)
    close(jit(acc.grad(f))(x), [0, 4, 1])
    close(x, [0, 1, 2])


def test_inside_scalar_functions(jit):
    (x,) = normal(V)
    close(jit(lambda x: acc.map(acc.grad(acc.grad(acc.sin)), x))(x), -np.sin(x))
    close(jit(lambda x: acc.map(lambda e: acc.jvp(acc.exp, (e,), (2.0,))[1], x))(x), 2 * np.exp(x))
    close(jit(acc.grad(lambda x: acc.map(sine, x).sum()))(x), np.cos(x))


def test_nested_derivatives_keep_apart(jit):
    close(jit(acc.grad(lambda x: x * acc.grad(lambda y: x + y)(x)))(np.float64(3)), 1)


def clip_gradient():
    clipped = acc.custom_vjp(lambda limit, x, unused: x, nondiff_argnums=(0,))
    clipped.defvjp(
        lambda limit, x, unused: (x, None),
        lambda limit, _, g: (acc.clip(g, -limit, limit), None),
    )
    return clipped


def test_custom_vjp(jit):
    clipped, (x,) = clip_gradient(), normal(V)
    first, second = jit(acc.grad(lambda a, b: (clipped(0.5, a, b) ** 2).sum(), (0, 1)))(x, x)
    close(first, np.clip(2 * x, -0.5, 0.5))
    close(second, 0 * x)


def test_custom_vjp_takes_keywords_and_defaults(jit):
    scaled = acc.custom_vjp(lambda x, by=2.0: x * by)
    scaled.defvjp(lambda x, by: (x * by, by), lambda by, g: (g * by * 10, None))
    close(jit(acc.grad(lambda x: (scaled(x) + scaled(by=3.0, x=x)).sum()))(np.ones(1)), [50])


def test_custom_vjp_keeps_the_rule_for_its_own_backward(jit):
    double = acc.custom_vjp(lambda x: x * 2)
    double.defvjp(lambda x: (double(x), None), lambda _, g: (double(g),))
    close(jit(acc.grad(lambda x: double(x).sum()))(np.ones(1)), [2])


@pytest.mark.parametrize("reverse", [False, True])
def test_map_accum(jit, reverse):
    (x,) = normal(M)
    step = lambda c, e: (c + e, {"sum": c + e})  # noqa: E731
    carry, ys = jit(lambda x: acc.map_accum(step, acc.zeros(5, x.dtype), x, 1, reverse))(x)
    close(carry, x.sum(1))
    close(ys["sum"], np.cumsum(x[:, ::-1], 1)[:, ::-1] if reverse else np.cumsum(x, 1))


@pytest.mark.parametrize("size", [0, 4])
def test_map_accum_of_scalars(jit, size):
    x = np.arange(size, dtype=float)
    carry, ys = jit(lambda x: acc.map_accum(lambda c, e: (c + e, c), 0.0, x))(x)
    close(carry, x.sum())
    np.testing.assert_array_equal(np.asarray(ys), np.cumsum(x) - x, strict=True)


def test_map_accum_runs_only_on_its_slices(jit):
    ys = jit(lambda x: acc.map_accum(lambda c, e: (c, x[6 // e - 2]), 0, x)[1])(np.array([2, 3]))
    close(ys, [3, 2])


def test_map_accum_outside_jit(jit):
    carry, ys = acc.map_accum(jit(lambda c, e: (c + e, None)), 0.0, np.arange(4.0))
    close(carry, 6)
    assert ys is None


def bad_rule(backward):
    f = acc.custom_vjp(lambda x: x)
    f.defvjp(lambda x: (x, None), backward)
    return lambda x: f(x).sum()


ERRORS = {
    "one float": lambda x: acc.grad(acc.sin)(x),
    "only floats": lambda x: acc.grad(acc.sum)(x.astype(np.int32)),
    "argnums is 1": lambda x: acc.grad(acc.sum, 1)(x),
    "must return a pair": lambda x: acc.grad(acc.sum, has_aux=True)(x),
    "a tuple of primals": lambda x: acc.jvp(acc.sin, x, x),
    "has rank 0": lambda x: acc.jvp(acc.sin, (x,), (1.0,)),
    "has the extent 2": lambda x: acc.jvp(acc.sin, (x,), (x[1:],)),
    "its value has 3": lambda x: acc.vjp(acc.sin, x)[1](x[1:]),
    "a nest": lambda x: acc.vjp(acc.sin, x)[1]((x, x)),
    "defvjp": lambda x: acc.custom_vjp(acc.sin)(x),
    "that it captures": lambda x: acc.grad(lambda y: (x.__setitem__(0, 1), y.sum())[1])(x),
}


def check_error(jit, message, f, *inputs):
    line = f"{inspect.getfile(f)}:{f.__code__.co_firstlineno}:"
    with pytest.raises((TypeError, ValueError), match=f"{re.escape(line)}.*{message}"):
        np.asarray(jit(f)(*inputs))


@pytest.mark.parametrize("message", ERRORS)
def test_errors_name_their_line(jit, message):
    check_error(jit, message, ERRORS[message], np.ones(3))


def test_a_rule_without_a_tuple(jit):
    with pytest.raises(TypeError, match="a tuple of 1"):
        jit(acc.grad(bad_rule(lambda _, g: g)))(np.ones(3))


def test_a_carry_that_shrinks(jit):
    slope = acc.grad(lambda x: acc.fori_loop(0, 3, lambda _, u: 2 * u[1:], x).sum())
    with pytest.raises(ValueError, match="must keep its extents"):
        np.asarray(jit(slope)(np.arange(6.0)))


def test_a_rule_with_the_wrong_extent(jit):
    with pytest.raises(ValueError, match="extent"):
        np.asarray(jit(acc.grad(bad_rule(lambda _, g: (g[1:],))))(np.ones(3)))


def explain_gradient(f, *shapes):
    numbers = tuple(range(len(shapes)))
    return acc.value_and_grad(acc.jit(f, target="cuda"), numbers).explain(*normal(*shapes))


def test_explain_tells_what_is_kept_and_what_is_recomputed():
    def loss(a, b):
        h = acc.scan(linear, (a, b * 2))[1]
        return acc.fori_loop(0, 100, lambda _, u: acc.sin(u), h).sum()

    plan = explain_gradient(loss, M, M)
    for text in ("for the gradient\n", "recomputed", "kept for the gradient", "keeps its states"):
        assert text in plan


def test_a_kernel_sum_stores_no_pairs():
    def loss(p, q):
        squares = sum((p[:, None, d] - q[None, :, d]) ** 2 for d in range(3))
        return acc.exp(-squares).sum(1).max()

    assert "temporary tensor<?x?x" not in explain_gradient(loss, (4000, 3), (4000, 3))
