"""From a seed to a program."""

from . import control, faults, motifs, producers, sizes
from .builder import Builder
from .ir import Program, Value
from .primitives import UnsuitableError

# Large enough for several default tiles, and small enough for the simulator.
DEFAULT_LIMIT = 40_000
FAULT_SHARE = 0.08
MOTIF_SHARE = 0.35


def generate(seed: int, limit: int = DEFAULT_LIMIT) -> Program:
    """A program in which no array has more than `limit` elements."""
    b = Builder(seed, limit)
    for _ in range(b.pick((0, 1, 2))):
        element = b.element()
        b.share([b.known(sizes.data(b.rng, (), element), element)])
    fields = persist(b, new_fields)

    count = b.pick((1, 2, 2, 3, 3, 4, 5, 7))
    faulty_step = b.rng.randrange(count) if b.chance(FAULT_SHARE) else None
    sabotage = None
    for position in range(count):
        if position == faulty_step:
            sabotage = persist(b, lambda b, xs: faults.plant(b, operands(b, xs)), fields)
        else:
            fields = persist(b, grow, fields)

    choose_results(b, fields)
    if sabotage:
        b.replace_input(*sabotage)
    return b.program


def persist(b: Builder, step, *arguments):
    while True:
        try:
            return b.attempt(step, *arguments)
        except UnsuitableError:
            continue


def new_fields(b: Builder) -> list[Value]:
    return producers.source(b, b.new_shape(sizes.rank(b.rng)))


def operands(b: Builder, latest: list[Value]) -> list[Value]:
    """Mostly the latest arrays, unless folds and slices have left little of them."""
    is_spent = b.contents(latest[0]).size <= 1
    if b.chance(0.25 if is_spent else 0.7):
        return latest if b.chance(0.6) else control.fields_with(b, b.pick(latest))
    if b.chance(0.8):
        return control.fields_with(b, b.pick(b.arrays()))
    return new_fields(b)


def grow(b: Builder, latest: list[Value]) -> list[Value]:
    fields = operands(b, latest)[:4]
    if not b.chance(MOTIF_SHARE):
        return b.attempt(control.choose_step(b), fields)
    motif = b.pick(motifs.MOTIFS)
    made = b.attempt(motif, fields)
    b.program.motifs.append(motif.__name__)
    return made


def choose_results(b: Builder, last: list[Value]):
    """The last arrays and most that nothing uses; the others are left dead."""
    main = b.program.main
    used = set(main.uses())
    main.yields += [x for x in last if x is last[-1] or b.chance(0.85)]
    for value in b.scope:
        is_loose_end = value not in used and value not in [*last, *main.arguments]
        if b.chance(0.85 if is_loose_end else 0.04):
            main.yields.append(value)
    b.rng.shuffle(main.yields)
