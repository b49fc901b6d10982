"""How the tools read a program's text, and what acc-opt does to its output file."""

import re
import subprocess

import pytest

from harness import BIN_DIR

MAIN = "func.func @main() { return }\n"
TOOLS = {"acc-opt": [], "acc-run": ["--target=cpu"], "acc-export": ["-o", "out.o"]}


def call(directory, name, source, *arguments):
    (directory / "in.mlir").write_text(source)
    command = [BIN_DIR / name, "in.mlir", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=60)


def annotated(attribute):
    return f"module attributes {{test.x = {attribute}}} {{ {MAIN} }}"


def chain(n, sigil, first, link, use):
    links = (f"{sigil}a{i + 1} = {link.replace('@', f'{sigil}a{i}')}\n" for i in range(n))
    return f"{sigil}a0 = {first}\n{''.join(links)}{use.replace('$', f'{sigil}a{n}')}"


LOCATED = "func.func @main() { return loc($) }"
HERE = 'loc("f":1:1)'
# Each makes a program that is about this deep.
DEEP = {
    "minuses": lambda n: annotated(f"affine_map<(d) -> ({'-' * n}d)>"),
    "terms": lambda n: annotated(f"affine_map<(d)[s] -> (d{' mod s + d' * (n // 2)})>"),
    "callsites": lambda n: chain(n // 2, "#", HERE, 'loc(callsite("g" at @))', LOCATED),
    "arrays": lambda n: chain(n, "#", "1", "[@]", annotated("$")),
    "types": lambda n: chain(n, "!", "i1", "() ->\n (@)", annotated("$")),
    "doubling": lambda n: chain(n // 200, "#", HERE, "loc(callsite(@ at @))", LOCATED),
    "brackets": lambda n: annotated(
        "[affine_set<(d) : (d >= 0, d <= 9)>, " * (n // 9) + "0" + "]" * (n // 9)
    ),
}


@pytest.mark.parametrize("kind", DEEP)
@pytest.mark.parametrize("name", TOOLS)
def test_depth_is_limited(tmp_path, name, kind):
    done = call(tmp_path, name, DEEP[kind](2000), *TOOLS[name])
    assert done.returncode == 0, done.stderr
    done = call(tmp_path, name, DEEP[kind](200_000), *TOOLS[name])
    assert done.returncode == 1
    assert re.match(r".*in\.mlir:\d+:\d+: error: .* than the limit", done.stderr), done.stderr


def test_long_is_not_deep(tmp_path):
    source = annotated(f"dense<[{', '.join(['-1.0e-5'] * 10_000)}]> : tensor<10000xf32>")
    assert call(tmp_path, "acc-opt", source).returncode == 0


def test_opt_takes_a_byte_order_mark(tmp_path):
    assert "@main" in call(tmp_path, "acc-opt", "\ufeff" + MAIN).stdout


def test_opt_loses_no_file(tmp_path):
    assert "overwrite the input" in call(tmp_path, "acc-opt", MAIN, "-o", "./in.mlir").stderr
    assert (tmp_path / "in.mlir").read_text() == MAIN
    assert call(tmp_path, "acc-opt", MAIN, "-o", "out.mlir").returncode == 0
    assert call(tmp_path, "acc-opt", "nonsense", "-o", "out.mlir").returncode == 1
    assert "@main" in (tmp_path / "out.mlir").read_text()
