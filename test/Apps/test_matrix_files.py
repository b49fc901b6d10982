"""SpMV, PageRank and breadth-first search on Matrix Market files as people save them."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.csgraph import shortest_path

from bench.apps import load
from bfs import search
from matrix_market import read_graph, read_matrix

BANNER = "%%MatrixMarket matrix "
GENERAL = BANNER + "coordinate real general\n% a comment\n2 3 3\n1 1 1.5\n2 3 -2e0\n1 2 4\n"
DENSE = [[1.5, 4, 0], [0, 0, -2]]
# 1 -> 2 -> 3 and 1 -> 3. Node 3 has no links, and node 4 has no edges at all.
LINKS = BANNER + "coordinate pattern general\n4 4 3\n1 2\n2 3\n1 3\n"


def save(content, name="m.mtx"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (GENERAL, DENSE),
        (GENERAL.replace("\n", "\r\n"), DENSE),
        (GENERAL.rstrip(), DENSE),
        (BANNER + "coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 5\n", [[3, 5], [5, 0]]),
        (BANNER + "coordinate real skew-symmetric\n2 2 1\n2 1 5\n", [[0, -5], [5, 0]]),
        (BANNER + "coordinate pattern symmetric\n2 2 1\n2 1\n", [[0, 1], [1, 0]]),
        (BANNER + "coordinate real general\n1 1 2\n1 1 1\n1 1 2\n", [[3]]),
        (BANNER + "coordinate real general\n1 2 0\n", [[0, 0]]),
        (BANNER + "array real general\n2 2\n1\n2\n3\n4\n", [[1, 3], [2, 4]]),
    ],
)
def test_forms_of_a_matrix(text, wanted):
    for name in save(text), save(gzip.compress(text.encode()), "m.mtx.gz"):
        assert read_matrix(name).toarray().tolist() == wanted


def test_a_stored_zero_is_no_edge():
    assert read_graph(save(BANNER + "coordinate real general\n2 2 2\n1 2 0\n2 1 -3\n")).nnz == 1


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("spmv absent.mtx", "", "cannot read absent.mtx"),
        ("spmv m.mtx", "", "cannot read m.mtx"),
        ("spmv m.mtx", GENERAL.removesuffix("1 2 4\n"), "Truncated"),
        ("spmv m.mtx", GENERAL.replace("2 3 -", "7 3 -"), "Line 5"),
        ("spmv m.mtx.gz", gzip.compress(GENERAL.encode())[:-20], "cannot read m.mtx.gz"),
        ("spmv m.mtx", BANNER + "coordinate complex general\n1 1 1\n1 1 1 2\n", "complex"),
        ("spmv m.mtx", GENERAL.replace("1.5", "1,5"), "'1 1 1,5'"),
        ("spmv m.mtx", GENERAL.replace("e0", "D3"), "'2 3 -2D3'"),
        ("spmv m.mtx 1 2", GENERAL, "3 columns"),
        ("pagerank m.mtx", GENERAL, "2 x 3"),
        ("pagerank m.mtx --damping=1", LINKS, "the damping must be"),
        ("bfs m.mtx --source=0", LINKS, "from 1 to 4"),
    ],
    ids=range(12),
)
def test_refusals(command, capsys, line, content, message):
    save(content), save(content, "m.mtx.gz")
    with pytest.raises(SystemExit):
        command(*line.split())
    assert message in capsys.readouterr().err


def test_spmv_command(command):
    assert command("spmv", save(GENERAL), 2, 1, 3).split() == ["7.0", "-6.0"]


def test_pagerank_command_with_dangling_nodes(command):
    moves = np.array([[0, 0.5, 0.5, 0], [0, 0, 1, 0], [0.25] * 4, [0.25] * 4])
    wanted = np.linalg.solve(np.eye(4) - 0.85 * moves.T, np.full(4, 0.15 / 4))
    lines = [line.split(": ") for line in command("pagerank", save(LINKS)).splitlines()]
    assert [name for name, _ in lines] == ["node 3", "node 2", "node 1", "node 4"]
    np.testing.assert_allclose([float(x) for _, x in lines], wanted[[2, 1, 0, 3]], atol=1e-5)


def test_bfs_command(command):
    assert command("bfs", save(LINKS)) == "depth 0: 1\ndepth 1: 2\nunreached: 1\n"


def test_bfs_is_compiled_twice(retarget):
    compiled = retarget(search)
    for n, edges in (1, 0), (5, 25), (60, 90), (300, 1500):
        graph = scipy.sparse.random_array((n, n), density=edges / n**2, format="csr", rng=0)
        wanted = np.nan_to_num(shortest_path(graph, unweighted=True, indices=n - 1), posinf=-1)
        assert compiled(graph.indptr, graph.indices, n - 1).tolist() == wanted.tolist()
    assert compiled.cache_info().compiles == 2


def test_spmv_in_mlir(acc_run):
    case = load("spmv", small=True)
    case.check(acc_run("spmv", *case.inputs))
