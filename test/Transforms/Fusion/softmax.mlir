// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// The softmax of each row.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?x?xf32>)
func.func @main(%xs: !matrix) -> !matrix {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %n = tensor.dim %xs, %c1 : !matrix
  %peaks = acc.fold %xs init(%lowest) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.maxnumf %l, %r : f32
    acc.yield %s : f32
  }
  %each_peak = acc.replicate %peaks [all, %n] : !vector -> !matrix
  %shifted = acc.map %xs, %each_peak : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  %weights = acc.map %shifted : !matrix -> !matrix (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  %sums = acc.fold %weights init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %each_sum = acc.replicate %sums [all, %n] : !vector -> !matrix
  %ys = acc.map %weights, %each_sum : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.divf %x, %y : f32
    acc.yield %z : f32
  }
  return %ys : !matrix
}
