"""The functions that rewritten code calls."""

from .branches import and_, assert_, chain, if_, is_in, not_, or_, truth
from .calls import callee
from .hosts import subscripted, updatable
from .joins import bound, is_none
from .loops.reductions import choose, collect, reduce
from .loops.sequences import iterating
from .loops.statements import for_, while_
from .staging import forbid, raising

__all__ = [
    "and_",
    "assert_",
    "bound",
    "callee",
    "chain",
    "choose",
    "collect",
    "for_",
    "forbid",
    "if_",
    "is_in",
    "is_none",
    "iterating",
    "not_",
    "or_",
    "raising",
    "reduce",
    "subscripted",
    "truth",
    "updatable",
    "while_",
]
