// RUN: acc-opt %s --acc-guard | FileCheck %s
// RUN: acc-opt %s --acc-guard --canonicalize | FileCheck %s --check-prefix=FOLDED
// RUN: acc-opt %s --acc-guard=contract | FileCheck %s --check-prefix=CONTRACT
// RUN: acc-opt %s --acc-guard=fast-math | FileCheck %s --check-prefix=FAST

// CHECK-LABEL: func @division
// CHECK: %[[OK:.*]] = arith.cmpi ne, %arg1, %c0
// CHECK: acc.guard %[[OK]] else division "integer division by zero" -> i32 {
// CHECK-NEXT: arith.divui %arg0, %arg1
func.func @division(%a: i32, %b: i32) -> i32 {
  %q = arith.divui %a, %b : i32
  return %q : i32
}

// Upstream would fold each of these to poison, or not at all.
// FOLDED-LABEL: func @edges
// FOLDED-DAG: %[[MIN:.*]] = arith.constant -128 : i8
// FOLDED-DAG: %[[ZERO:.*]] = arith.constant 0 : i8
// FOLDED-DAG: %[[ONES:.*]] = arith.constant -1 : i8
// FOLDED-DAG: %[[MAX:.*]] = arith.constant 127 : i8
// FOLDED: return %[[MIN]], %[[ZERO]], %[[ZERO]], %[[ONES]], %[[MAX]] :
func.func @edges() -> (i8, i8, i8, i8, i8) {
  %min = arith.constant -128 : i8
  %minus_one = arith.constant -1 : i8
  %nine = arith.constant 9 : i8
  %huge = arith.constant 1.0e9 : f32
  %quotient = arith.divsi %min, %minus_one : i8
  %remainder = arith.remsi %min, %minus_one : i8
  %left = arith.shli %minus_one, %nine : i8
  %right = arith.shrsi %min, %nine : i8
  %saturated = arith.fptosi %huge : f32 to i8
  return %quotient, %remainder, %left, %right, %saturated : i8, i8, i8, i8, i8
}

// CHECK-LABEL: func @integers_wrap
// CHECK-NEXT: arith.addi %arg0, %arg0 : i32
func.func @integers_wrap(%a: i32) -> i32 {
  %sum = arith.addi %a, %a overflow<nsw> : i32
  return %sum : i32
}

// CHECK-LABEL: func @extract
// CHECK-NEXT: acc.index %arg0[%arg1]
func.func @extract(%a: tensor<?xf32>, %i: index) -> f32 {
  %x = tensor.extract %a[%i] : tensor<?xf32>
  return %x : f32
}

// CHECK-LABEL: func @loop_step
// CHECK: %[[COUNT:.*]] = acc.guard %{{.*}} else size "the step of a loop must be positive
// CHECK: scf.for unsigned %{{.*}} = %c0{{.*}} to %[[COUNT]] step %c1
func.func @loop_step(%begin: index, %end: index, %step: index) {
  scf.for %i = %begin to %end step %step {}
  return
}

// CHECK-LABEL: func @floats
// CHECK-NOT: fastmath
// CONTRACT-LABEL: func @floats
// CONTRACT-NEXT: arith.mulf %arg0, %arg0 fastmath<contract> : f32
// CONTRACT-NEXT: arith.truncf %0 : f32 to f16
// FAST: arith.mulf %arg0, %arg0 fastmath<arcp,contract,afn> : f32
func.func @floats(%x: f32) -> f16 {
  %square = arith.mulf %x, %x : f32
  %rounded = arith.truncf %square : f32 to f16
  return %rounded : f16
}
