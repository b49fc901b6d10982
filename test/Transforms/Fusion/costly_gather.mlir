// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A costly map is stored, since a gather may read each element many times.

!vector = tensor<?xf32>
!ints = tensor<?xi32>

// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: math.sin
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: math.sin
func.func @main(%xs: !vector, %places: !ints) -> !vector {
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
  %n = tensor.dim %places, %c0 : !ints
  %gathered = acc.backpermute %costly [%n] : !vector -> !vector (%i: index) {
    %place = acc.index %places[%i] : !ints
    %j = arith.index_cast %place : i32 to index
    acc.yield %j : index
  }
  return %gathered : !vector
}
