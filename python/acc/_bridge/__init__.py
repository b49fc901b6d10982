"""Taking part in the differentiation, batching and compilation of PyTorch and JAX.

Both see a call as a `Computation`: a trace, as a pure function of its flat inputs. Its derivatives
and batches are jitted functions that replay the trace, so a call of one is a computation in turn,
and the transforms compose to any depth. The packages `torch` and `jax` in here are imported by the
first call on such an array.
"""
