"""Random Python programs with views, aliases, updates and state.

Each statement is run on NumPy as it is drawn, and kept only if that succeeds. All elements are
small multiples of 1/4, so results are exact in any order.
"""

import copy
import random
import re
import warnings
from types import SimpleNamespace

import numpy as np

PRELUDE = """
import functools

class Model:
    shift = 1
    def __init__(self): self.scale, self.on, self.w = 2, True, np.arange(6) % 3
    def times(self, v): return v * self.scale + g
    @property
    def twice(self): return 2 * self.shift

def plus(v, by): return v + by + g
def closure():
    n = 1
    def get(): return n
    def put(value):
        nonlocal n
        n = value
    return get, put

model, table, sizes, g, rate = Model(), {"k": 1, "w": np.ones(6, int)}, [1, 2], 1, 0.5
w, plus_one, (get, put) = np.arange(6) % 2, functools.partial(plus, by=1), closure()
"""
CHANGES = [
    *("model.scale = {n}", "model.on = not model.on", "Model.shift = {n}", "model.shift = {n}"),
    *("model.w[{i}] = {n}", "model.w = model.w + 1", "table['k'] = {n}", "table['w'][{i}] += 1"),
    *("table['w'] = np.full(6, {n})", "sizes[0] = {n}", "sizes.append({n})", "g = {n}"),
    *("rate = {n} / 4", "w *= -1", "w[{i}] = {n}", "w = w[::-1]", "put({n})"),
]
NUMBERS = [
    *("model.scale", "model.shift", "model.twice", "table['k']", "sizes[0]", "len(sizes)", "g"),
    *("sum(sizes)", "get()", "int(w[1])", "w.sum()", "(1 if model.on else -1)", "n", "2", "-1"),
]
VECTORS = ["w", "(2 * w)", "model.w", "table['w']", "np.abs(w)", "w[::-1]", "w.astype(np.int8)"]


def bump(v, by):
    v += by


def fori_loop(lower, upper, body, value):
    for i in range(lower, upper):
        value = body(i, value)
    return value


class Plain(SimpleNamespace):
    def __getattr__(self, name):
        return getattr(np, name)


PLAIN = Plain(fori_loop=fori_loop, cond=lambda test, yes, no: yes() if test else no())


def world(xp, source=""):
    scope = {"np": np, "xp": xp, "bump": bump, "__name__": "program"}
    exec(PRELUDE + source, scope)
    return scope


