"""Programs of a few ops each, drawn from a seed, as a user of NumPy might first write them."""

import random

from .draft import Draft
from .kinds import KINDS
from .program import Program

COUNT = 90


def _draw_one(size: int, seed: int, kind: str, index: int) -> Program:
    """A kind goes through all of its forms before it repeats one."""
    forms = random.Random(f"{seed}/{kind}").sample(KINDS[kind], len(KINDS[kind]))
    form = forms[index % len(forms)]
    draft = Draft(random.Random(f"{seed}/{kind}/{index}"), size)
    results = form(draft)
    name = f"{kind}/{index}-{form.__name__.replace('_', '-')}"
    return Program(name, seed, draft.source(results), tuple(draft.inputs), draft.slack)


def draw(size: int, seed: int = 0, count: int = COUNT) -> list[Program]:
    """Each one's largest array has about `size` bytes. A greater count only adds programs."""
    return [
        _draw_one(size, seed, kind, index)
        for first, kind in enumerate(KINDS)
        for index in range(len(range(first, count, len(KINDS))))
    ]
