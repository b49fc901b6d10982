"""Which variables may still be read, so that a loop or a branch gives only those.

It works on a function whose jumps have been lowered. `runtime` unbinds the variables that are said
to be dead, so a mistake here could cause an error, but never a stale value.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from .jumps import JUMP
from .nodes import COMPREHENSIONS, SCOPES, Block, bound_by, bound_in, parameters_of

Names = set[str]


def _read_by(node: ast.AST) -> Names:
    match node:
        case ast.Name(name, context):
            return set() if isinstance(context, ast.Store) else {name}
        case ast.AugAssign(ast.Name(name), _, value):
            return {name} | _read_by(value)
        case ast.Nonlocal(names):
            return set(names)
        case ast.Lambda(signature, body):
            return _read_by(signature) | (_read_by(body) - set(parameters_of(node)))
        case ast.FunctionDef(_, signature, body, decorators):
            shared = (x.names for x in ast.walk(node) if isinstance(x, ast.Nonlocal))
            own = (bound_in(body) | set(parameters_of(node))).difference(*shared)
            return _read_in([signature, *decorators]) | (_read_in(body) - own)
    read = _read_in(ast.iter_child_nodes(node))
    if isinstance(node, COMPREHENSIONS):
        own = bound_in(each.target for each in node.generators)
        return (read - own) | _read_by(node.generators[0].iter)
    return read


def _read_in(nodes: Iterable[ast.AST]) -> Names:
    return set().union(*map(_read_by, nodes))


def _captured_by(node: ast.AST, is_argument: bool = False) -> Names:
    """What closures may read at any time. One that is an argument is taken to run at once."""
    if isinstance(node, (*SCOPES, ast.GeneratorExp)) and not is_argument:
        return _read_by(node)
    is_call = isinstance(node, ast.Call | ast.keyword)
    return set().union(*(_captured_by(child, is_call) for child in ast.iter_child_nodes(node)))


def _surely_bound_by(statement: ast.stmt) -> Names:
    match statement:
        case ast.Assign(targets):
            return bound_in(targets)
        case ast.FunctionDef() | ast.Import() | ast.ImportFrom():
            return bound_by(statement)
        case ast.AnnAssign(target, _, value) if value:
            return bound_by(target)
    return set()


class Liveness:
    def __init__(self, body: Block) -> None:
        self.live: dict[ast.stmt, Names] = {}
        """After each `if`, and between the turns of each loop."""
        self._always = {JUMP}.union(*map(_captured_by, body))
        self.at_entry = self._before(body, set()) | self._always

    def _before(self, block: Block, live: Names) -> Names:
        for statement in reversed(block):
            live = self._before_one(statement, live | self._always)
        return live

    def _before_one(self, statement: ast.stmt, after: Names) -> Names:
        match statement:
            case ast.If(test, body, orelse):
                self.live[statement] = after
                return _read_by(test) | self._before(body, after) | self._before(orelse, after)
            case ast.For(target, iterable, body, orelse):
                between = after | self._before(orelse, after) | _read_by(target)
                between |= self._before(body, set()) - bound_by(target)
                return self._loop(statement, between) | _read_by(iterable)
            case ast.While(test, body, orelse):
                between = after | self._before(orelse, after) | _read_by(test)
                return self._loop(statement, between | self._before(body, set()))
            case ast.With(items, body):
                return _read_in(items) | self._before(body, after)
            case ast.Try() | ast.TryStar() | ast.Match():
                return self._unstructured(statement, after)
        return _read_by(statement) | (after - _surely_bound_by(statement))

    def _loop(self, loop: ast.For | ast.While, between: Names) -> Names:
        self.live[loop] = between
        self._before(loop.body, between)
        return between

    def _unstructured(self, statement: ast.stmt, after: Names) -> Names:
        """Control may pass from anywhere in one block to another, so nothing dies in them."""
        parts = statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())
        blocks = [getattr(x, field, []) for x in parts for field in ("body", "orelse", "finalbody")]
        live, always = after | _read_by(statement), self._always
        self._always = always | live
        for block in blocks:
            self._before(block, live)
        self._always = always
        return live