class Program:
    def __init__(self, seed):
        self.random, self.seed = random.Random(seed), seed
        self.sharing = self.random.choice(["none"] * 6 + ["same", "halves", "strided", "overlap"])
        self.scope = world(PLAIN)
        self.scope |= dict(zip(["a", "b", "m", "n"], self.arguments(), strict=True))
        self.names, lines = ["a", "b", "m"], []
        while len(lines) < 4 + seed % 9:
            line = self.statement()
            try:
                with warnings.catch_warnings(action="error"):
                    exec(line + "\nyes()" * line.startswith("def yes"), self.scope)
            except (ValueError, IndexError, TypeError, Warning):
                continue
            lines.append(line)
            if (name := f"v{len(self.names)}") in self.scope:
                self.names.append(name)
        returned = ", ".join(self.random.sample(self.names, 3))
        body = "\n".join([*lines, f"return {returned}"]).replace("\n", "\n    ")
        self.source = f"def f(a, b, m, n):\n    {body}\n"

    def arguments(self, call=0):
        rng = np.random.default_rng([self.seed, call])
        line, m = rng.integers(-3, 4, 12), rng.integers(-8, 9, (4, 6)) / 4
        a, b = {
            "none": (line[:6].copy(), line[6:].copy()),
            "same": (line[:6],) * 2,
            "halves": (line[:6], line[6:]),
            "strided": (line[::2], line[::-2]),
            "overlap": (line[:6], line[3:9]),
        }[self.sharing]
        return a, b, np.asfortranarray(m) if self.sharing == "strided" else m, 2

    def change(self):
        n, i = self.random.randint(-2, 3), self.random.randrange(6)
        return self.random.choice(CHANGES).format(n=n, i=i)

    def key(self, array, is_basic):
        def item():
            start, stop = self.random.choices(["", "", "1", "-1", "2", "n", "-n", "9"], k=2)
            step = self.random.choice(["", "", "", ":2", ":-1"])
            options = [f"{start}:{stop}{step}"] * 3 + [":", "0", "-1", "n"]
            return self.random.choice(options + ([] if is_basic else ["[1, 0]", "[0]"]))

        items = [item() for _ in array.shape[: self.random.randint(1, 2)]]
        if self.random.random() < 0.2:
            items.insert(self.random.randint(0, len(items)), self.random.choice(["None", "..."]))
        return ", ".join(items) or "..."

    def operand(self):
        x = self.random.choice(self.names)
        options = [x, x, f"{x}[{self.key(self.scope[x], True)}]", f"{x}.sum()"]
        return self.random.choice([*options, *map(self.random.choice, [NUMBERS, NUMBERS, VECTORS])])

    def update(self, x):
        array, y = self.scope[x], self.operand()
        if not array.ndim:
            return f"{x} += {y}"
        basic, any_key = self.key(array, True), self.key(array, False)
        return self.random.choice(
            [
                *(f"{x} += {y}", f"{x} -= {y}", f"bump({x}, {y})", f"{x}[{basic}] += {y}"),
                *(f"{x}[{any_key}] = {y}", f"{x}[{any_key}] -= {y}", f"{x}[{x} > 0] = g"),
                *(f"{x}[{x} < 1] += 1", f"xp.minimum({x}, {y}, out={x})", f"{x}.fill(n)"),
                *(f"np.negative({y}, out={x}[{basic}])", f"{x}[...] = {y}"),
                f"xp.cumsum({x}[::-1], 0, out={x})",
            ]
        )

    def statement(self):
        x, new = self.random.choice(self.names), f"v{len(self.names)}"
        array, y, draw = self.scope[x], self.operand(), self.random.random()
        if draw < 0.35:
            return self.update(x)
        if draw < 0.5:
            # An assignment would make the name local to the nested function.
            body = re.sub(r"^(\w+) (.=)", r"\1[...] \2", self.update(x))
            test = self.random.choice(["a[0]", "b[1]", "n", "g"])
            counted = "xp.fori_loop(0, n, turn"
            return self.random.choice(
                [
                    f"def yes():\n    {body}\nxp.cond({test} > 0, yes, lambda: None)",
                    f"def turn(i, s):\n    {body}\n    return s + 1\n{counted}, 0)",
                    f"def turn(i, c):\n    c[i] += {y}\n    return c\n{new} = {counted}, {x})",
                ]
            )
        return f"{new} = " + self.random.choice(
            [
                *[f"{x}[{self.key(array, True)}]"] * 4,
                *(x, f"{x}.T", f"{x}.reshape(-1)", f"{x}.ravel()", f"{x}.reshape(2, -1)"),
                *(f"xp.flip({x})", f"xp.asarray({x})", f"xp.expand_dims({x}, 0)", f"{x}.copy()"),
                *(f"{x}.flatten()", f"{x}.astype({x}.dtype)", f"{x}[{self.key(array, False)}]"),
                *(f"{x} + {y}", f"{x} * rate", f"model.times({x})", f"plus_one({x})"),
                *(
                    f"xp.zeros_like({x})",
                    f"xp.concatenate([{x}, {x}])",
                    f"{x}.sum({0 if array.ndim else None})",
                ),
            ]
        )


def compare(seed, xp, jit):
    """Gives the refusal's message, or None if plain and jitted calls agree."""
    program = Program(seed)
    plain, traced = world(PLAIN, program.source), world(xp, program.source)
    compiled = jit(traced["f"])
    for call in range(4):
        expected_arguments, arguments = program.arguments(call), program.arguments(call)
        expected, before = plain["f"](*expected_arguments), copy.deepcopy(arguments)
        try:
            results = compiled(*arguments)
        except (TypeError, ValueError) as error:
            np.testing.assert_equal(arguments, before)
            return str(error)
        pairs = zip([*results, *arguments], [*expected, *expected_arguments], strict=True)
        for found, wanted in pairs:
            message = f"seed {seed}, call {call}\n{program.source}"
            np.testing.assert_array_equal(np.asarray(found), wanted, message, strict=True)
        assert "traced on each call" not in compiled.explain(*arguments), program.source
        for change in [program.change() for _ in range(call * 2)]:
            exec(change, plain)
            exec(change, traced)
    return None
