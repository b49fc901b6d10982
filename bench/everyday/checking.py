"""Checks a result against the same program with every float in f64."""

import math
from collections.abc import Sequence
from types import SimpleNamespace

from .. import references
from ..machine import Array, Machine, cast, is_float
from .entrants import spelling
from .program import BF16, F16, F32, F64, Entry, Program
from .spellings.plain import Plain

TOLERANCES = {BF16: 5e-2, F16: 8e-3, F32: 1e-3, F64: 1e-9}
"""By the type of a result. They allow for a few roundings to that type."""


def reference(program: Program, machine: Machine, stored: Sequence[Array]) -> Sequence[Array]:
    """Computed by NumPy on the host, and by eager PyTorch on a GPU."""
    xp = SimpleNamespace(**vars(spelling("pytorch"))) if machine.target == "cuda" else Plain()
    for dtype in (BF16, F16, F32):
        setattr(xp, dtype, machine.xp.float64)
    wide = program.views(machine.xp, map(references.widen, stored))
    results: Sequence[Array] = program.define(xp)["program"](*wide)
    return results


def check(
    program: Entry, found: Array, wanted: Array, least_tolerance: float = 0
) -> tuple[float, bool]:
    """The error, and whether it is allowed. An element near 0 is judged by the mean magnitude."""
    if tuple(found.shape) != tuple(wanted.shape) or is_float(found) != is_float(wanted):
        return math.inf, False
    if not is_float(wanted):
        off = float(abs(cast(found, "int64") - cast(wanted, "int64")).max())
        return off, off <= program.slack
    error = references.error([references.widen(found)], [wanted], float(abs(wanted).mean()))
    tolerance = TOLERANCES[str(found.dtype).removeprefix("torch.")]
    return error, error <= max(tolerance, least_tolerance)
