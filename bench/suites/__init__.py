"""The sets of workloads, each with its peers, its targets and its tables."""

from . import cpu, sweep, table
from .suite import Suite

__all__ = ["SUITES", "Suite"]

SUITES = {"table": table.SUITE, "sweep": sweep.SUITE, "cpu": cpu.SUITE}
