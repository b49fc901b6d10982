"""Updates in place have the effects that they have in NumPy."""

import copy
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from programs import PLAIN, bump

import acc


def arguments():
    return np.arange(1, 7), np.arange(12, dtype=np.float32).reshape(3, 4), np.array(2.0)


def function(body, xp):
    scope = {"np": np, "xp": xp, "bump": bump, "copy": copy, "sys": sys}
    exec("def f(x, m, s):\n    " + body.replace("; ", "\n    "), scope)
    return scope["f"]


def check(jit, body):
    expected_arguments, given = arguments(), arguments()
    expected = function(body, PLAIN)(*expected_arguments)
    found = jit(function(body, acc))(*given)
    for a, b in zip([found, *given], [expected, *expected_arguments], strict=True):
        np.testing.assert_array_equal(np.asarray(a), b, strict=True)


@pytest.mark.parametrize(
    "body",
    [
        "y = x * 2; bump(y, 1); return y",
        "v = x[1:]; v += 10; return x",
        "v = x[1:]; x *= 2; return v",
        "x[1:] += x[:-1]",
        "for p in [x, m]: p -= 1",
        "m += x[:4] / 3; return m",
        "m **= 2; m //= 3; m %= 5; x <<= 1; x |= 1; x ^= 6; m @= xp.ones((4, 4), m.dtype)",
        "x[0], x[1] = x[1], x[0]; m[0], m[1] = m[1], m[0]",
        "x[[0, 0, 2]] += 1; x[-1] = 2.7; m[0] = [1, 2, 3, 4]; m[1] = m[2:]",
        "m[m > 5] = -1; m[m < 2] *= 3; m[x[:3] > 1, 1] = 9",
        "m[1][2] = 7; m.T[1:, 0][::-1] += x[:3]; m.reshape(2, 6)[1, :2] = 0",
        "m.view(np.int32)[0] += 1; xp.moveaxis(m, 0, 1)[0] = 5; xp.squeeze(m[None], 0)[2] = 1",
        "s += 1; t = x.sum(); u = t; u += 1; return t",
        "t = x[0, ...]; t += 5; e = x[1]; x[1] = 0; return e",
        "y = m.T.reshape(-1); y += 1; return y",
        "y = m[:, 1:].ravel(); m += 1; return y",
        "y = x[::2].ravel(); y += 1; z = x[::2].reshape(-1, 1); z += 1; return y",
        "y = xp.broadcast_to(x, (2, 6)); x += 1; return y",
        "np.add(x, 1, out=x); xp.multiply(x[:3], 2, x[3:])",
        "xp.sqrt(4, out=m); xp.clip(x, 3, 5, out=x)",
        "m.sum(0, out=m[0]); x.take([5, 0], out=x[:2]); return np.sum(m, out=None)",
        "y = xp.asarray(np.zeros(6)); y += x; return y",
        "return xp.cond(x[0] > 0, lambda: bump(m, 1), lambda: bump(x, 1))",
        "def turn(i, v):;     v[i + 1] += v[i];     return v; return xp.fori_loop(0, 5, turn, x)",
        "def turn(i, v):;     v += x;     return v; return xp.fori_loop(0, 3, turn, np.zeros(6))",
        "def turn(i, v):;     v += 1;     return v * 2; return xp.fori_loop(0, 3, turn, x + 0)",
        "def turn(i, p):;     p[1][1:] = p[0][:-1] + 1;     return p[::-1];"
        " return xp.fori_loop(0, 3, turn, (x.copy(), x * 0))[0]",
        "row = lambda i, _: xp.fori_loop(0, 4, lambda j, _: bump(m[i, j, ...], i * j), None);"
        " xp.fori_loop(0, 3, row, None)",
        "def turn(i, d):;     d['x'] *= 2;     d['t'] += 1;     d['l'][0] = d['l'][0] + 1;"
        "     return d; d = {'x': x, 't': 0, 'l': [x * 0]}; xp.fori_loop(0, 3, turn, d);"
        " return d['l'][0] * d['t']",
        "return x[sys.maxsize :: -1] + x[-sys.maxsize : 2**70] + x[:: sys.maxsize]",
        "return m.reshape(2, 3, 2)[:, [0], ..., [1]]",
    ],
)
def test_as_in_numpy(jit, body):
    check(jit, body)


