"""NVIDIA's assembler accepts the PTX of the test programs and the examples."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BIN_DIR, REPOSITORY, Program, Target, compile_ptx

from .combiners import argmax, float_operators, integer_operators
from .directives import ENTRIES
from .primitive_programs import evaluate, map_source
from .primitives import table
from .scatter import scatter_source

PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path=f"{os.environ.get('CUDA_HOME')}/bin")
ELEMENTS = ("i8", "i64", "f16", "bf16", "f64")


def programs():
    """Groups of (source, entry). Generated ones cover what depends on the chip."""
    for path in sorted(Path(__file__).parent.glob("*.mlir")):
        entries = [entry.name for entry in ENTRIES if entry.path == path and not entry.options]
        yield pytest.param([(path.read_text(), name) for name in entries], id=path.stem)
    examples = sorted((REPOSITORY / "examples").rglob("*.mlir"))
    # The host compiler's example is in linalg, which that host converts.
    sources = [path.read_text() for path in examples if path.parent.name != "mlir_host"]
    yield pytest.param([(source, "main") for source in sources], id="examples")
    for element in ELEMENTS:
        primitives = table(element)
        sources = [map_source(element, primitives, *evaluate(primitives, "v"))]
        operators = (integer_operators if element[0] == "i" else float_operators)(element)
        sources += [
            scatter_source(operator.elements, operator.region)
            for operator in operators
            if operator.name.startswith(("add", "max"))
        ]
        yield pytest.param([(source, "main") for source in sources], id=element)
    locked = argmax("i64", "i64")
    yield pytest.param([(scatter_source(locked.elements, locked.region), "main")], id="tuples")


def on_chips():
    """sm_80 differs from the others in its types and its atomics."""
    for each in programs():
        for chip in ("sm_75", "sm_80", "sm_90"):
            if chip != "sm_80" or each.id in (*ELEMENTS, "tuples", "linalg"):
                yield pytest.param(chip, *each.values, id=f"{each.id}-{chip}")


def assemble(directory, chip, ptx):
    (directory / "kernel.ptx").write_text(ptx)
    command = [PTXAS, f"--gpu-name={chip}", "--opt-level=0", "kernel.ptx"]
    run = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr


@pytest.mark.heavy
@pytest.mark.skipif(not PTXAS, reason="no ptxas")
@pytest.mark.parametrize(("chip", "group"), list(on_chips()))
def test_assembles(tmp_path, chip, group):
    modules = {ptx for source, entry in group for ptx in compile_ptx(source, chip, entry=entry)}
    assert modules
    for ptx in modules:
        assemble(tmp_path, chip, ptx)


# Each kernel has shared memory, and the table and the subroutine that reduce a large angle.
WAVES = """
func.func @main(%xs: tensor<?xf64>, %ys: tensor<?x?xf64>) -> (tensor<?xf64>, tensor<?x?xf64>) {
  %sines = math.sin %xs : tensor<?xf64>
  %sums = acc.scan left %sines : tensor<?xf64> -> tensor<?xf64> (%a: f64, %b: f64) {
    %sum = arith.addf %a, %b : f64
    acc.yield %sum : f64
  }
  %cosines = math.cos %ys : tensor<?x?xf64>
  %turned = acc.transpose %cosines [1, 0] : tensor<?x?xf64> -> tensor<?x?xf64>
  return %sums, %turned : tensor<?xf64>, tensor<?x?xf64>
}
"""


def kernels_in(ptx):
    return re.findall(r"\.entry (\w+)", ptx)


@pytest.mark.skipif(not PTXAS, reason="no ptxas")
@pytest.mark.parametrize("chip", ["sm_75", "sm_90"])
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_all_kernels_make_one_module(tmp_path, chip, element):
    source = WAVES.replace("f64", element)
    program = Program(None, source, chip=chip)
    assert sum(".shared" in ptx and "i2opi" in ptx for ptx in program.ptx) > 1
    command = [BIN_DIR / "acc-run", "-", "--emit=ptx", f"--chip={chip}"]
    printed = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    for ptx in (program.joined_ptx, printed.stdout):
        assert ptx.count(".version") == 1
        assert kernels_in(ptx) == kernels_in("".join(program.ptx))
        assemble(tmp_path, chip, ptx)


def test_no_kernels_make_no_module():
    assert Program(None, "func.func @main() { return }", chip="sm_90").joined_ptx == ""
    assert Target("cpu").compile(WAVES).joined_ptx == ""
