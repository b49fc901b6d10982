"""The back end for `torch.compile(model, backend="acc")`.

AOTAutograd gives us functional graphs of ATen ops, in which `decompositions` has broken up the
larger ones, `convolutions` has chosen the order of images in memory and `products` has padded
matrices. `roles` says which nodes we compile, and `partitioning` groups those between the ops that
stay in PyTorch. `casts` gathers the groups that are only a cast. `replay` traces each other one by
the rules in `ops`, and `running` puts the compiled programs and the remaining ops together.
"""

import torch._dynamo

from .compiler import compile_graph
from .explanation import explain

__all__ = ["compile_graph", "explain"]

# An installed package has an entry point, and PyTorch refuses a second registration.
if "acc" not in torch._dynamo.list_backends():
    torch._dynamo.register_backend(compile_graph, name="acc")
