// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// How far a series lies below its highest value so far.

!vector = tensor<?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
func.func @main(%xs: !vector) -> !vector {
  %peaks = acc.scan left %xs : !vector -> !vector (%l: f32, %r: f32) {
    %s = arith.maxnumf %l, %r : f32
    acc.yield %s : f32
  }
  %drawdowns = acc.map %peaks, %xs : !vector, !vector -> !vector (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  return %drawdowns : !vector
}
