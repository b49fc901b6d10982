// RUN: acc-opt %s --acc-to-gpu | FileCheck %s --check-prefix=GPU
// RUN: acc-opt %s --acc-to-cpu | FileCheck %s --check-prefix=CPU
// RUN: acc-run %s --emit=ptx | FileCheck %s --check-prefix=PTX --implicit-check-not=.local

// A single pass, whose tile totals are cleared on every call, in each of two variants.
// GPU: call @acc_rt_clear
// GPU: call @acc_rt_launch
// GPU: call @acc_rt_clear
// GPU: call @acc_rt_launch
// GPU-NOT: call @acc_rt_launch
// GPU: gpu.module @acc_scan

// CPU: llvm.call @acc_rt_parallel

// Blocks hand each other totals through memory that is coherent across the GPU.
// PTX-DAG: st.{{relaxed|release}}.gpu
// PTX-DAG: ld.{{relaxed|acquire}}.gpu
// PTX-DAG: st.global{{.*}}.v4.b32
func.func @main(%a: tensor<?xf32>) -> tensor<?xf32> {
  %sums = acc.scan left %a : tensor<?xf32> -> tensor<?xf32> (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %sums : tensor<?xf32>
}
