"""Scans along any axis."""

from ..draft import FLOATS, ODD_WIDTHS, SHORT, WIDTHS, Draft, Value, astype, subscript
from ..program import F32, I32, U8


def _sequences(d: Draft, dtype: str) -> tuple[Value, int]:
    """An array, and the axis to scan."""
    extents, axis = d.pick(
        ((None, d.pick(*WIDTHS)), 1),
        ((None, d.pick(*ODD_WIDTHS)), 1),
        ((None, d.pick(2560, 4099, 20000)), 0),
        ((None, d.pick(750, 2048), d.pick(40, 256, 1024)), 1),
        ((d.pick(12, 365), None, 720), 0),
    )
    return d.array(dtype, d.fit(dtype, *extents)), axis


def running_sum(d: Draft) -> str:
    x, axis = _sequences(d, d.pick(*FLOATS))
    return astype(d.epilogue(f"xp.cumsum({d.producer(d.widen(x))}, {axis})"), x.dtype)


def short_rows(d: Draft) -> str:
    dtype = d.pick(*FLOATS)
    x = d.producer(d.widen(d.array(dtype, d.fit(dtype, None, d.pick(*SHORT)))))
    return astype(f"xp.{d.pick('cumsum', 'cumprod')}({x}, 1)", dtype)


def reverse_sum(d: Draft) -> str:
    x, axis = _sequences(d, d.pick(*FLOATS))
    wide = d.producer(d.widen(x))
    return astype(f"xp.flip(xp.cumsum(xp.flip({wide}, {axis}), {axis}), {axis})", x.dtype)


def drawdown(d: Draft) -> str:
    x, axis = _sequences(d, d.pick(I32, *FLOATS))
    fall = f"xp.cummax({x}, {axis}) - {x}"
    return d.pick(fall, f"xp.max({fall}, {axis})")


def transmittance(d: Draft) -> str:
    dtype = d.pick(*FLOATS)
    x = d.widen(d.array(dtype, d.fit(dtype, None, d.pick(48, 64, 192))))
    opacity = d.let(f"xp.abs({x}) * 0.05")
    weights = f"xp.cumprod(1 - {opacity}, 1) * {opacity}"
    return astype(d.pick(weights, f"xp.sum({weights}, 1)"), dtype)


def integral_image(d: Draft) -> str:
    x = d.array(U8, d.fit(I32, None, *d.pick((480, 640), (375, 1242), (256, 256, 3))))
    return f"xp.cumsum(xp.cumsum({astype(x, I32)}, 1), 2)"


def number_the_kept(d: Draft) -> str:
    dtype = d.pick(U8, I32)
    x = d.array(dtype, d.fit(I32, *d.pick((None,), (16, None), (None, 2048))))
    kept = d.let(f"{x} > {d.pick(31, 127)}")
    return f"xp.where({kept}, xp.cumsum({astype(kept, I32)}, {len(x.shape) - 1}), 0)"


def distribution(d: Draft) -> str:
    x, axis = _sequences(d, d.pick(*FLOATS))
    below = d.let(f"xp.cumsum(xp.exp({d.widen(x)}), {axis})")
    return astype(f"{below} / {below}{subscript(len(x.shape), {axis: '-1:'})}", x.dtype)


def moving_average(d: Draft) -> str:
    (x, axis), span = _sequences(d, d.pick(*FLOATS)), d.pick(3, 5, 7)
    sums = d.let(f"xp.cumsum({d.widen(x)}, {axis})")
    late, early = (subscript(len(x.shape), {axis: part}) for part in (f"{span}:", f":-{span}"))
    return astype(f"({sums}{late} - {sums}{early}) / {span}", x.dtype)


def gated_recurrence(d: Draft) -> str:
    x, axis = _sequences(d, d.pick(F32, *FLOATS))
    gate = d.let(f"xp.sigmoid({d.widen(d.array(x.dtype, x.shape))} * 4)")
    states = f"xp.recurrence({gate}, (1 - {gate}) * {d.widen(x)}, {axis})"
    return astype(d.epilogue(states), x.dtype)


FORMS = (
    *(running_sum, short_rows, reverse_sum, drawdown, transmittance),
    *(integral_image, number_the_kept, distribution, moving_average, gated_recurrence),
)
