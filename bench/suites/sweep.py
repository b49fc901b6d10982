"""The search for cliffs: shapes, types, alignments, segments, keys and sizes.

A point's name is a path, such as `scan/axis0/f16/offset/1024x65536`. Folds and scans add small
random integers, so that every result is exact in any order.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import acc

from .. import programs, references
from ..machine import Array, Machine, cast, namespace
from ..measuring import Bench, Effort
from ..results import Result, Run, speed_up
from ..workloads import Workload, uniform
from .suite import Request, Suite, figure, in_turn, markdown

FLOOR = 0.6  # Of copy bandwidth, for folds, scans and segments.
ODD_LENGTHS = (3, 33, 1000, 4097)
LOG2_BINS = (1, 3, 5, 8, 10, 12, 14, 16, 18, 20, 22, 24)
ALIGNMENTS = {"aligned": 0, "offset": 1}
ELEMENTS = {
    "u8": ["uint8"],
    "f16": ["float16"],
    "f32": ["float32"],
    "f64": ["float64"],
    **{f"{count}xf32": ["float32"] * count for count in (2, 3, 4)},
}
SEGMENTS: dict[str, Callable[[Machine, int], Array]] = {
    "uniform": lambda m, n: m.offsets(m.integers(1, n // 256) + 256, n),
    "tiny": lambda m, n: m.offsets(m.integers(4, n // 2) + 1, n),
    "empty": lambda m, n: m.offsets((m.uniform(n // 3) < 0.1) * 40, n),
    "skewed": lambda m, n: m.power_law_offsets(n),
    "single": lambda m, n: m.offsets(m.integers(1, 1) + n, n),
}
KEYS: dict[str, Callable[[Machine, int, int], Array]] = {
    "uniform": lambda m, n, bins: m.integers(bins, n),
    "zipf": lambda m, n, bins: cast((bins + 1.0) ** m.uniform(n) - 1, "int32").clip(0, bins - 1),
    "equal": lambda m, n, bins: m.integers(1, n) + bins // 2,
}
ARITIES: dict[Callable[..., Any], int] = {
    programs.saxpy: 2,
    programs.dot: 2,
    programs.argmax: 1,
    programs.prefix_sum: 1,
}


def fields(m: Machine, element: str, shape: tuple[int, ...], offset: int) -> tuple[Array, ...]:
    numbers = (m.integers(5, offset + math.prod(shape)) - 2 for _ in ELEMENTS[element])
    return tuple(
        cast(x, dtype)[offset:].reshape(shape)
        for x, dtype in zip(numbers, ELEMENTS[element], strict=True)
    )


def sums(primitive: Callable[..., Any], xs: tuple[Array, ...], **options: Any) -> list[Array]:
    """Adds field by field. Half floats are added in f32, as `acc.sum` adds them."""
    wide = [x.astype(acc.float32) if x.dtype == acc.float16 else x for x in xs]
    totals = primitive(lambda a, b: [p + q for p, q in zip(a, b, strict=True)], wide, **options)
    return [total.astype(x.dtype) for total, x in zip(totals, xs, strict=True)]


def exact(total: Callable[[Array], Array], xs: tuple[Array, ...]) -> list[Array]:
    return [namespace(x).asarray(total(cast(x, "int32")), dtype=x.dtype) for x in xs]


def shapes(n: int) -> list[tuple[int, int]]:
    lengths = [length for length in ODD_LENGTHS if length < n]
    odd = [shape for k in lengths for shape in ((k, n // k), (n // k, k))]
    return sorted([(n >> k, 1 << k) for k in range(n.bit_length())] + odd, reverse=True)


def regular(n: int, op: str, axis: int, element: str) -> Iterator[Workload]:
    def program(*xs: Array) -> list[Array]:
        return sums(getattr(acc, op), xs, axis=axis)

    def reference(*xs: Array) -> list[Array]:
        if op == "fold":
            return exact(lambda x: x.sum(axis, dtype=x.dtype), xs)
        return exact(partial(references.running_sums, axis=axis), xs)

    for (alignment, offset), shape in itertools.product(ALIGNMENTS.items(), shapes(n)):
        name = f"{op}/axis{axis}/{element}/{alignment}/{shape[0]}x{shape[1]}"
        inputs = partial(fields, element=element, shape=shape, offset=offset)
        yield Workload(name, program, inputs, tolerance=0, reference=reference, peers=())


def segmented(n: int, op: str, element: str) -> Iterator[Workload]:
    def program(offsets: Array, *xs: Array) -> list[Array]:
        if op == "fold":
            return sums(acc.fold_seg, xs, init=[0] * len(xs), offsets=offsets)
        return sums(acc.scan_seg, xs, offsets=offsets)

    def reference(offsets: Array, *xs: Array) -> list[Array]:
        total = references.segmented_sum if op == "fold" else references.segmented_running_sums
        return exact(partial(total, offsets), xs)

    def inputs(kind: str, offset: int, m: Machine) -> tuple[Array, ...]:
        return SEGMENTS[kind](m, n), *fields(m, element, (n,), offset)

    for (alignment, offset), kind in itertools.product(ALIGNMENTS.items(), SEGMENTS):
        name, data = f"{op}/segments/{element}/{alignment}/{kind}", partial(inputs, kind, offset)
        yield Workload(name, program, data, tolerance=0, reference=reference, peers=())


def histograms(n: int) -> Iterator[Workload]:
    def inputs(keys: str, bins: int, m: Machine) -> tuple[Any, ...]:
        return KEYS[keys](m, n, bins), bins

    for keys, bins in itertools.product(KEYS, (1 << k for k in LOG2_BINS if 1 << k <= n)):
        data = partial(inputs, keys, bins)
        yield Workload(f"histogram/{keys}/{bins}", programs.histogram, data)


def sizes(n: int) -> Iterator[Workload]:
    """From 2^10 elements to 16 n."""
    for k, (program, arity) in itertools.product(range(10, n.bit_length() + 4, 2), ARITIES.items()):
        name = f"size/{program.__name__}/{1 << k}"
        yield Workload(name, program, uniform(*[(1 << k,)] * arity), peers=("cub",))


def points(n: int) -> list[Workload]:
    found: list[Workload] = []
    for element, op in itertools.product(ELEMENTS, ("fold", "scan")):
        found += [*regular(n, op, 1, element), *regular(n, op, 0, element)]
        found += segmented(n, op, element)
    return [*found, *histograms(n), *sizes(n)]


def measure(bench: Bench, workloads: Sequence[Workload], request: Request) -> Iterator[Result]:
    bench.compile_ahead(workloads)
    return in_turn(bench, workloads, request)


def is_against_copy(result: Result) -> bool:
    return result.name.startswith(("fold/", "scan/"))


def score(run: Run, result: Result) -> float | None:
    """The share of copy bandwidth, or else the speed-up over the fastest peer. A fault scores 0."""
    ours = result.ours[0]
    if ours.fault:
        return 0
    if is_against_copy(result):
        return run.share_of_copy(result, ours)
    return speed_up(ours, result.fastest_peer)


def floor_of(result: Result) -> float | None:
    """A lower score is a cliff. A histogram is to keep up with its fastest peer."""
    if is_against_copy(result):
        return FLOOR
    return 1 if result.name.startswith("histogram/") else None


def summary(run: Run) -> dict[str, str]:
    def spell(result: Result, value: float) -> str:
        if not value:
            return "**failed**"
        return f"{value:.0%} of copy" if is_against_copy(result) else f"{value:.2f} of peer"

    families: dict[str, list[tuple[float, Result]]] = {}
    for result in run.results:
        if (value := score(run, result)) is not None:
            families.setdefault("/".join(result.name.split("/")[:2]), []).append((value, result))

    overview, misses = [], []
    for family, scores in sorted(families.items()):
        least, worst = min(scores, key=lambda pair: pair[0])
        median, floor = statistics.median(value for value, _ in scores), floor_of(worst)
        below = [(value / floor, value, r) for value, r in scores if floor and value < floor]
        misses += below
        counts = [str(len(scores)), str(len(below)) if floor else ""]
        where = worst.name.removeprefix(f"{family}/")
        overview.append([family, *counts, spell(worst, median), spell(worst, least), where])

    misses.sort(key=lambda miss: miss[0])
    rows = ([r.name, figure(r.ours[0].ms, "#.3g"), spell(r, value)] for _, value, r in misses)
    header = ["Family", "Points", "Below the floor", "Median speed", "Least speed", "Least at"]
    return {
        "cliffs": markdown(["Point below its floor", "ms", "Speed"], rows),
        "sweep": markdown(header, overview),
    }


SUITE = Suite(
    points,
    summary,
    measure,
    size=1 << 26,
    peers=("cub", "eager", "xla"),
    effort=Effort(samples=3, sample_ms=1, limit_ms=15),
)
