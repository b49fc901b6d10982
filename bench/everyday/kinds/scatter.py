"""Scatters of whole rows, and histograms among other work."""

from ..draft import FLOATS, Draft, Value, astype
from ..program import F32, I32, U8


def _rows(d: Draft, dtype: str) -> Value:
    return d.array(dtype, d.fit(dtype, None, d.pick(3, 16, 64, 100, 256, 1024)))


def _keys(d: Draft, count: int, limit: int) -> Value:
    return d.array(I32, (count,), limit=limit, spread=d.pick("", "", "skewed"))


def _groups(d: Draft, x: Value) -> tuple[Value, tuple[int, int]]:
    """The group of each row, and the shape that has a row for each group."""
    groups = max(x.shape[0] // d.pick(2, 16, 256), 3)
    return _keys(d, x.shape[0], groups), (groups, x.shape[1])


def add_rows(d: Draft) -> str:
    x = d.producer(d.widen(_rows(d, d.pick(*FLOATS))))
    ids, shape = _groups(d, x)
    start = f"xp.copy({d.array(x.dtype, shape)})" if d.pick(0, 1) else f"xp.fill({x}, {shape}, 0)"
    return f"xp.add_at({start}, {ids}, {x})"


def mean_of_rows(d: Draft) -> str:
    x = d.widen(_rows(d, d.pick(*FLOATS)))
    ids, shape = _groups(d, x)
    counts = d.let(astype(f"xp.clip(xp.bincount({ids}, {shape[0]}), 1, None)", x.dtype))
    return d.epilogue(f"xp.add_at(xp.fill({x}, {shape}, 0), {ids}, {x}) / {counts}[:, None]")


def max_of_rows(d: Draft) -> str:
    x = _rows(d, d.pick(F32, F32, I32))
    ids, shape = _groups(d, x)
    return f"xp.max_at(xp.fill({x}, {shape}, -4), {ids}, {x if x.dtype == I32 else d.producer(x)})"


def place_rows(d: Draft) -> str:
    table = _rows(d, d.pick(*FLOATS))
    count = table.shape[0] // d.pick(1, 2, 8)
    x = d.producer(d.array(table.dtype, (count, table.shape[1])))
    ids = d.array(I32, (count,), limit=table.shape[0], spread="distinct")
    return f"xp.set_at(xp.copy({table}), {ids}, {x})"


def pass_messages(d: Draft) -> str:
    edges, width = d.fit(F32, None, d.pick(16, 48, 128))
    nodes = d.array(F32, (max(edges // d.pick(4, 16), 3), width))
    sources, targets = (_keys(d, edges, nodes.shape[0]) for _ in range(2))
    messages = f"xp.take({nodes}, {sources}) * {d.array(F32, (edges,))}[:, None]"
    return d.epilogue(f"xp.add_at(xp.fill({nodes}, {nodes.shape}, 0), {targets}, {messages})")


def bin_floats(d: Draft) -> str:
    dtype, bins = d.pick(*FLOATS), d.pick(16, 128, 2048)
    x = d.widen(d.array(dtype, d.fit(dtype, None)))
    keys = f"xp.clip({astype(f'({x} + 1) * {bins // 2}', I32)}, 0, {bins - 1})"
    beside = d.pick(f"xp.mean({x} * {x}, 0)", f"xp.min({x}, 0), xp.max({x}, 0)")
    return f"xp.bincount({keys}, {bins}), {beside}"


def confusion_matrix(d: Draft) -> str:
    dtype, classes = d.pick(U8, I32), d.pick(10, 19, 150)
    a, b = (d.array(dtype, d.fit(dtype, None), limit=classes) for _ in range(2))
    counts = f"xp.bincount({astype(a, I32)} * {classes} + {astype(b, I32)}, {classes**2})"
    return f"{counts}.reshape({classes}, {classes}), xp.count({a} == {b})"


def equalise(d: Draft) -> str:
    x = d.array(U8, d.fit(U8, None, d.pick(1920, 4001)), spread=d.pick("", "skewed"))
    below = d.let(astype(f"xp.cumsum(xp.bincount({x}.reshape(-1), 256), 0)", F32))
    d.slack = 1
    return f"xp.take({astype(f'{below} / {below}[-1] * 255', U8)}, {astype(x, I32)})"


def mean_by_key(d: Draft) -> str:
    dtype, bins = d.pick(*FLOATS), d.pick(365, 1000, 50000)
    x = d.widen(d.array(dtype, d.fit(dtype, None)))
    keys = d.array(I32, x.shape, limit=bins)
    counts = d.let(f"xp.bincount({keys}, {bins})")
    sums = f"xp.bincount({keys}, {bins}, {d.pick(f'{x}', f'xp.abs({x})', f'{x} * {x}')})"
    return f"{sums} / {astype(f'xp.clip({counts}, 1, None)', x.dtype)}, {counts}"


def count_colours(d: Draft) -> str:
    x, bits = d.images(), d.pick(2, 3, 4)
    r, g, b = (d.let(f"{astype(f'{x}[..., {k}]', I32)} >> {8 - bits}") for k in range(3))
    keys = f"({r} * {4**bits} + {g} * {2**bits} + {b}).reshape(-1)"
    return f"xp.bincount({keys}, {8**bits})"


FORMS = (
    *(add_rows, mean_of_rows, max_of_rows, place_rows, pass_messages),
    *(bin_floats, confusion_matrix, equalise, mean_by_key, count_colours),
)
