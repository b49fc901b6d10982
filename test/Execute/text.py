"""Pieces of MLIR text for generated programs."""


def tensor(element, rank=1):
    return f"tensor<{'?x' * rank}{element}>"


def tensors(elements, rank=1):
    return [tensor(element, rank) for element in elements]


def named(prefix, types):
    """Names the types %prefix0, %prefix1, ..."""
    return {f"%{prefix}{k}": type_ for k, type_ in enumerate(types)}


def commas(items):
    return ", ".join(map(str, items))


def typed(values):
    """`%a, %b : A, B`, from a map of names to types."""
    return f"{commas(values)} : {commas(values.values())}"


def parameters(values):
    return f"({commas(f'{name}: {type_}' for name, type_ in values.items())})"


def function(arguments, results, *lines):
    """@main, given maps from the names of its arguments and results to their types."""
    header = f"func.func @main{parameters(arguments)} -> ({commas(results.values())}) {{"
    return "\n".join([header, *lines, f"return {typed(results)}", "}\n"])


def operation(results, head, operands, tail=""):
    """`%results = head : operand types -> result types tail`"""
    types = f"{commas(operands.values())} -> {commas(results.values())}"
    return f"{commas(results)} = {head} : {types} {tail}"
