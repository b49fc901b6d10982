// RUN: acc-opt %s --acc-delay-arrays --acc-simplify | FileCheck %s --implicit-check-not=acc.guard

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK-LABEL: func @strided
// CHECK: acc.assert %{{.*}} else bounds "index {0} is out of bounds for axis 0
// CHECK: acc.delay [%arg1] {{.*}} (%[[I:.*]]: index) {
// CHECK-NEXT: %[[STEPS:.*]] = arith.muli %[[I]], %c3
// CHECK-NEXT: %[[AT:.*]] = arith.addi %[[STEPS]], %c2
// CHECK-NEXT: acc.read %arg0[%[[AT]]]
func.func @strided(%xs: !vector, %n: index) -> !vector {
  %r = tensor.extract_slice %xs[2] [%n] [3] : !vector to !vector
  return %r : !vector
}

// A whole axis needs no check, either way round.
// CHECK-LABEL: func @whole
// CHECK-NOT: else bounds
// CHECK: acc.delay {{.*}} (%[[I:.*]]: index, %[[J:.*]]: index) {
// CHECK-NEXT: %[[BACK:.*]] = arith.subi %{{.*}}, %[[J]]
// CHECK-NEXT: acc.linearize [%[[I]], %[[BACK]]]
func.func @whole(%m: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %m, %c0 : !matrix
  %columns = tensor.dim %m, %c1 : !matrix
  %last = arith.subi %columns, %c1 : index
  %r = tensor.extract_slice %m[0, %last] [%rows, %columns] [1, -1] : !matrix to !matrix
  return %r : !matrix
}

// CHECK-LABEL: func @insert
// CHECK: acc.kernel [%c4] into(%arg0
// CHECK: acc.update {{.*}} if %true {unique}
func.func @insert(%xs: !vector, %new: tensor<4xf32>, %at: index) -> !vector {
  %r = tensor.insert_slice %new into %xs[%at] [4] [1] : tensor<4xf32> into !vector
  return %r : !vector
}

// CHECK-LABEL: func @transpose
// CHECK-NOT: acc.assert
// CHECK: acc.delay [%[[COLUMNS:.*]], %[[ROWS:.*]]] {{.*}} (%[[I:.*]]: index, %[[J:.*]]: index) {
// CHECK-NEXT: acc.linearize [%[[J]], %[[I]]] by [%[[ROWS]], %[[COLUMNS]]]
func.func @transpose(%m: !matrix) -> !matrix {
  %r = acc.transpose %m [1, 0] : !matrix -> !matrix
  return %r : !matrix
}

// The operator is probed on what the first function gives: here, only flags.
// CHECK-LABEL: func @contract
// CHECK: acc.delay {{.*}} (%[[I:.*]]: index, %[[J:.*]]: index) {
// CHECK-NEXT: acc.kernel.fold {{.*}} read (%[[K:.*]]: index) {
// CHECK-NEXT: acc.linearize [%[[I]], %[[K]]]
// CHECK: acc.linearize [%[[K]], %[[J]]]
func.func @contract(%a: !matrix, %b: !matrix) -> tensor<?x?xi32> {
  %limit = arith.constant 100 : i32
  %r = acc.contract %a [0, 2], %b [2, 1] : !matrix, !matrix -> tensor<?x?xi32> (%x: f32, %y: f32) {
      %less = arith.cmpf olt, %x, %y : f32
      %flag = arith.extui %less : i1 to i32
      acc.yield %flag : i32
    } combine (%l: i32, %r: i32) {
      %sum = arith.addi %l, %r : i32
      %capped = arith.minsi %sum, %limit : i32
      acc.yield %capped : i32
    }
  return %r : tensor<?x?xi32>
}
