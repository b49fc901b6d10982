"""Ctrl-C, fork and exit. Each test runs a script in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

from harness import BIN_DIR

PRELUDE = """
import faulthandler, functools, os, signal, sys, threading, time
import numpy as np
import acc

# A job that a shell starts in the background ignores SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
faulthandler.register(signal.SIGALRM, chain=True)
signal.alarm(int(os.environ.get("PATIENCE", 100)))
jit = functools.partial(acc.jit, target=sys.argv[1])

def collatz(n):
    "Ends unless n is 0."
    return acc.while_loop(lambda n: n != 1, lambda n: acc.where(n % 2, 3 * n + 1, n // 2), n)

def press_ctrl_c(delay):
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()

def status_of(child):
    "Of a forked process that runs it."
    if (pid := os.fork()) == 0:
        signal.alarm(30)
        os._exit(0 if child() else 1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
"""


def run(script, target="cpu", **environment):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script), target]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


def test_ctrl_c_ends_every_kind_of_loop(target):
    script = """
        def churn(turns, x):
            return acc.fori_loop(0, turns, lambda _, x: (x * x + 1) % 7, x)

        def of_arrays(x):
            return acc.while_loop(lambda x: x.max() != 1, lambda x: x // 2, x)

        def counted(x):
            return churn(acc.where(x[0], 0, 2**62), x)

        def nested(n):
            inner = lambda n: churn(n % 3 + 2, n) * 0 + n // 2
            return acc.while_loop(lambda n: n != 1, inner, n)

        kinds = {
            "in a kernel": lambda x: acc.map(collatz, x),
            "in a kernel with checks": lambda x: x[acc.map(collatz, x)] // x[0],
            "counted, in a kernel": lambda x: acc.map(lambda n: churn((n == 0) * 2**62, n), x),
            "nested in a kernel": lambda x: acc.map(nested, x),
            "of a scalar": lambda x: collatz(x[0]) + 0 * x,
            "of arrays": of_arrays,
            "counted, of arrays": counted,
        }
        calls = {kind: jit(f) for kind, f in kinds.items()}
        calls["streamed"] = lambda x: next(calls["in a kernel"].stream([x]))
        ends, endless = np.ones(1000, np.int64), np.zeros(1000, np.int64)
        for kind, call in calls.items():
            print(kind, flush=True)
            call(ends), call(ends * 4)
            press_ctrl_c(0.1)
            start = time.monotonic()
            try:
                call(endless)
            except KeyboardInterrupt:
                assert time.monotonic() - start < 1.1, kind
                assert call(ends).tolist() == ends.tolist(), kind
            else:
                raise AssertionError(kind)
        """
    run(script, target.name)


def test_a_handler_that_raises_nothing_lets_the_call_finish():
    script = """
        def step(_, s):
            return (s * 1103515245 + 12345) % 2**31

        f = jit(lambda x, n: acc.map(lambda s: acc.fori_loop(0, n, step, s), x))
        x, turns = np.arange(1), 10**8
        wanted = f(x, turns).tolist()
        signal.signal(signal.SIGINT, lambda *_: print("heard"))
        press_ctrl_c(0.01)
        assert f(x, turns).tolist() == wanted
        """
    assert run(script) == "heard\n"


@pytest.mark.parametrize(
    "work",
    [
        "f(np.ones(100_000, np.int64))",
        "f(np.zeros(10, np.int64))",
        "jit(lambda x: acc.cumsum(x))(np.ones(3))",
    ],
    ids=["calling", "looping", "compiling"],
)
def test_exit_while_a_daemon_thread_works(target, work):
    script = f"""
        f = jit(lambda x: acc.map(collatz, x))
        f(np.ones(1, np.int64))

        def work():
            while True:
                {work}

        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        """
    run(script, target.name)


def test_forked_children_work_in_parallel():
    script = """
        f, x = jit(acc.sum), np.ones(1 << 20)

        def child():
            return f(x).item() == len(x) and len(os.listdir("/proc/self/task")) == 16

        for _ in range(100):
            f(x)
            assert status_of(child) == 0
        """
    run(script, ACC_NUM_THREADS="16")


def test_fork_while_other_threads_call_and_compile():
    script = """
        f, x = jit(lambda x: acc.cumsum(x) + 1), np.ones(1 << 18)
        f(x)

        def repeat(work):
            while True:
                work()

        for work in (lambda: f(x), lambda: jit(lambda x: x + 1)(x)):
            threading.Thread(target=repeat, args=(work,), daemon=True).start()
        for _ in range(4):
            assert status_of(lambda: jit(acc.max)(f(x)).item() == len(x) + 1) == 0
        """
    run(script, ACC_NUM_THREADS="4")


def test_a_child_keeps_streamed_results(target):
    script = """
        f = jit(lambda x: x + 1)
        for size in (10, 1 << 16 if sys.argv[1] == "sim" else 1 << 22):
            results = f.stream(np.full(size, k, np.float32) for k in range(20))
            first = np.asarray(next(results))
            reading, writing = os.pipe()
            if (pid := os.fork()) == 0:
                signal.alarm(30)
                del results
                os.read(reading, 1)
                os._exit(0 if (first == 1).all() else 1)
            del first
            assert sum(np.asarray(result)[0] for result in results) == sum(range(2, 21))
            os.write(writing, b"!")
            assert os.waitpid(pid, 0)[1] == 0
        """
    run(script, target.name)


def on_the_fake_driver(script, **environment):
    driver = BIN_DIR.parent / "test" / "fake-cuda"
    if not driver.exists():
        pytest.skip("the fake driver is only in a build tree")
    return run(script, "auto", LD_LIBRARY_PATH=str(driver), **environment)


def test_the_child_of_a_process_that_used_a_gpu():
    script = """
        f, x = jit(lambda x: x), np.arange(1 << 20)
        on_gpu, streamed = f(x), np.asarray(next(f.stream([x])))
        assert on_gpu.device == "cuda:0"

        def child():
            try:
                np.asarray(on_gpu)
            except RuntimeError as error:
                return "spawn" in str(error) and f(x).device == "cpu" and (streamed == x).all()

        assert status_of(child) == 0
        """
    on_the_fake_driver(script)


def test_a_second_gpu():
    script = """
        import contextlib, types

        @contextlib.contextmanager
        def device(chosen):
            global current
            before, current = current, chosen
            yield
            current = before

        class Foreign:
            "As CuPy's, it is exported only while its GPU is current."
            __module__ = "cupy"
            ndim, dtype, flags = 1, np.int64, types.SimpleNamespace(c_contiguous=True)
            def __init__(self, array): self.array = array
            def __dlpack_device__(self): return self.array.__dlpack_device__()
            def __dlpack__(self, **options):
                if current != self.__dlpack_device__()[1]:
                    raise BufferError
                return self.array.__dlpack__(**options)

        cuda = types.SimpleNamespace(
            is_initialized=lambda: True,
            current_device=lambda: current,
            current_stream=lambda _: types.SimpleNamespace(cuda_stream=0),
        )
        sys.modules["torch"], current = types.SimpleNamespace(cuda=cuda, is_grad_enabled=bool), 0
        f, x = jit(lambda x: x), np.arange(5)
        assert f(x).device == "cuda:0"
        with device(1):
            on_second = f(x)
        assert f(x).device == "cuda:0"
        stream = type("Stream", (), {"ptr": 0})()
        cuda = types.SimpleNamespace(Device=device, get_current_stream=lambda _: stream)
        sys.modules["cupy"] = types.SimpleNamespace(cuda=cuda, from_dlpack=Foreign)
        for result in (on_second, f(on_second), *(f(Foreign(on_second)).array for _ in range(2))):
            assert (result.device, result.tolist()) == ("cuda:1", x.tolist())
        """
    on_the_fake_driver(script)
