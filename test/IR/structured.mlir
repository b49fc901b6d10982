// RUN: acc-opt %s | acc-opt | FileCheck %s
// RUN: acc-opt %s --mlir-print-op-generic | acc-opt | FileCheck %s
// RUN: acc-opt %s --emit-bytecode | acc-opt | FileCheck %s

// CHECK-LABEL: func @transpose
// CHECK: acc.transpose %arg0, %arg1 [1, 0] : tensor<?x3xf32>, tensor<2x?xi1> -> tensor<3x2xf32>, tensor<?x?xi1>
// CHECK: acc.transpose %arg2 [] : tensor<f32> -> tensor<f32>
func.func @transpose(%a: tensor<?x3xf32>, %b: tensor<2x?xi1>, %c: tensor<f32>) {
  %pair:2 = acc.transpose %a, %b [1, 0] : tensor<?x3xf32>, tensor<2x?xi1> -> tensor<3x2xf32>, tensor<?x?xi1>
  %unit = acc.transpose %c [] : tensor<f32> -> tensor<f32>
  return
}

// CHECK-LABEL: func @broadcast
// CHECK: %[[N:.*]] = acc.broadcast_extent %arg1, %arg2
// CHECK: acc.broadcast %arg0 [2, %[[N]], 5] : tensor<?x1xf32> -> tensor<2x?x5xf32>
// CHECK: acc.stretch %arg0 from [%arg1, %arg2] to [%[[N]], %[[N]]] : tensor<?x1xf32> -> tensor<?x?xf32>
func.func @broadcast(%a: tensor<?x1xf32>, %m: index, %n: index) {
  %common = acc.broadcast_extent %m, %n
  %0 = acc.broadcast %a [2, %common, 5] : tensor<?x1xf32> -> tensor<2x?x5xf32>
  %1 = acc.stretch %a from [%m, %n] to [%common, %common] : tensor<?x1xf32> -> tensor<?x?xf32>
  return
}

// CHECK-LABEL: func @contract
// CHECK: acc.contract %arg0 [1, 0], %arg1 [] init(%arg2 : f32) {associative, commutative} : tensor<?x3xf16>, tensor<f32> -> tensor<3xf32> (%{{.*}}: f16, %{{.*}}: f32) {
// CHECK: } combine (%{{.*}}: f32, %{{.*}}: f32) {
func.func @contract(%a: tensor<?x3xf16>, %b: tensor<f32>, %init: f32) {
  %0 = acc.contract %a [1, 0], %b [] init(%init : f32) {associative, commutative}
    : tensor<?x3xf16>, tensor<f32> -> tensor<3xf32>
    (%x: f16, %y: f32) { acc.yield %y : f32 }
    combine (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// CHECK-LABEL: func @sort
// CHECK: acc.sort %arg0, %arg1, %arg0 by [descending, ascending unsigned] {axis = 0 : i64} :
func.func @sort(%a: tensor<?x3xf32>, %b: tensor<?x?xi8>) {
  %0:3 = acc.sort %a, %b, %a by [descending, ascending unsigned] {axis = 0}
    : tensor<?x3xf32>, tensor<?x?xi8>, tensor<?x3xf32> -> tensor<?x3xf32>, tensor<?x?xi8>, tensor<?x?xf32>
  return
}

// CHECK-LABEL: func @sort_first(
// CHECK: acc.sort %arg0 by [descending] first(%arg1) : tensor<5x9xf32> -> tensor<5x?xf32>
// CHECK: acc.sort %arg0 by [ascending] first(%arg1) {axis = 0 : i64} : tensor<5x9xf32> -> tensor<2x9xf32>
func.func @sort_first(%a: tensor<5x9xf32>, %n: index) {
  %0 = acc.sort %a by [descending] first(%n) : tensor<5x9xf32> -> tensor<5x?xf32>
  %1 = acc.sort %a by [ascending] first(%n) {axis = 0} : tensor<5x9xf32> -> tensor<2x9xf32>
  return
}
