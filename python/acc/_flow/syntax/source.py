"""Finding a function's source, and making a function of the rewritten syntax."""

from __future__ import annotations
import __future__

import ast
import copy
import dis
import functools
import linecache
import warnings
from collections.abc import Iterator, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from acc.locations import once_per_code

from .nodes import RUNTIME, at, define
from .rewriting import Rewriter

_NAME = "<function>"
_READS_ITS_FRAME = {"locals", "eval", "exec"}


class _Definition(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    owner: str | None
    """The class that it stands in, by which Python mangles private names."""


def _definitions(node: ast.AST, owner: str | None = None) -> Iterator[_Definition]:
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        yield _Definition(node, owner)
    for child in ast.iter_child_nodes(node):
        yield from _definitions(child, node.name if isinstance(node, ast.ClassDef) else owner)


@functools.lru_cache(maxsize=32)
def _by_first_line(source: str) -> dict[int, list[_Definition]]:
    found: dict[int, list[_Definition]] = {}
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):
        return found
    for each in _definitions(module):
        first = next(iter(getattr(each.node, "decorator_list", ())), each.node)
        found.setdefault(first.lineno, []).append(each)
    return found


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _codes(each)


def _compile(node: ast.FunctionDef | ast.Lambda, owner: str | None, like: CodeType) -> CodeType:
    """Among the same free variables. What surrounds it is compiled, but never run."""
    node = copy.copy(node)
    node.args = copy.copy(node.args)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    statement: ast.stmt
    if isinstance(node, ast.Lambda):
        statement = ast.Expr(node)
    else:
        statement, node.name, node.decorator_list = node, _NAME, []
    if owner:
        (outer,) = ast.parse(f"class {owner}: pass").body
        assert isinstance(outer, ast.ClassDef)
        # The name of the class is no variable of the function around it.
        outer.body = [statement]
        scope = [] if owner in like.co_freevars else [ast.Global([owner])]
        statement = define("<class>", [], [*scope, outer])
        if not scope:
            statement.body.insert(0, ast.Nonlocal([owner]))
    module = ast.Module(
        [at(node, define("<scope>", [RUNTIME, *like.co_freevars], [statement]))], []
    )
    flags = like.co_flags & __future__.annotations.compiler_flag
    compiled = compile(module, like.co_filename, "exec", flags, dont_inherit=True)
    name = "<lambda>" if isinstance(node, ast.Lambda) else _NAME
    found = next(each for each in _codes(compiled) if each.co_name == name)
    return found.replace(co_name=like.co_name, co_qualname=like.co_qualname)


def _tokens(code: CodeType, node: ast.AST) -> set[Any]:
    """The names, constants and operators in some code, with their positions.

    Assertions are left out, since pytest compiles them in its own way.
    """
    asserts = [x for x in ast.walk(node) if isinstance(x, ast.Assert)]
    skipped = {line for x in asserts for line in range(x.lineno, (x.end_lineno or 0) + 1)}
    found = set()
    for each in _codes(code):
        for op in dis.get_instructions(each):
            if op.opcode in dis.hasconst and op.arg is not None:
                token = each.co_consts[op.arg]
                token = None if isinstance(token, CodeType) else token
            elif op.opname.endswith("_OP") or op.opname.startswith(("LOAD_", "STORE_")):
                token = op.argval if op.opname != "LOAD_CLOSURE" else None
            else:
                continue
            line, _, column, _ = op.positions or (None,) * 4
            if token is not None and line not in skipped and ".<locals>." not in str(token):
                found.add((line, column, token))
    return found


def _find(code: CodeType, scope: Mapping[str, Any]) -> _Definition | None:
    """The file may have changed since it was imported, and a line may have several lambdas."""
    source = "".join(linecache.getlines(code.co_filename, dict(scope)))
    for each in _by_first_line(source).get(code.co_firstlineno, ()):
        if getattr(each.node, "name", "<lambda>") == code.co_name:
            again = _compile(*each, code)
            is_same = _signature(again) == _signature(code)
            if is_same and _tokens(again, each.node) == _tokens(code, each.node):
                return each
    return None


def _signature(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


@once_per_code
def _memo(code: CodeType) -> list[CodeType | None]:
    return []


def _reads_its_frame(node: ast.AST) -> bool:
    return any(isinstance(x, ast.Name) and x.id in _READS_ITS_FRAME for x in ast.walk(node))


def _rewrite(code: CodeType, scope: Mapping[str, Any]) -> CodeType | None:
    with warnings.catch_warnings(action="ignore"):
        found = _find(code, scope)
        if found is None or _reads_its_frame(found.node):
            return None
        return _compile(Rewriter().visit(copy.deepcopy(found.node)), found.owner, code)


def is_rewritten(function: FunctionType) -> bool:
    return RUNTIME in function.__code__.co_freevars


def rewritten(function: FunctionType, runtime: ModuleType) -> FunctionType | None:
    """A function on the same globals, closure and defaults. None if there is no source."""
    code = function.__code__
    if is_rewritten(function):
        return function
    if not (memo := _memo(code)):
        is_real = type(function.__globals__) is dict
        memo.append(_rewrite(code, function.__globals__ if is_real else {}))
    if (new := memo[0]) is None:
        return None
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(CellType(runtime) if x == RUNTIME else cells[x] for x in new.co_freevars)
    result = FunctionType(new, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result
