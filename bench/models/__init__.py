"""Whole PyTorch models, trained through the back end for `torch.compile` and through its peers."""
