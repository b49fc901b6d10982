"""The lit suite. Run it as `lit build/test`."""

import os
import sys
from pathlib import Path

import lit.formats

source, build = Path(config.source_dir), Path(config.build_dir)

config.name = "acc"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test")
# A directory with Python tests is pytest's, and its .mlir files are their inputs.
config.excludes = {"Inputs", *(test.parent.name for test in source.glob("test/*/test_*.py"))}

config.environment["ACC_CACHE_DIR"] = ""
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.substitutions += [
    ("%{source}", str(source)),
    ("%{build}", str(build)),
    ("%{python}", sys.executable),
    ("%{llvm}", config.llvm_dir),
]
