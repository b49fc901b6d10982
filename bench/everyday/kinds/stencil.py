"""Stencils spelt as slices, rolls, pads or updates of the interior, alone and in time loops."""

import itertools
from collections.abc import Sequence

from ..draft import FLOATS, HALVES, Draft, Value, astype, subscript
from ..program import F32, F64, I32, U8

Offset = tuple[int, ...]
SIDES = 2048, 3000, 4097, 6144


def _star(rank: int, axes: Sequence[int], radius: int = 1) -> list[Offset]:
    """Without the centre."""
    steps = [k for k in range(-radius, radius + 1) if k]
    return [tuple(k * (a == axis) for a in range(rank)) for axis in axes for k in steps]


def _box(rank: int, axes: Sequence[int], radius: int = 1) -> list[Offset]:
    steps = range(-radius, radius + 1)
    return list(itertools.product(*(steps if axis in axes else [0] for axis in range(rank))))


class _Window:
    """How a stencil reads its neighbours in the array `u`, and what it makes of the new values."""

    def __init__(self, spelling: str, u: object, offsets: Sequence[Offset]) -> None:
        self._spelling, self._u, self._offsets = spelling, u, offsets
        self._radii = [max(map(abs, steps)) for steps in zip(*offsets, strict=True)]
        self._is_padded = spelling in ("constant", "edge", "wrap")
        widths = tuple((radius, radius) for radius in self._radii)
        self.lines = [f"p = xp.pad({u}, {widths}, {spelling!r})"] if self._is_padded else []

    def _slices(self, offset: Sequence[int]) -> str:
        pairs = enumerate(zip(self._radii, offset, strict=True))
        parts = {axis: f"{r + k or ''}:{k - r or ''}" for axis, (r, k) in pairs if r}
        return subscript(len(offset), parts)

    def _read(self, offset: Offset) -> str:
        if self._spelling != "roll":
            return f"{'p' if self._is_padded else self._u}{self._slices(offset)}"
        axes = tuple(axis for axis, k in enumerate(offset) if k)
        shifts = tuple(-offset[axis] for axis in axes)
        return f"xp.roll({self._u}, {shifts}, {axes})" if axes else f"{self._u}"

    def centre(self, array: object) -> str:
        is_whole = self._is_padded or self._spelling == "roll"
        return f"{array}{'' if is_whole else self._slices([0] * len(self._radii))}"

    def neighbours(self) -> list[str]:
        return [self._read(offset) for offset in self._offsets]

    def total(self, weights: str = "") -> str:
        """`weights` has a field for the neighbour's number."""
        factor = f" * {weights}" if weights else ""
        terms = (read + factor.format(k) for k, read in enumerate(self.neighbours()))
        return f"({' + '.join(terms)})"

    def result(self, text: str, *, may_overwrite: bool = False) -> str:
        if self._spelling != "interior":
            return text
        key = ", ".join(f"slice({r}, {-r})" if r else "slice(None)" for r in self._radii)
        start = self._u if may_overwrite else f"xp.copy({self._u})"
        return f"xp.set_at({start}, ({key},), {text})"


def _window(d: Draft, u: Value, offsets: Sequence[Offset]) -> _Window:
    window = _Window(d.pick("slices", "roll", "interior", "constant", "edge"), u, offsets)
    d.add(*window.lines)
    return window


def _loop_window(d: Draft, u: Value) -> _Window:
    """One that keeps the shape."""
    spelling = d.pick("roll", "interior", "interior", "constant", "edge", "wrap")
    return _Window(spelling, "u", _star(len(u.shape), range(len(u.shape))))


def _grid(d: Draft, rank: int) -> Value:
    dtype = d.pick(F32, F32, F64)
    sides = [d.pick(*SIDES)] if rank == 2 else [d.pick(192, 256, 301)] * 2
    return d.array(dtype, d.fit(dtype, None, *sides))


def _diffuse(d: Draft, u: Value, offsets: Sequence[Offset]) -> str:
    window = _window(d, u, offsets)
    return window.result(d.epilogue(f"{window.total()} * 0.125 - {window.centre(u)}"))


