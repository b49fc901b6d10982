"""Importing this registers the back end for `torch.compile`, and the operator `acc::run`."""

from acc._bridge.torch import operator as _operator  # noqa: F401

from .backend import explain

__all__ = ["explain"]
