"""Turning statements and expressions into calls of `runtime`. For example,

    for i in range(n):             def <turn>(<item>):
        t = f(x[i])                    nonlocal i, t, s
        s += t                         i = <item>
                                       t = callee(f)(subscripted(x)[i])
                                       s += t
                                   for_(iterating(range)(n), <turn>, dead=("i", "t"), jumps=())

Operators and calls are still evaluated in the user's frames, at the user's lines and columns.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable
from dataclasses import dataclass, field

from .jumps import JUMP, RESULT, Lowering
from .liveness import Liveness
from .nodes import (
    Block,
    assign,
    at,
    bound_in,
    call,
    constant,
    contains,
    define,
    in_scope,
    lambda_,
    load,
    parameters_of,
)

_SUSPENSIONS = (ast.Yield, ast.YieldFrom, ast.Await)
_STRUCTURES = (ast.If, ast.For, ast.While)
_REDUCTIONS = ("sum", "min", "max", "any", "all")
_ITERATORS = ("range", "reversed", "enumerate", "zip", "product", "ndindex", "ndenumerate", "count")
_ITEM, _OTHER = "<item>", "<other>"


@dataclass
class _Scope:
    """What is known of the function whose body is being rewritten."""

    receiver: str | None = None
    """Its first parameter, for `super()`."""
    maybe_unbound: set[str] = field(default_factory=set)
    updated: set[str] = field(default_factory=set)
    """The variables through which it updates arrays."""
    globals: set[str] = field(default_factory=set)
    locals: set[str] = field(default_factory=set)
    lowering: Lowering = field(default_factory=Lowering)
    liveness: Liveness | None = None
    """None if its statements stay as they are."""


def _can_restructure(function: ast.FunctionDef) -> bool:
    """A closure cannot yield for its parent, and `finally` runs while a jump is under way."""
    finals = [x for node in in_scope(function.body) for x in getattr(node, "finalbody", ())]
    return not contains(function.body, *_SUSPENSIONS) and not contains(
        finals, *_STRUCTURES, ast.Return, ast.Break, ast.Continue
    )


def _can_defer(*expressions: ast.expr) -> bool:
    return not contains(expressions, *_SUSPENSIONS, ast.NamedExpr)


def _declared(body: Block, kind: type[ast.Global | ast.Nonlocal]) -> set[str]:
    return {name for node in in_scope(body) if isinstance(node, kind) for name in node.names}


def _updated_in(body: Block) -> set[str]:
    found = set()
    for node in in_scope(body):
        match node:
            case ast.Subscript(ast.Name(name), _, ast.Store()) | ast.AugAssign(ast.Name(name)):
                found.add(name)
    return found


def _updatable(node: ast.expr) -> ast.expr:
    """Marks where it may make a new array, also in the displays of containers."""
    match node:
        case ast.Call() | ast.BinOp() | ast.UnaryOp() | ast.Compare():
            return at(node, call("updatable", ast.List([node], ast.Load())))
        case ast.Dict():
            node.values = [*map(_updatable, node.values)]
        case ast.List() | ast.Tuple():
            node.elts = [*map(_updatable, node.elts)]
    return node


def _name_of(function: ast.expr) -> str | None:
    return getattr(function, "id", None) or getattr(function, "attr", None)


def _declare(kind: type[ast.Global | ast.Nonlocal], names: set[str]) -> Block:
    return [kind(sorted(names))] if names else []


class Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._scope = _Scope()

    def _block(self, block: Block) -> Block:
        module = ast.Module(block, [])
        self.generic_visit(module)
        return module.body

    def _expression(self, node: ast.expr) -> ast.expr:
        rewritten: ast.expr = self.visit(node)
        return rewritten

    def visit_ClassDef(self, node: ast.AST) -> ast.AST:
        """Its methods are rewritten when they are called."""
        return node

    visit_AsyncFunctionDef = visit_ClassDef  # noqa: N815

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, parameters = self._scope, parameters_of(node)
        globals_, nonlocals = _declared(node.body, ast.Global), _declared(node.body, ast.Nonlocal)
        own = (bound_in(node.body) | set(parameters)) - globals_ - nonlocals
        scope = self._scope = _Scope(
            next(iter(parameters), None),
            outer.maybe_unbound - own,
            _updated_in(node.body),
            globals_,
        )
        head = node.body[:1] if ast.get_docstring(node) is not None else []
        head += _declare(ast.Global, globals_) + _declare(ast.Nonlocal, nonlocals)
        if contains(node.body, *_STRUCTURES) and _can_restructure(node):
            node.body, scope.locals = scope.lowering.function(node), own | {JUMP, RESULT}
            scope.liveness = Liveness(node.body)
            scope.maybe_unbound |= (scope.liveness.at_entry & scope.locals) - {*parameters, JUMP}
            scope.maybe_unbound |= _given_none(node) & own
            # An annotation makes a variable local, as `nonlocal` needs, but leaves it unbound.
            names = (ast.Name(name, ast.Store()) for name in sorted(scope.locals))
            head += [ast.AnnAssign(name, constant(None), None, 1) for name in names]
        node.body = [*(at(node, each) for each in head), *self._block(node.body)]
        self._scope = outer
        return node

    def visit_Global(self, node: ast.stmt) -> ast.AST:
        """It has moved to the top of the function."""
        return at(node, ast.Pass())

    visit_Nonlocal = visit_Global  # noqa: N815

    # Statements

    def _closure(self, name: str, body: Block, *parameters: str) -> ast.FunctionDef:
        """Statements that have been rewritten, as a function on the same variables."""
        names = {x for x in bound_in(body) if x.isidentifier() or x == RESULT} | {JUMP}
        shared = self._scope.globals
        declarations = _declare(ast.Global, shared) + _declare(ast.Nonlocal, names - shared)
        return define(name, parameters, [*declarations, *body])

    def _dead(self, node: ast.stmt) -> ast.expr:
        assert self._scope.liveness
        names = (bound_in([node]) & self._scope.locals) - self._scope.liveness.live[node]
        return constant(tuple(sorted(names)))

    def _branch(self, test: ast.expr, then: Block, otherwise: Block, dead: ast.expr) -> Block:
        return [
            self._closure("<then>", self._block(then)),
            self._closure("<else>", self._block(otherwise)),
            ast.Expr(call("if_", test, load("<then>"), load("<else>"), dead)),
        ]

    def visit_If(self, node: ast.If) -> ast.AST | Block:
        if not self._scope.liveness:
            return self.generic_visit(node)
        dead, test = self._dead(node), self._test(node.test)
        return [at(node, each) for each in self._branch(test, node.body, node.orelse, dead)]

    def _loop(self, node: ast.For | ast.While, dead: ast.expr, *arguments: ast.expr) -> Block:
        """The call gives whether the loop has come to its end without a jump."""
        jumps = constant(tuple(sorted(map(int, self._scope.lowering.jumps[node]))))
        run = call("for_" if isinstance(node, ast.For) else "while_", *arguments, dead, jumps)
        return self._branch(run, node.orelse, [], dead) if node.orelse else [ast.Expr(run)]

    def visit_For(self, node: ast.For) -> ast.AST | Block:
        if not self._scope.liveness:
            return self.generic_visit(node)
        dead, bind = self._dead(node), at(node.target, ast.Assign([node.target], load(_ITEM)))
        turn = self._closure("<turn>", self._block([bind, *node.body]), _ITEM)
        loop = self._loop(node, dead, self._iterable(node.iter), load("<turn>"))
        return [at(node, each) for each in (turn, *loop)]

    def visit_While(self, node: ast.While) -> ast.AST | Block:
        if not self._scope.liveness:
            return self.generic_visit(node)
        dead = self._dead(node)
        test = self._closure("<test>", [ast.Return(self._test(node.test))])
        turn = self._closure("<turn>", self._block(node.body))
        loop = self._loop(node, dead, load("<test>"), load("<turn>"))
        return [at(node, each) for each in (test, turn, *loop)]

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        text, message = constant(f"assert {ast.unparse(node.test)}"), node.msg
        if message and not _can_defer(message):
            return self.generic_visit(node)
        complaint = [lambda_(self._expression(message))] if message else []
        check = ast.Expr(call("assert_", self._test(node.test), text, *complaint))
        return at(node, ast.If(load("__debug__"), [check], []))

    def visit_Raise(self, node: ast.Raise) -> Block:
        stop = at(node, ast.Expr(call("raising", constant(ast.unparse(node)))))
        self.generic_visit(node)
        return [stop, node]

    def visit_Try(self, node: ast.Try | ast.TryStar) -> Block:
        self.generic_visit(node)
        stop = ast.Expr(call("forbid", constant("catches exceptions")))
        return [at(node, stop), node] if node.handlers else [node]

    visit_TryStar = visit_Try  # noqa: N815

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.guard, node.body = node.guard and self._expression(node.guard), self._block(node.body)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if bound_in(node.targets) & self._scope.updated:
            node.value = _updatable(node.value)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """A variable that is `nonlocal` can have no annotation."""
        if node.value is None:
            return at(node, ast.Pass()) if self._scope.liveness else node
        return self.visit_Assign(at(node, ast.Assign([node.target], node.value)))

    def visit_AugAssign(self, node: ast.AugAssign) -> Block:
        self.generic_visit(node)
        if isinstance(node.target, ast.Name) and node.target.id in self._scope.maybe_unbound:
            name = node.target.id
            return [at(node, assign(name, self.visit_Name(at(node, load(name))))), node]
        return [node]

    # Expressions

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Load) and node.id in self._scope.maybe_unbound:
            return at(node, call("bound", node, constant(node.id)))
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        node.value = at(node.value, call("subscripted", node.value))
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Name("super"), [], []) if self._scope.receiver:
                return at(
                    node, ast.Call(node.func, [load("__class__"), load(self._scope.receiver)], [])
                )
            case ast.Call(
                ast.Name(name),
                [ast.GeneratorExp(item, [source]) | ast.ListComp(item, [source])],
                [],
            ) if name in _REDUCTIONS and (name == "sum" or not source.ifs) and _can_defer(node):
                return self._reduction(node, item, source)
            case ast.Call(ast.Name("min" | "max"), [items], [ast.keyword("key", key)]) if (
                not isinstance(items, ast.Starred)
            ):
                operands = self._expression(node.func), self._iterable(items), self._expression(key)
                return at(node, call("choose", *operands))
        self.generic_visit(node)
        node.func = at(node, call("callee", node.func))
        return node

    def _term(self, item: ast.expr, source: ast.comprehension) -> ast.expr:
        """A function that gives one item. A comprehension over its argument binds the target."""
        once = ast.comprehension(source.target, ast.List([load(_ITEM)], ast.Load()), [], 0)
        items = ast.ListComp(self._expression(item), [once])
        return lambda_(ast.Subscript(items, constant(0), ast.Load()), _ITEM)

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        """One whose items are closures stays, since they share its variable."""
        source, *others = node.generators
        if (
            others
            or not _can_defer(node)
            or contains([node.elt, *source.ifs], ast.Lambda, ast.GeneratorExp)
        ):
            return self.generic_visit(node)
        operands = self._iterable(source.iter), self._term(node.elt, source)
        return at(node, call("collect", *operands, *self._skips(source)))

    def _skips(self, source: ast.comprehension) -> list[ast.expr]:
        """For each `if`, a function that says whether an item is left out."""
        return [
            self._term(at(each, ast.UnaryOp(ast.Not(), each)), copy.deepcopy(source))
            for each in source.ifs
        ]

    def _reduction(self, node: ast.Call, item: ast.expr, source: ast.comprehension) -> ast.expr:
        """`sum(f(x) for x in xs)` is a loop."""
        is_lazy = constant(isinstance(node.args[0], ast.GeneratorExp))
        operands = (
            self._expression(node.func),
            self._iterable(source.iter),
            self._term(item, source),
        )
        return at(node, call("reduce", *operands, is_lazy, *self._skips(source)))

    def _iterable(self, node: ast.expr) -> ast.expr:
        """Here `range` and its kin may give what only `for_` understands."""
        if not isinstance(node, ast.Call) or _name_of(node.func) not in _ITERATORS:
            return self._expression(node)
        function = at(node, call("iterating", self._expression(node.func)))
        keywords = [self.visit(each) for each in node.keywords]
        return at(node, ast.Call(function, [*map(self._iterable, node.args)], keywords))

    def _test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters."""
        if isinstance(node, ast.BoolOp) and _can_defer(node):
            return self._connect(node, node.op, [*map(self._test, node.values)])
        return at(node, call("truth", self._expression(node)))

    def _connect(self, node: ast.expr, operator: ast.boolop, operands: list[ast.expr]) -> ast.expr:
        first, *others = operands
        if not others:
            return first
        rest = lambda_(self._connect(node, operator, others))
        return at(node, call("and_" if isinstance(operator, ast.And) else "or_", first, rest))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if not _can_defer(node):
            return self.generic_visit(node)
        return self._connect(node, node.op, [*map(self._expression, node.values)])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return at(node, call("not_", self._test(node.operand)))
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not _can_defer(node.body, node.orelse):
            return self.generic_visit(node)
        choices = (lambda_(self._expression(each)) for each in (node.body, node.orelse))
        return at(node, call("if_", self._test(node.test), *choices))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(
                ast.Name(name), [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]
            ) if name in self._scope.maybe_unbound:
                test = call("is_none", load(name), constant(name))
                return at(node, test if isinstance(operator, ast.Is) else call("not_", test))
        if not _can_defer(node):
            return self.generic_visit(node)
        first, *others = map(self._expression, [node.left, *node.comparators])
        if len(others) == 1:
            return at(node, _compare(first, node.ops[0], others[0]))
        links = (
            lambda_(each, *parameters)
            for operator, operand in zip(node.ops, others, strict=True)
            for each, parameters in [
                (operand, ()),
                (_compare(load(_ITEM), operator, load(_OTHER)), (_ITEM, _OTHER)),
            ]
        )
        return at(node, call("chain", first, *links))


def _given_none(function: ast.FunctionDef) -> set[str]:
    """The names in the assignments of a literal None, and the parameters if one defaults to it."""

    def has_none(nodes: Iterable[ast.AST | None]) -> bool:
        inner = (x for each in nodes if each for x in getattr(each, "elts", [each]))
        return any(isinstance(x, ast.Constant) and x.value is None for x in inner)

    defaults = *function.args.defaults, *function.args.kw_defaults
    statements = (x for x in ast.walk(function) if isinstance(x, ast.Assign | ast.AnnAssign))
    names = bound_in([each for each in statements if has_none([each.value])])
    return names | set(parameters_of(function) if has_none(defaults) else ())


def _compare(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> ast.expr:
    if isinstance(operator, ast.In):
        return call("is_in", left, right)
    if isinstance(operator, ast.NotIn):
        return call("not_", call("is_in", left, right))
    return ast.Compare(left, [operator], [right])
