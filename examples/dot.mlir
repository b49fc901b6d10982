// The dot product. The map fuses into the fold: one kernel, no temporary array.
//
//   acc-run examples/dot.mlir --input='[1,2,3]' --input='[4,5,6]'

func.func @main(%xs: tensor<?xf32>, %ys: tensor<?xf32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %products = acc.map %xs, %ys : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
    (%x: f32, %y: f32) {
      %p = arith.mulf %x, %y : f32
      acc.yield %p : f32
    }
  %dot = acc.fold %products init(%zero) : tensor<?xf32> -> tensor<f32>
    (%a: f32, %b: f32) {
      %s = arith.addf %a, %b : f32
      acc.yield %s : f32
    }
  return %dot : tensor<f32>
}
