"""Whole programs in plain NumPy, as their authors would first write them.

None of them imports acc, and none is changed to suit it. `PROGRAMS` has them all by name.
"""

from . import (
    dynamic_programming,
    fluids,
    group_by,
    learning,
    linear_algebra,
    particles,
    signals,
    time_series,
    weather,
)
from .program import PROGRAMS, Program

__all__ = [
    "PROGRAMS",
    "Program",
    "dynamic_programming",
    "fluids",
    "group_by",
    "learning",
    "linear_algebra",
    "particles",
    "signals",
    "time_series",
    "weather",
]
