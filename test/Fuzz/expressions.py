"""Random scalar code that cannot fail.

`terms` are the scalars at hand. Whatever divides or reads an array is guarded,
often by a lazy `scf.if` whose other side would fail if it were hoisted.
"""

from . import sizes
from .builder import Builder
from .ir import FLOATS, INTEGERS, PRECISIONS, WIDTHS, Type, Value, elements_of, types_of
from .primitives import DIVISIONS

INTEGER_BINARY = ("addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui")
FLOAT_BINARY = ("addf", "subf", "mulf", "minimumf", "maximumf", "minnumf", "maxnumf")
INTEGER_UNARY = ("math.absi", "math.ctpop", "math.ctlz", "math.cttz", "acc.signum")
FLOAT_UNARY = ("arith.negf", "math.absf", "acc.signum")
ROUNDINGS = ("math.floor", "math.ceil", "math.trunc", "math.round", "math.roundeven")
SHIFTS = ("arith.shli", "arith.shrsi", "arith.shrui", "acc.rotl", "acc.rotr")
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = ("oeq", "one", "olt", "ole", "ogt", "oge", "une", "ult", "uge")


def convert(b: Builder, x: Value, element: str) -> Value:
    """Some conversion that keeps floats exact and loses little else."""
    source = x.element
    if source == element:
        return x
    if element == "i1":
        if source in FLOATS:
            return b.compare("ogt", x, 0)
        return b.compare("ne", b.op("arith.andi", x, 1), 0)
    if source in FLOATS:
        return convert_float(b, x, element)
    if element in FLOATS:
        if source == "index":
            x = convert(b, x, "i64")
        if source == "i1":
            return b.op("arith.uitofp", x, to=element)
        if b.chance(0.2):
            return b.op("arith.uitofp", b.op("arith.andi", x, 7), to=element)
        return b.op("arith.sitofp", b.op("arith.remsi", x, b.pick((3, 7, 11))), to=element)
    if "index" in (source, element):
        is_signed = source != "i1" and b.chance(0.7)
        return b.op("arith.index_cast" if is_signed else "arith.index_castui", x, to=element)
    if WIDTHS[source] > WIDTHS[element]:
        return b.op("arith.trunci", x, to=element)
    return b.op(b.pick(("arith.extsi", "arith.extui")), x, to=element)


def convert_float(b: Builder, x: Value, element: str) -> Value:
    if element == "index":
        return convert(b, convert(b, x, "i64"), element)
    if element not in FLOATS:
        return b.op(b.pick({"arith.fptosi": 5, "arith.fptoui": 1}), x, to=element)
    if {x.element, element} == {"f16", "bf16"}:
        x = b.op("arith.extf", x, to="f32")
    if PRECISIONS[x.element] < PRECISIONS[element]:
        return b.op("arith.extf", x, to=element)
    return b.op("arith.truncf", b.op("arith.remf", x, 16), to=element)


def join(b: Builder, x: Value, y: Value) -> Value:
    """Combines two scalars so that a change in either shows."""
    if x.element in FLOATS:
        return b.op(b.pick(("arith.addf", "arith.subf")), x, y)
    if x.element == "i1":
        return b.op("arith.xori", x, y)
    if b.chance(0.6):
        x = b.op("arith.muli", x, b.pick((3, 5, -7, 31)))
    return b.op(b.pick(("arith.addi", "arith.addi", "arith.subi", "arith.xori")), x, y)


def mix(b: Builder, terms: list[Value], element: str) -> Value:
    """A scalar that depends on every term."""
    if not terms:
        return expression(b, [], element, 1)
    result = convert(b, terms[0], element)
    for term in terms[1:]:
        result = join(b, result, convert(b, term, element))
    return result


def compute(b: Builder, terms: list[Value], elements: list[str]) -> list[Value]:
    """The results of a body. Now and then one of them ignores some of the terms."""
    results = []
    for element in elements:
        result = mix(b, [x for x in terms if b.chance(0.9)], element)
        if b.chance(0.5) or result in terms:
            noise = expression(b, [*terms, *results, result], element, b.pick((1, 1, 2)))
            result = join(b, result, noise) if b.chance(0.8) else noise
        results.append(result)
    return results


