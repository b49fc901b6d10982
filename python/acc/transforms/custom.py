"""Functions with a pull-back of their own."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any

from acc import _flow, trees
from acc._trace import ir, paths, places
from acc._trace.tracer import Tracer
from acc._trace.values import (
    argument,
    define,
    emit,
)
from acc.locations import located
from acc.transforms.regions import (
    compiled,
    firm,
    in_form_of,
    is_float,
    make_like,
    trace_region,
)


class custom_vjp:  # noqa: N801
    """Gives a function a pull-back of its own, with `defvjp(forward, backward)`.

    `forward(*args)` returns the result and some residuals. `backward(residuals, cotangent)` returns
    a tuple with a cotangent or None for each argument. The arguments at `nondiff_argnums` have
    none, and `backward` takes them first.
    """

    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, fun, updated=())
        self._fun, self._fixed = fun, sorted(nondiff_argnums)
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, forward: Callable[..., Any], backward: Callable[..., Any]) -> None:
        self._rules = forward, backward

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        bound = inspect.signature(self._fun).bind(*args, **kwargs)
        bound.apply_defaults()
        if bound.kwargs.keys() & kwargs.keys():
            raise located(TypeError, "a custom_vjp function takes no keyword-only arguments")
        return self._call(*bound.args)

    def _call(self, *args: Any) -> Any:
        if ir.active.get() is None:
            return compiled(self._call, self._fun)(*args)
        if self._rules is None:
            raise located(TypeError, "a custom_vjp function needs a call of its defvjp")
        within = _running.__dict__.setdefault("rules", [])
        if self in within:
            return _flow.entry(self._fun)(*args)
        within.append(self)
        try:
            return self._apply(_flow.entry(self._rules[0]), _flow.entry(self._rules[1]), args)
        finally:
            within.pop()

    def _apply(self, forward: Callable[..., Any], backward: Callable[..., Any], args: Any) -> Any:
        free = {k: trees.map_leaves(firm, x) for k, x in enumerate(args) if k not in self._fixed}
        inputs = [x for x in trees.flatten(free)[0] if is_float(x)]
        copies = trees.map_leaves(places.copy, free)
        result, residuals = forward(*(copies.get(k, x) for k, x in enumerate(args)))
        result = trees.map_leaves(firm, result)
        outputs = [y for y in trees.flatten(result)[0] if is_float(y)]
        if not inputs or not outputs:
            return result

        def body() -> list[Tracer]:
            seed = trees.map_leaves(
                lambda y: make_like(argument, y) if is_float(y) else None, result
            )
            given = backward(*(args[k] for k in self._fixed), residuals, seed)
            if not isinstance(given, tuple) or len(given) != len(free):
                message = f"a custom_vjp's backward function must return a tuple of {len(free)}"
                raise located(TypeError, message)
            shares = []
            for primal, nest in zip(free.values(), given, strict=True):
                leaves, shape = trees.flatten(primal)
                found = [None] * len(leaves)
                if nest is not None:
                    found = paths.flatten_like(shape, nest, "in a cotangent, a nest")
                pairs = zip(leaves, found, strict=True)
                shares += [in_form_of(x, g, "a cotangent") for x, g in pairs if is_float(x)]
            return shares

        results = [make_like(define, y) for y in outputs]
        emit("acc.custom_vjp", outputs, results, [trace_region(backward, body)[0]], of=inputs)
        rest = iter(results)
        return trees.map_leaves(lambda y: next(rest) if is_float(y) else y, result)


_running = threading.local()
"""The functions whose rules are being traced. Those may call the function itself."""
