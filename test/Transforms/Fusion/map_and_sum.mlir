// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// An array that is returned is summed as it is written.

!scalar = tensor<f32>
!vector = tensor<?xf32>

// CHECK: acc.kernel [] into(%{{[0-9]+}}, %{{[0-9]+}} :
func.func @main(%xs: !vector) -> (!vector, !scalar) {
  %zero = arith.constant 0.0 : f32
  %ys = acc.map %xs : !vector -> !vector (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  %sum = acc.fold %ys init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %ys, %sum : !vector, !scalar
}
