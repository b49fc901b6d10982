// RUN: acc-opt %s --acc-assign-buffers | FileCheck %s

// CHECK-LABEL: func @unused_and_returned_twice
// CHECK-NEXT: acc.release %arg0
// CHECK-NEXT: acc.retain %arg1
// CHECK-NEXT: return
func.func @unused_and_returned_twice(%a: tensor<f32>, %b: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  return %b, %b : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func @each_branch_drops_the_other
// CHECK-NEXT: scf.if
// CHECK-NEXT: acc.release %arg2
// CHECK-NEXT: scf.yield %arg1
// CHECK-NEXT: else
// CHECK-NEXT: acc.release %arg1
// CHECK-NEXT: scf.yield %arg2
func.func @each_branch_drops_the_other(%c: i1, %a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %picked = arith.select %c, %a, %b : tensor<f32>
  return %picked : tensor<f32>
}

// CHECK-LABEL: func @a_loop_passes_handles
// CHECK-NOT: acc.{{retain|release|alloc}}
// CHECK: return
func.func @a_loop_passes_handles(%a: tensor<f32>, %b: tensor<f32>, %i: index, %n: index)
    -> (tensor<f32>, tensor<f32>) {
  %r:2 = scf.for %k = %i to %n step %i iter_args(%x = %a, %y = %b) -> (tensor<f32>, tensor<f32>) {
    scf.yield %y, %x : tensor<f32>, tensor<f32>
  }
  return %r#0, %r#1 : tensor<f32>, tensor<f32>
}

// The second reference makes the kernel copy its destination.
// CHECK-LABEL: func @destination_is_still_needed
// CHECK-NEXT: acc.retain %arg0
// CHECK-NEXT: acc.kernel
func.func @destination_is_still_needed(%a: tensor<f32>, %i: index, %x: f32) -> (tensor<f32>, tensor<f32>) {
  %b = acc.kernel [] into(%a : tensor<f32>) (%out: !acc.out<f32>) {
    acc.write %x, %out[%i] : f32
    acc.yield
  }
  return %a, %b : tensor<f32>, tensor<f32>
}

// An input is not reused, nor an array that is read at another offset.
// CHECK-LABEL: func @reuse
// CHECK: acc.alloc [%arg1] : tensor<?xf32>
// CHECK: %[[B:.*]] = acc.kernel
// CHECK: acc.release %arg0
// CHECK: acc.alloc [%arg1] reuse(%[[B]] : tensor<?xf32>) : tensor<?xf32>
// CHECK: %[[C:.*]] = acc.kernel
// CHECK: acc.release %[[B]]
// CHECK: acc.alloc [%arg1] {returned = 0 : i32} : tensor<?xf32>
// CHECK: acc.release %[[C]]
func.func @reuse(%a: tensor<?xf32>, %n: index, %j: index) -> tensor<?xf32> {
  %new = acc.alloc [%n] : tensor<?xf32>
  %b = acc.kernel [%n] into(%new : tensor<?xf32>) (%i: index, %out: !acc.out<f32>) {
    %x = acc.read %a[%i] : tensor<?xf32>
    acc.write %x, %out[%i] : f32
    acc.yield
  }
  %c = acc.kernel [%n] into(%new : tensor<?xf32>) (%i: index, %out: !acc.out<f32>) {
    %x = acc.read %b[%i] : tensor<?xf32>
    acc.write %x, %out[%i] : f32
    acc.yield
  }
  %d = acc.kernel [%n] into(%new : tensor<?xf32>) (%i: index, %out: !acc.out<f32>) {
    %x = acc.read %c[%j] : tensor<?xf32>
    acc.write %x, %out[%i] : f32
    acc.yield
  }
  return %d : tensor<?xf32>
}
