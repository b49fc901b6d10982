"""From Dynamo's graph, through AOTAutograd, to compiled programs."""

from __future__ import annotations

import dataclasses
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node

from acc import _native
from acc._call import devices
from acc.function import Options

from . import running
from .casts import Casts, merge_casts
from .convolutions import store_channels_last
from .counters import merge_counters
from .decompositions import decompositions
from .partitioning import Partition, partition
from .products import pad_products
from .replay import Replayed, replay
from .roles import Roles

_OPTIONS = ("contract", "fast_math")


class Plan(NamedTuple):
    """How one of AOTAutograd's graphs runs."""

    roles: Roles
    steps: list[Node | Replayed | Casts]


@dataclasses.dataclass
class _Compiled:
    program: _native.Program


_compiled: weakref.WeakValueDictionary[Any, _Compiled] = weakref.WeakValueDictionary()
"""The layers of a model have equal partitions, and so do the graphs on each side of a break."""


def options_from(given: Mapping[str, Any] | None, mode: str | None = None) -> Options:
    """The rules keep each index in bounds and report a bad one, so kernels need no checks."""
    if mode is not None:
        raise ValueError(f"the back end acc has no mode {mode!r}; leave mode out")
    if unknown := sorted({*(given or ())} - {*_OPTIONS}):
        raise ValueError(f"the back end acc has the options {_OPTIONS}, not {unknown}")
    return Options(checked=False, **(given or {}))


def context_of(device: torch.device) -> _native.Context:
    return (
        devices.context("cuda", device.index) if device.type == "cuda" else devices.context("cpu")
    )


def plan(module: GraphModule) -> Plan:
    merge_counters(module.graph)
    roles = Roles(module.graph)
    steps = merge_casts(partition(roles), roles)
    return Plan(roles, [replay(x, roles) if isinstance(x, Partition) else x for x in steps])


def build(module: GraphModule, planned: Plan, options: Options) -> Callable[[list[Any]], Any]:
    """Compiles the programs that are new, in parallel."""
    keys = {
        step: (context_of(step.device), step.source, options)
        for step in planned.steps
        if isinstance(step, Replayed)
    }
    found = {key: known for key in keys.values() if (known := _compiled.get(key))}
    new = [key for key in dict.fromkeys(keys.values()) if key not in found]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        programs = pool.map(lambda key: options.compile(*key[:2]), new)
        found.update(zip(new, map(_Compiled, programs), strict=True))
    _compiled.update(found)

    run = running.assemble(
        module,
        planned.roles,
        planned.steps,
        {step: found[key].program for step, key in keys.items()},
    )

    def boxed(arguments: list[Any]) -> Any:
        return run(arguments)

    # AOTAutograd then passes one list, which we empty so that saved tensors are freed early.
    vars(boxed).update(_boxed_call=True, compiled=found)
    return boxed


def through_autograd(
    module: GraphModule, inputs: Sequence[Any], compiler: Callable[[GraphModule, str], Any]
) -> Any:
    """Calls the compiler with each of AOTAutograd's graphs and its name."""

    def infer(whole: GraphModule, _: Any) -> Any:
        store_channels_last(whole.graph)
        pad_products(whole.graph)
        return compiler(whole, "inference")

    def cut(joint: GraphModule, *arguments: Any, **keywords: Any) -> Any:
        store_channels_last(joint.graph)
        pad_products(joint.graph)
        return min_cut_rematerialization_partition(joint, *arguments, **keywords)

    return aot_autograd(
        fw_compiler=lambda graph, _: compiler(graph, "forward"),
        bw_compiler=lambda graph, _: compiler(graph, "backward"),
        inference_compiler=infer,
        decompositions=decompositions(),
        partition_fn=cut,
        keep_inference_input_mutations=True,
    )(module, inputs)


def compile_graph(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Any:
    """What `torch.compile` calls for each graph that Dynamo captures."""
    settled = options_from(options, mode)
    return through_autograd(module, inputs, lambda graph, _: build(graph, plan(graph), settled))
