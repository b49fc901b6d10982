"""The models, with random weights, at their published sizes or small enough for a test."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers


class Task(NamedTuple):
    model: torch.nn.Module
    batch: dict[str, torch.Tensor]
    """The model's keyword arguments, with which it returns its `loss` and `logits`."""


def _language(model: Any, small: bool) -> Task:
    model.loss_type = "ForCausalLM"  # GPT-2 would log that it has none, which breaks the graph.
    tokens = torch.randint(model.config.vocab_size, (2, 12) if small else (8, 512))
    return Task(model, {"input_ids": tokens, "labels": tokens})


def distilgpt2(small: bool) -> Task:
    sizes = {"n_layer": 2, "n_embd": 32, "n_head": 2, "vocab_size": 99} if small else {"n_layer": 6}
    tokens = {"bos_token_id": 0, "eos_token_id": 0}
    config = transformers.GPT2Config(**sizes, **tokens, use_cache=False)
    return _language(transformers.GPT2LMHeadModel(config), small)


def llama(small: bool) -> Task:
    width = 32 if small else 768
    config = transformers.LlamaConfig(
        vocab_size=99 if small else 32000,
        hidden_size=width,
        intermediate_size=3 * width,
        num_hidden_layers=2 if small else 6,
        num_attention_heads=4 if small else 12,
        num_key_value_heads=2 if small else 4,
        use_cache=False,
    )
    return _language(transformers.LlamaForCausalLM(config), small)


def resnet18(small: bool) -> Task:
    widths = [8, 16] if small else [64, 128, 256, 512]
    config = transformers.ResNetConfig(
        layer_type="basic",
        embedding_size=widths[0],
        hidden_sizes=widths,
        depths=[1 if small else 2] * len(widths),
        num_labels=10 if small else 1000,
    )
    images = torch.randn((4, 3, 32, 32) if small else (64, 3, 224, 224))
    batch = {"pixel_values": images, "labels": torch.randint(config.num_labels, images.shape[:1])}
    return Task(transformers.ResNetForImageClassification(config), batch)


TASKS: dict[str, Callable[[bool], Task]] = {f.__name__: f for f in (distilgpt2, llama, resnet18)}
