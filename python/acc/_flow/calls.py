"""What a rewritten function calls in place of the function that it names."""

from __future__ import annotations

import copy
import dataclasses
import functools
import typing
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

import acc
from acc._call.state.purity import is_pure
from acc._trace import ir
from acc._trace.tracer import Tracer
from acc.locations import is_ours

from . import hosts, staging, substitutes, syntax
from .state import is_users, module_of

_PURE_PACKAGES = {"einops", "array_api_compat"}
_PURE = (copy.copy, copy.deepcopy, dataclasses.replace, typing.cast)
_TAKE_FUNCTIONS = (map, filter, functools.reduce, functools.partial)
_PLAIN = (list, dict, set, frozenset, tuple, str, bytes, int, float, complex, np.generic, np.dtype)


def entry(function: Any) -> Any:
    """For a function that the user gives to acc, whose package is then the user's own."""
    inner = function
    while type(inner) in (functools.partial, MethodType) or type(inner) is acc.Function:
        inner = getattr(inner, "func", None) or getattr(inner, "__func__", None) or inner._function
    if type(inner) is FunctionType and not is_pure(inner):
        package = str(module_of(inner)).partition(".")[0]
        if package not in ("torch", "jax", "scipy", *_PURE_PACKAGES):
            ir.current().packages.add(package)
    return callee(function)


def callee(function: Any) -> Any:
    if ir.active.get() is None:
        return function
    kind = type(function)
    if id(function) in substitutes.BY_IDENTITY:
        return substitutes.BY_IDENTITY[id(function)]
    if kind is FunctionType and is_ours(function.__code__):
        return _with_callbacks(function)
    if kind is MethodType:
        is_ours_too = type(function.__self__) is Tracer
        return function if is_ours_too else MethodType(callee(function.__func__), function.__self__)
    if kind is functools.partial:
        return kind(callee(function.func), *function.args, **function.keywords)
    if kind is acc.Function:
        return entry(function._function)
    if hosts.is_numpys(function):
        return hosts.counterpart(function)
    if any(function is each for each in _TAKE_FUNCTIONS):
        return _with_callbacks(function)
    if _is_harmless(function):
        return function
    if kind is FunctionType:
        return _function(function)
    if issubclass(kind, type) and is_users(function.__module__):
        return _constructor(function)
    if is_users(kind.__module__) and type(method := kind.__call__) is FunctionType:
        if method.__name__ == "_wrapped_call_impl" and not _has_hooks(function):
            return callee(function.forward)
        return MethodType(callee(method), function)
    return function if not callable(function) else _foreign(function)


def _has_hooks(module: Any) -> bool:
    """Without any, a call of a module of PyTorch's is one of its `forward`."""
    kinds = "forward", "forward_pre", "backward", "backward_pre"
    return any(getattr(module, f"_{each}_hooks") for each in kinds)


def _is_harmless(function: Any) -> bool:
    """Whether all that it does is seen by a snapshot, or goes into the trace."""
    kind = type(function)
    if kind is BuiltinFunctionType and isinstance(function.__self__, _PLAIN):
        return True
    if kind.__module__.startswith("acc.") and not kind.__module__.startswith("acc._call"):
        return True
    if kind is FunctionType and str(module_of(function)).partition(".")[0] in _PURE_PACKAGES:
        return True
    return function is not repr and (is_pure(function) or any(function is x for x in _PURE))


def _foreign(function: Any) -> Any:
    is_named = "function" in type(function).__name__
    name = function.__name__ if is_named or type(function) is type else type(function).__name__
    staging.forbid(f"calls {name}, which may have an effect")
    return hosts.given_constants(function)


def _function(function: FunctionType) -> Any:
    trace = ir.current()
    is_own = is_users(module_of(function), function.__code__.co_filename)
    rewritten = syntax.rewritten(function, acc._flow.runtime) if is_own else None
    if rewritten is None:
        if is_own:
            staging.forbid(f"calls {function.__name__}, whose source cannot be found")
            return function
        return _foreign(function)
    for snapshot in trace.snapshots:
        snapshot.watch_globals(function)
        staging.require_no_iterator(snapshot)
    return rewritten


def _constructor(kind: Any) -> Any:
    """Python would call `__init__` as it is."""
    init = kind.__init__
    is_plain = type(kind).__call__ is type.__call__ and kind.__new__ is object.__new__
    if not is_plain or type(init) is not FunctionType or init.__code__.co_filename == "<string>":
        return kind

    def construct(*arguments: Any, **options: Any) -> Any:
        instance = object.__new__(kind)
        callee(init)(instance, *arguments, **options)
        return instance

    return construct


def _callback(value: Any) -> Any:
    """A function that other code will call."""
    if type(value) not in (FunctionType, MethodType, functools.partial, BuiltinFunctionType):
        return value
    if type(value) is FunctionType and (is_ours(value.__code__) or syntax.is_rewritten(value)):
        return value
    return callee(value)


def _with_callbacks(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        return function(*map(_callback, arguments), **{k: _callback(x) for k, x in options.items()})

    return call
