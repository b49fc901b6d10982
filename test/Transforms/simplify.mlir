// RUN: acc-opt %s --acc-delay | FileCheck %s --check-prefixes=CHECK,CHECKED
// RUN: acc-opt %s --acc-delay --acc-simplify=checked=false \
// RUN:   | FileCheck %s --check-prefixes=CHECK,UNCHECKED

// CHECK-LABEL: func @own_index_is_proven
// CHECK-NOT: acc.guard
// CHECK: acc.read
func.func @own_index_is_proven(%a: tensor<?xf32>) -> tensor<?xf32> {
  %axis = arith.constant 0 : index
  %n = tensor.dim %a, %axis : tensor<?xf32>
  %b = acc.backpermute %a [%n] : tensor<?xf32> -> tensor<?xf32> (%i: index) { acc.yield %i : index }
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @reversal_is_proven
// CHECK-NOT: acc.guard
// CHECK: acc.read
func.func @reversal_is_proven(%a: tensor<?xf32>) -> tensor<?xf32> {
  %axis = arith.constant 0 : index
  %one = arith.constant 1 : index
  %n = tensor.dim %a, %axis : tensor<?xf32>
  %last = arith.subi %n, %one : index
  %b = acc.backpermute %a [%n] : tensor<?xf32> -> tensor<?xf32> (%i: index) {
    %j = arith.subi %last, %i : index
    acc.yield %j : index
  }
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @off_by_one_is_not
// CHECKED: acc.guard %{{.*}} else bounds
// UNCHECKED-NOT: acc.guard
// CHECK: acc.read
func.func @off_by_one_is_not(%a: tensor<?xf32>) -> tensor<?xf32> {
  %axis = arith.constant 0 : index
  %n = tensor.dim %a, %axis : tensor<?xf32>
  %b = acc.backpermute %a [%n] : tensor<?xf32> -> tensor<?xf32> (%i: index) {
    %j = arith.subi %n, %i : index
    acc.yield %j : index
  }
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @other_extent_is_not
// CHECK: acc.assert
// CHECKED: acc.guard %{{.*}} else bounds
// UNCHECKED-NOT: acc.guard
// CHECK: acc.read
func.func @other_extent_is_not(%a: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %b = acc.backpermute %a [%n] : tensor<?xf32> -> tensor<?xf32> (%i: index) { acc.yield %i : index }
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @host_checks_always_stay
// CHECK: acc.guard %{{.*}} else bounds
func.func @host_checks_always_stay(%a: tensor<?xf32>, %i: index) -> f32 {
  %x = acc.index %a[%i] : tensor<?xf32>
  return %x : f32
}

// CHECK-LABEL: func @constant_divisor
// CHECK-NOT: acc.guard
// CHECK: arith.remsi
func.func @constant_divisor(%x: i32) -> i32 {
  %three = arith.constant 3 : i32
  %r = acc.mod %x, %three : i32
  return %r : i32
}

// CHECK-LABEL: func @equal_extents_prove_a_read
// CHECK: acc.assert
// CHECK-NOT: acc.guard
func.func @equal_extents_prove_a_read(%a: tensor<?xi8>, %b: tensor<?xi8>) -> tensor<?xi8> {
  %c = acc.map %a, %b : tensor<?xi8>, tensor<?xi8> -> tensor<?xi8>
    (%x: i8, %y: i8) { acc.yield %x : i8 }
  %axis = arith.constant 0 : index
  %n = tensor.dim %b, %axis : tensor<?xi8>
  %d = acc.backpermute %c [%n] : tensor<?xi8> -> tensor<?xi8> (%i: index) { acc.yield %i : index }
  return %d : tensor<?xi8>
}

// CHECK-LABEL: func @offsets_cancel
// CHECK: acc.delay
// CHECK-NOT: acc.delinearize
// CHECK: acc.read
func.func @offsets_cancel(%a: tensor<?x?xf32>, %n: index) -> tensor<?xf32> {
  %flat = acc.reshape %a [%n] : tensor<?x?xf32> -> tensor<?xf32>
  return %flat : tensor<?xf32>
}

// CHECK-LABEL: func @unused_field_is_not_read
// CHECK-NOT: acc.read %arg1
// CHECK: acc.read %arg0
// CHECK-NOT: acc.read %arg1
func.func @unused_field_is_not_read(%a: tensor<4xf32>, %b: tensor<4xi8>) -> tensor<2x2xf32> {
  %c:2 = acc.reshape %a, %b [2, 2] : tensor<4xf32>, tensor<4xi8> -> tensor<2x2xf32>, tensor<2x2xi8>
  return %c#0 : tensor<2x2xf32>
}
