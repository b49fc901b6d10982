"""The program that the tests of `acc.permute` share."""

from .text import commas, function, named, operation, tensor, tensors, typed

TARGET = """target (%i: index) {
  %zero = arith.constant 0 : index
  %key = acc.index %keys[%i] : tensor<?xindex>
  %keep = arith.cmpi sge, %key, %zero : index
  acc.yield %keep, %key : i1, index
}"""


def scatter_source(elements, combiner=None):
    """Takes the keys, then the values and the defaults. A negative key drops its value."""
    values, defaults, results = (named(prefix, tensors(elements)) for prefix in "xds")
    head = f"acc.permute {commas(values)} into({typed(defaults)})"
    regions = f"{TARGET} combine {combiner}" if combiner else TARGET
    arguments = {"%keys": tensor("index")} | values | defaults
    return function(arguments, results, operation(results, head, values, regions))
