"""Complex numbers, and the Fourier transform."""

import subprocess

import numpy as np
import pytest

from harness import BIN_DIR, CompileError, SizeError, Target

C = "complex<f64>"
VECTOR = f"tensor<?x{C}>"
UNARY = {
    "neg": np.negative,
    "conj": np.conj,
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "sqrt", "sign")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh")},
    "rsqrt": lambda z: 1 / np.sqrt(z),
}
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "pow": np.power}


def numbers(*shape, dtype=np.complex128, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary).astype(dtype)


def elementwise(tail=""):
    names = [*UNARY, *BINARY]
    ops = "\n".join(
        f"%{name} = complex.{name} %x{', %y' * (name in BINARY)} : {C}" for name in names
    )
    return (
        f"""
      %r:{len(names)} = acc.map %a, %b : {VECTOR}, {VECTOR} -> {", ".join([VECTOR] * len(names))}
        (%x: {C}, %y: {C}) {{
          {ops}
          acc.yield {", ".join(f"%{name}" for name in names)} : {", ".join([C] * len(names))}
        }}
      {tail} {", ".join(f"%r#{k}" for k in range(len(names)))} : {", ".join([VECTOR] * len(names))}
    """,
        len(names),
    )


def expected_results(x, y):
    return [f(x) for f in UNARY.values()] + [f(x, y) for f in BINARY.values()]


def test_functions(target):
    body, count = elementwise("return")
    source = f"func.func @main(%a: {VECTOR}, %b: {VECTOR}) -> ({', '.join([VECTOR] * count)})"
    special = [2, -3, 1j, -2j, complex(-4, -0.0), 1e-9 + 1e-9j, 30 + 1j, -0.5 - 20j]
    x, y = np.append(numbers(50), special), np.append(numbers(50, seed=1), special[::-1])
    found = target.compile(f"{source} {{{body}}}").run(x, y)
    for name, own, wanted in zip([*UNARY, *BINARY], found, expected_results(x, y), strict=True):
        np.testing.assert_allclose(own, wanted, 1e-13, 1e-15, err_msg=name)


def test_derivatives_on_the_axes():
    """As in JAX, pulling 1 back through a holomorphic function gives its derivative."""
    body, count = elementwise("acc.yield")
    vectors = ", ".join([VECTOR] * count)
    source = f"""
      func.func @main(%z: {VECTOR}, %b: {VECTOR}, %g: {VECTOR}) -> {VECTOR} {{
        %all:{count + 1} = acc.vjp %z cotangents({", ".join(["%g"] * count)} : {vectors})
          : {VECTOR} -> {vectors}, {VECTOR} (%a: {VECTOR}) {{{body}}}
        return %all#{count} : {VECTOR}
      }}"""
    x, y, g = np.array([2, 0.5, 1j, -2j, 1 + 1j, -1 + 0.5j]), numbers(6), numbers(6, seed=1)
    loss = lambda z: (sum(expected_results(z, y)) * g).real  # noqa: E731
    real, imaginary = ((loss(x + h) - loss(x - h)) / 2e-6 for h in (1e-6, 1e-6j))
    found = Target("cpu").compile(source)(x, y, g)
    np.testing.assert_allclose(found, real - 1j * imaginary, 1e-6)


STRUCTURE = """
!z = complex<f32>
!v = tensor<?x!z>
func.func @main(%a: !v, %s: !z) -> (!z, !v, !v, !v, !v, tensor<?x?x!z>, !v) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : !v
  %sum = acc.fold %a init(%s) : !v -> tensor<!z> (%x: !z, %y: !z) {
    %t = complex.add %x, %y : !z
    acc.yield %t : !z
  }
  %total = tensor.extract %sum[] : tensor<!z>
  %products = acc.scan left %a : !v -> !v (%x: !z, %y: !z) {
    %t = complex.mul %x, %y : !z
    acc.yield %t : !z
  }
  %sorted = acc.sort %a by [descending] : !v -> !v
  %slopes = acc.stencil %a boundary(constant(%s)) : !v -> !v (%w: !acc.window<!z>) {
    %left = acc.tap %w[-1] : !z
    %right = acc.tap %w[1] : !z
    %t = complex.sub %right, %left : !z
    acc.yield %t : !z
  }
  %padded = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a) -> !v {
    %longer = tensor.pad %x low[1] high[0] {
    ^bb0(%j: index):
      %t = acc.index %a[%i] : !v
      tensor.yield %t : !z
    } : !v to !v
    scf.yield %longer : !v
  }
  %pair = arith.constant dense<[(1.0, 2.0), (0.0, -1.0)]> : tensor<2x!z>
  %outer = acc.contract %a [0], %pair [1] : !v, tensor<2x!z> -> tensor<?x?x!z> (%x: !z, %y: !z) {
    %t = complex.mul %x, %y : !z
    acc.yield %t : !z
  } combine (%x: !z, %y: !z) {
    acc.yield %x : !z
  }
  return %total, %products, %sorted, %slopes, %padded, %outer, %a
    : !z, !v, !v, !v, !v, tensor<?x?x!z>, !v
}"""