def expression(b: Builder, terms: list[Value], element: str, depth: int) -> Value:
    if depth <= 0:
        return leaf(b, terms, element)
    forms = {arithmetic: 8, choice: 2, lazy_choice: 2, counted_loop: 1, open_loop: 1, call: 1}
    if element in INTEGERS:
        forms[division] = 3
    if b.arrays():
        forms[gather] = 2
    return b.pick(forms)(b, terms, element, depth - 1)


def leaf(b: Builder, terms: list[Value], element: str) -> Value:
    if terms and b.chance(0.65):
        return convert(b, b.pick(terms), element)
    if b.scalars() and b.chance(0.6):
        return convert(b, b.pick(b.scalars()), element)
    arrays = [array for array in b.arrays() if array.rank]
    if arrays and b.chance(0.2):
        array = b.pick(arrays)
        return convert(b, b.dim(array, b.rng.randrange(array.rank)), element)
    return b.constant(sizes.data(b.rng, (), element), element)


def condition(b: Builder, terms: list[Value], depth: int = 0) -> Value:
    element = b.pick(terms).element if terms else b.element()
    x = expression(b, terms, element, depth)
    if element == "i1":
        return x
    if element in FLOATS:
        return b.compare(b.pick(FLOAT_PREDICATES), x, b.pick((-1, 0, 1)))
    if b.chance(0.6):
        return b.compare(b.pick(("eq", "ne")), b.op("arith.remui", x, b.pick((2, 3, 5))), 0)
    return b.compare(b.pick(INTEGER_PREDICATES), x, leaf(b, [], element))


def arithmetic(b: Builder, terms, element: str, depth: int) -> Value:
    def operand():
        return expression(b, terms, element, depth)

    if element == "i1":
        name = b.pick(("arith.andi", "arith.ori", "arith.xori"))
        return b.op(name, operand(), condition(b, terms, depth))
    if element in FLOATS:
        return float_arithmetic(b, operand)
    roll = b.rng.random()
    if roll < 0.15:
        return b.op(b.pick(INTEGER_UNARY), operand())
    if roll < 0.35:
        return b.op(b.pick(SHIFTS), operand(), b.op("arith.andi", operand(), b.pick((7, 127, -1))))
    return b.op("arith." + b.pick(INTEGER_BINARY), operand(), operand())


def float_arithmetic(b: Builder, operand) -> Value:
    x = operand()
    match b.pick({"binary": 6, "unary": 2, "round": 2, "fma": 1, "sqrt": 1, "exp": 2}):
        case "binary":
            return b.op("arith." + b.pick(FLOAT_BINARY), x, operand())
        case "unary":
            return b.op(b.pick(FLOAT_UNARY), x)
        case "round":
            return b.op(b.pick(ROUNDINGS), b.op("arith.divf", x, b.pick((2, -2, 4))))
        case "fma":
            return b.op("math.fma", x, operand(), operand())
        case "sqrt":
            return b.op("math.sqrt", b.op("arith.mulf", x, x))
    return rounded_exp(b, x)


def rounded_exp(b: Builder, x: Value) -> Value:
    """No power of e up to the third is near a tie, so any accuracy rounds the same."""
    exponent = b.op("arith.minimumf", b.op("math.floor", x), 3)
    return b.op("math.roundeven", b.op("math.exp", exponent))


def choice(b: Builder, terms, element: str, depth: int) -> Value:
    sides = [expression(b, terms, element, depth) for _ in range(2)]
    return b.op("arith.select", condition(b, terms), *sides)


def lazy_choice(b: Builder, terms, element: str, depth: int) -> Value:
    def side():
        return [expression(b, terms, element, depth)]

    return b.if_(condition(b, terms), side, side)[0]


def division(b: Builder, terms, element: str, depth: int) -> Value:
    name = b.pick(DIVISIONS)
    x, y = expression(b, terms, element, depth), leaf(b, terms, element)
    if b.chance(0.3):
        return b.op(name, x, b.op("arith.ori", y, 1) if b.chance(0.5) else b.pick((-1, 3, -4, 10)))
    y = b.op("arith.remsi", y, 4)
    return b.if_(b.compare("ne", y, 0), lambda: [b.op(name, x, y)], lambda: [x])[0]


