"""After --acc-to-linalg, stock mlir-opt and mlir-runner give the results of test/Execute."""

import functools
import math
import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from Execute.directives import ENTRIES, Failure
from Execute.test_files import check_results
from Execute.text import commas
from harness import BIN_DIR
from harness.dtypes import from_storage, storage_type, to_storage

from .conftest import run

LLVM = Path("/usr/lib/llvm-22")
LIBRARIES = [LLVM / f"lib/libmlir_{name}.so" for name in ("c_runner_utils", "runner_utils")]
PASSES = [
    "--symbol-dce",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--arith-expand",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


@functools.cache
def lowered(path):
    return run(BIN_DIR / "acc-opt", path, "--acc-to-linalg")


@dataclass(frozen=True)
class Type:
    text: str
    is_unsigned: bool

    @property
    def rank(self):
        return len(re.findall(r"[\d?]x", self.text))

    @property
    def element(self):
        return re.search(r"(index|(bf|f|i)\d+)>?$", self.text)[1]

    @property
    def stored(self):
        """The harness's name for its element."""
        element = self.element.replace("index", "i64")
        return f"u{element[1:]}" if self.is_unsigned else element

    def __str__(self):
        return self.text


def types_in(text):
    found = re.findall(r"(tensor<.*?>|\w+)( {.*?})?", re.sub(r"%\w+:", "", text))
    return [Type(type_, "acc.unsigned" in marks) for type_, marks in found]


def define(name, type_, value):
    """Lines that make an argument."""
    element = type_.element
    stored = to_storage(value, type_.stored)
    literal = str(stored.tolist()).lower() if element == "i1" else f'"0x{stored.tobytes().hex()}"'
    static = f"tensor<{''.join(f'{n}x' for n in stored.shape)}{element}>"
    # LLVM is slow to make a constant with a billion empty rows.
    maker = f"arith.constant dense<{literal}>" if stored.size else "tensor.empty()"
    yield f"{name}_all = {maker} : {static}"
    if type_.text == element:
        yield f"{name} = tensor.extract {name}_all[] : {static}"
    else:
        yield f"{name} = tensor.cast {name}_all : {static} to {type_}"


def show(name, element):
    """Lines that print the bits of a scalar."""
    if element == "index":
        yield f"{name}_wide = arith.index_cast {name} : index to i64"
    elif element.endswith("64"):
        yield f"{name}_wide = arith.bitcast {name} : {element} to i64"
    else:
        bits = f"i{element.lstrip('bfi')}"
        yield f"{name}_bits = arith.bitcast {name} : {element} to {bits}"
        yield f"{name}_wide = arith.extui {name}_bits : {bits} to i64"
    yield f"func.call @printU64({name}_wide) : (i64) -> ()"
    yield "func.call @printNewline() : () -> ()"


def show_result(name, type_):
    """Lines that print its extents, and then its elements."""
    element = type_.element
    if type_.text == element:
        yield from show(name, element)
        return
    axes = range(type_.rank)
    for k in axes:
        yield f"{name}_n{k} = tensor.dim {name}, %c{k} : {type_}"
        yield from show(f"{name}_n{k}", "index")
    yield from (f"scf.for %i{k} = %c0 to {name}_n{k} step %c1 {{" for k in axes)
    yield f"{name}_x = tensor.extract {name}[{commas(f'%i{k}' for k in axes)}] : {type_}"
    yield from show(f"{name}_x", element)
    yield "}" * type_.rank


def read_result(numbers, type_):
    shape = [next(numbers) for _ in range(type_.rank)]
    storage = np.dtype(storage_type(type_.stored))
    bits = np.fromiter(numbers, f"u{storage.itemsize}", math.prod(shape))
    return from_storage(bits.view(storage).reshape(shape), type_.stored)


class Lowered:
    """An entry, with a function for each of its calls."""

    def __init__(self, entry):
        module = lowered(entry.path)
        header = re.search(rf"func\.func @{entry.name}\((.*?)\)(.*?)( attributes .*)? {{\n", module)
        self.arguments, self.results = types_in(header[1]), types_in(header[2])
        self.name = entry.name
        self.module = re.sub(r"func\.func @", "func.func private @", module).rstrip()

    def make_call(self, number, call):
        arguments = [f"%a{number}_{k}" for k in range(len(self.arguments))]
        results = [f"%r{number}_{k}" for k in range(len(self.results))]
        for argument in zip(arguments, self.arguments, call.inputs, strict=True):
            yield from define(*argument)
        yield f"{commas(results)} = func.call @{self.name}({commas(arguments)})"
        yield f"  : ({commas(self.arguments)}) -> ({commas(self.results)})"
        for result in zip(results, self.results, strict=True):
            yield from show_result(*result)

    def run(self, calls):
        lines = [
            "func.func private @printU64(i64)",
            "func.func private @printNewline()",
            "func.func @make_calls() {",
            *(f"%c{k} = arith.constant {k} : index" for k in range(8)),
            *(line for number, call in enumerate(calls) for line in self.make_call(number, call)),
            "return }",
        ]
        source = "\n".join([self.module.removesuffix("}"), *lines, "}"])
        command = [
            LLVM / "bin/mlir-runner",
            "-e=make_calls",
            "--entry-point-result=void",
            *(f"--shared-libs={library}" for library in LIBRARIES),
        ]
        return subprocess.run(
            command,
            input=run(LLVM / "bin/mlir-opt", *PASSES, input=source),
            env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"},
            capture_output=True,
            text=True,
            timeout=20,
            check=False,
        )


def uses_acc(entry):
    """The other functions stay as they are, and so have none of acc's checks."""
    source = entry.path.read_text()
    body = re.search(rf"^func\.func @{entry.name}\(.*?^}}", source, re.MULTILINE | re.DOTALL)[0]
    return "= acc." in source and ("= acc." in body or "call @" in body)


def cases(are_failures):
    found = []
    for entry in ENTRIES:
        calls = [call for call in entry.calls if isinstance(call.expected, Failure) == are_failures]
        if calls and not entry.options and uses_acc(entry):
            found.append(pytest.param(entry, calls, id=str(entry)))
    return found


@pytest.mark.parametrize(("entry", "calls"), cases(are_failures=False))
def test_results(entry, calls):
    program = Lowered(entry)
    done = program.run(calls)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr
    numbers = map(int, done.stdout.split())
    for call in calls:
        check_results([read_result(numbers, type_) for type_ in program.results], call)


@pytest.mark.parametrize(("entry", "calls"), cases(are_failures=True))
def test_failures_abort(entry, calls):
    for call in calls:
        assert Lowered(entry).run([call]).returncode == -signal.SIGABRT, call.text
