"""acc in PyTorch. Importing this registers the back end for `torch.compile`."""

from .backend import explain

__all__ = ["explain"]