@pytest.mark.parametrize(
    "made",
    [
        *("m.copy()", "copy.copy(m)", "copy.deepcopy([m])[0]", "xp.copy(m)", "m.flatten()", "+m"),
        *("m.astype(m.dtype)", "m.sum(())", "m.max(())", "m ** 1", "xp.full((3, 4), m)"),
        *(
            "m.take(1, 0)",
            "m[[0]]",
            "m[s.astype(int)[...]]",
            "xp.stack([x])",
            "x.clip(-2**70, None)",
        ),
        *("xp.asarray(m)", "m[...]", "m.transpose(0, 1)", "x.ravel()", "x.view(x.dtype)"),
        *("xp.asarray(m, np.float64)", "xp.asarray([x])", "xp.flip(m, 0)", "m[x[0]]"),
    ],
)
def test_what_shares_memory(jit, made):
    check(jit, f"y = {made}; y += 1; return y")


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        ("x += 0.5", TypeError, "cannot store float64 in an array of int64"),
        ("x[:1] += x", ValueError, "broadcast"),
        ("x[:2][3] = 0", IndexError, "index 3 is out of bounds"),
        ("m[:2][2][0] = 0", IndexError, "index 2 is out of bounds"),
        ("m += 1; x[6] = 0", IndexError, "index 6 is out of bounds"),
        ("m += 1; x //= x - 6", ZeroDivisionError, "division by zero"),
        ("xp.broadcast_to(x, (2, 6))[0] = 1", ValueError, "read-only"),
        ("x.sum(out=m)", TypeError, "out is"),
        ("m[:1].T.reshape(-1)[0] = 9", ValueError, "may or may not share"),
        ("m.T.reshape(2, 6)[0] = 9", TypeError, "may or may not share"),
        ("xp.map(lambda v: bump(s, v) or v, x)", TypeError, "scalar function cannot update"),
        ("xp.while_loop(lambda _: bump(x, 1) or False, lambda _: None, None)", TypeError, "cond"),
        ("xp.fori_loop(0, 2, lambda i, v: bump(v, 1) or v * 2, x)", TypeError, "needed after"),
        ("xp.fori_loop(0, 2, lambda i, v: bump(x, 1) or -v, x[1:])", TypeError, "a carry shares"),
        ("z = np.zeros(6); z += x; return z * 2", TypeError, "captured or made by NumPy"),
        ("k = np.ones(6); xp.cond(x[0] < 0, lambda: k.fill(0), lambda: None)", TypeError, "once"),
        (
            "d = {}; xp.cond(x[0] < 0, lambda d: d.update(t=1), lambda d: None, d)",
            TypeError,
            "once",
        ),
        ("b = [x, -x]; xp.fori_loop(0, 2, lambda i, _: b.reverse(), None)", TypeError, "once"),
        (
            "n = 0; def turn(i, _):;     nonlocal n;     n += 1; xp.fori_loop(0, 2, turn, None)",
            *(TypeError, "nonlocal variable"),
        ),
        ("xp.fori_loop(0, 2, lambda i, b: b.reverse() or b[:], [x, x])", TypeError, "that one"),
        ("x += {'k6': 1}.get(f'k{x[x > 0].size}', 0)", TypeError, "no text"),
        ("x += 1; return 1 / (x.shape[0] - 6)", ZeroDivisionError, "divided by zero"),
        ("return (-x.shape[0]) ** 0.5", OverflowError, "not real"),
        ("return 1e300 ** x.shape[0]", OverflowError, "too large"),
        ("x += 1; return range(2)", TypeError, "results must be arrays"),
        ("x.shape = (6,)", TypeError, "shape"),
    ],
)
def test_a_call_that_fails_changes_nothing(jit, body, kind, text):
    given = arguments()
    with pytest.raises(kind, match=text):
        jit(function(body, acc))(*given)
    np.testing.assert_equal(given, arguments())


def test_every_kind_of_argument(jit):
    f, base = jit(lambda x: bump(x, 1)), np.zeros((2, 4), ">f4")
    f(base[:, ::-2]), f(base.T), f(base[:0])
    assert base.tolist() == [[1, 2, 1, 2]] * 2
    vector, scalar = jit(lambda x: (x[0], x.sum()))(base)
    f(vector), f(scalar), f(np.float32(1)), f(1)
    assert (vector.tolist(), scalar.item()) == ([2, 3, 2, 3], 12)
    with pytest.raises(ValueError, match="read-only"):
        f(np.frombuffer(bytes(8)))


