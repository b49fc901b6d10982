"""Helpers to walk and to build syntax trees.

The names that rewriting adds are in angle brackets, which no name of the user's can be.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

Node = TypeVar("Node", bound=ast.AST)
Block: TypeAlias = list[ast.stmt]

RUNTIME = "<runtime>"

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
SCOPES = (*FUNCTIONS, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """These nodes and all below them, but not the insides of functions and classes."""
    for node in nodes:
        yield node
        if not isinstance(node, SCOPES):
            yield from in_scope(ast.iter_child_nodes(node))


def contains(nodes: Iterable[ast.AST], *kinds: type[ast.AST]) -> bool:
    return any(isinstance(node, kinds) for node in in_scope(nodes))


def bound_by(node: ast.AST) -> set[str]:
    """The variables that it may bind or delete in the scope where it stands."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()):
            return {name}
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.alias(name, other):
            return {other or name.partition(".")[0]}
        case ast.Lambda():
            return set()
    own = getattr(node, "rest" if isinstance(node, ast.MatchMapping) else "name", None)
    children = node.ifs if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
    return bound_in(children) | ({own} if own else set())


def bound_in(nodes: Iterable[ast.AST]) -> set[str]:
    return set().union(*map(bound_by, nodes))


def parameters_of(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[str]:
    given = function.args
    every = *given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg
    return [each.arg for each in every if each]


def at(model: Any, node: Node) -> Node:
    """Puts a new node, and those below it that have no position, where another starts."""
    for part in "lineno", "col_offset":
        setattr(node, part, getattr(model, part))
        setattr(node, f"end_{part}", getattr(model, part))
    return ast.fix_missing_locations(node)


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def constant(value: Any) -> ast.Constant:
    return ast.Constant(value)


def call(function: str, *arguments: ast.expr) -> ast.Call:
    """Of a function of `runtime`."""
    return ast.Call(ast.Attribute(load(RUNTIME), function, ast.Load()), list(arguments), [])


def _signature(parameters: Sequence[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in parameters], None, [], [], None, [])


def lambda_(body: ast.expr, *parameters: str) -> ast.Lambda:
    return ast.Lambda(_signature(parameters), body)


def define(name: str, parameters: Sequence[str], body: Block) -> ast.FunctionDef:
    # Its fields differ between versions of Python.
    (function,) = ast.parse("def f(): pass").body
    assert isinstance(function, ast.FunctionDef)
    function.name, function.args, function.body = name, _signature(parameters), body or [ast.Pass()]
    return function
