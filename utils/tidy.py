"""Runs clang-tidy on the sources of a build, except those that have passed as they are now.

A pass is remembered by a hash of the file, the project headers that it reaches, its flags
and the checks. The hashes lie in the user's cache directory, so every clone shares them.

Most of a run on a file that uses MLIR goes into MLIR's headers, so such files are checked several
to a translation unit. If that fails, as when two of them use one name, each half is checked.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "acc" / "tidy"
TIDY = "clang-tidy-22"
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)

# The analyzer takes minutes on a file that uses MLIR, so only the others get it.
ANALYZER = (
    "--checks=clang-analyzer-*,-clang-analyzer-optin.*,-clang-analyzer-security.insecureAPI.*"
)


@dataclass(frozen=True)
class Source:
    path: Path
    command: str
    build: Path

    @property
    def uses_mlir(self) -> bool:
        return "cmake_pch" in self.command

    @property
    def options(self) -> list[str]:
        return [] if self.uses_mlir else [ANALYZER]

    @property
    def flags(self) -> list[str]:
        """CMake puts them between the compiler and the output."""
        words = shlex.split(self.command)
        return words[1 : words.index("-o")]

    def include_directories(self) -> list[Path]:
        words = [word.removeprefix("-I") for word in shlex.split(self.command)]
        paths = [Path(word) for word in words if word.startswith((str(ROOT), str(self.build)))]
        return [path for path in paths if path.is_dir()]

    def project_files(self) -> list[Path]:
        """The source, and the headers of ours that it includes, generated ones too."""
        directories, files = self.include_directories(), [self.path]
        for file in files:
            for name in INCLUDE.findall(file.read_bytes()):
                candidates = (base / name.decode() for base in [file.parent, *directories])
                header = next((path.resolve() for path in candidates if path.is_file()), None)
                if header and header not in files:
                    files.append(header)
        return files

    def fingerprint(self, version: bytes) -> str:
        flags = self.command.replace(str(self.build), "").replace(str(ROOT), "")
        configurations = [directory / ".clang-tidy" for directory in self.path.parents]
        digest = hashlib.sha256(version + shlex.join([flags, *self.options]).encode())
        for file in [*filter(Path.exists, configurations), *self.project_files()]:
            digest.update(hashlib.sha256(file.read_bytes()).digest())
        return digest.hexdigest()


def sources_of(build: Path) -> list[Source]:
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = [Source(Path(entry["file"]), entry["command"], build) for entry in entries]
    return [source for source in sources if not source.path.is_relative_to(build)]


def batches_of(sources: list[Source]) -> list[list[Source]]:
    groups: dict[object, list[Source]] = {}
    for source in sources:
        key = (source.path.parent, *source.flags) if source.uses_mlir else source
        groups.setdefault(key, []).append(source)
    return sorted(groups.values(), key=len, reverse=True)


def concatenate(batch: list[Source]) -> bytes:
    """Some checks see only the main file, so the sources are not included."""
    lines: list[bytes] = []
    for source in batch:
        earlier = set(filter(INCLUDE.match, lines))
        own = source.path.read_bytes().splitlines()
        lines += [line + b" // NOLINT" if line in earlier else line for line in own]
    return b"\n".join(lines)


def pass_together(batch: list[Source]) -> bool:
    with tempfile.NamedTemporaryFile(suffix=".cpp") as unit:
        unit.write(concatenate(batch))
        unit.flush()
        flags = [*batch[0].flags, f"-iquote{batch[0].path.parent}"]
        command = [TIDY, f"--config-file={ROOT / '.clang-tidy'}", unit.name, "--", *flags]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def passes_alone(source: Source) -> bool:
    command = [TIDY, "--quiet", f"-p={source.build}", *source.options, str(source.path)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
    return run.returncode == 0


def count_failures(batch: list[Source], stamps: dict[Source, Path]) -> int:
    if pass_together(batch) if len(batch) > 1 else passes_alone(batch[0]):
        for source in batch:
            stamps[source].touch()
        return 0
    if not (half := len(batch) // 2):
        return 1
    return count_failures(batch[:half], stamps) + count_failures(batch[half:], stamps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build directory that has been built")
    parser.add_argument("only", type=Path, nargs="*", help="files or directories; by default all")
    arguments = parser.parse_args()
    wanted = [path.resolve() for path in arguments.only] or [ROOT]
    sources = [
        source
        for source in sources_of(arguments.build.resolve())
        if any(source.path.is_relative_to(path) for path in wanted)
    ]
    if not sources:
        parser.error("the build has no such sources")

    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"]).partition(b"Host CPU")[0]
    stamps = {source: CACHE / source.fingerprint(version) for source in sources}
    batches = batches_of([source for source in sources if not stamps[source].exists()])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = sum(pool.map(lambda batch: count_failures(batch, stamps), batches))
    print(f"clang-tidy: {len(sources) - failures} of {len(sources)} files are clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
