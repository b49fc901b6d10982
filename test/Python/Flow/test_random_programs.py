"""Random nests of loops and branches, which alias and update arrays, agree with NumPy or raise.

`ACC_FLOW_PROGRAMS` sets how many are drawn.
"""

import os
import random

import numpy as np

import acc

from .agreement import assert_same
from .test_sources import load

COUNT = int(os.environ.get("ACC_FLOW_PROGRAMS", "12"))

CHOICES = {
    "A": ["x", "y", "z"],
    "S": ["s", "t"],
    "I": ["k % 6", "-1", "2", "i % 6"],
    "E": ["{S}", "{A}[{I}]", "{A}.sum() / 8", "0.5", "min({S}, {A}[{I}])", "float(i)"],
    "C": ["{E} > {E}", "i % 2", "k < n", "{E} > 0 and k != 1", "not 0 < {E} < 2 or n == 3"],
    "R": ["range(n)", "range(5)", "range(i % 6, -1, -2)", "range(len(x))", "range(2)", "range(10)"],
}
SIMPLE = [
    *("{S} = {E}", "{S} += {E}", "k += 1", "{S} = {E} if {C} else {E}", "log.append({A} * 1)"),
    *("{A}[{I}] = {E}", "{A} *= 0.5", "{A}[1:] = {A}[:-1] + {E}", "{A} = {A} / 2 + {E}") * 2,
    *("{A} = {A}.copy()", "{A} = {A}", "{A} = {A}[::-1]", "x, y = y, x", "x, y, z = y, z, x"),
]
RETURN = "return x, y, z, s, t, k, np.array(log)"


def fill(rng, template):
    while (start := template.find("{")) >= 0:
        template = (
            template[:start] + rng.choice(CHOICES[template[start + 1]]) + template[start + 3 :]
        )
    return template


def block(rng, depth, in_loop):
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(["simple"] * 3 + ["if", "for", "for", "while", "jump"] * (depth < 3))
        if kind == "simple":
            yield fill(rng, rng.choice(SIMPLE))
        elif kind == "jump":
            yield fill(rng, "if {C}: ") + rng.choice([RETURN] + ["break", "continue"] * 2 * in_loop)
        else:
            heads = {"if": "if {C}:", "for": "for i in {R}:", "while": "while k < 9 and ({C}):"}
            yield fill(rng, heads[kind])
            yield from ["    k += 1"] * (kind == "while")
            yield from (f"    {line}" for line in block(rng, depth + 1, in_loop or kind != "if"))
            if rng.random() < 0.3:
                yield "else:"
                yield from (f"    {line}" for line in block(rng, depth + 1, in_loop))


def draw(seed):
    rng = random.Random(seed)
    start = "z, s, t, k, i, log = x * y, x[0], y[1], 0, 1, [x * 1]"
    body = [start, *block(rng, 0, False), *block(rng, 0, False), RETURN]
    return "import numpy as np\ndef f(x, y, n):\n" + "".join(f"    {line}\n" for line in body)


def test_random_programs(tmp_path):
    agreed = 0
    for seed in range(COUNT):
        f = load(tmp_path / f"program{seed}.py", source := draw(seed)).f
        compiled = acc.jit(f, target="cpu")
        for n in 3, 0:
            ours, theirs = (np.random.default_rng(seed + n).normal(size=(2, 6)) for _ in range(2))
            try:
                found = compiled(*ours, n)
            except (acc.TraceError, ValueError) as error:
                assert isinstance(error, acc.TraceError) or "no turn" in str(error), source  # noqa: PT017
                continue
            try:
                assert_same((found, ours), (f(*theirs, n), theirs))
            except AssertionError as error:
                error.add_note(source)
                raise
            agreed += 1
    assert agreed >= COUNT
