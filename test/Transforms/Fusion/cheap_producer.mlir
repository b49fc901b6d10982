// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A cheap map that a fold and a scan both read is computed twice, and never stored.

!scalar = tensor<f32>
!vector = tensor<?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<f32>)
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
func.func @main(%xs: !vector) -> (!scalar, !vector) {
  %lowest = arith.constant 0xFF800000 : f32
  %squares = acc.map %xs : !vector -> !vector (%x: f32) {
    %y = arith.mulf %x, %x : f32
    acc.yield %y : f32
  }
  %max = acc.fold %squares init(%lowest) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.maxnumf %l, %r : f32
    acc.yield %s : f32
  }
  %sums = acc.scan left %squares : !vector -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %max, %sums : !scalar, !vector
}
