// The inclusive prefix sum, in one pass that gives the same bits on every run.
//
//   acc-run examples/prefix_sum.mlir --input=[1,2,3]

func.func @main(%xs: tensor<?xf32>) -> tensor<?xf32> {
  %sums = acc.scan left %xs : tensor<?xf32> -> tensor<?xf32>
    (%a: f32, %b: f32) {
      %s = arith.addf %a, %b : f32
      acc.yield %s : f32
    }
  return %sums : tensor<?xf32>
}
