"""A call sees what the function reads as it is now, and traces or compiles only if it must."""

import gc
import itertools
import numbers
import os
import sys
import time
import types
import weakref

import numpy as np
import pytest

import acc

X = np.array([1.0, 2.0])

SCOPE = """
import argparse, collections, dataclasses, enum, functools, types
from typing import NamedTuple

class Base:
    factor = 2
    def times(self, x): return x * self.factor
    @classmethod
    def of_class(cls, x): return x * cls.factor
    @staticmethod
    def of_global(x): return x * k
class Derived(Base):
    def times(self, x): return super().times(x) + 0
    @property
    def twice(self): return 2 * k
    def __call__(self, x): return x * k
class Slotted:
    __slots__ = ("factor",)
class Lookup:
    def __getattr__(self, name): return self.__dict__["inner"][name]
class Pair(NamedTuple):
    first: object
    def scaled(self): return self.first * k
@dataclasses.dataclass(frozen=True)
class Vector:
    x: object
    def __neg__(self): return Vector(self.x * k)
class Mode(enum.Enum):
    A = 1
    B = 2
def helper(x, by=2, *, more=0): return x * by + more + k
def recurse(x, n): return recurse(x, n - 1) if n else x * k
def imports(x):
    import sys
    return x * sys.modules["acc_test_module"].k

k, mode, w, big = 2, Mode.A, np.array([1.0, 3.0]), np.ones(200_000)
obj, slotted, lookup, pair = Derived(), Slotted(), Lookup(), Pair(2)
slotted.factor, lookup.inner, helper.gain = 2, {"factor": 2}, 2
space, options = types.SimpleNamespace(lr=2, w=w.copy()), argparse.Namespace(lr=2)
nest = {"a": [1, {"b": 2}], "w": w.copy(), Mode.A: 3}
queue, counts, members = collections.deque([2]), collections.defaultdict(int, a=2), {1}
ordered = collections.OrderedDict(a=1, b=2)
module = types.ModuleType("acc_test_module")
exec("k = 2\\ndef times(x): return x * k", vars(module))
bound, jitted = functools.partial(helper, by=3), acc.jit(helper)
cached, edge = functools.cache(lambda: [2]), acc.constant(2.0)
"""

# What a function computes from x, and a change to what it reads.
GUARDED = [
    ("x * space.lr", "space.lr = 5"),
    ("x * options.lr", "options.lr = 5"),
    ("x * nest['a'][1]['b']", "nest['a'][1]['b'] = 5"),
    ("x * nest.get('new', 1)", "nest['new'] = 5"),
    ("x * len(nest)", "nest['new'] = 5"),
    ("x * nest[Mode.A]", "nest[Mode.A] = 5"),
    ("x * sum(queue)", "queue.append(5)"),
    ("x * counts['a']", "counts['a'] += 1"),
    ("x * (2 in members)", "members.add(2)"),
    ("x * next(iter(ordered.values()))", "ordered.move_to_end('a')"),
    ("obj.times(x)", "obj.factor = 5"),
    ("obj.times(x)", "Base.factor = 5"),
    ("obj.times(x)", "Derived.factor = 5"),
    ("obj.times(x)", "Base.times = lambda self, x: -x"),
    ("obj.times(x)", "obj.times = lambda x: -x"),
    ("obj.times(x)", "obj.__class__ = Base; Base.factor = 5"),
    ("Derived.of_class(x)", "Base.factor = 5"),
    ("obj.of_global(x)", "k = 5"),
    ("x * obj.twice", "k = 5"),
    ("obj(x)", "k = 5"),
    ("x * getattr(obj, 'bias', 1)", "obj.bias = 5"),
    ("x * len(vars(obj))", "obj.bias = 5"),
    ("x * slotted.factor", "slotted.factor = 5"),
    ("x * lookup.factor", "lookup.inner['factor'] = 5"),
    ("x * pair.first", "pair = Pair(5)"),
    ("Pair(x).scaled()", "k = 5"),
    ("(-Vector(x)).x", "k = 5"),
    ("x if mode is Mode.A else -x", "mode = Mode.B"),
    ("x * mode.value", "mode = Mode.B"),
    ("bound(x)", "k = 5"),
    ("bound(x)", "bound.keywords['by'] = 5"),
    ("jitted(x)", "k = 5"),
    ("helper(x)", "helper.__defaults__ = (5,)"),
    ("helper(x)", "helper.__kwdefaults__['more'] = 5"),
    ("helper(x)", "helper.__code__ = (lambda x, by, *, more: -x).__code__"),
    ("x * helper.gain", "helper.gain = 5"),
    ("recurse(x, 3)", "k = 5"),
    ("module.times(x)", "module.k = 5"),
    ("imports(x)", "module.k = 5"),
    ("x * abs(-2)", "abs = lambda n: 5"),
    ("x * k", "k = True"),
    ("x * w + x * (2 * w)", "w *= 5"),
    ("x * w[0]", "w *= 5"),
    ("x * np.asarray(w)", "w *= 5"),
    ("x * np.exp(w)", "w *= 5"),
    ("x * w.astype(np.float32)", "w *= 5"),
    ("x * sum(float(v) for v in w)", "w *= 5"),
    ("x * len(w) * w.size", "w = np.ones(3)"),
    ("(w < x) * w", "w = np.array([0, 1], np.int8)"),
    ("x * space.w * nest['w']", "space.w = np.array([[7.0, 8.0]])"),
    ("x * (space.w is w)", "space.w = w"),
]
UNGUARDED = [
    ("x * big[0]", "big *= 5", "captured ndarray"),
    ("x * cached()[0]", "cached()[0] = 5", "lru_cache"),
    ("x * eval('k')", "k = 5", "uses eval"),
    ("x * globals()['k']", "k = 5", "uses globals"),
    ("x * np.random.rand() * 0 + k", "k = 5", "rand"),
]


