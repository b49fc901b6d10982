"""Narrow types through slices, broadcasts, permuted axes, joins and gathered rows."""

from ..draft import HALVES, ODD_WIDTHS, WIDTHS, Draft, astype
from ..program import F32, I32, U8


def gate(d: Draft) -> str:
    x = d.matrix(d.pick(*HALVES), 2048, 5632, 9472, 28672)
    half = x.shape[1] // 2
    first, second = d.pick((f":{half}", f"{half}:"), ("::2", "1::2"))
    return f"xp.{d.pick('silu', 'gelu', 'relu')}({x}[:, {first}]) * {x}[:, {second}]"


def rotate_pairs(d: Draft) -> str:
    dtype = d.pick(*HALVES)
    x = d.array(dtype, d.fit(dtype, None, d.pick(512, 1024), d.pick(12, 32), d.pick(64, 96, 128)))
    half = x.shape[3] // 2
    cos, sin = (d.let(f"{d.array(dtype, (x.shape[1], half))}[:, None]") for _ in range(2))
    is_split = d.pick(True, False)
    parts = (f":{half}", f"{half}:") if is_split else ("::2", "1::2")
    a, b = (d.let(f"{x}[..., {part}]") for part in parts)
    pair = f"[{a} * {cos} - {b} * {sin}, {a} * {sin} + {b} * {cos}]"
    return f"xp.concatenate({pair}, -1)" if is_split else f"xp.stack({pair}, -1).reshape({x.shape})"


def permute(d: Draft) -> str:
    dtype = d.pick(*HALVES)
    extents, order = d.pick(
        ((577, 16, 64), (0, 2, 1, 3)),
        ((1024, 20, 80), (0, 2, 3, 1)),
        ((128, 40, 40), (0, 2, 3, 1)),
        ((38, 38, 192), (0, 3, 1, 2)),
        ((256, 8, 128), (1, 0, 2, 3)),
    )
    x = d.producer(d.array(dtype, d.fit(dtype, None, *extents)))
    return d.epilogue(f"xp.transpose({x}, {order})")


def concatenate(d: Draft) -> str:
    dtype = d.pick(*HALVES)
    widths = d.pick((512, 256), (1000, 24), (320, 320, 640), (129, 64, 7))
    rows = d.fit(dtype, None, sum(widths))[0]
    parts = [d.producer(d.array(dtype, (rows, width))).name for width in widths]
    return d.epilogue(f"xp.concatenate([{', '.join(parts)}], 1)")


def stack(d: Draft) -> str:
    dtype, count = d.pick(U8, *HALVES), d.pick(2, 3, 4)
    shape = d.fit(dtype, count, None, d.pick(*WIDTHS, *ODD_WIDTHS))[1:]
    planes = ", ".join(d.array(dtype, shape).name for _ in range(count))
    stacked = f"xp.stack([{planes}], {d.pick(1, 2, 2)})"
    return f"255 - {stacked}" if dtype == U8 else d.epilogue(stacked)


def gather_rows(d: Draft) -> str:
    dtype = d.pick(*HALVES)
    batch, length, width = d.fit(dtype, None, d.pick(128, 512), d.pick(64, 200, 1024, 2560))
    table = d.array(dtype, (batch * length // d.pick(1, 2, 4), width))
    ids = d.array(I32, (batch, length), limit=table.shape[0], spread=d.pick("", "skewed"))
    rows = f"xp.take({table}, {ids})"
    return d.epilogue(f"{rows} + {d.array(dtype, (length, width))}" if d.pick(0, 1) else rows)


def scale_channels(d: Draft) -> str:
    x = d.maps(d.pick(*HALVES))
    if d.pick(True, False):
        return d.epilogue(f"{x} * {d.along(x, 1)} + {d.along(x, 1)}")
    return d.epilogue(f"{x} * {d.array(x.dtype, x.shape[:2])}[:, :, None, None]")


def crop_images(d: Draft) -> str:
    x = d.images()
    window = d.pick("3:-3, 3:-3", "::2, ::2", "1:-2, :, :3")
    crop = d.let(f"{x}[:, {window}]")
    crop = d.let(f"xp.flip({crop}, 2)") if d.pick(True, False) else crop
    scaled = astype(f"{astype(crop, F32)} / 127.5 - 1", d.pick(*HALVES))
    return d.pick(scaled, f"xp.transpose({scaled}, (0, 3, 1, 2))")


def dequantise(d: Draft) -> str:
    dtype = d.pick(*HALVES)
    rows, groups, group = shape = d.fit(dtype, None, d.pick(32, 86), d.pick(32, 64, 128))
    codes, scales = d.array(U8, (rows, groups * group)), d.array(dtype, (rows, groups))
    scaled = f"({astype(codes, dtype)}.reshape({shape}) - 128) * {scales}[..., None]"
    return f"({scaled}).reshape({codes.shape})"


def blend_images(d: Draft) -> str:
    x = d.images()
    y, alpha = d.array(U8, x.shape), d.array(U8, x.shape[d.pick(0, 1) : 3])
    weight = d.let(f"{astype(alpha, I32)}[..., None]")
    return astype(f"({astype(x, I32)} * {weight} + {astype(y, I32)} * (256 - {weight})) >> 8", U8)


FORMS = (
    *(gate, rotate_pairs, permute, concatenate, stack),
    *(gather_rows, scale_channels, crop_images, dequantise, blend_images),
)
