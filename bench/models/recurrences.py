"""The layer of `examples/language_model.py`, as the users of other libraries would write it."""

import importlib

from torch import Tensor
from torch._higher_order_ops.associative_scan import associative_scan
from torch.nn.functional import logsigmoid, pad, silu


def by_doubling(forget: Tensor, value: Tensor, gate: Tensor) -> Tensor:
    """Plain PyTorch has no scan, so this takes a pass for each bit of the length."""
    keep = forget.sigmoid()
    state, reach = (1 - keep) * value, 1
    while reach < state.shape[1]:
        state = state + keep * pad(state[:, :-reach], (0, 0, reach, 0))
        keep, reach = keep * pad(keep[:, :-reach], (0, 0, reach, 0), value=1), 2 * reach
    return state * silu(gate)


def by_associative_scan(forget: Tensor, value: Tensor, gate: Tensor) -> Tensor:
    """A prototype in PyTorch, which Inductor compiles for a GPU."""

    def compose(earlier: tuple[Tensor, ...], later: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return earlier[0] * later[0], earlier[1] * later[0] + later[1]

    keep = forget.sigmoid()
    return associative_scan(compose, (keep, (1 - keep) * value), dim=1)[1] * silu(gate)


def by_fla(kernel: str, forget: Tensor, value: Tensor, gate: Tensor) -> Tensor:
    """The kernels of flash-linear-attention take the logarithm of what is kept."""
    scan = getattr(importlib.import_module("fla.ops.hgrn"), kernel)
    return scan((-forget).sigmoid() * value, logsigmoid(forget))[0] * silu(gate)
