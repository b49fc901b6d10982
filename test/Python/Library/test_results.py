"""Results behave as NumPy's arrays do, and acc's functions run outside `jit`."""

import pickle

import numpy as np
import pytest

import acc
from acc._call import eager

from .comparison import difference, expressions_of

X = np.arange(12.0).reshape(3, 4) - 4

READS = """
    a + 1, 2.5 / (a + 5), -a, a @ a.T, a > 0, a == X, a.sum(0), a.max(), a.astype("int32") % 3
    a[1], a[-1, 2], a[:, ::-2], a[a > 0], a[[0, 2], 1:], a.reshape(2, -1), a.clip(0, 1.5), list(a)
"""


@pytest.fixture
def result(target):
    return acc.jit(lambda x: x + 0, target=target.name)


def test_operators_subscripts_and_methods(result):
    a = result(X)
    for expression in expressions_of(READS):
        found, wanted = (eval(expression, {"a": each, "X": X}) for each in (a, X))
        assert difference(found, wanted, 0) is None, expression
        first = found[0] if isinstance(found, list) else found
        assert type(first) is acc.Array
        assert first.view.is_on_host == a.view.is_on_host


def test_updates_reach_views_and_owners(result):
    def update(a):
        row, columns = a[1], a.T[::2]
        row += 10
        a[0, 0] = 7
        columns[1][2] = -1
        a[2] *= 2
        element, chosen = a[1, 1], a[[0, 1]]
        element += 1
        chosen += 1
        return a, row, columns

    assert difference(update(result(X)), update(X.copy()), 0) is None


def test_a_compiled_update_of_a_view_reaches_its_owner():
    @acc.jit(target="cpu")
    def bump(x):
        x += 1

    a = acc.asarray(X, device="cpu")
    bump(a[:, 1])
    assert a[:, :2].tolist() == [[-4, -2], [0, 2], [4, 6]]
    for update in bump, lambda x: x.fill(0):
        with pytest.raises(ValueError, match="read-only"):
            update(a.T.ravel())


def test_scalars_act_as_numbers():
    a = acc.asarray(X, device="cpu")
    total, position = a.sum(), a.argmax()
    assert f"{total:.2f} {position} {len(a)} {a[0]}" == "18.00 11 3 [-4. -3. -2. -1.]"
    assert (round(total / 7, 1), list(range(20))[position], {total: 1}[18.0]) == (2.6, 11, 1)
    assert 7 in a
    assert total == pytest.approx(18)
    assert pickle.loads(pickle.dumps(a[:, 1])).tolist() == [-3, 1, 5]
    with pytest.raises(TypeError, match="len"):
        len(total)


def test_functions_outside_jit_compile_once_for_all_numbers():
    before = eager._compiled.cache_info().misses
    assert [acc.maximum(X[0], bound).tolist()[0] for bound in (0.5, 1.5, 2.5)] == [0.5, 1.5, 2.5]
    assert [acc.zeros((n, 2)).shape for n in (3, 4, 5)] == [(3, 2), (4, 2), (5, 2)]
    assert eager._compiled.cache_info().misses <= before + 2
    a = acc.asarray([1, 2], float)
    assert acc.asarray(a, float, copy=False) is a
    assert acc.sum([[1, 2], [3, 4]], axis=1).tolist() == [3, 7]
    assert acc.unique_counts([2, 1, 2]).counts.tolist() == [1, 2]


def test_functions_outside_jit_see_changes_and_make_them():
    scale = [2]
    for scale[0] in 2, 3:
        assert acc.map(lambda x: x * scale[0], X[1]).tolist()[1] == scale[0]
    out = np.zeros(4)
    assert acc.add(X[0], 1, out=out) is out
    acc.put(out, [0], 9)
    assert out.tolist() == [9, -2, -1, 0]