def test_ops_on_arrays(target):
    a, s = numbers(6, dtype=np.complex64), 2 - 1j
    a.real[3] = a.real[1]
    edged = np.pad(a, 1, constant_values=s)
    expected = [a.sum() + s, a.cumprod(), np.sort(a)[::-1], edged[2:] - edged[:-2]]
    expected += [np.append(a[::-1], a), np.outer(a, [1 + 2j, -1j]), a]
    for own, wanted in zip(target.compile(STRUCTURE).run(a, s), expected, strict=True):
        assert own.dtype == np.complex64
        np.testing.assert_allclose(own, wanted, 1e-5)


def test_fused_text_runs_again():
    fused = subprocess.run(
        [BIN_DIR / "acc-opt", "--acc-fuse"], input=STRUCTURE, capture_output=True, text=True
    )
    assert fused.returncode == 0, fused.stderr
    a = numbers(4, dtype=np.complex64)
    first, second = (Target("cpu").compile(text).run(a, 1j) for text in (STRUCTURE, fused.stdout))
    for own, wanted in zip(second, first, strict=True):
        np.testing.assert_array_equal(own, wanted)


def test_files_and_literals(tmp_path):
    matrix = "tensor<?x?xcomplex<f32>>"
    (tmp_path / "f.mlir").write_text(
        f"func.func @main(%a: {matrix}) -> {matrix} {{ return %a : {matrix} }}"
    )
    a = numbers(2, 3, dtype=np.complex64)
    np.save(tmp_path / "a.npy", np.asfortranarray(a).astype(">c8"))

    def run(*words):
        command = [BIN_DIR / "acc-run", "f.mlir", "--target=cpu", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    run("--input=a.npy", "--output=b.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), a, strict=True)
    printed = run("--input=[[(1-2e+1j), 3j, 4, [5, 6]]]").stdout
    assert printed == "[[[1.0, -20.0], [0.0, 3.0], [4.0, 0.0], [5.0, 6.0]]]\n"


def test_a_refusal_names_the_op():
    source = f"""func.func @main(%x: {C}) -> {C} {{
      %y = complex.atan2 %x, %x : {C}
      return %y : {C}
    }}"""
    with pytest.raises(CompileError, match=r"test.mlir:2.*complex.atan2"):
        Target("cpu").compile(source)


def transform(length, element="f64", mode="", rank=2, axis=1):
    array = f"tensor<{'?x' * rank}complex<{element}>>"
    return f"""func.func @main(%a: {array}) -> {array} {{
      %b = acc.fft {mode} %a length({length}) {{axis = {axis}}} : {array} -> {array}
      return %b : {array}
    }}"""


@pytest.mark.parametrize("length", [1, 2, 13, 17, 60, 512, 1001])
def test_fft(target, length):
    a = numbers(3, length)
    found = target.compile(transform(length))(a)
    np.testing.assert_allclose(found, np.fft.fft(a), 0, 1e-14 * length)


@pytest.mark.parametrize("length", [38, 2**17, 3 * 5**6])
def test_inverse_fft_of_a_middle_axis(target, length):
    a = numbers(1 + (length < 99), length, 2, dtype=np.complex64)
    found = target.compile(transform(length, "f32", "inverse", rank=3))(a)
    expected = np.fft.ifft(a.astype(complex), axis=1, norm="forward")
    assert np.linalg.norm(found - expected) < 4e-7 * np.linalg.norm(expected)


def test_fft_checks_its_length(target):
    program = target.compile(transform(8))
    assert program(numbers(0, 8)).shape == (0, 8)
    with pytest.raises(SizeError, match="extent 7, but the length is 8"):
        program(numbers(2, 7))
