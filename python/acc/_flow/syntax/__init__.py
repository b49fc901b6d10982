"""From a function to one in which control flow, calls and subscripts go through `runtime`."""

from .jumps import JUMP, RESULT, Jump
from .source import is_rewritten, rewritten

__all__ = ["JUMP", "RESULT", "Jump", "is_rewritten", "rewritten"]
