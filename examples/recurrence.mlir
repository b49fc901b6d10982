// h[t] = a[t] * h[t-1] + b[t], starting from zero. Each step is the function
// h -> a * h + b, and composing functions is associative, though not
// commutative, so a scan over the pairs (a, b) runs the steps in parallel.
// Nothing uses the first field of the result, so it is never stored.
//
//   acc-run examples/recurrence.mlir --input=[2,3,5] --input=[1,1,2]

func.func @main(%as: tensor<?xf32>, %bs: tensor<?xf32>) -> tensor<?xf32> {
  %gains, %hs = acc.scan left %as, %bs
    : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>, tensor<?xf32>
    (%a1: f32, %b1: f32, %a2: f32, %b2: f32) {
      %a = arith.mulf %a1, %a2 : f32
      %carried = arith.mulf %b1, %a2 : f32
      %b = arith.addf %carried, %b2 : f32
      acc.yield %a, %b : f32, f32
    }
  return %hs : tensor<?xf32>
}
