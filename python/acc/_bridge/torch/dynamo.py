"""A call of a jitted function in code that `torch.compile` traces.

Dynamo must not trace acc's own Python. So while it compiles, acc traces the function on Dynamo's
example values, and puts one node in the graph. Whatever else the function reads, such as a module's
parameters and its flags, reaches the graph through `_State`: Dynamo reads its `inputs` before each
call, which runs acc's guard, and takes the arrays that this finds as inputs of the graph.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch._dynamo import variables
from torch._dynamo.comptime import comptime
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import AttrSource, GlobalSource
from torch._dynamo.variables.builder import SourcelessBuilder, VariableBuilder, wrap_fx_proxy
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import guard_scalar

from acc import trees
from acc._call import interop, memory
from acc._call.state import Guard, Step, has_read, is_constant

from . import calls

if TYPE_CHECKING:
    from acc.function import Call, Function


_STAND_INS = torch.Tensor, torch.SymInt, torch.SymFloat
_CONTAINERS = variables.BaseListVariable, variables.NamedTupleVariable, variables.ConstDictVariable


class _UnsupportedError(Exception):
    """Says why a call must stay outside the graph."""


class _State:
    """Gives the arrays that a function captures, for as long as its trace holds."""

    def __init__(self, function: Any, guard: Guard, call: Call) -> None:
        # A guard only compares the arguments that are tensors with each other.
        tokens: dict[int, object] = {}
        self._leaves = [
            tokens.setdefault(id(x), object()) if isinstance(x, _STAND_INS) else x
            for x in call.arguments.leaves
        ]
        self._function, self._guard = function, guard
        self.first = sum(map(bool, call.arguments.kinds))
        self._captured = slice(self.first, len(call.match.inputs))

    @property
    def inputs(self) -> tuple[Any, ...]:
        """Empty if the trace no longer holds, and else None and then the arrays."""
        found = self._guard(self._function, self._leaves)
        return () if found is None else (None, *found[self._captured])


def _operand(proxy: Any) -> Any:
    """Dynamo passes a float that varies as a tensor, and compiles again if an op gets its item."""
    whole = proxy.node.args[0] if proxy.node.target == "item" else None
    if whole and getattr(whole.meta.get("grapharg"), "pass_arg_as_tensor", False):
        return torch.fx.Proxy(whole, proxy.tracer)
    return proxy


class _Examples:
    """The Python values that Dynamo's variables stand for."""

    def __init__(self, tx: Any) -> None:
        self._tx = tx
        self._proxies: dict[int, Any] = {}
        """By the `id` of a fake tensor or a symbolic number."""

    def operand(self, example: Any) -> Any:
        """What a traced argument is in the graph."""
        if id(example) not in self._proxies and type(example) not in (int, float):
            raise _UnsupportedError(f"is given a {type(example).__name__} that is not a tensor")
        return self._proxies.get(id(example), example)

    def of(self, variable: Any) -> Any:
        variable = variable.realize()
        if type(variable) is variables.NumpyNdarrayVariable:
            raise _UnsupportedError("is given a NumPy array")
        if isinstance(variable, variables.TensorVariable | variables.SymNodeVariable):
            proxy = variable.as_proxy()
            example = proxy.node.meta["example_value"]
            self._proxies[id(example)] = _operand(proxy)
            return example
        if isinstance(variable, _CONTAINERS):
            return self._container(variable)
        if isinstance(variable, variables.UserDefinedObjectVariable):
            is_new = variable.source is None and trees.is_record(variable.python_type())
            if is_new or trees.is_container(variable.value):
                return self._record(variable)
        if variable.is_python_constant() and is_constant(value := variable.as_python_constant()):
            return value
        if variable.source is None or not (
            variable.is_python_constant() or hasattr(variable, "value")
        ):
            raise _UnsupportedError("is given an object that was made in the compiled code")
        install_guard(variable.source.make_guard(GuardBuilder.ID_MATCH))
        return variable.as_python_constant() if variable.is_python_constant() else variable.value

    def _record(self, variable: Any) -> Any:
        if not trees.is_record(kind := variable.python_type()):
            raise _UnsupportedError(f"is given a {kind.__name__}")
        names = dict.fromkeys(
            [*kind.__dataclass_fields__, *getattr(variable.value, "__dict__", ())]
        )
        fields = {name: self.of(variable.var_getattr(self._tx, name)) for name in names}
        return trees.refill(object.__new__(kind), fields)

    def _container(self, variable: Any) -> Any:
        kind = variable.python_type()
        if isinstance(variable, variables.ConstDictVariable) and issubclass(kind, dict):
            keys = variable.unpack_var_sequence(self._tx)
            items = {self.of(key): self.of(variable.getitem_const(self._tx, key)) for key in keys}
            return items if kind is dict else kind(items)
        if not issubclass(kind, tuple | list):
            return variable.as_python_constant()
        kind = tuple if kind is torch.Size else getattr(kind, "_make", kind)
        return kind([*map(self.of, variable.unpack_var_sequence(self._tx))])


