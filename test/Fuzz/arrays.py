"""The meaning of the array ops.

Each function takes the model, the op and its leading arrays. Every element of
every array is computed, so an error is raised whether or not anything reads it.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from .ir import FLOATS, PRECISIONS, Boundary, Region
from .primitives import GRAIN, MAGNITUDE, check, require, unsigned


def common_shape(fields) -> tuple[int, ...]:
    check(all(x.shape == fields[0].shape for x in fields), "size")
    return fields[0].shape


def intersection(fields) -> tuple[int, ...]:
    return tuple(map(min, zip(*(x.shape for x in fields), strict=True)))


def checked_shape(model, extents) -> tuple[int, ...]:
    shape = tuple(map(int, extents))
    check(all(n >= 0 for n in shape), "size")
    model.admit(shape)
    return shape


def brackets(model, op) -> list:
    """The bracketed entries, with None for `all`."""
    entries = model.get(op.clauses["brackets"])
    return [None if isinstance(x, str) else int(x) for x in entries]


def is_inside(index, shape):
    inside = np.True_
    for i, extent in zip(index, shape, strict=True):
        inside = inside & (i >= 0) & (i < extent)
    return inside


def read(array, index, live):
    inside = is_inside(index, array.shape)
    check(inside | ~live, "index")
    if array.size == 0:
        return np.zeros(np.shape(inside), array.dtype)
    return array[tuple(np.where(inside, i, 0) for i in index)]


# Producers.


def generate(model, op, _):
    shape = checked_shape(model, brackets(model, op))
    return model.over(shape, op.regions[0], list(np.indices(shape)))


def map_(model, op, fields):
    return model.over(common_shape(fields), op.regions[0], fields)


def zip_with(model, op, fields):
    corner = tuple(slice(n) for n in intersection(fields))
    return map_(model, op, [x[corner] for x in fields])


def backpermute(model, op, fields):
    common_shape(fields)
    live = np.ones(checked_shape(model, brackets(model, op)), bool)
    index = generate(model, op, [])
    return [np.broadcast_to(read(x, index, live), live.shape) for x in fields]


def replicate(model, op, fields):
    entries, old = brackets(model, op), iter(common_shape(fields))
    shape = checked_shape(model, [next(old) if n is None else n for n in entries])
    new_axes = [axis for axis, n in enumerate(entries) if n is not None]
    return [np.broadcast_to(np.expand_dims(x, new_axes), shape) for x in fields]


def slice_(model, op, fields):
    entries = brackets(model, op)
    for i, extent in zip(entries, common_shape(fields), strict=True):
        check(i is None or 0 <= i < extent, "index")
    return [x[tuple(slice(None) if i is None else i for i in entries)] for x in fields]


def reshape(model, op, fields):
    shape = checked_shape(model, brackets(model, op))
    check(math.prod(shape) == math.prod(common_shape(fields)), "size")
    return [x.reshape(shape) for x in fields]


def filter_(model, op, fields):
    (keep,) = map_(model, op, fields)
    return [x[keep != 0] for x in fields]


# Folds, scans and permutes, which are all read off one segmented scan.


def require_exact_sums(combiner: Region, fields, starts):
    """Refuses floats whose sum might depend on the order of the additions."""
    if not any(op.name == "arith.addf" for op in combiner.walk()):
        return
    for x, result in zip(fields, combiner.yields, strict=True):
        if result.element in FLOATS and x.size:
            grain = GRAIN if np.any(x % 1) else 1
            bound = min(grain * 2 ** PRECISIONS[result.element], MAGNITUDE)
            sums = np.add.reduceat(np.abs(x), starts, axis=-1)
            require(sums <= bound, "a float sum might be rounded")


def prefixes(model, combiner: Region, fields, lengths, seeds=(), flipped=False):
    """The inclusive scan of each segment of the last axis, by repeated doubling.

    Seeds, if any, go in front of the segments and lengthen each by one. Returns
    the scanned fields, and a mask of the last place of each segment.
    """
    lengths = np.asarray(lengths, np.int64) + bool(seeds)
    starts = np.cumsum(lengths) - lengths
    place = np.arange(lengths.sum()) - np.repeat(starts, lengths)
    first, last = place == 0, place == np.repeat(lengths, lengths) - 1

    rows = fields[0].shape[:-1]
    scanned = [np.empty((*rows, len(place)), x.dtype) for x in fields]
    for out, x in zip(scanned, fields, strict=True):
        out[..., ~first if seeds else slice(None)] = x
    for out, seed in zip(scanned, seeds, strict=False):
        out[..., first] = seed
    require_exact_sums(combiner, scanned, np.flatnonzero(first))

    distance = 1
    while (later := np.flatnonzero(place >= distance)).size:
        left = [x[..., later - distance] for x in scanned]
        right = [x[..., later] for x in scanned]
        operands = right + left if flipped else left + right
        combined = model.over(left[0].shape, combiner, operands)
        for out, x in zip(scanned, combined, strict=True):
            out[..., later] = x
        distance *= 2
    return scanned, last


def segments(model, op, extent: int) -> tuple[int, np.ndarray]:
    """Where the first segment starts, and the length of each."""
    keyword = "lengths" if "lengths" in op.clauses else "offsets"
    (descriptor,) = op.clauses[keyword]
    entries = model.values[descriptor]
    if op.attributes.get("unsigned"):
        entries = unsigned(entries, descriptor.element).astype(np.int64)
    offsets = np.cumsum([0, *entries]) if keyword == "lengths" else entries
    check(len(offsets) > 0, "size")
    lengths = np.diff(offsets)
    check(np.all(lengths >= 0) and offsets[0] >= 0 and offsets[-1] <= extent, "size")
    return offsets[0], lengths


def fold_segments(model, op, fields, lengths):
    seeds = model.get(op.clauses.get("init", []))
    check(bool(seeds) or np.all(np.asarray(lengths) > 0), "size")
    scanned, last = prefixes(model, op.regions[-1], fields, lengths, seeds)
    return [x[..., last] for x in scanned]


def scan_segments(model, op, fields, lengths):
    """The scanned fields and, for an exclusive scan, the totals of the segments."""
    seeds = model.get(op.clauses.get("init", []))
    flipped = op.attributes["direction"] == "right"
    order = slice(None, None, -1 if flipped else 1)
    fields = [x[..., order] for x in fields]
    scanned, last = prefixes(model, op.regions[0], fields, lengths[order], seeds, flipped)
    if not op.attributes.get("exclusive"):
        return [x[..., order] for x in scanned], []
    totals = [x[..., last] for x in scanned]
    return [x[..., ~last][..., order] for x in scanned], totals


def along_axis(op, fields):
    axis = op.attributes.get("axis", -1)
    extent = common_shape(fields)[axis]
    return axis, [np.moveaxis(x, axis, -1) for x in fields], [extent]


def fold(model, op, fields):
    _, rows, lengths = along_axis(op, fields)
    return [x[..., 0] for x in fold_segments(model, op, rows, lengths)]


def scan(model, op, fields):
    axis, rows, lengths = along_axis(op, fields)
    scanned, totals = scan_segments(model, op, rows, lengths)
    return [np.moveaxis(x, -1, axis) for x in scanned] + [x[..., 0] for x in totals]


def fold_seg(model, op, fields):
    start, lengths = segments(model, op, common_shape(fields)[-1])
    covered = [x[..., start : start + lengths.sum()] for x in fields]
    return fold_segments(model, op, covered, lengths)


def scan_seg(model, op, fields):
    extent = common_shape(fields)[-1]
    _, lengths = segments(model, op, extent)
    check(lengths.sum() == extent, "size")
    return scan_segments(model, op, fields, lengths)[0]


def permute(model, op, fields):
    defaults = model.get(op.clauses["into"])
    source, shape = common_shape(fields), common_shape(defaults)
    keep, *target = model.over(source, op.regions[0], list(np.indices(source)))
    keep = keep.reshape(-1) != 0
    slots = np.arange(math.prod(shape)).reshape(shape)
    slots = read(slots, [i.reshape(-1) for i in target], keep)
    slots = np.broadcast_to(slots, keep.shape)[keep]

    order = np.argsort(slots, kind="stable")
    arrivals = [x.reshape(-1)[keep][order] for x in fields]
    hit, first, counts = np.unique(slots[order], return_index=True, return_counts=True)
    if op.attributes.get("unique"):
        require(counts == 1, "targets collide")

    results = [x.flatten() for x in defaults]
    if len(op.regions) == 2:
        old = [x[hit] for x in results]
        scanned, last = prefixes(model, op.regions[1], arrivals, counts, old)
        updates = [x[last] for x in scanned]
    else:
        updates = [x[first] for x in arrivals]
        for x, winners in zip(arrivals, updates, strict=True):
            require(x == np.repeat(winners, counts), "the winner matters")
    for out, x in zip(results, updates, strict=True):
        out[hit] = x
    return [x.reshape(shape) for x in results]


# Stencils.


def bring_inside(i, extent: int, mode: str):
    if mode == "clamp":
        return np.clip(i, 0, extent - 1)
    if mode == "wrap":
        return i % extent
    period = max(2 * extent - 2, 1)
    return np.minimum(i % period, period - i % period)


@dataclass
class Window:
    model: object
    array: np.ndarray
    boundary: Boundary
    centres: np.ndarray

    def tap(self, offsets, live):
        index = [i + offset for i, offset in zip(self.centres, offsets, strict=True)]
        mode, shape = self.boundary.mode, self.array.shape
        if mode not in ("constant", "function"):
            modes = mode if isinstance(mode, list) else [mode] * len(shape)
            return read(self.array, list(map(bring_inside, index, shape, modes)), live)

        inside = is_inside(index, shape)
        outer = self.model.get(self.boundary.operands)
        if mode == "function":
            outer = self.model.run(self.boundary.callee, index + outer, live & ~inside)
        return np.where(inside, read(self.array, index, live & inside), *outer)


def stencil(model, op, inputs):
    shape = intersection(inputs)
    boundaries = op.boundaries * (len(inputs) // len(op.boundaries))
    windows = [
        Window(model, array, boundary, np.indices(shape))
        for array, boundary in zip(inputs, boundaries, strict=True)
    ]
    return model.over(shape, op.regions[0], windows)


# Structured ops.


def transpose(model, op, fields):
    common_shape(fields)
    return [x.transpose(brackets(model, op)) for x in fields]


def broadcast_extent(first, second):
    check(min(first, second) >= 0 and (first == second or 1 in (first, second)), "size")
    return second if first == 1 else first


def broadcast(model, op, fields):
    shape = checked_shape(model, brackets(model, op))
    pairs = zip(common_shape(fields)[::-1], shape[::-1], strict=False)
    check([old in (1, new) for old, new in pairs], "size")
    return [np.broadcast_to(x, shape) for x in fields]


def locate_slice(model, op, array):
    """The index of a slice's elements, and its shape without the axes that are dropped."""
    offsets, sizes, strides = (model.get(items) for items in op.clauses.values())
    is_kept = [not isinstance(size, int) for size in op.clauses["sizes"]]
    shape = checked_shape(model, itertools.compress(sizes, is_kept))
    ranges = [o + np.arange(n) * s for o, n, s in zip(offsets, sizes, strides, strict=True)]
    for positions, extent, kept in zip(ranges, array.shape, is_kept, strict=True):
        check((kept and 0 in shape) or is_inside([positions], [extent]), "index")
    return np.ix_(*(x[: 0 if 0 in shape else None] for x in ranges)), shape


