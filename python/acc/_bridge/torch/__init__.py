"""Calls on PyTorch's tensors: eager ones, their autograd, and those that PyTorch traces."""
