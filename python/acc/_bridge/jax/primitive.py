"""The primitive `acc`, and its rules for derivatives and batches.

JAX gets a gradient by transposing a tangent. The tangent of a step is a step that remembers what it
came from, so its transpose is that computation's own pull-back, and the tangent never runs.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src import core, dispatch
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from acc._bridge.computations import Computation, positions_of, spread
from acc._call import interop
from acc.array import Array
from acc.function import Function

from . import lowering
from .steps import Step

_primitive = Primitive("acc")
_primitive.multiple_results = True


def _is_on_one_device(x: Any) -> bool:
    """Whether DLPack can lend it."""
    if not interop.is_immutable(x):
        return True
    return not isinstance(x, jax.core.Tracer) and len(x.sharding.device_set) == 1


def _run_now(computation: Computation, given: Sequence[Any]) -> list[Any]:
    """One program then serves many shapes, extents may depend on data, and errors are acc's own."""

    def as_parameter(x: Any, dtype: Any) -> Any:
        return np.asarray(x, dtype) if interop.is_immutable(x) and x.dtype != dtype else x

    home = next((x for x in given if interop.is_immutable(x)), None)
    place = home.sharding.device_set.copy().pop() if home is not None and home.committed else None
    target = interop.target_for(given, computation.options.target)
    inputs = interop.prepare([*map(as_parameter, given, computation.parameter_dtypes)], target)
    program = computation.program(inputs.context, inputs.arguments.extents)
    arrays = [Array(view).__jax_array__() for view in inputs.run(program)]
    return arrays if place is None else [jax.device_put(each, place) for each in arrays]


def call(computation: Computation, given: Sequence[Any], derivative: Any = None) -> list[Any]:
    if all(map(_is_on_one_device, given)):
        return _run_now(computation, given)
    step, operands = Step.of(computation, given, derivative)
    return list(_primitive.bind(*core.auto_insert_reshard(*operands), step=step))


def _call_derived(function: Function, given: Sequence[Any], derivative: Any = None) -> list[Any]:
    traced = function.trace(tuple(given), {})
    return call(function.computation(traced), traced.match.inputs, derivative)


def _inputs(step: Step, operands: Sequence[Any]) -> list[Any]:
    """A rule may be given JAX's own kinds of literals."""
    return step.inputs([*map(jnp.asarray, operands)])


@_primitive.def_impl  # type: ignore[untyped-decorator]
def _evaluate(*operands: Any, step: Step) -> Any:
    inputs = _inputs(step, operands)
    if all(map(_is_on_one_device, inputs)):
        return _run_now(step.computation, inputs)
    return dispatch.apply_primitive(_primitive, *operands, step=step)


@_primitive.def_abstract_eval  # type: ignore[untyped-decorator]
def _describe(*operands: Any, step: Step) -> list[Any]:
    """Within `shard_map`, a result varies over the axes of the mesh that its operands do."""
    varying = core.ManualAxisType(varying=core.standard_vma_rule("acc", *operands))
    mesh = next((x.sharding.mesh for x in operands if not x.sharding.mesh.empty), None)
    sharding = mesh and jax.NamedSharding(mesh, jax.P())
    pairs = zip(step.result_shapes(operands), step.result_dtypes(), strict=True)
    return [core.ShapedArray(*pair, sharding=sharding, manual_axis_type=varying) for pair in pairs]


def _zero_tangent(x: Any) -> Any:
    return ad.Zero(jax.typeof(x).to_tangent_aval())


def _differentiate(operands: Sequence[Any], tangents: Sequence[Any], *, step: Step) -> Any:
    computation, values = step.computation, _primitive.bind(*operands, step=step)
    seeds = step.beside_inputs([None if type(t) is ad.Zero else t for t in tangents])
    given = positions_of(each is not None for each in seeds)
    inputs, results = computation.connected(given, tuple(range(len(values))))
    found = []
    if inputs:
        arguments = [*_inputs(step, operands), *(jnp.asarray(seeds[k]) for k in inputs)]
        origin = computation, inputs, results
        found = _call_derived(computation.pushforward(inputs, results), arguments, origin)
    pairs = zip(values, spread(len(values), results, found), strict=True)
    return values, [_zero_tangent(y) if t is None else t for y, t in pairs]


def _or_zeros(x: Any) -> Any:
    return ad.zeros_like_aval(x.aval) if ad.is_undefined_primal(x) else x


def _as_cotangent(share: Any, of: Any) -> Any:
    """On a mesh with explicit axes, the sharding is part of the type."""
    share = share.astype(of.dtype)
    return jax.reshard(share, of.sharding) if any(of.sharding.spec) else share


def _transpose(cotangents: Sequence[Any], *operands: Any, step: Step) -> list[Any]:
    is_linear = step.beside_inputs([*map(ad.is_undefined_primal, operands)])
    given = positions_of(type(each) is not ad.Zero for each in cotangents)
    if step.derivative:
        computation, inputs, results = step.derivative
        count = len(computation.parameters)
        linear = {k: count + j for j, k in enumerate(inputs) if is_linear[count + j]}
        seeds = {results[j]: cotangents[j] for j in given}
    else:  # A tangent that was batched is linear, so its pull-back is the same anywhere.
        computation, count = step.computation, len(is_linear)
        linear = {k: k for k in positions_of(is_linear)}
        seeds = {k: cotangents[k] for k in given}
    inputs, results = computation.connected(tuple(linear), tuple(seeds))
    found = []
    if inputs:
        primals = _inputs(step, [*map(_or_zeros, operands)])[:count]
        arguments = [*primals, *(jnp.asarray(seeds[k]) for k in results)]
        found = _call_derived(computation.pullback(inputs, results), arguments)
    shares = step.beside_operands(spread(len(is_linear), tuple(linear[k] for k in inputs), found))
    pairs = zip(shares, operands, strict=True)
    return [None if share is None else _as_cotangent(share, x.aval) for share, x in pairs]


def _batch(operands: Sequence[Any], axes: Sequence[int | None], *, step: Step) -> Any:
    batched = step.computation.batched(tuple(step.beside_inputs(axes)))
    results = _call_derived(batched, _inputs(step, operands))
    return results, [0] * len(results)


ad.primitive_jvps[_primitive] = _differentiate
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
for _platform in lowering.PLATFORMS:
    mlir.register_lowering(_primitive, functools.partial(lowering.lower, _platform), _platform)
