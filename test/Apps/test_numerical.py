"""The numerical applications: their .mlir files, their command lines and their corner cases."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import heat
import kmeans
from bench.apps import EXAMPLES, load
from harness import BIN_DIR

DIALECT_RESULTS = {"mandelbrot": 1, "kmeans": 1, "heat": 2}


@pytest.mark.parametrize(("name", "results"), DIALECT_RESULTS.items())
def test_mlir_file_agrees_with_the_reference(name, results, acc_run):
    case = load(name, small=True)
    case.check(acc_run(name, *case.inputs, results=results))


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("mandelbrot", r".*99,"),
        ("kmeans", r"\[\[0.0, ?1.0\], ?\[8.0, ?2.0\]\]"),
        ("heat", r"\d+0\n"),
    ],
)
def test_mlir_file_runs_as_its_comment_says(name, printed):
    path = EXAMPLES / f"{name}.mlir"
    inputs = shlex.split(re.search(rf"acc-run {path.name} (.*)", path.read_text())[1])
    output = subprocess.check_output([BIN_DIR / "acc-run", path, *inputs], text=True)
    assert re.match(printed, output)


@pytest.mark.parametrize(
    ("line", "size"),
    [
        ("mandelbrot --size 40 --centre -0.5 0.5", (40, 40)),
        ("nbody --bodies 50 --steps 3", (512, 512)),
        ("fluid --size 24 --steps 3", (24, 24)),
        ("ray_tracer --width 48 --height 27", (48, 27)),
        ("heat --size 12", (12, 12)),
    ],
)
def test_draws_a_picture(line, size, command):
    assert "wrote out.png" in command(*line.split(), "--output=out.png")
    with Image.open("out.png") as picture:
        assert (picture.format, picture.size) == ("PNG", size)
        assert np.ptp(np.asarray(picture.convert("L"))) > 100


def test_prices_the_textbook_option_as_a_script():
    line = [sys.executable, EXAMPLES / "black_scholes.py", "100"]
    assert subprocess.check_output(line, text=True) == "strike 100: call 10.4506, put 5.5735\n"


def test_finds_the_blobs(command):
    centres = np.loadtxt(command("kmeans", "--points=3000", "--clusters=3").splitlines())
    np.testing.assert_allclose(centres, [[0, 0], [10, 10], [20, 20]], atol=0.2)


def test_scans_random_sequences(command):
    assert "(2, 3, 50)" in command("selective_scan", "--channels=3", "--length=50")


@pytest.mark.parametrize(
    "line",
    ["mandelbrot --size 0", "black_scholes nan", "heat --tolerance -1", "kmeans --points 2"],
)
def test_refuses_bad_options(line, command, capsys):
    with pytest.raises(SystemExit):
        command(*line.split())
    assert "error: " in capsys.readouterr().err


def test_a_centre_with_no_points_stays(retarget):
    points, centres = np.float32([[0, 0], [2, 4]]), np.float32([[0, 1], [50, 50]])
    assert retarget(kmeans.cluster)(points, centres, 2).tolist() == [[1, 2], [50, 50]]


def test_heat_stops_at_the_most_steps(retarget):
    _, steps = retarget(heat.settle)(np.ones((9, 9, 9), np.float32), 0.0, 2 * heat.ROUND)
    assert steps.item() == 2 * heat.ROUND