@pytest.fixture
def scope(monkeypatch):
    found = {"__name__": __name__, "acc": acc, "np": np}
    exec(SCOPE, found)
    monkeypatch.setitem(sys.modules, "acc_test_module", found["module"])
    return found


def same(found, wanted):
    np.testing.assert_allclose(np.asarray(found), wanted, rtol=1e-14, strict=True)


def before_and_after(jit, scope, expression, change):
    f = eval(f"lambda x: {expression}", scope)
    compiled, before = jit(f), f(X)
    for _ in range(3):
        same(compiled(X), before)
    traces = compiled.cache_info().traces
    exec(change, scope)
    assert not np.array_equal(f(X), before) or f(X).dtype != before.dtype
    same(compiled(X), f(X))
    return compiled, traces


@pytest.mark.parametrize(("expression", "change"), GUARDED)
def test_guards_see_the_change(jit, scope, expression, change):
    compiled, traces = before_and_after(jit, scope, expression, change)
    assert traces == 1, compiled.explain(X)


@pytest.mark.parametrize(("expression", "change", "obstacle"), UNGUARDED)
def test_other_state_is_traced_on_each_call(jit, scope, expression, change, obstacle):
    compiled, traces = before_and_after(jit, scope, expression, change)
    assert traces == 3
    assert obstacle in compiled.explain(X).split("traced on each call")[1]


def test_the_environment_and_the_clock(jit, monkeypatch):
    f = jit(lambda x: x * float(os.environ["GAIN"]) + time.monotonic() * 0)
    for gain in (2, 2, 5):
        monkeypatch.setenv("GAIN", str(gain))
        same(f(X), X * gain)


def test_each_effect_happens_once_a_call(jit, capsys):
    log, counter, state, total = [], itertools.count(), types.SimpleNamespace(t=0), 0

    def sets_nonlocal(x):
        nonlocal total
        total += 1
        return x * total

    def sets_attribute(x):
        state.t += 1
        return x * state.t

    def appends(x):
        log.append(1)
        return x * len(log)

    def prints(x):
        print(end=".")
        return x * len(capsys.readouterr().out) * (next(counter) + 1)

    for f in map(jit, (sets_nonlocal, sets_attribute, appends, prints)):
        assert [f(X).tolist()[0] for _ in range(8)] == [1, 2, 3, 4, 5, 6, 7, 8]
        assert sum(f.cache_info()[1:]) <= 5


def test_an_array_is_read_when_it_is_used(jit):
    outer = np.zeros(2)

    def f(x):
        inner, total = np.zeros(2), x * 0
        for i in range(2):
            inner[i] = outer[i] = outer.sum() + 1
            total = total + x * inner + outer
        return total

    compiled = jit(f)
    found = [compiled(X).tolist() for _ in range(2)]
    outer[:] = 0
    assert found == [f(X).tolist() for _ in range(2)]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_changing_float_compiles_twice(jit, dtype):
    config = types.SimpleNamespace(rate=0.0, decay=0.5)

    def f(x):
        y = x.astype(dtype)
        edge = acc.stencil(lambda w: w[-1], y, boundary=lambda i: config.rate)
        parts = y * config.rate + (1 - config.decay), y * acc.asarray([config.rate, 1], dtype), edge
        return [part.astype(float) for part in parts]

    compiled = jit(f)
    for step in range(1, 7):
        config.rate, config.decay = -0.1 * step, 0.5 if step < 4 else 1 / step
        np.testing.assert_array_equal(compiled(X), jit(f)(X))
    assert sum(compiled.cache_info()[1:]) == 2


