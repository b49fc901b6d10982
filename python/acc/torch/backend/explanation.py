"""What the back end makes of a function, in words."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule

from acc.function import Options

from . import compiler
from .casts import Casts
from .replay import Replayed
from .roles import is_item, tensors_of


def _counted(names: Iterable[str]) -> list[str]:
    return [
        f"{name} ({n} times)" if n > 1 else name for name, n in collections.Counter(names).items()
    ]


def _describe(name: str, plan: compiler.Plan, options: Options, for_gpu: bool) -> Iterator[str]:
    programs: dict[tuple[torch.device, str], list[Replayed]] = {}
    for step in plan.steps:
        if isinstance(step, Replayed):
            programs.setdefault((step.device, step.source), []).append(step)
    left = {node: why for node, why in plan.roles.reasons.items() if tensors_of(node)}
    calls = sum(map(len, programs.values()))
    counts = f"programs: {len(programs)}, calls of them: {calls}, ops in PyTorch: {len(left)}"
    yield f"The {name} graph ({counts})"
    for line in _counted(f"{node.target} runs in PyTorch: {why}" for node, why in left.items()):
        yield f"  {line}"
    shared = (len(step.nodes) for step in plan.steps if isinstance(step, Casts))
    for line in _counted(f"{n} casts share one call of PyTorch's" for n in shared):
        yield f"  {line}"
    for number, ((device, source), steps) in enumerate(programs.items(), 1):
        ops = (x.target.overloadpacket.__name__ for x in steps[0].partition.own if not is_item(x))
        times = f", called {len(steps)} times" if len(steps) > 1 else ""
        yield f"  Program {number}{times}: {', '.join(_counted(ops))}"
        program = options.compile(None if for_gpu else compiler.context_of(device), source)
        yield from (f"    {line}" for line in program.explanation.splitlines())


def explain(
    function: Callable[..., Any],
    *,
    dynamic: bool | None = None,
    options: Mapping[str, Any] | None = None,
    for_gpu: bool = False,
) -> Callable[..., str]:
    """Gives a function that runs this one once, compiled, and says how.

    For each graph it names the ops that stay in PyTorch, and the kernels of each program. With
    `for_gpu`, those are the kernels for sm_90, wherever the tensors are.
    """
    settled = compiler.options_from(options)

    def explained(*args: Any, **kwargs: Any) -> str:
        lines: list[str] = []

        def describing(module: GraphModule, name: str) -> Any:
            plan = compiler.plan(module)
            lines.extend(_describe(name, plan, settled, for_gpu))
            return compiler.build(module, plan, settled)

        def backend(module: GraphModule, inputs: Sequence[Any]) -> Any:
            return compiler.through_autograd(module, inputs, describing)

        with torch._functorch.config.patch(force_non_lazy_backward_lowering=True):
            torch.compile(function, backend=backend, dynamic=dynamic)(*args, **kwargs)
        return "".join(f"{line}\n" for line in lines)

    return explained
