"""The measurements as a Markdown table."""

import statistics
from collections.abc import Sequence
from typing import Any

from ..suites.suite import markdown

HEADINGS = "Application", "Size", "Lines", "Launches", "Peak MiB", "ms", "Peer", "Its ms", "Ratio"


def _figure(value: float) -> str:
    """With three significant digits, or all that are before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def summary(rows: Sequence[dict[str, Any]]) -> str:
    """Each application beside its fastest peer, and the mean over all that have one."""
    lines, ratios = [], []
    for row in rows:
        cells = [row["title"], row["size"], str(row["lines"]), f"{row['launches']:,}"]
        cells += [f"{row['peak_bytes'] / 2**20:,.1f}", _figure(row["ms"])]
        if peer := min(row["peers"], key=lambda each: each["ms"], default=None):
            ratio = peer["ms"] / row["ms"]
            name = f"{peer['library']} ({peer['vendor']})" if peer["vendor"] else peer["library"]
            cells += [name, _figure(peer["ms"]), f"{ratio:.2f}"]
            ratios.append(ratio)
        lines.append(cells + [""] * (len(HEADINGS) - len(cells)))
    text = markdown(HEADINGS, lines)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        text += f"\n\nOver all {len(ratios)}, the geometric mean of the ratios is {mean:.2f}."
    return text
