// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// The Euclidean norm of each row.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
func.func @main(%xs: !matrix) -> !vector {
  %zero = arith.constant 0.0 : f32
  %squares = acc.map %xs : !matrix -> !matrix (%x: f32) {
    %y = arith.mulf %x, %x : f32
    acc.yield %y : f32
  }
  %sums = acc.fold %squares init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %norms = acc.map %sums : !vector -> !vector (%x: f32) {
    %y = math.sqrt %x : f32
    acc.yield %y : f32
  }
  return %norms : !vector
}
