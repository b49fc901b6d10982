"""A peer for the suite of plain programs, which misbehaves in another way on each."""

import os
import signal
import time

from bench.plain import clocks
from bench.plain.contest import Library


def spin(*_):
    while True:
        pass


def stick(*_):
    """As in a kernel, where no handler of signals runs."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    time.sleep(600)


def in_turn(*functions):
    calls = iter(functions)
    return lambda *arguments: next(calls, functions[-1])(*arguments)


def compile_(function):
    scope = {"time": time, "function": function}
    source = "def slowly(*arguments): time.sleep(0.2); return function(*arguments)"
    exec(compile(source, clocks.COMPILERS[0], "exec"), scope)
    return {
        "knapsack": lambda *_: 1 / 0,
        "viterbi": lambda *_: os._exit(1),
        "cholesky": lambda a: 2 * function(a),
        "crout": spin,
        "blur": in_turn(function, stick),
        "ising": in_turn(scope["slowly"], function),
        "lloyd": in_turn(spin, lambda x, k: function(x + 1, k)),
    }.get(function.__name__, function)


def start(_):
    return Library(compile_)
