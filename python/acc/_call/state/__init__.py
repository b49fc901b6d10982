"""Proving that a trace still holds, whatever the function reads besides its traced arguments.

Tracing on every call is always right. To do without, a function is first rehearsed: it runs on
replicas of its globals, closures and other arguments, which are made as it reaches them. Making a
replica records a guard, a test that the original is still what it was. If the function does
anything that guards cannot cover, such as reading a clock or changing an object, the rehearsal
ends there, with no effect. Otherwise its trace is compared with that of the real function, and
serves each later call that passes the guards.
"""

from .arrays import Placeholder, Step
from .guards import Guard, UnguardedError, has_read
from .purity import is_constant
from .world import World

__all__ = ["Guard", "Placeholder", "Step", "UnguardedError", "World", "has_read", "is_constant"]
