// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// Moves the elements above a threshold to the front of an array of zeros, and counts them. One
// kernel writes the zeros, and one scans and scatters.

!vector = tensor<?xf32>
!ints = tensor<?xi32>
!flags = tensor<?xi1>

// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel [] into(%{{[0-9]+}}, %{{[0-9]+}} :
// CHECK: acc.kernel.scan
// CHECK: acc.update
func.func @main(%xs: !vector, %threshold: f32) -> (!vector, tensor<i32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %none = arith.constant 0 : i32
  %n = tensor.dim %xs, %c0 : !vector
  %flags = acc.map %xs : !vector -> !flags (%x: f32) {
    %keep = arith.cmpf ogt, %x, %threshold : f32
    acc.yield %keep : i1
  }
  %ones = acc.map %flags : !flags -> !ints (%flag: i1) {
    %one = arith.extui %flag : i1 to i32
    acc.yield %one : i32
  }
  %places, %count = acc.scan left exclusive %ones init(%none) : !ints -> !ints, tensor<i32>
    (%l: i32, %r: i32) {
      %s = arith.addi %l, %r : i32
      acc.yield %s : i32
    }
  %zeros = acc.generate [%n] -> !vector (%i: index) {
    acc.yield %zero : f32
  }
  %kept = acc.permute %xs into(%zeros : !vector) {unique} : !vector -> !vector
    target (%i: index) {
      %keep = acc.index %flags[%i] : !flags
      %place = acc.index %places[%i] : !ints
      %j = arith.index_cast %place : i32 to index
      acc.yield %keep, %j : i1, index
    }
  return %kept, %count : !vector, tensor<i32>
}