def wrapped(b: Builder, x: Value, extent: Value | int) -> Value:
    """An index below `extent`, which must not be 0."""
    return b.op(b.pick(("acc.mod", "arith.remui")), convert(b, x, "index"), extent)


def product(b: Builder, factors: list[Value]) -> Value:
    result = factors[0] if factors else b.constant(1, "index")
    for factor in factors[1:]:
        result = b.op("arith.muli", result, factor)
    return result


def read(b: Builder, array: Value, index: list[Value]) -> Value:
    name = b.pick({"acc.index": 4, "tensor.extract": 1})
    return b.emit(name, [array, *index], [Type(array.element)])[0]


def gather(b: Builder, terms, element: str, _depth: int, array: Value | None = None) -> Value:
    """Reads some element of an array, if there is one to read."""
    array = array or b.pick(b.arrays())
    if array.rank == 0:
        return convert(b, read(b, array, []), element)
    dims = b.dims(array)
    size, position = product(b, dims), leaf(b, terms, "index")
    is_linear = b.chance(0.4)

    def inside():
        if is_linear:
            return b.emit("acc.linear_index", [array, position], [Type(array.element)])
        rest = [leaf(b, terms, "index") for _ in dims[1:]]
        index = [wrapped(b, x, n) for x, n in zip([position, *rest], dims, strict=True)]
        return [read(b, array, index)]

    guard = b.compare("ult", position, size) if is_linear else b.compare("sgt", size, 0)
    (result,) = b.if_(guard, inside, lambda: [b.constant(1, array.element)])
    return convert(b, result, element)


def counted_loop(b: Builder, terms, element: str, depth: int) -> Value:
    """Up to three trips. The body may divide by the count, which is 0 if it never runs."""
    trips = b.op("arith.andi", leaf(b, terms, "index"), 3)

    def body(counter, carried):
        step = expression(b, [*terms, counter, carried], element, depth)
        if b.chance(0.4):
            share = b.op(b.pick(DIVISIONS), leaf(b, terms, "index"), trips)
            step = join(b, step, convert(b, share, element))
        return [join(b, carried, step)]

    initial = leaf(b, terms, element)
    bounds = [b.constant(0, "index"), trips, b.constant(b.pick((1, 1, 2)), "index")]
    regions = [b.body(["index", element], body)]
    return b.emit(
        "scf.for", [initial], [initial.type], clauses={"bounds": bounds}, regions=regions
    )[0]


def open_loop(b: Builder, terms, element: str, depth: int) -> Value:
    """Runs once for each bit of a small number, so neighbouring elements diverge."""

    def before(fuel, carried):
        return [b.compare("ne", fuel, 0), fuel, carried]

    def after(fuel, carried):
        step = expression(b, [*terms, fuel], element, depth)
        return [b.op("arith.shrui", fuel, 1), join(b, carried, step)]

    initial = [b.op("arith.andi", leaf(b, terms, "i32"), 15), leaf(b, terms, element)]
    regions = [b.body(elements_of(initial), part) for part in (before, after)]
    return b.emit("scf.while", initial, types_of(initial), regions=regions)[1]


def call(b: Builder, terms, element: str, depth: int) -> Value:
    arguments = [leaf(b, terms, element), *terms[:2]]

    def body(first, *rest):
        return [join(b, first, expression(b, [first, *rest], element, depth + 1))]

    callee = b.function(elements_of(arguments), body)
    return b.emit("func.call", arguments, [Type(element)], callee=callee)[0]


def costly(b: Builder, x: Value) -> Value:
    """A function of `x` that is not worth computing twice."""
    if x.element in FLOATS:
        return join(b, rounded_exp(b, x), rounded_exp(b, b.op("arith.negf", x)))
    y = convert(b, x, "i64")
    for _ in range(b.rng.randint(2, 5)):
        divisor = b.op("arith.ori", b.op("arith.andi", y, 255), 1)
        y = join(b, y, b.op("arith.divui", b.op("arith.muli", y, 0x9E3779B1), divisor))
    return convert(b, y, x.element)
