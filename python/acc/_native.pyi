from typing import Any

version: str

class Event:
    def wait(self) -> None: ...

class Context:
    ordinal: int
    target: int
    def record(self, stream: int, /) -> Event: ...
    def statistics(self) -> tuple[int, int, int, int, int, int]: ...

class View:
    address: int
    context: Context
    device: int
    dtype: int
    is_on_host: bool
    keep: Any
    shape: list[int]
    stream: int
    strides: list[int]
    def copy(self, stream: int, /) -> View: ...
    def read(self, address: int, size: int, /) -> None: ...
    def share(self, stream: int, /) -> None: ...
    def write(self, source: View, stream: int, /) -> None: ...

class Arguments:
    device: int
    exact_key: bytes
    extents: list[int]
    key: bytes
    stream: int

class Program:
    explanation: str
    is_cached: bool
    ptx: str
    def for_arguments(self, arguments: Arguments, /) -> Program: ...
    def run(self, arguments: Arguments, /) -> list[View]: ...

class Pipeline:
    def __init__(self, program: Program, depth: int, /) -> None: ...
    def push(self, arguments: Arguments, /) -> None: ...
    def pop(self) -> list[View]: ...

def count_devices() -> int: ...
def create_context(target: int, device: int, /) -> Context: ...
def from_capsule(capsule: object, /) -> View: ...
def to_capsule(view: View, is_versioned: bool, is_copy: bool, /) -> object: ...
def describe(objects: tuple[object, ...], /) -> Arguments | None: ...
def compile(
    context: Context | None,
    source: str,
    checked: bool,
    contract: bool,
    fast_math: bool,
    fuse: bool,
    tuning: str,
    chip: str | None,
) -> Program: ...
