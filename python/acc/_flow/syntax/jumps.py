"""Replacing `break`, `continue` and `return` by a variable that says which is under way.

The statements that a jump would skip go under a test of that variable, or into the other branch of
the `if` that jumps. Every block then runs to its end, as a region of the dialect does.
"""

from __future__ import annotations

import ast
import enum

from .nodes import SCOPES, Block, assign, at, constant, load

JUMP, RESULT = "<jump>", "<result>"


class Jump(enum.IntEnum):
    NONE = 0
    CONTINUE = 1
    BREAK = 2
    RETURN = 3


_KINDS: dict[type, Jump] = {
    ast.Continue: Jump.CONTINUE,
    ast.Break: Jump.BREAK,
    ast.Return: Jump.RETURN,
}


def _leaving(*nodes: ast.AST) -> set[Jump]:
    """The jumps that may leave these statements."""
    found: set[Jump] = set()
    for node in nodes:
        if type(node) in _KINDS:
            found.add(_KINDS[type(node)])
        elif isinstance(node, ast.For | ast.While):
            found |= (_leaving(*node.body) & {Jump.RETURN}) | _leaving(*node.orelse)
        elif not isinstance(node, (*SCOPES, ast.expr)):
            found |= _leaving(*ast.iter_child_nodes(node))
    return found


def _never_ends(block: Block) -> bool:
    """Whether control cannot reach what follows."""
    for statement in block:
        match statement:
            case ast.Return() | ast.Break() | ast.Continue() | ast.Raise():
                return True
            case ast.If(_, body, orelse) if _never_ends(body) and _never_ends(orelse):
                return True
            case ast.While(ast.Constant(test), body) if test and Jump.BREAK not in _leaving(*body):
                return True
    return False


def _set(jump: Jump) -> ast.stmt:
    return assign(JUMP, constant(int(jump)))


def _unless_jumping(block: Block) -> ast.stmt:
    """The variable is set again, so that Python knows its value in the block."""
    test = ast.Compare(load(JUMP), [ast.Eq()], [constant(int(Jump.NONE))])
    return at(block[0], ast.If(test, [_set(Jump.NONE), *block], []))


class Lowering:
    def __init__(self) -> None:
        self.jumps: dict[ast.stmt, set[Jump]] = {}
        """For each loop, those that may end a turn."""

    def function(self, node: ast.FunctionDef) -> Block:
        body = self._block([*node.body, at(node, ast.Return(None))])
        return [at(node, _set(Jump.NONE)), *body, at(node, ast.Return(load(RESULT)))]

    def _block(self, block: Block) -> Block:
        lowered: Block = []
        for k, statement in enumerate(block):
            if isinstance(statement, ast.Return):
                lowered.append(at(statement, assign(RESULT, statement.value or constant(None))))
            if type(statement) in _KINDS:
                return [*lowered, at(statement, _set(_KINDS[type(statement)]))]
            rest = [] if _never_ends([statement]) else block[k + 1 :]
            may_jump = bool(_leaving(statement))
            if may_jump and isinstance(statement, ast.If):
                if _never_ends(statement.body):
                    statement.orelse, rest = statement.orelse + rest, []
                elif _never_ends(statement.orelse):
                    statement.body, rest = statement.body + rest, []
            lowered.append(self._compound(statement))
            if not rest:
                break
            if may_jump:
                return [*lowered, _unless_jumping(self._block(rest))]
        return lowered

    def _compound(self, node: ast.stmt) -> ast.stmt:
        if isinstance(node, SCOPES):
            return node
        if isinstance(node, ast.For | ast.While):
            self.jumps[node] = _leaving(*node.body)
        skips_else = isinstance(node, ast.Try) and _leaving(*node.body)
        for part in node, *getattr(node, "handlers", ()), *getattr(node, "cases", ()):
            for field in "body", "orelse":
                if hasattr(part, field):
                    setattr(part, field, self._block(getattr(part, field)))
        match node:
            case ast.Try(orelse=[_, *_]) if skips_else:
                node.orelse = [_unless_jumping(node.orelse)]
            case ast.For(orelse=[first, *_]) | ast.While(orelse=[first, *_]):
                node.orelse.insert(0, at(first, _set(Jump.NONE)))
        return node
