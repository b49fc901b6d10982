// RUN: acc-opt %s --inline | FileCheck %s

func.func private @flip(%m: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = acc.transpose %m [1, 0] : tensor<?x?xf32> -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

func.func private @sign(%x: f32) -> f32 {
  %r = acc.signum %x : f32
  return %r : f32
}

// CHECK-LABEL: func @both_levels
// CHECK-NEXT: acc.transpose
// CHECK-NEXT: acc.map
// CHECK-NEXT: acc.signum
func.func @both_levels(%m: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %t = call @flip(%m) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %r = acc.map %t : tensor<?x?xf32> -> tensor<?x?xf32> (%x: f32) {
    %s = func.call @sign(%x) : (f32) -> f32
    acc.yield %s : f32
  }
  return %r : tensor<?x?xf32>
}

func.func private @corner(%m: tensor<?x?xf32>) -> f32 {
  %t = acc.transpose %m [1, 0] : tensor<?x?xf32> -> tensor<?x?xf32>
  %x = acc.index %t[0, 1] : tensor<?x?xf32>
  return %x : f32
}

// An array op cannot stand in a delayed array, so this call stays.
// CHECK-LABEL: func @nested
// CHECK-NEXT: acc.delay
// CHECK-NEXT: call @corner
func.func @nested(%m: tensor<?x?xf32>) -> tensor<f32> {
  %r = acc.delay [] -> tensor<f32> () {
    %x = func.call @corner(%m) : (tensor<?x?xf32>) -> f32
    acc.yield %x : f32
  }
  return %r : tensor<f32>
}
