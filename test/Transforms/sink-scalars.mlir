// RUN: acc-opt %s --acc-sink-scalars | FileCheck %s

// CHECK-LABEL: func @only_kernels_use_it
// CHECK-NEXT: acc.delay
// CHECK-NEXT: %[[X:.*]] = acc.read %arg0
// CHECK-NEXT: math.sqrt %[[X]]
func.func @only_kernels_use_it(%a: tensor<f32>, %offset: index, %n: index) -> tensor<?xf32> {
  %x = acc.read %a[%offset] : tensor<f32>
  %root = math.sqrt %x : f32
  %b = acc.delay [%n] -> tensor<?xf32> (%i: index) { acc.yield %root : f32 }
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @the_host_needs_it
// CHECK-NEXT: acc.read
// CHECK-NEXT: acc.delay
// CHECK-NEXT: acc.yield
func.func @the_host_needs_it(%a: tensor<index>, %offset: index) -> tensor<?xindex> {
  %n = acc.read %a[%offset] : tensor<index>
  %b = acc.delay [%n] -> tensor<?xindex> (%i: index) { acc.yield %n : index }
  return %b : tensor<?xindex>
}

// CHECK-LABEL: func @no_element_is_read
// CHECK-NEXT: math.sqrt
// CHECK-NEXT: acc.delay
func.func @no_element_is_read(%x: f32, %n: index) -> tensor<?xf32> {
  %root = math.sqrt %x : f32
  %b = acc.delay [%n] -> tensor<?xf32> (%i: index) { acc.yield %root : f32 }
  return %b : tensor<?xf32>
}

// CHECK-LABEL: func @a_loop_is_not_repeated
// CHECK-NEXT: acc.read
// CHECK-NEXT: scf.for
// CHECK: acc.delay
func.func @a_loop_is_not_repeated(%a: tensor<f32>, %offset: index, %n: index) -> tensor<?xf32> {
  %x = acc.read %a[%offset] : tensor<f32>
  %y = scf.for %k = %offset to %n step %n iter_args(%z = %x) -> f32 {
    %root = math.sqrt %z : f32
    scf.yield %root : f32
  }
  %b = acc.delay [%n] -> tensor<?xf32> (%i: index) { acc.yield %y : f32 }
  return %b : tensor<?xf32>
}
