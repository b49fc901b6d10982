"""The sets of workloads, each with its peers and its tables."""

from . import apps, cpu, everyday, fusion, plain, sweep, table, training
from .suite import SMALL_SIZE, Request, Suite

__all__ = ["SMALL_SIZE", "SUITES", "Request", "Suite"]

SUITES = {
    "table": table.SUITE,
    "apps": apps.SUITE,
    "everyday": everyday.SUITE,
    "plain": plain.SUITE,
    "training": training.SUITE,
    "fusion": fusion.SUITE,
    "sweep": sweep.SUITE,
    "cpu": cpu.SUITE,
}
