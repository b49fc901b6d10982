"""Importing this registers the back end for `torch.compile`, and the operator `acc::run`.

It also lets any back end compile a model that holds a jitted function as an attribute.
"""

from acc._bridge.torch import operator as _operator  # noqa: F401

from . import attributes as _attributes  # noqa: F401
from .backend import explain

__all__ = ["explain"]