def extract_slice(model, op, operands):
    index, shape = locate_slice(model, op, *operands)
    return [operands[0][index].reshape(shape)]


def insert_slice(model, op, operands):
    new, result = operands[0], operands[1].copy()
    index, shape = locate_slice(model, op, result)
    check(new.shape == shape, "size")
    result[index] = new.reshape(result[index].shape)
    return [result]


def concat(_, op, parts):
    axis = op.attributes["axis"]
    check(len({x.shape[:axis] + x.shape[axis + 1 :] for x in parts}) == 1, "size")
    return [np.concatenate(parts, axis)]


def pad(model, op, operands):
    widths = np.transpose([model.get(op.clauses[side]) for side in ("low", "high")])
    check(widths >= 0, "size")
    shape = checked_shape(model, widths.sum(1) + operands[0].shape)
    outside = np.pad(np.zeros(operands[0].shape, bool), widths, constant_values=True)
    (padding,) = model.run(op.regions[0], list(np.indices(shape)), outside)
    return [np.where(outside, padding, np.pad(operands[0], widths))]


def contract(model, op, operands):
    loops, rank, extents = op.attributes["loops"], op.attributes["rank"], {}
    for x, own in zip(operands, loops, strict=True):
        check([extents.setdefault(k, n) == n for k, n in zip(own, x.shape, strict=True)], "size")
    shape = checked_shape(model, [extents[k] for k in sorted(extents)])
    index, length = np.indices(shape), math.prod(shape[rank:])
    elements = [x[tuple(index[own])] for x, own in zip(operands, loops, strict=True)]
    rows = [x.reshape(*shape[:rank], length) for x in model.over(shape, op.regions[0], elements)]
    return [x[..., 0] for x in fold_segments(model, op, rows, [length])]


