"""Programs as front ends spell them, with a dynamic first axis."""

import re

import numpy as np
import pytest

from Execute.expectations import assert_same, fails
from Execute.measure import cost_of
from Execute.text import commas, function, parameters, typed
from harness import CompileError, IndexOutOfBoundsError, IntegerOverflowError, SizeError, Target

from .conftest import run
from .test_upstream import LLVM

COLUMN = "tensor<?x1xf32>"
VECTOR = "tensor<?xf32>"
OPS = {
    "add": "arith.addf",
    "sub": "arith.subf",
    "mul": "arith.mulf",
    "div": "arith.divf",
    "max": "arith.maximumf",
    "exp": "math.exp",
    "rsqrt": "math.rsqrt",
}
NEUTRAL = {"add": "0.0", "max": "0xFF800000"}


def softmax(s, x):
    powers = s.map("exp", s.map("sub", x, s.reduce("max", x)))
    return s.map("div", powers, s.reduce("add", powers))


def mean(s, x):
    return s.map("div", s.reduce("add", x), s.constant(s.width))


def rms_norm(s, x):
    return s.map("mul", x, s.map("rsqrt", s.map("add", mean(s, s.map("mul", x, x)), s.constant(1))))


def layer_norm(s, x):
    return rms_norm(s, s.map("sub", x, mean(s, x)))


class Model:
    def __init__(self, width):
        self.width = width

    def constant(self, value):
        return value

    def map(self, op, *operands):
        functions = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
        return {**functions, "exp": np.exp, "rsqrt": lambda x: x**-0.5}[op](*operands)

    def reduce(self, op, x):
        return {"add": np.sum, "max": np.max}[op](x, axis=1, keepdims=True)


class Spelling:
    def __init__(self, width):
        self.width = width
        self.matrix = f"tensor<?x{width}xf32>"
        self.types = {"%x": self.matrix}
        self.lines = []

    def emit(self, text, type_):
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        self.types[name] = type_
        return name

    def widest(self, operands):
        return self.matrix if self.matrix in map(self.types.get, operands) else COLUMN

    def spell(self, program):
        result = program(self, "%x")
        return function({"%x": self.matrix}, {result: self.matrix}, *self.lines)


class Linalg(Spelling):
    def __init__(self, width):
        super().__init__(width)
        self.lines += [f"%c{k} = arith.constant {k} : index" for k in (0, 1)]
        self.lines += [f"%rows = tensor.dim %x, %c0 : {self.matrix}"]

    def empty(self, type_, rows="%rows"):
        return self.emit(f"tensor.empty({rows}) : {type_}", type_)

    def fill(self, type_, literal, element="f32"):
        value = self.emit(f"arith.constant {literal} : {element}", element)
        empty = self.empty(type_)
        fill = f"linalg.fill ins({value} : {element}) outs({empty} : {type_}) -> {type_}"
        return self.emit(fill, type_)

    def generic(self, inputs, init, indices, body, inner="parallel"):
        """The body makes %r of %a0, %a1, ..., of which the last is the init's."""
        maps = commas(f"affine_map<(i, j) -> ({each})>" for each in indices)
        arguments = {f"%a{k}": "f32" for k in range(len(inputs) + 1)}
        type_ = self.types[init]
        lines = [
            f"linalg.generic {{indexing_maps = [{maps}],",
            f'iterator_types = ["parallel", "{inner}"]}}',
            f"ins({typed({x: self.types[x] for x in inputs})})" if inputs else "",
            f"outs({init} : {type_}) {{ ^body{parameters(arguments)}:",
            body,
            f"linalg.yield %r : f32 }} -> {type_}",
        ]
        return self.emit("\n".join(lines), type_)

    def apply(self, op, operands, type_, index_of):
        inputs = [x for x in dict.fromkeys(operands) if self.types[x] != "f32"]
        names = [f"%a{inputs.index(x)}" if x in inputs else x for x in operands]
        body = f"%r = {OPS[op]} {commas(names)} : f32"
        return self.generic(inputs, self.empty(type_), [*map(index_of, inputs), "i, j"], body)

    def fold(self, op, x, type_, index):
        body = f"%r = {OPS[op]} %a0, %a1 : f32"
        return self.generic([x], self.fill(type_, NEUTRAL[op]), ["i, j", index], body, "reduction")

    def constant(self, value):
        return self.emit(f"arith.constant {value}.0 : f32", "f32")


