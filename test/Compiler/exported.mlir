// What exported.c calls.

// Rounding to 16-bit floats calls helpers of the runtime, and the sine calls libm.
func.func @mixed(%xs: tensor<?x2xf64>, %bump: i8 {acc.unsigned}, %flag: i1)
    -> (tensor<?x2xbf16>, tensor<?x2xf16>, i8 {acc.unsigned}, tensor<i1>, f64) {
  %rounded:2 = acc.map %xs : tensor<?x2xf64> -> tensor<?x2xbf16>, tensor<?x2xf16> (%x: f64) {
    %brain = arith.truncf %x : f64 to bf16
    %half = arith.truncf %x : f64 to f16
    acc.yield %brain, %half : bf16, f16
  }
  %twice = arith.addi %bump, %bump : i8
  %unit = acc.generate [] -> tensor<i1> () { acc.yield %flag : i1 }
  %first = acc.index %xs[0, 0] : tensor<?x2xf64>
  %sine = math.sin %first : f64
  return %rounded#0, %rounded#1, %twice, %unit, %sine
    : tensor<?x2xbf16>, tensor<?x2xf16>, i8, tensor<i1>, f64
}

func.func @positive(%xs: tensor<?xi32>) -> tensor<?xi32> {
  %zero = arith.constant 0 : i32
  %kept = acc.filter %xs : tensor<?xi32> -> tensor<?xi32> (%x: i32) {
    %keep = arith.cmpi sgt, %x, %zero : i32
    acc.yield %keep : i1
  }
  return %kept : tensor<?xi32>
}
