// RUN: acc-run %s --entry=stores --explain --target=cuda 2>&1 \
// RUN:   | FileCheck %s -DSTORED='temporary tensor<?xf32> from %s'

// Each temporary array comes with its place and its reason.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>
!indices = tensor<?xindex>

func.func @stores(%xs: !vector, %places: !indices, %table: !matrix) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %places, %c0 : !indices
  // CHECK-DAG: [[STORED]]:[[@LINE+1]]:{{[0-9]+}}, as an element costs
  %costly = acc.map %xs : !vector -> !vector (%x: f32) {
    %last = scf.for %k = %c0 to %c16 step %c1 iter_args(%y = %x) -> f32 {
      %next = math.sin %y : f32
      scf.yield %next : f32
    }
    acc.yield %last : f32
  }
  %gathered = acc.backpermute %costly [%n] : !vector -> !vector (%i: index) {
    %j = acc.index %places[%i] : !indices
    acc.yield %j : index
  }
  // CHECK-DAG: [[STORED]]:[[@LINE+1]]:{{[0-9]+}}, as a scan writes it
  %sums = acc.scan left %gathered : !vector -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %picked = acc.backpermute %sums [%n] : !vector -> !vector (%i: index) {
    %j = acc.index %places[%i] : !indices
    acc.yield %j : index
  }
  // CHECK-DAG: [[STORED]]:[[@LINE+1]]:{{[0-9]+}}, as the program asks for that
  %roots = acc.map %picked : !vector -> !vector (%x: f32) {
    %y = math.sqrt %x : f32
    acc.yield %y : f32
  }
  %stored = acc.compute %roots : !vector
  // CHECK-DAG: [[STORED]]:[[@LINE+1]]:{{[0-9]+}}, as {{.*}}fold
  %rows = acc.fold %table init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %again = acc.backpermute %rows [%n] : !vector -> !vector (%i: index) {
    %j = acc.index %places[%i] : !indices
    acc.yield %j : index
  }
  %ys = acc.map %stored, %again : !vector, !vector -> !vector (%x: f32, %y: f32) {
    %z = arith.addf %x, %y : f32
    acc.yield %z : f32
  }
  return %ys : !vector
}
// CHECK: temporary arrays: 4
