"""The disk cache never gives stale or damaged code, and never gets in the way."""

import os
import shutil
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import (
    BIN_DIR,
    LIB_DIR,
    REPOSITORY,
    CompileError,
    IndexOutOfBoundsError,
    Program,
    Target,
)

CPU = Target("cpu")

LOOK_UP = """
func.func @main(%keys: tensor<?xindex>) -> (tensor<?xi8> {acc.unsigned}) {
  %table = arith.constant dense<[10, 200, 30]> : tensor<3xi8>
  %values = acc.map %keys : tensor<?xindex> -> tensor<?xi8> (%key: index) {
    %value = acc.index %table[%key] : tensor<3xi8>
    acc.yield %value : i8
  }
  %same = acc.foreign "copy" fallback(@other) %values : tensor<?xi8> -> tensor<?xi8>
  return %same : tensor<?xi8>
}
func.func @other(%xs: tensor<?xi8>) -> tensor<?xi8> {
  return %xs : tensor<?xi8>
}
"""


def constant(value):
    return f"func.func @main() -> f32 {{ %c = arith.constant {value} : f32 return %c : f32 }}"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    directory = tmp_path / "not" / "yet" / "there"
    monkeypatch.setenv("ACC_CACHE_DIR", str(directory))
    return directory


def is_cached_elsewhere(source, **environment):
    """Compiles in a new process."""
    script = "import sys, harness; print(int(harness.Target('cpu').compile(sys.argv[1]).is_cached))"
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY / "test"), **environment}
    return int(subprocess.check_output([sys.executable, "-c", script, source], env=environment))


def test_a_hit_is_the_same_program(target):
    first, second = target.compile(LOOK_UP), target.compile(LOOK_UP)
    assert (first.is_cached, second.is_cached) == (False, True)
    for part in ("arguments", "results", "explanation", "ptx"):
        assert getattr(first, part) == getattr(second, part)
    assert second([1, 0, 2]).tolist() == [200, 10, 30]
    with pytest.raises(IndexOutOfBoundsError, match=r"test\.mlir:5:.*index 7"):
        second([7])


def test_a_kernel_is_compiled_and_stored_once_it_is_wanted(cache):
    program = Program(None, LOOK_UP)
    (whole,) = cache.iterdir()
    ptx = program.ptx
    kernels = {path: path.stat().st_ino for path in cache.iterdir() if path != whole}
    assert len(kernels) == len(ptx) > 0
    assert Program(None, LOOK_UP).ptx == ptx
    assert all(path.stat().st_ino == inode for path, inode in kernels.items())
    for path in kernels:
        path.write_bytes(b"damaged")
    assert Program(None, LOOK_UP).ptx == ptx


def test_a_variant_is_compiled_and_stored_once_it_runs(target, cache):
    source = (REPOSITORY / "examples" / "dot.mlir").read_text()
    program = target.compile(source)
    assert len([*cache.iterdir()]) == 1
    assert program([1, 2], [3, 4]) == 11
    entries = {path: path.stat().st_ino for path in cache.iterdir()}
    assert len(entries) > 1
    assert target.compile(source)([5, 6], [7, 8]) == 83
    assert {path: path.stat().st_ino for path in cache.iterdir()} == entries


def test_constants_are_never_stale():
    programs = [CPU.compile(constant(c)) for c in ("1.0", "2.0", "1.0", "0.0", "-0.0")]
    assert [str(program()) for program in programs] == ["1.0", "2.0", "1.0", "0.0", "-0.0"]
    assert [program.is_cached for program in programs] == [False, False, True, False, False]


def test_every_option_is_in_the_key():
    variants = [
        {},
        {"name": "other.mlir"},
        {"entry": "other"},
        {"chip": "sm_80"},
        {"checked": False},
        {"contract": True},
        {"fast_math": True},
        {"fuse": False},
        {"tuning": "small-tiles=1"},
    ]
    for expected in (False, True):
        for options in variants:
            assert CPU.compile(LOOK_UP, **options).is_cached == expected, options
        assert Target("sim").compile(LOOK_UP).is_cached == expected
        assert Program(None, LOOK_UP).is_cached == expected


