// RUN: acc-opt %s --acc-to-gpu | FileCheck %s --check-prefix=GPU
// RUN: acc-opt %s --acc-to-nvvm | FileCheck %s --check-prefix=NVVM \
// RUN:   --implicit-check-not=arith. --implicit-check-not=unrealized
// RUN: acc-opt %s --acc-to-cpu | FileCheck %s --check-prefix=CPU \
// RUN:   --implicit-check-not=arith. --implicit-check-not=gpu.
// RUN: acc-run %s --emit=ptx --chip=sm_75 | FileCheck %s --check-prefix=PTX --implicit-check-not=fma.
// RUN: acc-run %s --emit=ptx --chip=sm_75 --contract | FileCheck %s --check-prefix=CONTRACT

// GPU: func.func @main
// GPU: call @acc_rt_allocate
// GPU: call @acc_rt_launch
// GPU: gpu.module @acc_map
// GPU-NOT: gpu.barrier

// NVVM: llvm.func @main
// NVVM: llvm.func @acc_map{{.*}}nvvm.kernel
// NVVM: llvm.call @__nv_fabsf

// CPU: llvm.func @main
// CPU: llvm.mlir.addressof @acc_map
// CPU: llvm.call @acc_rt_parallel

// Accesses are 16 bytes wide, and the product is rounded unless the user allows otherwise.
// PTX: .target sm_75
// PTX: ld.global{{.*}}.v4.b32
// PTX: mul.rn.f32
// PTX: st.global{{.*}}.v4.b32
// CONTRACT: fma.rn.f32
func.func @main(%a: tensor<?xf32>) -> tensor<?xf32> {
  %b = acc.map %a : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    %size = math.absf %x : f32
    %product = arith.mulf %x, %size : f32
    %sum = arith.addf %product, %x : f32
    acc.yield %sum : f32
  }
  return %b : tensor<?xf32>
}
