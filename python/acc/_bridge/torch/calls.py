"""Choosing how a computation runs on tensors: at once, under `torch.func`, or as a traced op."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch._C import _functorch
from torch._functorch.utils import unwrap_dead_wrappers
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from acc import _native
from acc._bridge import residuals, shapes
from acc._bridge.computations import Computation, kept, positions_of
from acc._call import devices, interop
from acc._call.tracing import Traced
from acc.locations import TraceError

from . import autograd, operator
from .launch import Launcher

_MOST_SHAPES = 256
"""For which a computation keeps what it has worked out."""

_CPU = devices.TARGETS.index("cpu")

_is_transforming = torch._C._are_functorch_transforms_active
_count_modes = torch._C._len_torch_dispatch_stack
_is_before_dispatch = functools.partial(
    torch._C._dispatch_tls_is_dispatch_key_included, torch._C.DispatchKey.PreDispatch
)


def _is_watched() -> bool:
    """Whether a mode or a tracer must see each op."""
    return bool(_count_modes() or _is_before_dispatch() or torch._C._is_tracing())


def _is_stand_in(x: Any) -> bool:
    """Whether it has no elements of its own, or is a symbolic number."""
    if not isinstance(x, torch.Tensor):
        return isinstance(x, torch.SymInt | torch.SymFloat)
    return bool(x.is_meta or isinstance(x, FakeTensor | FunctionalTensor))


def locate(tensor: torch.Tensor) -> tuple[int, Sequence[int], Sequence[int], int]:
    """Its address, shape, strides and the size of an element, as far as overlaps go.

    A stand-in has no address, so each storage gets a range of its own.
    """
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    size, shape = tensor.element_size(), interop.example_shape(tensor)
    if not _is_stand_in(tensor):
        return tensor.data_ptr(), shape, tensor.stride(), size
    offset, *strides = map(interop.example_number, (tensor.storage_offset(), *tensor.stride()))
    storage = hash(str(tensor.untyped_storage()._cdata)) % 2**26
    return (storage + 1 << 36) + offset * size, shape, strides, size


class Eager:
    """Serves calls on tensors that have elements, for one `exact_key`."""

    def __init__(self, computation: Computation, given: Sequence[Any], inputs: interop.Inputs):
        self._computation, self._is_tracked = computation, _is_tracked(given)
        self._launchers: dict[Computation, Launcher] = {}
        self._context = inputs.context
        self._recording: tuple[autograd.Node, Launcher] | None = None

    def _launcher(self, computation: Computation, arguments: _native.Arguments) -> Launcher:
        if (found := self._launchers.get(computation)) is None:
            found = self._launchers[computation] = Launcher(computation, self._context, arguments)
        return found

    def _prepare_to_record(
        self, arguments: _native.Arguments, inputs: Sequence[Any]
    ) -> tuple[autograd.Node, Launcher]:
        tracked = positions_of(_is_tracked([x]) for x in inputs)
        chosen = residuals.choose(self._computation, tracked, inputs, arguments.extents)
        launcher = self._launcher(chosen.forward if chosen else self._computation, arguments)
        self._recording = autograd.Node.of(self._computation, inputs, False, chosen), launcher
        return self._recording

    def __call__(self, arguments: _native.Arguments, inputs: Sequence[Any]) -> Sequence[Any]:
        if _is_transforming() or _is_watched():
            return call(self._computation, inputs)
        if autograd.has_tangents():
            node = autograd.Node.of(self._computation, inputs, True)
            launcher = self._launcher(self._computation, arguments)
        elif self._is_tracked and torch.is_grad_enabled():
            node, launcher = self._recording or self._prepare_to_record(arguments, inputs)
            if node.idle:
                inputs = [x.detach() if k in node.idle else x for k, x in enumerate(inputs)]
        else:
            return self._launcher(self._computation, arguments).run(arguments, inputs)
        return autograd.record(node, functools.partial(launcher.run, arguments), *inputs)


def _is_tracked(inputs: Sequence[Any]) -> bool:
    return any(getattr(x, "requires_grad", False) for x in inputs)


@kept
def _eager_calls(_: Computation) -> dict[Any, Eager]:
    return {}


def admit(traced: Traced, inputs: Sequence[Any]) -> Sequence[Any]:
    """The inputs for the computation of a trace that has been found for their example values."""
    if traced.conditions.ops and any(map(_is_stand_in, inputs)):
        extents = [n for x in inputs for n in getattr(x, "shape", ())]
        if not shapes.conditions_hold(traced, extents):
            message = "Python needs an extent that depends on data"
            raise ValueError(f"{traced.trace.location}: error: {message}")
    is_saved = _is_transforming() or (torch.is_grad_enabled() and _is_tracked(inputs))
    if is_saved and (where := traced.trace.without_gradients):
        message = (
            "torch.no_grad does not stop the gradients of traced values; use acc.stop_gradient"
        )
        raise TraceError(f"{where}: error: {message}")
    if not traced.effects or not is_saved:
        return inputs
    # Autograd saves the inputs, so it gets copies of those that the caller goes on to update.
    pairs = zip(inputs, traced.effects.uses, strict=False)
    updated = {id(x) for x, use in pairs if use.updated_at and isinstance(x, torch.Tensor)}
    return [x.clone() if id(x) in updated else x for x in inputs]


def _is_batch_of_gradients(x: Any) -> bool:
    """`is_grads_batched` and `vectorize=True` use an older `vmap` than that of `torch.func`."""
    return isinstance(x, torch.Tensor) and _functorch.is_legacy_batchedtensor(x)


def _call_on_batches(computation: Computation, given: Sequence[Any]) -> Sequence[Any]:
    axes = tuple(0 if _is_batch_of_gradients(x) else None for x in given)
    pairs = zip(given, axes, strict=True)
    whole = [x if axis is None else torch._remove_batch_dim(x, 1, 1, 0) for x, axis in pairs]
    if any(map(_is_batch_of_gradients, whole)):
        raise NotImplementedError("acc takes no nested batches of gradients; use torch.func")
    return [torch._add_batch_dim(y, 0, 1) for y in computation.batched(axes)(*whole)]


def call_and_keep(
    computation: Computation, given: Sequence[Any]
) -> tuple[Sequence[Any], Eager | None]:
    """The results, and what can serve later calls that the native module describes alike."""
    if _is_transforming():
        if _functorch.peek_interpreter_stack().key() == _functorch.TransformType.Functionalize:
            return operator.call(computation, given), None
        node = autograd.Node.of(computation, given, True)
        return autograd.transform(node, functools.partial(call, computation), *given), None
    given = unwrap_dead_wrappers(tuple(given))
    if _is_watched() or any(map(_is_stand_in, given)):
        return operator.call(computation, given), None
    if any(map(_is_batch_of_gradients, given)):
        return _call_on_batches(computation, given), None
    inputs = interop.prepare(given, interop.target_for(given, computation.options.target))
    known = _eager_calls(computation)
    key = inputs.context, inputs.arguments.exact_key, *((type(x), _is_tracked([x])) for x in given)
    if (eager := known.get(key)) is None:
        if len(known) >= _MOST_SHAPES:
            known.clear()
        eager = known[key] = Eager(computation, given, inputs)
    results = eager(inputs.arguments, given)
    inputs.release()
    # Only a tensor on a GPU says which stream is to be used.
    is_direct = inputs.context.target == _CPU or any(getattr(x, "is_cuda", False) for x in given)
    return results, eager if is_direct and not inputs.must_outlive_call else None


def call(computation: Computation, inputs: Sequence[Any]) -> Sequence[Any]:
    return call_and_keep(computation, inputs)[0]
