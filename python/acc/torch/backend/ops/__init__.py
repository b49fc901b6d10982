"""The meaning of ATen's ops, as functions of tracers. Each module adds one family to the table."""

from . import elementwise, indexing, reductions, shapes
from .axes import Axes
from .table import RULES, Fault, Result, settle, why_absent

__all__ = [
    "RULES",
    "Axes",
    "Fault",
    "Result",
    "elementwise",
    "indexing",
    "reductions",
    "settle",
    "shapes",
    "why_absent",
]