def test_a_changing_integer_stops_compiling(jit):
    key = 0
    f = lambda x: acc.random.bits(key) + x.astype(np.uint8) * (key % 256)  # noqa: E731
    compiled = jit(f)
    for key in range(1000, 1012):  # noqa: B007
        found = compiled(X)
    assert found.tolist() == jit(f)(X).tolist()
    assert sum(compiled.cache_info()[1:]) <= 5


def test_methods_and_other_objects_as_arguments(jit):
    class Layer:
        def __init__(self, w):
            self.w, self.training, self.step = w, True, 0

        @jit
        def __call__(self, x, activation):
            return activation(x * self.w) if self.training else x

    for step in range(6):
        layer = Layer(X * step)
        layer.training, layer.step = step % 2 == 0, step
        same(layer(X, lambda v: -v), -X * X * step if layer.training else X)
    assert Layer.__call__.cache_info().traces == 2
    references = [weakref.ref(layer), weakref.ref(layer.w)]
    del layer
    gc.collect()
    assert [each() for each in references] == [None, None]


def test_static_arguments_are_read_afresh(jit, scope):
    f = jit(lambda x, sizes, obj: obj.times(x) * sizes[0], static_argnames=("sizes", "obj"))
    sizes, obj = [1], scope["obj"]
    for sizes[0], obj.factor in [(1, 2), (3, 2), (3, 5)]:
        same(f(X, sizes, obj=obj), X * sizes[0] * obj.factor)


def test_the_methods_of_an_arguments_class(jit, scope):
    f, pair = jit(lambda p: p.scaled()), scope["Pair"](X)
    for scope["k"] in (2, 2, 5):
        same(f(pair), X * scope["k"])
    assert f.cache_info().traces == 2


def test_a_global_from_an_earlier_call(jit, scope):
    scope["w"] = jit(acc.negative)(X)
    f = jit(eval("lambda x: acc.stencil(lambda s: s[1], x * w, boundary=edge)", scope))
    assert [f(X).tolist() for _ in range(2)] == [[-4, 2]] * 2
    assert f.cache_info().traces == 1


@pytest.mark.parametrize("k", [True, False, 1, 1.0, np.float32(1), np.array(1), X, "s", None])
def test_questions_about_types(jit, k):
    kinds = (bool, int, float, numbers.Integral, np.ndarray, np.generic, str)

    def f(k):
        return [k is True, k is None, np.isscalar(k), *(isinstance(k, kind) for kind in kinds)]

    assert [each.item() for each in jit(f)(k)] == f(k)


def test_another_librarys_operator_sees_a_tracer(jit):
    def multiply(self, other):
        return 0 if isinstance(other, np.ndarray) else NotImplemented

    class Array:
        __mul__ = types.FunctionType(multiply.__code__, {"__name__": "jax.numpy", "np": np})
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    assert jit(lambda x: Array() * x)(X).tolist() == [1, 4]


def test_type_is_answered_or_refused(jit):
    assert jit(lambda x, k: x if type(k) is int else -x)(X, 1).tolist() == [1, 2]
    with pytest.raises(acc.TraceError, match="use isinstance"):
        jit(eval("lambda x, k: x if type(k) is int else -x"))(X, 1)


def test_one_array_given_twice(jit):
    f = jit(lambda a, b: a if a is b else a - b)
    assert [f(X, y).tolist() for y in (X.copy(), X, X.copy())] == [[0, 0], [1, 2], [0, 0]]


def test_dicts_keep_their_order(jit):
    f = jit(lambda d, **more: {"z": acc.concatenate([*d.values(), *more.values()]), "a": 0})
    one, zero = np.ones(1), np.zeros(1)
    assert f({"b": one, "a": zero}, y=one, x=zero)["z"].tolist() == [1, 0, 1, 0]
    assert f({"a": zero, "b": one}, x=zero, y=one)["z"].tolist() == [0, 1, 0, 1]
    assert list(f({"a": one})) == ["z", "a"]


def test_transforms_see_the_state_of_their_function():
    state = {"scale": 2.0, "w": np.ones(2)}

    def loss(x):
        return (x * state["scale"] * state["w"]).sum()

    custom, slope = acc.custom_vjp(loss), acc.grad(acc.jit(loss, target="cpu"))
    custom.defvjp(lambda x: (custom(x), None), lambda _, g: (g * state["scale"] * state["w"],))
    ways = [slope, lambda x: slope(x), acc.grad(custom), acc.jit(slope), acc.vmap(loss)]
    functions = [slope, *(acc.jit(each, target="cpu") for each in ways)]
    for scale, w in ((2.0, 1), (2.0, 5), (3.0, 5)):
        state.update(scale=scale, w=np.full(2, w, float))
        found = [f(np.full(2, 0.5)).tolist() for f in functions]
        assert found == [[scale * w] * 2] * len(functions)
    assert [f.cache_info().traces for f in functions] == [2] * len(functions)
