// RUN: acc-opt %s --acc-probe-operators | FileCheck %s

// CHECK-LABEL: func @fails_on_every_kind
// CHECK-NOT: scf.if
// CHECK: acc.scan left %arg0 {in_order}
func.func @fails_on_every_kind(%xs: tensor<?xf32>) -> tensor<?xf32> {
  %rest = acc.scan left %xs : tensor<?xf32> -> tensor<?xf32> (%s: f32, %v: f32) {
    %d = arith.subf %s, %v : f32
    acc.yield %d : f32
  }
  return %rest : tensor<?xf32>
}

// CHECK-LABEL: func @passes_unless_negative
// CHECK: acc.map %arg0
// CHECK: arith.cmpi sge
// CHECK: scf.if
// CHECK-NEXT: acc.fold %arg0 {associative}
// CHECK: else
// CHECK-NEXT: acc.fold %arg0 {in_order}
func.func @passes_unless_negative(%xs: tensor<?xi32>) -> tensor<i32> {
  %cap = arith.constant 100 : i32
  %total = acc.fold %xs : tensor<?xi32> -> tensor<i32> (%a: i32, %b: i32) {
    %sum = arith.addi %a, %b : i32
    %capped = arith.minsi %sum, %cap : i32
    acc.yield %capped : i32
  }
  return %total : tensor<i32>
}

// CHECK-LABEL: func @passes_on_what_it_is_given
// CHECK-NOT: in_order
func.func @passes_on_what_it_is_given(%xs: tensor<?xi1>) -> tensor<i32> {
  %cap = arith.constant 100 : i32
  %ones = acc.map %xs : tensor<?xi1> -> tensor<?xi32> (%x: i1) {
    %one = arith.extui %x : i1 to i32
    acc.yield %one : i32
  }
  %total = acc.fold %ones : tensor<?xi32> -> tensor<i32> (%a: i32, %b: i32) {
    %sum = arith.addi %a, %b : i32
    %capped = arith.minsi %sum, %cap : i32
    acc.yield %capped : i32
  }
  return %total : tensor<i32>
}

// CHECK-LABEL: func @never_ends
// CHECK: acc.fold %arg0 {in_order}
func.func @never_ends(%xs: tensor<?xi32>) -> tensor<i32> {
  %true = arith.constant true
  %total = acc.fold %xs : tensor<?xi32> -> tensor<i32> (%a: i32, %b: i32) {
    %last = scf.while (%x = %a) : (i32) -> i32 {
      scf.condition(%true) %x : i32
    } do {
    ^bb0(%x: i32):
      scf.yield %x : i32
    }
    acc.yield %last : i32
  }
  return %total : tensor<i32>
}

// CHECK-LABEL: func @promised
// CHECK-NOT: in_order
func.func @promised(%xs: tensor<?xf32>) -> tensor<f32> {
  %rest = acc.fold %xs {associative} : tensor<?xf32> -> tensor<f32> (%s: f32, %v: f32) {
    %d = arith.subf %s, %v : f32
    acc.yield %d : f32
  }
  return %rest : tensor<f32>
}
