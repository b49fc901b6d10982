"""NVIDIA's assembler accepts the PTX of the test programs and the examples."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import REPOSITORY, compile_ptx

from .combiners import argmax, float_operators, integer_operators
from .directives import ENTRIES
from .primitive_programs import evaluate, map_source
from .primitives import table
from .scatter import scatter_source

PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path=f"{os.environ.get('CUDA_HOME')}/bin")


def programs():
    """Groups of (source, entry). Generated ones cover what depends on the chip."""
    for path in sorted(Path(__file__).parent.glob("*.mlir")):
        entries = [entry.name for entry in ENTRIES if entry.path == path and not entry.options]
        yield pytest.param([(path.read_text(), name) for name in entries], id=path.stem)
    examples = sorted((REPOSITORY / "examples").rglob("*.mlir"))
    # The host compiler's example is in linalg, which that host converts.
    sources = [path.read_text() for path in examples if path.parent.name != "mlir_host"]
    yield pytest.param([(source, "main") for source in sources], id="examples")
    for element in ("i8", "i64", "f16", "bf16", "f64"):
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


@pytest.mark.heavy
@pytest.mark.skipif(not PTXAS, reason="no ptxas")
@pytest.mark.parametrize("chip", ["sm_75", "sm_80", "sm_90"])
@pytest.mark.parametrize("group", list(programs()))
def test_assembles(tmp_path, chip, group):
    modules = {ptx for source, entry in group for ptx in compile_ptx(source, chip, entry=entry)}
    assert modules
    for ptx in modules:
        (tmp_path / "kernel.ptx").write_text(ptx)
        command = [PTXAS, f"--gpu-name={chip}", "--opt-level=0", "kernel.ptx"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stderr
