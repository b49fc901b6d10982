"""Any operator gives the result of the loop, and sound ones still run in parallel."""

import functools
import itertools

import numpy as np
import pytest

import acc

LONG = 40_000


def where(condition, a, b):
    return (
        acc.where(condition, a, b) if isinstance(condition, acc.Tracer) else a if condition else b
    )


def larger(a, b):
    return where(a > b, a, b)


LOOP_BODIES = {
    "count": lambda s, v: s + (v > 0),
    "smooth": lambda s, v: 0.9 * s + 0.1 * v,
    "slow decay": lambda s, v: 0.99999 * s + v,
    "squares": lambda s, v: s + v * v,
    "difference": lambda s, v: s - v,
    "hash": lambda s, v: (s * 31 + v) % 1009,
    "magnitudes": lambda s, v: s + abs(v),
    "queue": lambda s, v: larger(s + v, 0.0),
    "capped": lambda s, v: where(s + v > 50, 50.0, s + v),
    "sentinel": lambda s, v: where(v == -7, s, s + v),
    "late reset": lambda s, v: where(s < 20_000, s + 1 + v * 0, v),
}


def numbers(count, seed=0):
    return np.random.default_rng(seed).integers(-9, 10, count).astype(float)


def run_loop(f, xs, init=None):
    return np.array(list(itertools.accumulate(xs.tolist(), f, initial=init)))


def runs_in_order(f, *arguments):
    return "in order" in f.explain(*arguments)


@pytest.mark.parametrize("name", LOOP_BODIES)
def test_a_loop_body_gives_the_loops_result(jit, name):
    f, xs = LOOP_BODIES[name], numbers(LONG)
    both = jit(lambda xs: (acc.fold(f, xs, 2.0), acc.scan(f, xs)))
    total, totals = both(xs)
    np.testing.assert_allclose(total, run_loop(f, xs, 2.0)[-1], rtol=1e-12)
    np.testing.assert_allclose(totals, run_loop(f, xs), rtol=1e-12, atol=1e-9)
    assert runs_in_order(both, xs)


def test_a_count_is_right_past_one_chunk(jit):
    count = jit(lambda xs: acc.fold(lambda s, v: s + (v > 0), xs, 0))
    for size in (0, 1, 16_384, 16_385):
        assert int(count(np.ones(size, int))) == size


def test_a_body_that_skips_nan(jit):
    total = jit(lambda xs: acc.fold(lambda s, v: acc.where(v != v, s, s + v), xs, 0.0))
    xs = numbers(LONG)
    assert float(total(xs)) == xs.sum()
    xs[::2] = np.nan
    assert float(total(xs)) == np.nansum(xs)


def test_a_threshold_that_only_long_totals_reach(jit):
    def f(s, v):
        return where(s < 30_000, s + v, v)

    total = jit(lambda xs: acc.fold(f, acc.ones_like(xs), 0))
    assert int(total(np.ones(LONG, int))) == LONG - 30_000


def test_a_rate_that_is_an_argument(jit):
    smooth = jit(lambda xs, rate: acc.scan(lambda s, v: rate * s + v, xs))
    xs = numbers(LONG)
    np.testing.assert_allclose(smooth(xs, 0.5), run_loop(lambda s, v: 0.5 * s + v, xs))


def test_a_table_of_states(jit):
    table = np.random.default_rng(1).integers(0, 5, (5, 5))
    run = jit(lambda xs, table: acc.scan(lambda s, v: table[s, v], xs))
    xs = np.random.default_rng(2).integers(0, 5, LONG)
    np.testing.assert_array_equal(run(xs, table), run_loop(lambda s, v: table[s, v], xs))


def step(s, v):
    return (s * 3 + v) % 1009


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("reverse", [False, True])
def test_every_form_of_scan(jit, axis, reverse):
    def forms(xs):
        f = (lambda v, s: step(s, v)) if reverse else step
        scan = functools.partial(acc.scan, f, xs, axis=axis, reverse=reverse)
        return scan(), scan(5), scan(5, exclusive=True), acc.fold(step, xs, axis=axis)

    def expect(init):
        order = slice(None, None, -1 if reverse else 1)
        return np.apply_along_axis(lambda row: run_loop(step, row[order], init)[order], axis, xs)

    xs = numbers((37, 70)).astype(int)
    plain, seeded, (before, total), folded = jit(forms)(xs)
    np.testing.assert_array_equal(plain, expect(None))
    np.testing.assert_array_equal(seeded, expect(5))
    last = 0 if reverse else -1
    np.testing.assert_array_equal(before, np.delete(expect(5), last, axis))
    np.testing.assert_array_equal(total, np.take(expect(5), last, axis))
    ends = np.apply_along_axis(lambda row: run_loop(step, row)[-1], axis, xs)
    np.testing.assert_array_equal(folded, ends)