def sort(model, op, fields):
    shape, axis, ranks = common_shape(fields), op.attributes["axis"], []
    for x, operand, order in zip(fields, op.operands, op.clauses["by"], strict=False):
        keys = unsigned(x, operand.element) if "unsigned" in order else x
        rank = np.unique(keys, return_inverse=True)[1].reshape(shape)
        ranks.append(-rank if "descending" in order else rank)
    positions = np.lexsort(ranks[::-1], axis)
    for count in model.get(op.clauses.get("first", [])):
        check(0 <= count <= shape[axis], "size")
        positions = positions.take(np.arange(count), axis)
    return [np.take_along_axis(x, positions, axis) for x in fields]


MEANINGS = {
    "acc.generate": generate,
    "acc.map": map_,
    "acc.zip_with": zip_with,
    "acc.backpermute": backpermute,
    "acc.replicate": replicate,
    "acc.slice": slice_,
    "acc.reshape": reshape,
    "acc.filter": filter_,
    "acc.fold": fold,
    "acc.scan": scan,
    "acc.fold_seg": fold_seg,
    "acc.scan_seg": scan_seg,
    "acc.permute": permute,
    "acc.stencil": stencil,
    "acc.transpose": transpose,
    "acc.broadcast": broadcast,
    "acc.contract": contract,
    "acc.sort": sort,
    "tensor.extract_slice": extract_slice,
    "tensor.insert_slice": insert_slice,
    "tensor.concat": concat,
    "tensor.pad": pad,
}
