"""Sorts of rows of any length, what they carry along, and the parts of them that are used."""

from ..draft import FLOATS, ODD_WIDTHS, SHORT, WIDTHS, Draft, Value, astype
from ..program import F32, I32, U8


def _vector(d: Draft, dtype: str) -> Value:
    limit = d.pick(1000, 1 << 24) if dtype == I32 else 256
    return d.array(dtype, d.fit(dtype, None), limit=limit)


def sort_vector(d: Draft) -> str:
    return f"xp.sort({_vector(d, d.pick(I32, *FLOATS))}, 0)"


def sort_short_rows(d: Draft) -> str:
    return f"xp.sort({d.producer(d.matrix(d.pick(*FLOATS), *SHORT, 32, 64))}, 1)"


def sort_rows(d: Draft) -> str:
    x = d.producer(d.matrix(d.pick(*FLOATS), *WIDTHS, *ODD_WIDTHS))
    return d.epilogue(f"xp.sort({x}, 1)")


def sort_columns(d: Draft) -> str:
    dtype = d.pick(U8, *FLOATS)
    return f"xp.sort({d.array(dtype, d.fit(dtype, d.pick(9, 100, 1000), None))}, 0)"


def argsort_rows(d: Draft) -> str:
    x = d.matrix(d.pick(U8, I32, *FLOATS), 50, 333, 2048, 20000)
    return astype(f"xp.argsort({x}, 1)", I32)


def sort_by_key(d: Draft) -> str:
    keys = _vector(d, d.pick(I32, F32))
    return f"*xp.sort_by_key({keys}, {d.array(F32, keys.shape)})"


def top_of_long_rows(d: Draft) -> str:
    x = d.producer(d.matrix(d.pick(*FLOATS), 32000, 50257, 151936))
    return f"xp.greatest({x}, {min(d.pick(5, 50, 256), x.shape[1])})"


def top_of_short_rows(d: Draft) -> str:
    x = d.matrix(d.pick(*FLOATS), 16, 64, 160)
    return f"xp.softmax(xp.greatest({x}, {d.pick(2, 4, 8)}), 1)"


def least_of_vector(d: Draft) -> str:
    x = _vector(d, d.pick(*FLOATS))
    return f"xp.least({x}, {min(d.pick(10, 100, 1000), x.shape[0])})"


def trimmed_mean(d: Draft) -> str:
    x = d.matrix(d.pick(*FLOATS), 9, 25, 197, 1001)
    cut = x.shape[1] // d.pick(4, 8)
    return f"xp.mean(xp.abs({d.widen(d.like(x, f'xp.sort({x}, 1)'))}[:, {cut}:-{cut}]), 1)"


FORMS = (
    *(sort_vector, sort_short_rows, sort_rows, sort_columns, argsort_rows),
    *(sort_by_key, top_of_long_rows, top_of_short_rows, least_of_vector, trimmed_mean),
)
