// RUN: acc-opt %s --acc-delay | FileCheck %s

// CHECK-LABEL: func @map
// CHECK: acc.assert %{{.*}} else size "arrays must have equal extents
// CHECK: acc.delay [%{{.*}}] -> tensor<?xf32> (%[[I:.*]]: index) {
// CHECK-NEXT: %[[X:.*]] = acc.read %arg0[%[[I]]]
// CHECK-NEXT: %[[Y:.*]] = acc.read %arg1[%[[I]]]
// CHECK-NEXT: arith.mulf %[[X]], %[[Y]]
func.func @map(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %c = acc.map %a, %b : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32> (%x: f32, %y: f32) {
    %p = arith.mulf %x, %y : f32
    acc.yield %p : f32
  }
  return %c : tensor<?xf32>
}

// CHECK-LABEL: func @zip_with
// CHECK-NOT: acc.assert
// CHECK: %[[N:.*]] = arith.min
// CHECK-NEXT: acc.delay [%[[N]]]
func.func @zip_with(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %c = acc.zip_with %a, %b : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
    (%x: f32, %y: f32) { acc.yield %x : f32 }
  return %c : tensor<?xf32>
}

// CHECK-LABEL: func @generate
// CHECK: acc.assert %{{.*}} else size "an extent is negative: {0}"(%arg0)
// CHECK: acc.assert %{{.*}} else size "the extent {0} is past the limit of 2^48"(%arg0)
// CHECK: acc.delay [%arg0]
func.func @generate(%n: index) -> tensor<?xindex> {
  %iota = acc.generate [%n] -> tensor<?xindex> (%i: index) { acc.yield %i : index }
  return %iota : tensor<?xindex>
}

// CHECK-LABEL: func @splat
// CHECK-NOT: dense
// CHECK: acc.delay
// CHECK: acc.compute
func.func @splat() -> tensor<1000xf32> {
  %ones = arith.constant dense<1.0> : tensor<1000xf32>
  %stored = acc.compute %ones : tensor<1000xf32>
  return %stored : tensor<1000xf32>
}

// CHECK-LABEL: func @fold_without_init
// CHECK: acc.assert %{{.*}} else size
// CHECK: acc.delay [] -> tensor<f32>
// CHECK-NEXT: acc.kernel.fold
func.func @fold_without_init(%a: tensor<?xf32>) -> tensor<f32> {
  %first = acc.fold %a : tensor<?xf32> -> tensor<f32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  return %first : tensor<f32>
}

// CHECK-LABEL: func @scan
// CHECK: %[[NEW:.*]] = acc.alloc
// CHECK: acc.kernel [] into(%[[NEW]] : tensor<?xf32>)
// CHECK: acc.kernel.scan
// CHECK: write (%[[I:.*]]: index, %{{.*}}: f32, %[[AFTER:.*]]: f32) {
// CHECK-NEXT: acc.write %[[AFTER]], %{{.*}}[%[[I]]]
func.func @scan(%a: tensor<?xf32>) -> tensor<?xf32> {
  %b = acc.scan left %a : tensor<?xf32> -> tensor<?xf32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @permute
// CHECK: acc.kernel [%{{.*}}] into(%arg1 : tensor<?xf32>)
// CHECK: acc.guard %{{.*}} else bounds
// CHECK: acc.update
func.func @permute(%a: tensor<?xf32>, %d: tensor<?xf32>, %keep: i1) -> tensor<?xf32> {
  %b = acc.permute %a into(%d : tensor<?xf32>) : tensor<?xf32> -> tensor<?xf32>
    target (%i: index) { acc.yield %keep, %i : i1, index }
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @filter
// CHECK: acc.kernel.scan
// CHECK-NOT: acc.kernel
// CHECK: acc.truncate
func.func @filter(%a: tensor<?xi1>) -> tensor<?xi1> {
  %b = acc.filter %a : tensor<?xi1> -> tensor<?xi1> (%x: i1) { acc.yield %x : i1 }
  return %b : tensor<?xi1>
}

// A size error is reported even if nothing uses the array.
// CHECK-LABEL: func @unused_reshape
// CHECK: acc.assert
// CHECK-NOT: acc.delay
func.func @unused_reshape(%a: tensor<?xf32>) {
  %b = acc.reshape %a [2, 3] : tensor<?xf32> -> tensor<2x3xf32>
  return
}
