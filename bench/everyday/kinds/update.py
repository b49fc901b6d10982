"""Loops that update a part of an array in each step."""

from ..draft import FLOATS, Draft, Value
from ..program import F32, F64, I32


def _lines(d: Draft, dtype: str) -> Value:
    """A matrix with a row for each step."""
    return d.array(dtype, d.fit(dtype, d.pick(48, 100, 256, 500), None))


def _loop(first: int, end: int, start: str, *others: object) -> str:
    arguments = ", ".join(["i", "y", *map(str, others)])
    return f"xp.fori_loop({first}, {end}, lambda i, y: step({arguments}), {start})"


def _mix(d: Draft, earlier: str, current: str) -> str:
    forms = "0.25 * {} + {}", "xp.tanh({} * 0.5 + {})", "xp.maximum({} * 0.75, {})"
    return d.pick(*forms).format(earlier, current)


def _sweep(d: Draft, x: Value) -> str:
    new = _mix(d, "xp.column(y, i - 1)", "xp.column(y, i)")
    d.step("i, y", f"return xp.set_at(y, (slice(None), i), {new})")
    return _loop(1, x.shape[1], f"xp.copy({x})")


def sweep_columns(d: Draft) -> str:
    dtype = d.pick(F32, F64)
    x = d.array(dtype, d.fit(dtype, None, d.pick(24, 50, 128)))
    return _sweep(d, x)


def sweep_planes(d: Draft) -> str:
    dtype = d.pick(*FLOATS)
    x = d.array(dtype, d.fit(dtype, None, d.pick(64, 150), d.pick(256, 1000)))
    return d.epilogue(_sweep(d, x))


def substitute_backwards(d: Draft) -> str:
    x = _lines(d, d.pick(F32, F64))
    new = "y[k] - 0.5 * c[k] * y[k + 1]"
    d.step("i, y, c", f"k = {x.shape[0] - 1} - i", f"return xp.set_at(y, k, {new})")
    return _loop(1, x.shape[0], f"xp.copy({x})", d.array(x.dtype, x.shape))


def cheapest_path(d: Draft) -> str:
    x = _lines(d, d.pick(I32, F32))
    least = "xp.minimum(xp.minimum(row[:-2], row[1:-1]), row[2:])"
    update = f"xp.set_at(y, (i, slice(1, -1)), y[i][1:-1] + {least})"
    d.step("i, y", "row = y[i - 1]", f"return {update}")
    return _loop(1, x.shape[0], f"xp.copy({x})")


def record_states(d: Draft) -> str:
    x = _lines(d, d.pick(*FLOATS))
    lines = "state, out = y", f"state = {_mix(d, 'state', 'x[i]')}"
    d.step("i, y, x", *lines, "return state, xp.set_at(out, i, state)")
    start = f"(xp.fill({x}, {x.shape[1:]}, 0), xp.fill({x}, {x.shape}, 0))"
    return f"{_loop(0, x.shape[0], start, x)}[1]"


def append_to_cache(d: Draft) -> str:
    dtype = d.pick(*FLOATS)
    cache = d.array(dtype, d.fit(dtype, None, d.pick(8, 12), d.pick(512, 1024), d.pick(64, 128)))
    batch, heads, length, width = cache.shape
    new = d.array(dtype, (length // d.pick(4, 8), batch, heads, width))
    key = f"(slice(None), slice(None), i + {length // 2})"
    d.step("i, y, x", f"return xp.set_at(y, {key}, {d.pick('x[i]', 'xp.silu(x[i])')})")
    return _loop(0, new.shape[0], f"xp.copy({cache})", new)


def ring_buffer(d: Draft) -> str:
    x, slots = _lines(d, d.pick(F32, F64)), d.pick(3, 8, 16)
    update = f"xp.set_at(y, k, {_mix(d, 'y[k]', 'x[i]')})"
    d.step("i, y, x", f"k = i % {slots}", f"return {update}")
    return _loop(0, x.shape[0], f"xp.fill({x}, {(slots, x.shape[1])}, 0)", x)


def rescale_rows(d: Draft) -> str:
    x = _lines(d, d.pick(F32, F64))
    size = d.pick("xp.max(xp.abs(row), 0)", "xp.sqrt(xp.mean(row * row, 0))")
    d.step("i, y", "row = y[i] + 0.25 * y[i - 1]", f"return xp.set_at(y, i, row / {size})")
    return _loop(1, x.shape[0], f"xp.copy({x})")


def relax_edges(d: Draft) -> str:
    dtype = d.pick(F32, F64)
    x = d.array(dtype, d.fit(dtype, None, d.pick(2000, 4096)))
    top = f"y = xp.set_at(y, 0, {_mix(d, 'y[0]', 'y[1]')})"
    side = f"xp.set_at(y, (slice(None), -1), {_mix(d, 'y[:, -1]', 'y[:, -2]')})"
    d.step("i, y", top, f"return {side}")
    return _loop(0, d.pick(20, 50), f"xp.copy({x})")


def update_a_field(d: Draft) -> str:
    dtype, fields = d.pick(F32, F64), d.pick(4, 6, 13)
    x, half = d.array(dtype, d.fit(dtype, None, fields)), min(fields // 2, 3)
    new = f"y[:, :{half}] + 0.1 * xp.sin(y[:, :{half}] + y[:, {half}:{2 * half}])"
    d.step("i, y", f"return xp.set_at(y, (slice(None), slice(0, {half})), {new})")
    return _loop(0, d.pick(10, 20), f"xp.copy({x})")


FORMS = (
    *(sweep_columns, sweep_planes, substitute_backwards, cheapest_path, record_states),
    *(append_to_cache, ring_buffer, rescale_rows, relax_edges, update_a_field),
)