class Torch(Linalg):
    """Sums keep their axis, maxima come with their places, and columns are read at 0."""

    def map(self, op, *operands):
        type_ = self.widest(operands)
        return self.apply(
            op, operands, type_, lambda x: "i, j" if self.types[x] == type_ else "i, 0"
        )

    def reduce(self, op, x):
        if op == "add":
            return self.fold(op, x, COLUMN, "i, 0")
        lowest, places = self.fill(VECTOR, NEUTRAL[op]), self.fill("tensor<?xi64>", 0, "i64")
        self.lines.append(f"""%best:2 = linalg.generic {{
            indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>,
                             affine_map<(i, j) -> (i)>],
            iterator_types = ["parallel", "reduction"]}}
            ins({x} : {self.matrix}) outs({lowest}, {places} : {VECTOR}, tensor<?xi64>) {{
          ^body(%a: f32, %most: f32, %place: i64):
            %j = linalg.index 1 : index
            %here = arith.index_cast %j : index to i64
            %larger = arith.maximumf %a, %most : f32
            %wins = arith.cmpf ogt, %a, %most : f32
            %winner = arith.select %wins, %here, %place : i64
            linalg.yield %larger, %winner : f32, i64
          }} -> ({VECTOR}, tensor<?xi64>)""")
        expand = "tensor.expand_shape %best#0 [[0, 1]] output_shape [%rows, 1]"
        return self.emit(f"{expand} : {VECTOR} into {COLUMN}", COLUMN)


class Iree(Linalg):
    """The extent passes through an i32, and a broadcast reads row 0 if there is only one."""

    def __init__(self, width):
        super().__init__(width)
        self.lines += ["%narrow = arith.index_cast %rows : index to i32"]

    def extent(self):
        return self.emit("arith.index_cast %narrow : i32 to index", "index")

    def broadcast(self, x, type_):
        if self.types[x] in (type_, "f32"):
            return x
        is_one = self.emit(f"arith.cmpi eq, {self.extent()}, %c1 : index", "i1")
        body = f"""%i = linalg.index 0 : index
            %row = arith.select {is_one}, %c0, %i : index
            %r = tensor.extract {x}[%row{", %c0" * (self.types[x] == COLUMN)}] : {self.types[x]}"""
        return self.generic([], self.empty(type_, self.extent()), ["i, j"], body)

    def map(self, op, *operands):
        type_ = self.widest(operands)
        return self.apply(op, [self.broadcast(x, type_) for x in operands], type_, lambda _: "i, j")

    def reduce(self, op, x):
        return self.broadcast(self.fold(op, x, VECTOR, "i"), COLUMN)


class Tosa(Spelling):
    """Stock mlir-opt lowers it, with a branch for each operand that may need a broadcast."""

    def call(self, op, operands, type_, attributes=""):
        types = commas(map(self.types.get, operands))
        return self.emit(f"tosa.{op} {commas(operands)} {attributes} : ({types}) -> {type_}", type_)

    def constant(self, value, type_="tensor<1x1xf32>"):
        literal = value if "i8" in type_ else f"{value}.0"
        return self.emit(
            f'"tosa.const"() {{values = dense<{literal}> : {type_}}} : () -> {type_}', type_
        )

    def map(self, op, *operands):
        if op == "div":
            inverse = self.call("reciprocal", operands[1:], self.types[operands[1]])
            return self.map("mul", operands[0], inverse)
        shift = [self.constant(0, "tensor<1xi8>")] if op == "mul" else []
        return self.call(op, [*operands, *shift], self.widest(operands))

    def reduce(self, op, x):
        return self.call(f"reduce_{op.replace('add', 'sum')}", [x], COLUMN, "{axis = 1 : i32}")

    def spell(self, program):
        if not (LLVM / "bin/mlir-opt").exists():
            pytest.skip("no mlir-opt")
        passes = "func.func(tosa-to-linalg,tosa-to-arith,tosa-to-tensor),canonicalize,cse"
        pipeline = f"--pass-pipeline=builtin.module({passes})"
        return run(LLVM / "bin/mlir-opt", pipeline, input=super().spell(program))


