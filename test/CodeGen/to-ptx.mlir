// RUN: acc-opt %s --acc-to-ptx | FileCheck %s -DCHIP=sm_90 --implicit-check-not=gpu.module
// RUN: acc-opt %s --acc-to-ptx=chip=sm_75 | acc-opt | FileCheck %s -DCHIP=sm_75

// The host's code is in the LLVM dialect, and each kernel is a binary with its name.
// CHECK: llvm.func @main
// CHECK: llvm.call @acc_rt_launch
// CHECK: gpu.binary @[[FIRST:acc_map_[0-9]+]] [#gpu.object<#nvvm.target<chip = "[[CHIP]]">, assembly = "
// CHECK-SAME: .target [[CHIP]]
// CHECK-SAME: .entry [[FIRST]](
// CHECK: gpu.binary @[[SECOND:acc_map_[0-9]+]]
// CHECK-SAME: .entry [[SECOND]](
func.func @main(%xs: tensor<?xf32>, %ys: tensor<?xf64>) -> (tensor<?xf32>, tensor<?xf64>) {
  %negated = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    %r = arith.negf %x : f32
    acc.yield %r : f32
  }
  %sines = acc.map %ys : tensor<?xf64> -> tensor<?xf64> (%y: f64) {
    %r = math.sin %y : f64
    acc.yield %r : f64
  }
  return %negated, %sines : tensor<?xf32>, tensor<?xf64>
}
