// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A costly map is stored, since each of its elements scales a whole column.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: math.sin
// CHECK: acc.kernel [{{.*}} : tensor<?x?xf32>)
// CHECK-NOT: math.sin
func.func @main(%xs: !vector, %table: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %costly = acc.map %xs : !vector -> !vector (%x: f32) {
    %last = scf.for %k = %c0 to %c16 step %c1 iter_args(%y = %x) -> f32 {
      %next = math.sin %y : f32
      scf.yield %next : f32
    }
    acc.yield %last : f32
  }
  %rows = tensor.dim %table, %c0 : !matrix
  %scales = acc.replicate %costly [%rows, all] : !vector -> !matrix
  %scaled = acc.map %scales, %table : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  return %scaled : !matrix
}
