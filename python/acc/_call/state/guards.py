"""A list of reads and tests, compiled to one Python function so that checking them is quick."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

Source: TypeAlias = str
"""A variable of that function. No text of the user's becomes code: names are constants too."""

Guard: TypeAlias = Callable[[Any, Sequence[Any]], tuple[Any, ...] | None]
"""Takes the function and the leaves of its arguments. Gives None if anything has changed."""

MISSING = object()
_MOST_LINES = 20_000


def has_read(guard: Guard, thing: object) -> bool:
    """Whether the rehearsal met an object or a name. It may say so of one that is newer."""
    return id(thing) in vars(guard)["reads"]


class UnguardedError(BaseException):
    """Ends a rehearsal. A function's `except Exception` does not catch it."""


def _same(first: Any, second: Any) -> bool:
    """Of constants. 1, 1.0 and True are equal, as are 0.0 and -0.0, but they trace differently."""
    if type(first) is not type(second):
        return False
    if type(first) is tuple:
        return len(first) == len(second) and all(map(_same, first, second))
    return bool(first == second or first != first) and repr(first) == repr(second)


class Guards:
    def __init__(self, function: Any, leaves: Sequence[Any]) -> None:
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {"same": _same, "MISSING": MISSING}
        self._values: dict[str, Any] = {**self._constants, "function": function, "leaves": leaves}
        self.obstacle: str | None = None
        """What ended the rehearsal."""

    def __getitem__(self, source: Source) -> Any:
        return self._values[source]

    def give_up(self, obstacle: str) -> NoReturn:
        self.obstacle = self.obstacle or obstacle
        raise UnguardedError

    def constant(self, value: Any) -> Source:
        source = f"c{len(self._values)}"
        self._constants[source] = self._values[source] = value
        return source

    def read(self, expression: str) -> Source:
        """Evaluates it now, and in each check."""
        if len(self._lines) > _MOST_LINES:
            self.give_up("reads more objects than are worth checking")
        source = f"v{len(self._values)}"
        self._values[source] = eval(expression, {}, self._values)
        self._lines.append(f"{source} = {expression}")
        return source

    def require(self, condition: str) -> None:
        self._lines.append(f"if not ({condition}): return None")

    def require_identical(self, expression: str) -> None:
        value = eval(expression, {}, self._values)
        self.require(f"{expression} is {self.constant(value)}")

    def require_equal(self, expression: str) -> None:
        value = eval(expression, {}, self._values)
        self.require(f"{expression} == {self.constant(value)}")

    def require_same(self, source: Source) -> None:
        known = self.constant(self[source])
        self.require(f"{source} is {known} or same({source}, {known})")

    def require_distinct(self, sources: Sequence[Source]) -> None:
        if len(sources) > 1:
            identities = ", ".join(f"id({each})" for each in sources)
            self.require(f"len({{{identities}}}) == {len(sources)}")

    def compile(self, results: Sequence[str]) -> Guard:
        """It holds on to the constants alone, and not to what was read."""
        body = [*self._lines, f"return ({''.join(f'{each}, ' for each in results)})"]
        lines = ["def guard(function, leaves):", " try:", *(f"  {line}" for line in body)]
        lines += [" except Exception:", "  return None"]
        scope = dict(self._constants)
        exec("\n".join(lines), scope)
        guard: Guard = scope.pop("guard")
        vars(guard)["reads"] = frozenset(map(id, self._values.values()))
        return guard
