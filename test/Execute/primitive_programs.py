"""Programs that apply many scalar primitives at once, since compiling is the costly part."""

import numpy as np

from harness import NUMPY_TYPES

from .primitives import WIDTHS
from .text import commas, function, named, operation, parameters, tensor, tensors, typed


def constant(value, element):
    if element == "i1":
        return f"arith.constant {str(value).lower()}"
    if element in WIDTHS:
        return f"arith.constant {value} : {element}"
    stored = np.array(value, NUMPY_TYPES[element])
    bits = stored.view(f"u{stored.itemsize}").item() >> (16 if element == "bf16" else 0)
    return f"arith.constant {bits:#x} : {element}"


def evaluate(primitives, prefix):
    """The lines that apply the primitives, and their results."""
    results = named(prefix, [primitive.result for primitive in primitives])
    lines = [f"{name} = {p.spelling}" for name, p in zip(results, primitives, strict=True)]
    return lines, results


def map_source(element, primitives, lines, values):
    """A map over the arrays of operands, and over the position of each pair."""
    operands = {"%as": tensor(element), "%bs": tensor(element), "%ds": tensor(element)}
    operands["%positions"] = tensor("i32")
    scalars = {"%a": element, "%b": element, "%d": element, "%position": "i32"}
    results = named("r", tensors(primitive.result for primitive in primitives))
    region = "\n".join([parameters(scalars), "{", *lines, f"acc.yield {typed(values)}", "}"])
    head = f"acc.map {commas(operands)}"
    return function(operands, results, operation(results, head, operands, region))


def constant_source(element, primitives, pairs, names):
    """Applies the primitives to each pair, with the named operands as constants."""
    lines, picked = [], {}
    for k, (a, b) in enumerate(pairs):
        step, values = evaluate(primitives, f"v{k}_")
        for name in names:
            value = {"%a": a, "%b": b, "%d": b or 1}[name]
            lines.append(f"{name}{k} = {constant(value, element)}")
            step = [line.replace(name, f"{name}{k}") for line in step]
        lines += [*step, f"%k{k} = arith.constant {k} : i32"]
        lines.append(f"%here{k} = arith.cmpi eq, %position, %k{k} : i32")
        earlier, picked = picked or values, named(f"p{k}_", values.values())
        for (name, type_), new, old in zip(picked.items(), values, earlier, strict=True):
            lines.append(f"{name} = arith.select %here{k}, {new}, {old} : {type_}")
    return map_source(element, primitives, lines, picked)
