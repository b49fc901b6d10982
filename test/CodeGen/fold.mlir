// RUN: acc-opt %s --acc-to-gpu | FileCheck %s --check-prefix=GPU
// RUN: acc-opt %s --acc-to-nvvm | FileCheck %s --check-prefix=NVVM
// RUN: acc-run %s --emit=ptx | FileCheck %s --check-prefix=PTX --implicit-check-not=.local \
// RUN:   --implicit-check-not='{{(atom|red).*f32}}'

// One launch does it all: of the variant for aligned arrays, or of the other.
// GPU-COUNT-2: call @acc_rt_launch
// GPU-NOT: call @acc_rt_launch
// GPU: gpu.module @acc_fold
// GPU-DAG: gpu.shuffle
// GPU-DAG: gpu.barrier

// NVVM: nvvm.shfl.sync

// No float atomics, whose order would change the bits, and nothing on the stack.
// PTX-DAG: ld.global.nc{{.*}}.v4.b32
// PTX-DAG: shfl.sync
func.func @main(%a: tensor<?xf32>, %zero: f32) -> tensor<f32> {
  %sum = acc.fold %a init(%zero) : tensor<?xf32> -> tensor<f32> (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %sum : tensor<f32>
}
