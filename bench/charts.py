"""Pictures of a run, drawn with matplotlib."""

import importlib
import math
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .results import Run, speed_up
from .suites import sweep

pyplot = importlib.import_module("matplotlib.pyplot")
pyplot.switch_backend("agg")
pyplot.rcParams.update(
    {
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "figure.constrained_layout.use": True,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "acc",
    }
)
BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#555555"
COLOURS = (BLUE, ORANGE, "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")

Point = tuple[list[str], float]
"""The parts of a name, and the score."""


def _label_ratios(axis: Any, ratios: Iterable[float]) -> None:
    values = [1, *ratios]
    powers = range(math.floor(math.log2(min(values))), math.ceil(math.log2(max(values))) + 1)
    kept = [k for k in powers if k % (len(powers) // 10 + 1) == 0]
    axis.set_ticks([2.0**k for k in kept], [str(2**k) if k >= 0 else f"1/{2**-k}" for k in kept])


def _speed_bars(run: Run, row_height: float) -> Any:
    """A bar for each row, from the fastest peer's speed to acc's."""
    rows = [
        (ratio, result.name, peer.name)
        for result in run.results
        if (peer := result.fastest_peer) and (ratio := speed_up(result.ours[0], peer))
    ]
    if not rows:
        raise ValueError("the run has no peers to draw")
    ratios, names, peers = zip(*sorted(rows), strict=True)
    picture, axes = pyplot.subplots(figsize=(7.5, 0.9 + row_height * len(rows)))
    colours = [BLUE if ratio >= 1 else ORANGE for ratio in ratios]
    axes.barh(names, [ratio - 1 for ratio in ratios], left=1, height=0.7, color=colours)
    for y, (ratio, peer) in enumerate(zip(ratios, peers, strict=True)):
        label = f"{ratio:.2f}\N{MULTIPLICATION SIGN} {peer}"
        axes.annotate(label, (max(ratio, 1), y), (4, 0), textcoords="offset points", va="center")
    axes.set_xscale("log", base=2)
    _label_ratios(axes.xaxis, ratios)
    axes.set_xlim(min(*ratios, 1) / 1.15, max(*ratios, 1) * 2)
    axes.axvline(1, color=GREY, linewidth=0.8)
    axes.margins(y=0.01)
    axes.tick_params(axis="y", length=0)
    axes.spines.left.set_visible(False)
    axes.set_title(f"acc's speed over the fastest peer's, on an {run.machine}")
    return picture


def draw_table(run: Run, path: Path) -> None:
    _speed_bars(run, 0.21).savefig(path, metadata={"Date": None})


def draw_everyday(run: Run, path: Path) -> None:
    with pyplot.rc_context({"font.size": 7}):
        picture = _speed_bars(run, 0.13)
        if failures := [result.name for result in run.results if result.ours[0].fault]:
            picture.supxlabel(textwrap.fill(f"acc failed on {', '.join(failures)}.", 120))
        picture.savefig(path, metadata={"Date": None})


def _shapes(axes: Any, points: list[Point], axis: int) -> None:
    for (element, colour), alignment in _series():
        curve = sorted(
            (int(parts[4].split("x")[axis]), share)
            for parts, share in points
            if parts[2:4] == [element, alignment]
        )
        style = {"label": element} if alignment == "aligned" else {"linestyle": ":"}
        axes.plot([x for x, _ in curve], [y for _, y in curve], color=colour, lw=1, **style)
    axes.set_xscale("log", base=2)
    axes.set_xlabel("length of that axis")


def _segments(axes: Any, points: list[Point]) -> None:
    kinds = list(sweep.SEGMENTS)
    for (element, colour), alignment in _series():
        shift = (COLOURS.index(colour) - 3) * 0.09
        face = colour if alignment == "aligned" else "none"
        for parts, share in points:
            if parts[2:4] == [element, alignment]:
                axes.plot(kinds.index(parts[4]) + shift, share, "o", c=colour, mfc=face, ms=4)
    axes.set_xticks(range(len(kinds)), kinds)


def _series() -> list[tuple[tuple[str, str], str]]:
    coloured = zip(sweep.ELEMENTS, COLOURS, strict=True)
    return [(pair, alignment) for pair in coloured for alignment in sweep.ALIGNMENTS]


def _against_peers(axes: Any, points: list[Point], title: str, unit: str) -> None:
    points = [point for point in points if point[1]]
    for name, colour in zip(dict.fromkeys(parts[1] for parts, _ in points), COLOURS, strict=False):
        curve = [(int(parts[2]), ratio) for parts, ratio in points if parts[1] == name]
        axes.plot(*zip(*curve, strict=True), ".-", color=colour, lw=1, label=name)
    axes.axhline(1, color=GREY, linewidth=0.8, linestyle="--")
    axes.set(title=title, xlabel=unit)
    if points:
        axes.loglog(base=2)
        _label_ratios(axes.yaxis, (ratio for _, ratio in points))
        axes.legend()


def draw_sweep(run: Run, path: Path) -> None:
    scores = ((result.name.split("/"), sweep.score(run, result)) for result in run.results)
    points = [(parts, score) for parts, score in scores if score is not None]

    def under(*prefix: str) -> list[Point]:
        return [point for point in points if tuple(point[0][: len(prefix)]) == prefix]

    picture, grid = pyplot.subplots(4, 2, figsize=(9, 10))
    for column, op in enumerate(("fold", "scan")):
        _shapes(grid[0, column], under(op, "axis1"), 1)
        _shapes(grid[1, column], under(op, "axis0"), 0)
        _segments(grid[2, column], under(op, "segments"))
        places = ("along the inner axis", "along the outer axis", "of segments")
        for axes, place in zip(grid[:3, column], places, strict=True):
            axes.axhline(sweep.FLOOR, color=GREY, linewidth=0.8, linestyle="--")
            axes.set(title=f"{op} {place}", ylabel="share of copy", ylim=(0, 1.2))
            axes.yaxis.set_major_formatter("{x:.0%}")
    _against_peers(grid[3, 0], under("histogram"), "histogram: over the fastest peer", "bins")
    _against_peers(grid[3, 1], under("size"), "sizes: over CUB", "elements")
    title = f"{run.machine}. Dotted or hollow: off alignment by one element."
    handles = grid[0, 0].get_legend_handles_labels()
    picture.legend(*handles, loc="outside upper center", ncols=len(COLOURS), title=title)
    picture.savefig(path, metadata={"Date": None})
