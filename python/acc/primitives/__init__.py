"""The dialect's operations on arrays, as Python functions."""

from .arrays import backpermute, compute, filter, generate, map, zip_with

__all__ = ["backpermute", "compute", "filter", "generate", "map", "zip_with"]
