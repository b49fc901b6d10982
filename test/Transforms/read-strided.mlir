// RUN: acc-opt %s --acc-read-strided="layouts=dense,ji" --acc-simplify --acc-add-fallbacks --acc-simplify \
// RUN:   | FileCheck %s --check-prefixes=CHECK,TRANSPOSED
// RUN: acc-opt %s --acc-read-strided="layouts=dense,i*s+J" --acc-simplify \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PITCHED
// RUN: acc-opt %s --acc-read-strided="layouts=dense,j*3" --acc-simplify \
// RUN:   | FileCheck %s --check-prefixes=CHECK,BROADCAST

// RUN: not acc-opt %s --acc-read-strided="layouts=dense,ik" 2>&1 | FileCheck %s --check-prefix=AXIS
// AXIS: error: 'ik' is not a layout of 'tensor<?x?xf32>'
// RUN: not acc-opt %s --acc-read-strided="layouts=0" 2>&1 | FileCheck %s --check-prefix=SCALAR
// SCALAR: error: '0' is not a layout of 'index'
// RUN: not acc-opt %s --acc-read-strided="layouts=dense,j,j" 2>&1 | FileCheck %s --check-prefix=COUNT
// COUNT: error: there are more layouts than arguments

!matrix = tensor<?x?xf32>

// CHECK-LABEL: func @in_a_kernel
// CHECK-SAME: %arg1: tensor<?x?xf32> {acc.extents = array<i64: 8, -1>}, %[[SPAN:.*]]: tensor<?xf32>
// PITCHED-SAME: , %[[STRIDE:.*]]: index
// CHECK-SAME: ) ->
// CHECK-DAG: %[[M:.*]] = tensor.dim %arg1, %c0
// CHECK-DAG: %[[N:.*]] = tensor.dim %arg1, %c1
// CHECK: acc.kernel {{.*}} (%[[I:.*]]: index, %[[J:.*]]: index,
// CHECK-NOT: acc.delinearize
// TRANSPOSED: %[[AT:.*]] = acc.linearize [%[[J]], %[[I]]] by [%[[N]], %[[M]]]
// TRANSPOSED: acc.read %[[SPAN]][%[[AT]]]
// PITCHED: %[[ROW:.*]] = arith.muli %[[I]], %[[STRIDE]]
// PITCHED: %[[COLUMN:.*]] = arith.subi %{{.*}}, %[[J]]
// PITCHED: %[[AT:.*]] = arith.addi %[[ROW]], %[[COLUMN]]
// PITCHED: acc.read %[[SPAN]][%[[AT]]]
// BROADCAST: %[[AT:.*]] = arith.muli %[[J]], %c3
// BROADCAST: acc.read %[[SPAN]][%[[AT]]]
// CHECK-NOT: acc.kernel
func.func @in_a_kernel(%unused: index, %a: !matrix {acc.extents = array<i64: 8, -1>}) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : !matrix
  %n = tensor.dim %a, %c1 : !matrix
  %empty = acc.alloc [%m, %n] : !matrix
  %b = acc.kernel [%m, %n] into(%empty : !matrix) (%i: index, %j: index, %out: !acc.out<f32>) {
    %at = acc.linearize [%i, %j] by [%m, %n]
    %x = acc.read %a[%at] : !matrix
    acc.write %x, %out[%at] : f32
    acc.yield
  }
  return %b : !matrix
}

// CHECK-LABEL: func @folds
// CHECK: acc.kernel.fold {{.*}} read (%[[AT:.*]]: index)
// TRANSPOSED-NEXT: acc.read %arg2[%[[AT]]]
// CHECK: arith.addf
// A combiner that does not commute gets the elements in row-major order.
// CHECK: acc.kernel.fold {{.*}} read (%[[AT:.*]]: index)
// CHECK-NEXT: acc.delinearize %[[AT]]
func.func @folds(%unused: index, %a: !matrix) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : !matrix
  %n = tensor.dim %a, %c1 : !matrix
  %size = arith.muli %m, %n : index
  %empty = acc.alloc [] : tensor<f32>
  %b = acc.kernel [] into(%empty : tensor<f32>) (%out: !acc.out<f32>) {
    %sum = acc.kernel.fold [%size] -> f32 read (%at: index) {
      %x = acc.read %a[%at] : !matrix
      acc.yield %x : f32
    } combine (%l: f32, %r: f32) {
      %s = arith.addf %l, %r : f32
      acc.yield %s : f32
    }
    %first = acc.kernel.fold [%size] -> f32 read (%at: index) {
      %x = acc.read %a[%at] : !matrix
      acc.yield %x : f32
    } combine (%l: f32, %r: f32) {
      %is_set = arith.cmpf ogt, %l, %sum : f32
      %kept = arith.select %is_set, %l, %r : f32
      acc.yield %kept : f32
    }
    acc.write %first, %out[%c0] : f32
    acc.yield
  }
  return %b : tensor<f32>
}

// CHECK-LABEL: func @on_the_host
// CHECK-NOT: acc.kernel
// CHECK: acc.delinearize %arg0
// CHECK: acc.read %arg2
func.func @on_the_host(%at: index, %a: !matrix) -> f32 {
  %x = acc.read %a[%at] : !matrix
  return %x : f32
}

// CHECK-LABEL: func @returned_twice
// CHECK: %[[COPY:.*]] = acc.kernel
// CHECK: acc.read %arg2
// CHECK-NOT: acc.kernel
// CHECK: return %[[COPY]], %[[COPY]]
func.func @returned_twice(%unused: index, %a: !matrix) -> (!matrix, !matrix) {
  return %a, %a : !matrix, !matrix
}

// The copy stays in its branch, and leaves its loop.
// CHECK-LABEL: func @traced_in_a_loop
// CHECK-NOT: acc.kernel
// CHECK: scf.if
// CHECK: %[[COPY:.*]] = acc.kernel
// CHECK: scf.for
// CHECK-NEXT: acc.trace {{.*}}%[[COPY]]
func.func @traced_in_a_loop(%turns: index, %a: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_long = arith.cmpi sgt, %turns, %c1 : index
  scf.if %is_long {
    scf.for %turn = %c0 to %turns step %c1 {
      acc.trace "a" %a : !matrix
    }
  }
  return
}
