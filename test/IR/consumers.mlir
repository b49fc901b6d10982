// RUN: acc-opt %s | acc-opt | FileCheck %s
// RUN: acc-opt %s --mlir-print-op-generic | acc-opt | FileCheck %s
// RUN: acc-opt %s --emit-bytecode | acc-opt | FileCheck %s

// CHECK-LABEL: func @fold
// CHECK: acc.fold %arg0 : tensor<2x3xf32> -> tensor<2xf32> (%{{.*}}: f32, %{{.*}}: f32) {
// CHECK: acc.fold %arg0, %arg1 init(%arg2, %arg3) {axis = 0 : i64, commutative}
// CHECK-SAME: : tensor<2x3xf32>, tensor<?x?xi8> -> tensor<3xf32>, tensor<3xi8>
func.func @fold(%a: tensor<2x3xf32>, %b: tensor<?x?xi8>, %y: f32, %z: i8) {
  %rows = acc.fold %a : tensor<2x3xf32> -> tensor<2xf32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  %columns:2 = acc.fold %a, %b init(%y, %z) {axis = 0, commutative}
    : tensor<2x3xf32>, tensor<?x?xi8> -> tensor<3xf32>, tensor<3xi8>
    (%l0: f32, %l1: i8, %r0: f32, %r1: i8) { acc.yield %l0, %r1 : f32, i8 }
  return
}

// CHECK-LABEL: func @scan
// CHECK: acc.scan left %arg0 : tensor<3xi32> -> tensor<3xi32>
// CHECK: acc.scan right %arg0 init(%arg1) : tensor<3xi32> -> tensor<4xi32>
// CHECK: acc.scan left exclusive %arg0 init(%arg1) {axis = 0 : i64} : tensor<3xi32> -> tensor<3xi32>, tensor<i32>
func.func @scan(%a: tensor<3xi32>, %z: i32) {
  %same = acc.scan left %a : tensor<3xi32> -> tensor<3xi32> (%l: i32, %r: i32) { acc.yield %l : i32 }
  %longer = acc.scan right %a init(%z) : tensor<3xi32> -> tensor<4xi32>
    (%l: i32, %r: i32) { acc.yield %l : i32 }
  %before, %total = acc.scan left exclusive %a init(%z) {axis = 0}
    : tensor<3xi32> -> tensor<3xi32>, tensor<i32> (%l: i32, %r: i32) { acc.yield %l : i32 }
  return
}

// CHECK-LABEL: func @segmented
// CHECK: acc.fold_seg %arg0 init(%arg2) lengths(%arg1 : tensor<4xi8>) {unsigned} : tensor<?xf32> -> tensor<4xf32>
// CHECK: acc.fold_seg %arg0 offsets(%arg1 : tensor<4xi8>) : tensor<?xf32> -> tensor<3xf32>
// CHECK: acc.scan_seg left %arg0 lengths(%arg1 : tensor<4xi8>) : tensor<?xf32> -> tensor<?xf32>
// CHECK: acc.scan_seg right exclusive %arg0 init(%arg2) offsets(%arg1 : tensor<4xi8>)
func.func @segmented(%a: tensor<?xf32>, %s: tensor<4xi8>, %z: f32) {
  %0 = acc.fold_seg %a init(%z) lengths(%s : tensor<4xi8>) {unsigned}
    : tensor<?xf32> -> tensor<4xf32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  %1 = acc.fold_seg %a offsets(%s : tensor<4xi8>)
    : tensor<?xf32> -> tensor<3xf32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  %2 = acc.scan_seg left %a lengths(%s : tensor<4xi8>)
    : tensor<?xf32> -> tensor<?xf32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  %3 = acc.scan_seg right exclusive %a init(%z) offsets(%s : tensor<4xi8>)
    : tensor<?xf32> -> tensor<?xf32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// CHECK-LABEL: func @permute
// CHECK: acc.permute %arg0 into(%arg1 : tensor<?x?xf32>) : tensor<?xf32> -> tensor<?x?xf32> target (%{{.*}}: index) {
// CHECK: } combine (%{{.*}}: f32, %{{.*}}: f32) {
// CHECK: acc.permute %arg0 into(%arg0 : tensor<?xf32>) {unique}
// CHECK-NOT: combine
func.func @permute(%a: tensor<?xf32>, %d: tensor<?x?xf32>, %keep: i1) {
  %combined = acc.permute %a into(%d : tensor<?x?xf32>) : tensor<?xf32> -> tensor<?x?xf32>
    target (%i: index) { acc.yield %keep, %i, %i : i1, index, index }
    combine (%new: f32, %old: f32) { acc.yield %old : f32 }
  %overwritten = acc.permute %a into(%a : tensor<?xf32>) {unique} : tensor<?xf32> -> tensor<?xf32>
    target (%i: index) { acc.yield %keep, %i : i1, index }
  return
}

// CHECK-LABEL: func @filter
// CHECK: acc.filter %arg0, %arg1 : tensor<8xbf16>, tensor<8xi1> -> tensor<?xbf16>, tensor<?xi1> (%{{.*}}: bf16, %{{.*}}: i1) {
func.func @filter(%a: tensor<8xbf16>, %mask: tensor<8xi1>) {
  %kept:2 = acc.filter %a, %mask : tensor<8xbf16>, tensor<8xi1> -> tensor<?xbf16>, tensor<?xi1>
    (%x: bf16, %keep: i1) { acc.yield %keep : i1 }
  return
}
