"""Jitted functions on JAX's arrays, and under its transforms."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import acc

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture
def placed(device):
    if device == "cuda" and jax.default_backend() != "gpu":
        pytest.skip("JAX has no CUDA plugin")
    with jax.default_device(jax.devices(device)[0]):
        yield


def random(*shape):
    return jnp.asarray(np.random.default_rng(len(shape)).normal(size=shape), jnp.float32)


def assert_close(ours, theirs):
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for x, y in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert isinstance(x, jax.Array)
        assert (x.shape, x.dtype) == (y.shape, y.dtype)
        np.testing.assert_allclose(np.complex128(x), np.complex128(y), rtol=2e-5, atol=2e-6)


@acc.jit
def gated(x, w):
    return acc.tanh(x * w).cumsum(-1)


def plain_gated(x, w):
    return jnp.tanh(x * w).cumsum(-1)


def total(f):
    return lambda x, w: jnp.square(f(x, w)).sum()


def scanned(f):
    return lambda x, w: jax.lax.scan(lambda c, row: (f(row, c), c), w, x)[0]


def batched_then_transposed(f):
    def transposed(x, w):
        tangent = jax.vmap(jax.linearize(lambda w: f(x[0], w), w)[1])
        return jax.linear_transpose(tangent, x)(x)

    return transposed


TRANSFORMS = {
    "call": lambda f: f,
    "grad": lambda f: jax.value_and_grad(total(f), (0, 1)),
    "grad of grad": lambda f: jax.grad(total(jax.grad(total(f))), 1),
    "jvp": lambda f: lambda x, w: jax.jvp(f, (x, w), (x, w)),
    "hessian": lambda f: jax.hessian(total(f), 1),
    "vmap": lambda f: jax.vmap(f, (1, 0)),
    "vmap of grad": lambda f: jax.vmap(jax.grad(total(f), 1), (0, None)),
    "grad of scan": lambda f: jax.grad(total(scanned(f)), (0, 1)),
    "checkpoint": lambda f: jax.grad(total(jax.checkpoint(f))),
    "transpose": batched_then_transposed,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name, placed):
    x, w, transform = random(3, 3), random(3), TRANSFORMS[name]
    wanted = jax.jit(transform(plain_gated))(x, w)
    assert_close(jax.jit(transform(gated))(x, w), wanted)
    if name in ("call", "grad", "jvp", "vmap"):
        assert_close(transform(gated)(x, w), wanted)


def test_a_call_is_one_custom_call_and_so_is_its_gradient():
    x, w = random(3, 3), random(3)
    for f in (gated, jax.grad(lambda x, w: gated(x, w).sum())):
        assert jax.jit(f).lower(x, w).as_text().count("custom_call @acc_run") == 1


@pytest.mark.parametrize("is_wide", [False, True])
def test_types_are_jaxs(is_wide, placed):
    def f(x, scale, count):
        halves = x.astype(jnp.bfloat16) * scale
        return {"at": x.argmax() + count, "halves": halves, "none": x[:0] > 0, "sum": x.sum()}

    ours = acc.jit(f)
    with jax.enable_x64(is_wide):
        x = random(5)
        wanted = f(x, 2.0, 3)
        assert_close(ours(x, 2.0, 3), wanted)
        assert_close(jax.jit(ours)(x, 2.0, 3), wanted)
        assert_close(jax.jit(lambda x: ours(x, 2.0, 3))(x), wanted)


def test_complex_derivatives(placed):
    def f(z):
        return abs(z * z.conj() * z + 1j).sum()

    z = random(3) * (1 + 2j)
    assert_close(*(jax.jit(jax.value_and_grad(each))(z) for each in (acc.jit(f), f)))


def test_captured_tracers_numbers_and_numpy_arrays():
    table, state = np.arange(3.0), {}
    f = acc.jit(lambda x, y: (x * state["w"] * table * state["scale"] + y).sum())

    def loss(w, scale):
        state.update(w=w, scale=scale)
        return f(w, 1.0)

    w = random(3)
    for scale in (2.0, 3.0, 0.5):
        assert_close(jax.jit(jax.grad(loss), static_argnums=1)(w, scale), 2 * w * table * scale)
    assert_close(jax.grad(loss)(w, 4.0), 8 * w * table)
    assert_close(jax.jit(jax.grad(loss, 1))(w, 4.0), (w * w * table).sum())
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        jax.jit(lambda x: acc.jit(acc.add)(x, np.array([2**40])))(w)


def test_shapes_are_followed_through_branches_and_loops():
    @acc.jit
    def f(x, w):
        u = acc.fori_loop(0, 3, lambda _, u: u * w + 1, x)
        u = acc.cond(u.sum() > 0, lambda: u[1:] * w, lambda: u[:-1] - w)
        u = acc.fori_loop(0, 3, lambda i, u: acc.concatenate([u, u[:i]]), u)
        return acc.concatenate([u, acc.vmap(lambda row: row + w)(u)]).reshape(-1, 2)[::2]

    x, w = random(3, 4), random(4)
    assert_close(jax.jit(f)(x, w), f(x, w))


def test_an_extent_that_depends_on_data(placed):
    f, x = acc.jit(lambda x: x[x > 0]), jnp.array([1.0, -1.0, 2.0])
    assert f(x).tolist() == [1, 2]
    for transformed in jax.jit(f), jax.grad(lambda x: f(x).sum()):
        with pytest.raises(TypeError, match=r"test_jax.py:\d+:\d+: error: .*depends on data"):
            transformed(x)


def test_a_failed_check_names_its_line(placed):
    f, x = acc.jit(lambda x, i: x[i]), random(3)
    where = f"test_jax.py:{f.__wrapped__.__code__.co_firstlineno}:"
    with pytest.raises(IndexError, match=where):
        f(x, jnp.array([3]))
    with pytest.raises(jax.errors.JaxRuntimeError, match=where):
        jax.jit(f)(x, jnp.array([3])).block_until_ready()
    assert_close(jax.jit(f)(x, jnp.array([2])), x[2:])
    with pytest.raises(ValueError, match=r"test_jax.py:\d+:.*extents 3 and 2"):
        jax.jit(gated)(x, x[:2])


SHARDED = """
import jax, jax.numpy as jnp, numpy as np, acc
from jax import P

f = acc.jit(lambda x, w: acc.tanh(x * w).cumsum(-1))
x, w = jnp.sin(jnp.arange(12.0)).reshape(4, 3), jnp.array([0.5, -1, 2])
both = lambda f: jax.value_and_grad(lambda x, w: jnp.square(f(x, w)).sum(), (0, 1))
wanted = both(f)(x, w)

def check(found):
    jax.tree.map(lambda *pair: np.testing.assert_allclose(*pair, rtol=1e-5), found, wanted)

second = jax.devices()[1]
assert f(jax.device_put(x, second), w).devices() == {second}
for kind in (jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit):
    mesh = jax.make_mesh((2,), ("rows",), (kind,))
    with jax.set_mesh(mesh):
        rows, whole = jax.device_put(x, P("rows")), jax.device_put(w, P())
        split = jax.shard_map(f, in_specs=(P("rows"), P()), out_specs=P("rows"))
        for y in split(rows, whole), jax.jit(split)(rows, whole):
            assert [each.data.shape for each in y.addressable_shards] == [(2, 3)] * 2
        check(jax.jit(both(split))(rows, whole))
        check(jax.jit(both(f))(rows, whole))
        check(both(f)(rows, whole))
"""


def test_two_devices_give_what_one_does():
    environment = {**os.environ, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run([sys.executable, "-c", SHARDED], env=environment, check=True)