def test_segments(jit):
    def forms(xs, lengths):
        return (
            acc.fold_seg(step, xs, 5, lengths=lengths),
            acc.scan_seg(step, xs, lengths=lengths),
            acc.scan_seg(
                lambda v, s: step(s, v), xs, 5, lengths=lengths, reverse=True, exclusive=True
            ),
        )

    lengths = np.array([3, 0, LONG, 1, 0])
    xs = numbers((2, lengths.sum())).astype(int)
    f = jit(forms)
    for row, *found in zip(xs, *map(np.asarray, f(xs, lengths)), strict=True):
        parts = np.split(row, lengths.cumsum()[:-1])
        assert found[0].tolist() == [run_loop(step, part, 5)[-1] for part in parts]
        assert found[1].tolist() == [x for part in parts for x in run_loop(step, part)]
        backwards = [run_loop(step, part[::-1], 5)[-2::-1] for part in parts]
        assert found[2].tolist() == np.concatenate(backwards).tolist()
    for bad in ([3], [-1, 5], []):
        with pytest.raises(ValueError, match="segment"):
            f(xs, np.array(bad, int))


def test_bad_offsets_and_empty_segments(jit):
    fold = jit(lambda xs, offsets: acc.fold_seg(step, xs, offsets=offsets))
    xs = np.arange(5)
    assert np.asarray(fold(xs, np.array([1, 3, 4]))).tolist() == [5, 3]
    for bad, message in ([0, 9], "not within"), ([3, 1], "decrease"), ([1, 1], "empty"):
        with pytest.raises(ValueError, match=message):
            fold(xs, np.array(bad))


@pytest.mark.parametrize(
    "combine",
    [
        lambda new, old: old + 1,
        lambda new, old: old - new,
        lambda new, old: step(old, new),
        lambda new, old: (old * 10 ** (1 + (new > 9) + (new > 99)) + new) % 997,
    ],
)
def test_a_scatter_goes_in_order(jit, combine):
    keys, values = numbers(LONG).astype(int) % 3, abs(numbers(LONG, 1).astype(int))
    scatter = jit(lambda bins, keys, values: acc.permute(combine, bins, keys, values))
    expected = [1, 2, 3, 4]
    for key, value in zip(keys.tolist(), values.tolist(), strict=True):
        expected[key] = combine(value, expected[key])
    assert np.asarray(scatter(np.arange(1, 5), keys, values)).tolist() == expected


def test_a_scatter_that_does_not_commute(jit):
    def compose(new, old):
        return new[0] * old[0], new[0] * old[1] + new[1]

    def f(keys, a, b):
        return acc.permute(compose, (acc.ones(2, int), acc.zeros(2, int)), keys, (a, b))

    keys, b = np.arange(LONG) % 2, numbers(LONG).astype(int)
    a = np.where(numbers(LONG, 1) > 0, 1, -1)
    expected = [(1, 0), (1, 0)]
    for key, *new in zip(keys, a, b, strict=True):
        expected[key] = compose(new, expected[key])
    np.testing.assert_array_equal(np.transpose(jit(f)(keys, a, b)), expected)


def welford(a, b):
    count, distance = a[0] + b[0], b[1] - a[1]
    share = b[0] / acc.maximum(count, 1)
    return count, a[1] + distance * share, a[2] + b[2] + distance * distance * a[0] * share


def softmax_step(a, b):
    top = acc.maximum(a[0], b[0])
    return top, a[1] * acc.exp(a[0] - top) + b[1] * acc.exp(b[0] - top)


def best_segment(a, b):
    return (
        larger(larger(a[0], b[0]), a[2] + b[1]),
        larger(a[1], a[3] + b[1]),
        larger(b[2], a[2] + b[3]),
        a[3] + b[3],
    )


def gcd(a, b):
    return acc.while_loop(lambda s: s[1] != 0, lambda s: (s[1], s[0] % s[1]), (abs(a), abs(b)))[0]


SOUND = {
    "welford": lambda x: acc.fold(welford, (acc.ones_like(x), x, acc.zeros_like(x)), (0, 0, 0)),
    "softmax": lambda x: acc.fold(softmax_step, (x, acc.ones_like(x)), (-np.inf, 0)),
    "best segment": lambda x: acc.fold(best_segment, (x, x, x, x)),
    "affine": lambda x: acc.scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), (x, -x)),
    "argmax": lambda x: acc.fold(
        lambda a, b: acc.where(a[0] >= b[0], a, b), (x, acc.arange(x.size))
    ),
    "fill forward": lambda x: acc.scan(lambda a, b: acc.where(acc.isnan(b), a, b), x),
    "log of a sum": lambda x: acc.scan(acc.logaddexp, x),
    "halves through f32": lambda x: acc.scan(
        lambda a, b: (a.astype("f4") + b.astype("f4") + 0.1).astype("f2"), x.astype("f2")
    ),
    "gcd": lambda x: acc.fold(gcd, x.astype(int), 0),
    "capped flags": lambda x: acc.scan(lambda a, b: acc.minimum(a + b, 9), (x > 0).astype(int)),
    "last write": lambda x: acc.permute(lambda new, old: new, x, x.astype(int), x),
    "promised": lambda x: acc.fold(lambda s, v: s + abs(v), x, associative=True),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_operator_is_shared(name):
    assert not runs_in_order(acc.jit(SOUND[name], target="cpu"), np.ones(3, np.float32))
