"""What a run measured, and its form as JSON."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Footprint:
    """Of one call."""

    launches: int
    peak_bytes: int
    """Of results and temporaries."""


@dataclass
class Outcome:
    """Of one contender. With a fault, its time counts for nothing."""

    name: str
    """A peer's name, or one of acc's tunings."""
    ms: float | None = None
    error: float = 0.0
    compile_ms: float | None = None
    """What the first call took beyond a later one, with empty caches."""
    cached_ms: float | None = None
    """The same for a new `acc.jit` that finds the program on disk."""
    result_bytes: int = 0
    fault: str = ""
    footprint: Footprint | None = None
    over_ms: float | None = None
    """A lower bound on its time, if its fault is that it was cut off."""


@dataclass
class Result:
    name: str
    traffic: int
    """The bytes of the inputs and the results, each counted once, or 0 if they are unknown."""
    ours: list[Outcome]
    peers: list[Outcome]
    labels: dict[str, str] = field(default_factory=dict)
    """The cells of its row that are no measurements, by heading."""

    @property
    def fastest_peer(self) -> Outcome | None:
        timed = (peer for peer in self.peers if not peer.fault)
        return min(timed, key=lambda peer: peer.ms or math.inf, default=None)

    def peer(self, name: str) -> Outcome | None:
        return next((peer for peer in self.peers if peer.name == name and not peer.fault), None)


def speed_up(ours: Outcome, peer: Outcome | None) -> float | None:
    return peer.ms / ours.ms if peer and peer.ms and ours.ms and not ours.fault else None


@dataclass
class Run:
    suite: str
    machine: str
    versions: dict[str, str]
    copy_bytes_per_ms: float
    results: list[Result] = field(default_factory=list)

    def share_of_copy(self, result: Result, outcome: Outcome) -> float | None:
        if outcome.fault or not outcome.ms:
            return None
        return result.traffic / outcome.ms / self.copy_bytes_per_ms

    def save(self, path: Path) -> None:
        # JSON has no infinity.
        path.write_text(json.dumps(asdict(self)).replace(": Infinity", ": 1e999") + "\n")

    @classmethod
    def load(cls, path: Path) -> Run:
        try:
            run = json.loads(path.read_text())
            for result in run["results"]:
                for side in ("ours", "peers"):
                    result[side] = [_outcome(**outcome) for outcome in result[side]]
            return cls(**run | {"results": [Result(**result) for result in run["results"]]})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SystemExit(f"bench: cannot read a run from {path}: {error}") from None


def _outcome(footprint: dict[str, int] | None, **fields: Any) -> Outcome:
    return Outcome(**fields, footprint=Footprint(**footprint) if footprint else None)
