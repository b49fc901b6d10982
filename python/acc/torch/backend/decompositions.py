"""The ops that are broken into smaller ones before the forward and backward graphs are parted.

The min cut can then save or recompute any step of a normalisation or an activation. Nearly all of
these decompositions are PyTorch's own.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import get_decompositions

aten = torch.ops.aten

_ACTIVATIONS = """
    _log_softmax _log_softmax_backward_data _prelu_kernel _prelu_kernel_backward _safe_softmax
    _softmax _softmax_backward_data celu elu elu_backward gelu gelu_backward glu glu_backward
    hardshrink hardsigmoid hardsigmoid_backward hardswish hardswish_backward hardtanh
    hardtanh_backward leaky_relu leaky_relu_backward log_sigmoid_backward log_sigmoid_forward logit
    logit_backward mish mish_backward native_dropout_backward sigmoid_backward silu silu_backward
    softplus softplus_backward softshrink tanh_backward threshold threshold_backward"""
_NORMS = """
    _batch_norm_no_update _batch_norm_with_update _batch_norm_with_update_functional
    _fused_rms_norm _fused_rms_norm_backward _native_batch_norm_legit
    _native_batch_norm_legit_functional _native_batch_norm_legit_no_training _weight_norm_interface
    batch_norm_backward cudnn_batch_norm cudnn_batch_norm_backward linalg_vector_norm
    native_batch_norm native_batch_norm_backward native_group_norm native_group_norm_backward
    native_layer_norm native_layer_norm_backward norm renorm"""
_LOSSES = """
    binary_cross_entropy binary_cross_entropy_backward binary_cross_entropy_with_logits huber_loss
    huber_loss_backward mse_loss mse_loss_backward nll_loss2d_backward nll_loss2d_forward
    nll_loss_backward nll_loss_forward smooth_l1_loss smooth_l1_loss_backward soft_margin_loss
    soft_margin_loss_backward"""
_ARITHMETIC = """
    addcdiv addcmul addr all aminmax count_nonzero deg2rad dot frac heaviside isneginf isposinf lerp
    linalg_cross logaddexp2 logsumexp masked_fill mv nan_to_num nansum rad2deg rsub sgn sinc
    special_entr special_xlog1py std std_mean trace xlogy"""
_MAKING = """
    eye fill linspace new_empty new_full new_ones new_zeros ones ones_like zero zeros zeros_like"""
_MOVING = """
    _unsafe_masked_index _unsafe_masked_index_put_accumulate channel_shuffle diag_embed
    embedding_dense_backward index_add index_copy pixel_shuffle pixel_unshuffle
    reflection_pad1d reflection_pad1d_backward reflection_pad2d reflection_pad2d_backward
    replication_pad1d replication_pad2d roll rot90 select_backward slice_backward stack tril
    triu"""
_VIEWS = "_unsafe_view detach transpose"
"""The min cut does not know that these are free, and would save what they read."""

_FOREACH = """
    abs add addcdiv addcmul clamp_max clamp_min copy div exp lerp log maximum minimum mul neg pow
    reciprocal rsqrt sign sqrt sub"""


def _each(function: Callable[..., Any]) -> Callable[..., Any]:
    """The meaning of a foreach op: a list has an item for each call, and the rest is shared."""

    def decomposition(*arguments: Any, **keywords: Any) -> list[torch.Tensor]:
        count = next(len(x) for x in arguments if isinstance(x, list | tuple))
        lists = [x if isinstance(x, list | tuple) else [x] * count for x in arguments]
        return [function(*items, **keywords) for items in zip(*lists, strict=True)]

    return decomposition


def _foreach() -> dict[Any, Callable[..., Any]]:
    functions = {name: getattr(aten, name) for name in _FOREACH.split()} | {
        "addcdiv": lambda x, a, b, value=1: torch.addcdiv(x, a, b, value=value),
        "addcmul": lambda x, a, b, value=1: torch.addcmul(x, a, b, value=value),
        "maximum": torch.clamp_min,
        "minimum": torch.clamp_max,
        "norm": lambda x, ord=2, dtype=None: torch.linalg.vector_norm(x, ord, dtype=dtype),
    }
    table = {}
    for name, function in functions.items():
        packet = getattr(aten, f"_foreach_{name}")
        for overload in packet.overloads():
            packs_scalars = name.startswith("addc") and overload == "Tensor"
            if not overload.endswith("out") and not packs_scalars:
                table[getattr(packet, overload)] = _each(function)
    return table


def _outer_product(left: torch.Tensor, right: torch.Tensor) -> Any:
    """A product with one term in each sum, as in the angles of rotary embeddings."""
    depth = left.shape[-1]
    return left * right if isinstance(depth, int) and depth == 1 else NotImplemented


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    families = _ACTIVATIONS, _NORMS, _LOSSES, _ARITHMETIC, _MAKING, _MOVING, _VIEWS
    table = get_decompositions([getattr(aten, name) for each in families for name in each.split()])
    return {
        **table,
        **_foreach(),
        aten.mm.default: _outer_product,
        aten.bmm.default: _outer_product,
    }
