"""Dataclasses, strings, columns and dates, as arguments and as results."""

import dataclasses
import functools

import numpy as np
import pandas as pd
import pytest

import acc

from .comparison import expressions_of

jit = functools.partial(acc.jit, target="cpu")


@dataclasses.dataclass
class State:
    u: np.ndarray
    time: float = 0.0
    axis: int = 0
    name: str = "heat"
    extra: object = None

    def energy(self):
        return (self.u**2).sum(self.axis)


@dataclasses.dataclass(frozen=True, slots=True)
class Layer:
    w: np.ndarray
    b: np.ndarray


def test_a_dataclass_is_updated_in_place():
    def step(state):
        state.u[1:] += state.u[:-1]
        state.time += 0.5
        state.extra = state.energy()
        return state.name, None

    found, wanted, compiled = State(np.ones(3)), State(np.ones(3)), jit(step)
    for _ in range(6):
        assert compiled(found) == step(wanted)
    assert (found.u.tolist(), found.time, float(found.extra)) == (
        wanted.u.tolist(),
        3,
        wanted.extra,
    )
    assert compiled.cache_info().compiles <= 3


def test_a_dataclass_is_a_result_a_carry_and_a_gradient():
    @jit
    def run(state, layer):
        layer = acc.fori_loop(0, 3, lambda _, x: Layer(x.w * 2, x.b + 1), layer)
        return dataclasses.replace(state, u=state.u + layer.w), layer

    for size in 1.0, 2.0:
        state, layer = run(State(np.ones(2), name="wave"), Layer(np.full(2, size), np.zeros(1)))
        assert (type(state), state.name, state.u.tolist()) == (State, "wave", [1 + 8 * size] * 2)
    assert run.cache_info().traces == 1
    slope = acc.grad(lambda x: (x.w * x.w).sum() + x.b[0])(layer)
    assert (type(slope), slope.w.tolist(), slope.b.tolist()) == (Layer, [32, 32], [1])


def test_a_dataclass_that_holds_itself_stays_an_object():
    state = State(np.ones(2))
    state.extra = [state]
    assert jit(lambda x, s: x + s.extra[0].u)(np.ones(2), state).tolist() == [2, 2]


def test_strings_choose_a_trace():
    scale = jit(lambda options: {"y": options["x"] * len(options["mode"]), "mode": options["mode"]})
    for mode in "a", "bc", "a":
        result = scale({"x": np.ones(1), "mode": mode, "unused": None})
        assert (result["y"].tolist(), result["mode"]) == ([len(mode)], mode)


def test_columns_are_their_arrays():
    days = pd.date_range("2024-01-30", periods=4)
    frame = pd.DataFrame({"key": [1, 0, 1, 1], "x": [1.0, 2, np.nan, 4], "day": days})

    @jit
    def totals(key, x, day):
        return np.bincount(key, np.nan_to_num(x)), day.astype("M8[M]").max()

    sums, month = totals(frame["key"], frame.x, frame["day"])
    assert (sums.tolist(), month) == ([2, 5], np.datetime64("2024-02"))
    assert totals(frame.key, frame.x * 2, days)[0].tolist() == [4, 10]


DATES = """
    t + d, t - t[0], t > start, t != t, t >= np.datetime64("2000-03"), np.isnat(t), abs(d), -d
    d / np.timedelta64(1, "h"), d[:3] // np.timedelta64(2, "m"), d * 2.5, d / 7, d // 7, d % d[0]
    start + x * np.timedelta64(1, "D"), x * d, x.astype("m8[s]"), np.maximum(t, start)
    t.astype("M8[D]"), t.astype("M8[M]"), t.astype("M8[Y]").astype("M8[h]"), t.astype("int64")
    t.astype("M8[W]"), t.astype("M8[M]") - t, t[x > 1], t.min(), t.max(), t[:3].max(), t.argmax()
    np.sort(t), np.argsort(t), np.unique(t, return_counts=True)[1]
    np.searchsorted(np.sort(t), start)
    np.diff(t), np.diff(t, prepend=start), np.where(x > 1, t, start), np.concatenate([t, t[::-1]])
    d.sum(), d[:3].mean(), np.cumsum(d), t.reshape(1, -1)
    t[:3] < np.array(["2024", "1960", "2001"], "M8[Y]")
"""


def test_dates_and_durations():
    t = np.array(
        ["2024-02-29T13:00:01", "1969-12-31T23:59", "2000-03-01", "NaT", "1600-02-29"], "M8[s]"
    )
    arguments = (
        t,
        np.array([90, -7, 1441, 3, "NaT"], "m8[m]"),
        np.datetime64("2000-03-01"),
        np.arange(5),
    )
    expressions = expressions_of(DATES)
    function = eval(f"lambda t, d, start, x: [{', '.join(expressions)}]")
    results = zip(expressions, jit(function)(*arguments), function(*arguments), strict=True)
    for expression, found, wanted in results:
        np.testing.assert_array_equal(np.asarray(found), wanted, expression, strict=True)


def test_dates_are_updated_in_place_and_refuse_nonsense():
    def postpone(t):
        t[1:] += np.timedelta64(2, "D")

    t = np.array(["2024-02-28", "2024-02-28"], "M8[h]")
    jit(postpone)(t)
    assert t.astype(str).tolist() == ["2024-02-28T00", "2024-03-01T00"]
    with pytest.raises(TypeError, match=r"test_arguments\.py.*add is not defined"):
        jit(lambda t: t + t)(t)
    with pytest.raises(acc.TraceError, match="no cov of dates"):
        jit(lambda t: np.cov(t))(t)


def test_a_column_follows_pandas():
    def f(s, t):
        kept = s[s > 1] * t[s > 1].to_numpy()
        return (
            *(s.std(), np.std(s), np.asarray(t).std(), (s * t).sum(), np.mean(s), kept.var()),
            *(s.cumsum().values, np.diff(t), s.iloc[0], np.where(t > 2, t, 0).std(), t[1:].max()),
        )

    frame = pd.DataFrame({"s": [1, np.nan, 4, 2], "t": [3.0, 1, 5, 9]}, index=[3, 2, 1, 0])
    for found, wanted in zip(jit(f)(frame.s, frame.t), f(frame.s, frame.t), strict=True):
        np.testing.assert_allclose(found, wanted)


@pytest.mark.parametrize("f", [lambda s, t: s[0], lambda s, t: s[1:] - s[:-1], lambda s, t: s + t])
def test_labels_are_not_taken_for_positions(f):
    with pytest.raises(acc.TraceError, match="label"):
        jit(f)(pd.Series([1.0, 2], index=[1, 0]), pd.Series([1.0, 2]))


def test_a_column_stays_one_through_loops_and_branches():
    def f(s, t, n):
        total = np.zeros(len(s))
        for _ in range(n):
            s, total = s * 2, total + s
        return s.sum(), total.std(), (s if t.iloc[0] > 0 else t).mean()

    frame = pd.DataFrame({"s": [1, np.nan, 4, 2], "t": [3.0, 1, 5, 9]}, index=[3, 2, 1, 0])
    np.testing.assert_allclose(jit(f)(frame.s, frame.t, 20), f(frame.s, frame.t, 20))
    assert "scf.for" in jit(f).mlir(frame.s, frame.t, 20)


def test_a_branch_cannot_choose_between_a_column_and_an_array():
    with pytest.raises(acc.TraceError, match="a column on one path"):
        jit(lambda s: (s if s.sum() > 0 else s.to_numpy()).std())(pd.Series([1.0, 2]))