def plane(d: Draft) -> str:
    return _diffuse(d, d.producer(_grid(d, 2)), _star(2, (0, 1), d.pick(1, 1, 2)))


def volume(d: Draft) -> str:
    offsets = d.pick(_star(3, range(3)), _star(3, range(3), 2), _box(3, range(3)))
    return _diffuse(d, _grid(d, 3), offsets)


def weighted_batch(d: Draft) -> str:
    dtype = d.pick(*FLOATS)
    u = d.widen(d.array(dtype, d.fit(dtype, None, *d.pick((512, 512), (270, 481), (96, 96)))))
    offsets = _box(3, (1, 2), d.pick(1, 1, 2))
    window, weights = _window(d, u, offsets), d.array(u.dtype, (len(offsets),))
    return astype(window.result(d.epilogue(window.total(f"{weights}[{{}}]"))), dtype)


def depthwise(d: Draft) -> str:
    x = d.maps(d.pick(F32, *HALVES))
    window, weights = _window(d, d.widen(x), _box(4, (2, 3))), d.array(F32, (9, x.shape[1]))
    total = window.total(f"{weights}[{{}}, :, None, None]")
    return astype(window.result(d.epilogue(total)), x.dtype)


def along_time(d: Draft) -> str:
    dtype, offsets = d.pick(*FLOATS), _box(3, (1,), d.pick(1, 2, 3))
    u = d.widen(d.array(dtype, d.fit(dtype, None, d.pick(1000, 2048), d.pick(13, 80, 768))))
    window, weights = _window(d, u, offsets), d.array(u.dtype, (len(offsets), u.shape[2]))
    return astype(window.result(d.epilogue(window.total(f"{weights}[{{}}]"))), dtype)


def blur_images(d: Draft) -> str:
    x = d.images()
    window = _window(d, d.like(x, astype(x, I32), I32), _box(4, (1, 2)))
    return astype(window.result(f"{window.total()} // 9"), U8)


def dilate(d: Draft) -> str:
    dtype = d.pick(U8, *HALVES)
    window = _window(d, d.array(dtype, d.fit(dtype, None, d.pick(*SIDES))), _box(2, (0, 1)))
    most, *others = window.neighbours()
    for other in others:
        most = d.let(f"xp.maximum({most}, {other})")
    return window.result(most)


def steps_with_a_scalar(d: Draft) -> str:
    u = _grid(d, d.pick(2, 2, 3))
    window = _loop_window(d, u)
    new = f"{window.centre('u')} * 0.4 + {window.total()} * 0.1 + 0.01 * xp.sin(t)"
    d.step("u, t", *window.lines, f"return {window.result(new, may_overwrite=True)}, t + 0.1")
    start = f"(xp.copy({u}), xp.fill({u}, (), 0))"
    return f"*xp.fori_loop(0, {d.pick(10, 20, 30)}, lambda _, carry: step(*carry), {start})"


def wave(d: Draft) -> str:
    u = _grid(d, d.pick(2, 2, 3))
    window, before = _loop_window(d, u), d.array(u.dtype, u.shape)
    now, count = window.centre("u"), len(window.neighbours())
    new = f"2 * {now} - {window.centre('old')} + 0.1 * ({window.total()} - {count} * {now})"
    d.step("u, old", *window.lines, f"return {window.result(new)}, u")
    return f"xp.fori_loop(0, {d.pick(10, 20)}, lambda _, carry: step(*carry), ({u}, {before}))[0]"


def until_converged(d: Draft) -> str:
    source = _grid(d, 2)
    window = _loop_window(d, source)
    new = window.result(f"({window.total()} + {window.centre('f')}) * 0.15")
    change = d.pick("xp.max(xp.abs(new - u), (0, 1))", "xp.mean(xp.abs(new - u), (0, 1))")
    d.step("u, f", *window.lines, f"new = {new}", f"return new, {change}")
    test, body = "lambda carry: carry[1] > 1e-3", f"lambda carry: step(carry[0], {source})"
    return f"xp.while_loop({test}, {body}, ({source}, xp.fill({source}, (), 1)))[0]"


FORMS = (
    *(plane, volume, weighted_batch, depthwise, along_time),
    *(blur_images, dilate, steps_with_a_scalar, wave, until_converged),
)
