"""The meaning of ATen's ops, as functions of tracers. Each module adds one family to the table."""

from . import elementwise, indexing, reductions, shapes
from .table import RULES, Fault, Result, cast, why_absent

__all__ = [
    "RULES",
    "Fault",
    "Result",
    "cast",
    "elementwise",
    "indexing",
    "reductions",
    "shapes",
    "why_absent",
]
