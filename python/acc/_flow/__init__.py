"""Python's own loops and branches, on traced values.

Python offers no way to overload `for`, `while` or `if`. So each function that a trace calls is
compiled again from its source, with those statements as calls of `runtime` and their bodies as
closures (see `syntax`). Where Python knows the condition, such a call does what the statement would
have done. Otherwise it *stages* the statement: it traces the bodies into regions of an op, sees
which variables they have changed, and makes those the op's results.

Staging is speculative. Calls with effects are stopped before they happen, and all else that a body
does can be undone. A statement that cannot be staged therefore still runs in Python, which unrolls
a loop, provided that its condition or its count can be known while tracing.
"""

from . import runtime
from .aliases import UndecidedError
from .branches import as_raised
from .calls import callee, entry
from .state import release

__all__ = ["UndecidedError", "as_raised", "callee", "entry", "release", "runtime"]
