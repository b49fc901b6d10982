// a * xs + ys. The two maps fuse, and the region captures the scalar.
//
//   acc-run examples/saxpy.mlir --input=2 --input=[1,2,3] --input=[10,20,30]

func.func @main(%a: f32, %xs: tensor<?xf32>, %ys: tensor<?xf32>) -> tensor<?xf32> {
  %scaled = acc.map %xs : tensor<?xf32> -> tensor<?xf32>
    (%x: f32) {
      %p = arith.mulf %a, %x : f32
      acc.yield %p : f32
    }
  %sums = acc.map %scaled, %ys : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
    (%p: f32, %y: f32) {
      %s = arith.addf %p, %y : f32
      acc.yield %s : f32
    }
  return %sums : tensor<?xf32>
}