@pytest.mark.parametrize("width", [8, 200])
@pytest.mark.parametrize("program", [softmax, layer_norm, rms_norm])
@pytest.mark.parametrize("spelling", [Iree, Torch, Tosa])
def test_one_kernel(target, spelling, program, width):
    compiled = target.compile(spelling(width).spell(program))
    for rows in (0, 1, 37):
        xs = np.random.default_rng(rows).normal(size=(rows, width)).astype(np.float32)
        expected = program(Model(width), xs.astype(np.float64))
        np.testing.assert_allclose(compiled(xs), expected, rtol=1e-5, atol=1e-6)
    assert cost_of(target, lambda: compiled(xs)).launches == 1


MESSAGES = pytest.mark.parametrize("message", ["{0} and {1}", "{1}{0}{0}", "{{0}} {2} {} { %d"])


@MESSAGES
def test_an_assertion_keeps_its_message(target, message):
    source = function({"%p": "i1"}, {"%p": "i1"}, f'cf.assert %p, "{message}"')
    with fails(SizeError, location="test.mlir:2") as caught:
        target.compile(source)(False)
    assert str(caught.value).endswith(f"error: {message}")


@MESSAGES
def test_an_assertion_in_a_body_keeps_its_message(target, message):
    flags = "tensor<?xi1>"
    source = function(
        {"%ps": flags},
        {"%r": flags},
        f"%r = linalg.map ins(%ps : {flags}) outs(%ps : {flags}) (%p: i1, %old: i1) {{",
        f'cf.assert %p, "{message}"',
        "linalg.yield %p : i1 }",
    )
    program = target.compile(source)
    assert_same(program([True, True]), [True, True])
    with pytest.raises(IndexOutOfBoundsError) as caught:
        program([True, False])
    assert str(caught.value).endswith(f"error: {message}")


def test_an_extent_must_fit_the_i32_that_holds_it(target):
    source = function(
        {"%xs": "tensor<?x0xi8>"},
        {"%again": "index"},
        "%c0 = arith.constant 0 : index",
        "%n = tensor.dim %xs, %c0 : tensor<?x0xi8>",
        "%narrow = arith.index_cast %n : index to i32",
        "%again = arith.index_cast %narrow : i32 to index",
        "%unused = tensor.empty(%again) : tensor<?xi8>",
    )
    with fails(IntegerOverflowError, 2**31):
        target.compile(source)(np.zeros((2**31, 0), np.int8))


def test_signs_stay_in_the_signature():
    types = {"%a": "tensor<?xui8>", "%b": "tensor<?xsi16>", "%c": "ui64"}
    program = Target("cpu").compile(function(types, types))
    assert [type_.element for type_ in program.arguments] == ["u8", "i16", "u64"]
    assert program.results == program.arguments


def test_a_refusal_lists_every_obstacle():
    source = function(
        {"%x": "f32"},
        {"%r": "tensor<4xf32>"},
        "%cell = memref.alloc() : memref<f32>",
        "%r = arith.constant dense_resource<__elided__> : tensor<4xf32>",
        "%y = arith.negf %x : f32",
        "memref.store %y, %cell[] : memref<f32>",
    )
    with pytest.raises(CompileError) as caught:
        Target("cpu").compile(source)
    assert re.findall(r"test\.mlir:(\d+):\d+: error", str(caught.value)) == ["2", "3", "5"]
