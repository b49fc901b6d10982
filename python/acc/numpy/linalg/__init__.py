"""Linear algebra, as in `numpy.linalg`. The factorisations are loops over array operations."""

# ruff: noqa: F403

from acc.exports import list_names as _list_names

from .elimination import *
from .norms import *
from .orthogonal import *
from .products import *

_list_names(globals())