def _require_no(obstacle: str | None) -> None:
    if obstacle:
        raise _UnsupportedError(f"must be traced on each call, since it {obstacle}")


def _require_settled(tx: Any, guard: Guard) -> None:
    """Dynamo defers the changes that the compiled code makes, so acc would not see them."""
    effects = tx.output.side_effects
    changed = [x for x in effects.keepalive if x in effects and effects.is_modified(effects[x])]
    if any(has_read(guard, x) for x in [*changed, *map(sys.intern, tx.symbolic_globals)]):
        raise _UnsupportedError("reads an object that the compiled code has changed")


def _captured(tx: Any, state: _State) -> list[Any]:
    name = tx.output.install_global("__acc_state", state)
    found = VariableBuilder(tx, AttrSource(GlobalSource(name), "inputs"))(state.inputs)
    return [each.realize().as_proxy() for each in found.unpack_var_sequence(tx)[1:]]


def _as_number(leaf: Any) -> Any:
    """The graph is then specialised for it."""
    return guard_scalar(leaf) if isinstance(leaf, torch.SymInt | torch.SymFloat) else leaf


def _settle(function: Function, key: int | str, argument: Any) -> Any:
    if not function.is_static(key):
        return argument
    if any(isinstance(leaf, torch.Tensor) for leaf in trees.flatten(argument)[0]):
        raise _UnsupportedError("is given a tensor as a static argument")
    return trees.map_leaves(_as_number, argument)


def _trace(function: Function, args: Any, kwargs: Any) -> Call:
    """Only rehearses until that succeeds, or the function would have its effects once too often."""
    args = tuple(_settle(function, *each) for each in enumerate(args))
    kwargs = {name: _settle(function, name, each) for name, each in kwargs.items()}
    if function.obstacle(args, kwargs):  # Python may need the value of a symbolic number.
        args, kwargs = trees.map_leaves(_as_number, (args, kwargs))
        _require_no(function.obstacle(args, kwargs))
    call = function.trace(args, kwargs)
    _require_no(call.match.specialization.obstacle)
    return call


def _take(tensor: Any, step: Step) -> Any:
    return step(tensor)


def _add_to_graph(tx: Any, function: Function, args: Any, kwargs: Any) -> Any:
    examples = _Examples(tx)
    args, kwargs = examples.of(args), examples.of(kwargs)
    # A function of its own has no literals that earlier calls have made inputs.
    function = type(function)(function.body, function.options)
    with unset_fake_temporarily():
        call = _trace(function, args, kwargs)
    specialization = call.match.specialization
    guard, traced = specialization.roots, specialization.traced
    assert guard
    if interop.framework_of(call.match.inputs) != "torch":
        raise _UnsupportedError("is not called on tensors")
    if traced.effects and traced.effects.refilled.children:
        raise _UnsupportedError("changes a list or a dict among its arguments")
    if any(traced.structure.within_records()):
        raise _UnsupportedError("returns a dataclass")
    _require_settled(tx, guard)
    computation, uses = function.computation(call), traced.effects.uses if traced.effects else ()

    state = _State(function.body, guard, call)
    paths = [*[()] * state.first, *specialization.steps]

    def run_jitted(*roots: Any) -> Sequence[Any]:
        inputs = [functools.reduce(_take, *pair) for pair in zip(paths, roots, strict=True)]
        results = calls.call(computation, calls.admit(traced, inputs))
        for use, array in zip(uses, inputs, strict=False):
            if use.updated_at:
                memory.overwrite(array, results[use.result])
        return results

    given = [*map(examples.operand, call.match.inputs[: state.first])]
    proxy = tx.output.create_proxy("call_function", run_jitted, (*given, *_captured(tx, state)), {})
    results = wrap_fx_proxy(tx, proxy).unpack_var_sequence(tx)
    return SourcelessBuilder.create(tx, traced.structure.build(results))


def _compile(context: Any) -> None:
    """Sets `outcome` in `call`."""
    tx = context._i_will_not_complain_if_bc_breaks_InstructionTranslator()
    function, args, kwargs = (tx.symbolic_locals[name] for name in ("function", "args", "kwargs"))
    try:
        result = _add_to_graph(tx, _Examples(tx).of(function), args, kwargs)
        tx.symbolic_locals["outcome"] = variables.TupleVariable([result])
    except _UnsupportedError as reason:
        context.graph_break(f"a function under acc.jit {reason}")


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call_outside(function: Function, args: Any, kwargs: Any) -> Any:
    return function(*args, **kwargs)


def call(function: Function, args: Any, kwargs: Any) -> Any:
    outcome: tuple[Any, ...] = ()
    comptime(_compile)
    return outcome[0] if outcome else _call_outside(function, args, kwargs)