def test_arguments_that_share_memory(jit):
    def add(a, b):
        a += b

    def twice(a, b):
        a += b
        a += b

    x = np.arange(6)
    jit(add)(x[1:], x[:-1]), jit(twice)(x[::2], x[1::2]), jit(twice)(x, x)
    assert x.tolist() == [8, 4, 52, 20, 100, 36]
    for f in (lambda a: twice(a, x), lambda a: twice(a, x[::-1]), lambda a: twice(a, 2 * x)):
        with pytest.raises(ValueError, match="two arrays share memory"):
            jit(f)(x)
    with pytest.raises(ValueError, match="two arrays share memory"):
        jit(twice)(x[1:], x[:-1])


def test_lists_and_dicts_among_the_arguments(jit):
    def step(state, log):
        state["w"] = state["w"] * 2
        state["t"] += 1
        state["name"] = "new"
        log.append(state.pop("b", None))

    b, f = np.zeros(1), jit(step)
    state, log = {"w": np.ones(1), "b": b, "t": 0}, []
    f(state, log), f(state, log)
    assert (state["w"].tolist(), state["t"], state["name"], len(state)) == ([4], 2, "new", 3)
    assert (log[0] is b, log[1:]) == (True, [None])


def test_a_captured_array(jit):
    model = SimpleNamespace(w=np.ones(2))

    def step(g):
        model.w -= g
        return model.w * g

    w, f = model.w, jit(step)
    assert [f(np.full(2, 2.0)).tolist() for _ in range(2)] == [[-2, -2], [-6, -6]]
    assert (model.w is w, w.tolist(), f.cache_info().traces) == (True, [-3, -3], 1)
    with pytest.raises(acc.TraceError, match="captured or made by NumPy"):
        jit(lambda g: step(g) + model.w[0])(w + 0)
    assert w.tolist() == [-3, -3]


def test_a_captured_array_whose_library_declines(jit):
    params, log = [jit(acc.positive)(np.ones(2))], []

    def step(g):
        for p in params:
            p -= g

    jit(step)(np.ones(2))
    with pytest.raises(acc.TraceError, match="captured"):
        jit(lambda g: log.append(0) or print() or step(g))(np.ones(2))
    assert params[0].tolist() == [0, 0]


def test_a_stream_of_updates(jit):
    total = np.zeros(2)
    results = jit(lambda t, x: bump(t, x) or t).stream((total, np.ones(2)) for _ in range(4))
    assert [each.tolist()[0] for each in results] == [1, 2, 3, 4]


def test_a_while_loop_updates_what_it_tests(jit):
    x = np.array([1, 2])
    jit(lambda x: acc.while_loop(lambda _: x.sum() < 20, lambda _: bump(x, x), None))(x)
    assert x.tolist() == [8, 16]


def test_a_long_chain_of_views(jit):
    def f(x):
        view = x
        for _ in range(400):
            view = view[...]
        x += 1
        view[0] = 5
        return view

    assert jit(f)(np.zeros(2)).tolist() == [5, 1]


def test_nested_loops_trace_in_polynomial_time():
    calls = []

    def nest(x, depth):
        calls.append(depth)
        body = lambda i, total: total + nest(x, depth - 1)  # noqa: E731
        return acc.fori_loop(0, 1, body, 0) if depth else x

    assert acc.jit(lambda x: nest(x, 16), target="cpu")(np.float32(3)).item() == 3
    assert len(calls) < 16 * 16 * 2


@pytest.mark.parametrize("target_of", ["m[i + 1, 0]", "m[i + 1][0]", "m.reshape(-1)[2 * i + 2]"])
def test_an_update_in_a_loop_copies_nothing(target_of):
    body = f"def turn(i, _):;     {target_of} = m[i, 0] + 1; xp.fori_loop(0, x, turn, None)"
    f, n = acc.jit(function(body, acc), target="cpu"), 300_000
    f(1, np.zeros((2, 2)), 0)
    m, start = np.zeros((n + 1, 2)), time.process_time()
    f(n, m, 0)
    assert time.process_time() - start < 3
    assert m[-1, 0] == n
