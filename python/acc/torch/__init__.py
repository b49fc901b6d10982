"""acc in PyTorch: jitted functions on tensors, and a back end for `torch.compile`."""