def test_bitcode_counts_by_its_contents(tmp_path):
    path = tmp_path / "functions.bc"
    shutil.copy(REPOSITORY / "test/Execute/Inputs/functions.bc", path)
    hits = [CPU.compile(constant("1.0"), bitcode=[path]).is_cached for _ in range(2)]
    assert hits == [False, True]
    path.write_bytes(b"something else")
    with pytest.raises(CompileError, match="not LLVM bitcode"):
        CPU.compile(constant("1.0"), bitcode=[path])


def test_a_new_build_of_the_compiler_misses(tmp_path):
    CPU.compile(constant("1.0"))
    library = bytearray((LIB_DIR / "libacc.so").read_bytes())
    build_id_note = struct.pack("=III4s", 4, 20, 3, b"GNU")
    library[library.index(build_id_note) + len(build_id_note)] ^= 1
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libacc.so").write_bytes(library)
    assert is_cached_elsewhere(constant("1.0"))
    assert not is_cached_elsewhere(constant("1.0"), ACC_BIN_DIR=str(tmp_path / "bin"))
    (tmp_path / "lib/libacc.so").unlink()


def test_acc_run_shares_it(tmp_path):
    (tmp_path / "test.mlir").write_text(constant("1.0"))
    subprocess.run([BIN_DIR / "acc-run", "test.mlir", "--target=cpu"], cwd=tmp_path, check=True)
    assert CPU.compile(constant("1.0")).is_cached


def test_a_damaged_entry_is_a_miss_and_is_replaced(cache):
    CPU.compile(constant("2.0"))
    (other,) = cache.iterdir()
    CPU.compile(constant("1.0"))
    (entry,) = set(cache.iterdir()) - {other}
    good = entry.read_bytes()
    places = [0, 40, 41, len(good) // 2, len(good) - 1]
    truncated = [good[:place] for place in places]
    flipped = [good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :] for place in places]
    for damaged in [*truncated, *flipped, good + b"\0", other.read_bytes()]:
        entry.write_bytes(damaged)
        program = CPU.compile(constant("1.0"))
        assert (program.is_cached, program()) == (False, 1)
        assert CPU.compile(constant("1.0")).is_cached


def test_errors_are_not_stored(cache):
    with pytest.raises(CompileError):
        CPU.compile("nonsense")
    assert not cache.exists()


def test_the_least_recently_used_entry_goes(cache, monkeypatch):
    entries = []
    for age, value in enumerate(["1.0", "2.0"]):
        CPU.compile(constant(value))
        (entry,) = set(cache.iterdir()) - set(entries)
        os.utime(entry, (age, age))
        entries.append(entry)
    bystander = cache / "notes.txt"
    bystander.write_bytes(bytes(100_000))
    os.utime(bystander, (0, 0))
    monkeypatch.setenv("ACC_CACHE_BYTES", str(entries[0].stat().st_size * 5 // 2))

    assert CPU.compile(constant("1.0")).is_cached
    CPU.compile(constant("3.0"))
    assert [path.exists() for path in [*entries, bystander]] == [True, False, True]
    assert CPU.compile(constant("3.0")).is_cached


def test_processes_race_to_write_and_evict(cache, tmp_path):
    for value in range(3):
        (tmp_path / f"{value}.mlir").write_text(constant(f"{value}.0"))

    def run(turn):
        command = [BIN_DIR / "acc-run", tmp_path / f"{turn % 3}.mlir", "--target=cpu"]
        environment = {**os.environ, "ACC_CACHE_BYTES": "2500"}
        return float(subprocess.check_output(command, env=environment))

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(run, range(24))) == [0, 1, 2] * 8
    assert 0 < sum(path.stat().st_size for path in cache.iterdir()) <= 2500


def test_a_directory_that_cannot_be_made_is_no_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ACC_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert CPU.compile(constant("1.0"))() == 1


def test_where_it_lies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("ACC_CACHE_DIR", "")
    CPU.compile(constant("1.0"))
    assert not list(tmp_path.iterdir())

    monkeypatch.delenv("ACC_CACHE_DIR")
    CPU.compile(constant("1.0"))
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    CPU.compile(constant("1.0"))
    for directory in ("xdg/acc/programs", "home/.cache/acc/programs"):
        (entry,) = (tmp_path / directory).iterdir()
        assert entry.stat().st_mode & 0o077 == entry.parent.stat().st_mode & 0o077 == 0
