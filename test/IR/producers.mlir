// RUN: acc-opt %s | acc-opt | FileCheck %s
// RUN: acc-opt %s --mlir-print-op-generic | acc-opt | FileCheck %s
// RUN: acc-opt %s --emit-bytecode | acc-opt | FileCheck %s

// CHECK-LABEL: func @generate
// CHECK: acc.generate [%arg0, 3] -> tensor<?x3xindex>, tensor<?x3xindex> (%[[I:.*]]: index, %[[J:.*]]: index) {
// CHECK-NEXT: acc.yield %[[J]], %[[I]] : index, index
// CHECK: acc.generate [] -> tensor<index> () {
func.func @generate(%n: index) {
  %pair:2 = acc.generate [%n, 3] -> tensor<?x3xindex>, tensor<?x3xindex> (%i: index, %j: index) {
    acc.yield %j, %i : index, index
  }
  %unit = acc.generate [] -> tensor<index> () { acc.yield %n : index }
  return
}

// CHECK-LABEL: func @elementwise
// CHECK: acc.map %arg0, %arg1 : tensor<?xf16>, tensor<4xi1> -> tensor<4xf16> (%{{.*}}: f16, %{{.*}}: i1) {
// CHECK: acc.zip_with %arg1, %arg2 : tensor<4xi1>, tensor<2xi8> -> tensor<2xi8> (%{{.*}}: i1, %{{.*}}: i8) {
func.func @elementwise(%a: tensor<?xf16>, %b: tensor<4xi1>, %c: tensor<2xi8>) {
  %m = acc.map %a, %b : tensor<?xf16>, tensor<4xi1> -> tensor<4xf16> (%x: f16, %y: i1) {
    acc.yield %x : f16
  }
  %z = acc.zip_with %b, %c : tensor<4xi1>, tensor<2xi8> -> tensor<2xi8> (%x: i1, %y: i8) {
    acc.yield %y : i8
  }
  return
}

// CHECK-LABEL: func @index_space
// CHECK: acc.backpermute %arg0 [%arg1] : tensor<?x4xf32> -> tensor<?xf32> (%{{.*}}: index) {
// CHECK: acc.replicate %arg0 [all, %arg1, 2, all] : tensor<?x4xf32> -> tensor<?x?x2x4xf32>
// CHECK: acc.slice %arg0 [%arg1, all] : tensor<?x4xf32> -> tensor<4xf32>
// CHECK: acc.reshape %arg0 [2, %arg1] : tensor<?x4xf32> -> tensor<2x?xf32>
// CHECK: acc.compute %arg0, %arg0 : tensor<?x4xf32>, tensor<?x4xf32>
func.func @index_space(%a: tensor<?x4xf32>, %n: index) {
  %diagonal = acc.backpermute %a [%n] : tensor<?x4xf32> -> tensor<?xf32> (%i: index) {
    acc.yield %i, %i : index, index
  }
  %wide = acc.replicate %a [all, %n, 2, all] : tensor<?x4xf32> -> tensor<?x?x2x4xf32>
  %row = acc.slice %a [%n, all] : tensor<?x4xf32> -> tensor<4xf32>
  %halves = acc.reshape %a [2, %n] : tensor<?x4xf32> -> tensor<2x?xf32>
  %stored:2 = acc.compute %a, %a : tensor<?x4xf32>, tensor<?x4xf32>
  return
}

func.func private @edge(index, index, f32) -> f32

// CHECK-LABEL: func @stencil
// CHECK: acc.stencil %arg0, %arg0 boundary(clamp, [wrap, mirror])
// CHECK-SAME: (%{{.*}}: !acc.window<f32>, %[[W:.*]]: !acc.window<f32>) {
// CHECK-NEXT: acc.tap %[[W]][-1, 2] : f32
// CHECK: acc.stencil %arg0, %arg0 boundary(constant(%arg1), function(@edge, %arg1 : f32))
func.func @stencil(%a: tensor<?x?xf32>, %c: f32) {
  %modes = acc.stencil %a, %a boundary(clamp, [wrap, mirror])
    : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
    (%v: !acc.window<f32>, %w: !acc.window<f32>) {
      %x = acc.tap %w[-1, 2] : f32
      acc.yield %x : f32
    }
  %values = acc.stencil %a, %a boundary(constant(%c), function(@edge, %c))
    : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
    (%v: !acc.window<f32>, %w: !acc.window<f32>) { acc.yield %c : f32 }
  return
}

// CHECK-LABEL: func @scalars
// CHECK-SAME: i32 {acc.unsigned}
// CHECK: acc.index %arg0[%arg1, 0] : tensor<?x?xf64>
// CHECK: acc.linear_index %arg0[7] : tensor<?x?xf64>
// CHECK: acc.mod %arg2, %arg2 : i32
// CHECK: acc.rotl %arg2, %arg2 : i32
// CHECK: acc.rotr %arg1, %arg1 : index
// CHECK: acc.log_base %0, %1 : f64
// CHECK: acc.signum %0 : f64
func.func @scalars(%a: tensor<?x?xf64>, %i: index, %k: i32 {acc.unsigned}) {
  %x = acc.index %a[%i, 0] : tensor<?x?xf64>
  %y = acc.linear_index %a[7] : tensor<?x?xf64>
  %mod = acc.mod %k, %k : i32
  %left = acc.rotl %k, %k : i32
  %right = acc.rotr %i, %i : index
  %log = acc.log_base %x, %y : f64
  %sign = acc.signum %x : f64
  return
}

// CHECK-LABEL: func @host
// CHECK: acc.trace "before" %arg0 : tensor<?xf32>
// CHECK: acc.foreign "scale" fallback(@host) %arg0, %arg1 : tensor<?xf32>, f32 -> tensor<?xf32>
func.func @host(%a: tensor<?xf32>, %k: f32) -> tensor<?xf32> {
  acc.trace "before" %a : tensor<?xf32>
  %b = acc.foreign "scale" fallback(@host) %a, %k : tensor<?xf32>, f32 -> tensor<?xf32>
  return %b : tensor<?xf32>
}
