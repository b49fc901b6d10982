// RUN: acc-opt %s --allow-unregistered-dialect --acc-outline | FileCheck %s

// CHECK-LABEL: func @host
// CHECK-NEXT: %[[A:.*]] = "host.load"
// CHECK-NEXT: %[[X:.*]] = call @program_0(%[[A]], %arg0)
// CHECK-NEXT: "host.store"(%[[X]])
func.func @host(%i: index) {
  %a = "host.load"() : () -> tensor<?xf32>
  %b = func.call @keep(%a) : (tensor<?xf32>) -> tensor<?xf32>
  %x = tensor.extract %b[%i] : tensor<?xf32>
  "host.store"(%x) : (f32) -> ()
  return
}

func.func private @keep(%a: tensor<?xf32>) -> tensor<?xf32> {
  %b = acc.compute %a : tensor<?xf32>
  return %b : tensor<?xf32>
}

// CHECK-NOT: @keep
// CHECK: module @acc_programs {
// CHECK-NEXT: func private @keep
// CHECK-NEXT: acc.compute
// CHECK: func @program_0(%arg0: tensor<?xf32>, %arg1: index) -> f32
// CHECK-NEXT: call @keep
// CHECK-NEXT: tensor.extract
// CHECK-NOT: @program_1
// CHECK: func private @program_0(tensor<?xf32>, index) -> f32
// CHECK-NOT: @program_1
