// RUN: acc-opt %s --convert-linalg-to-acc | FileCheck %s --check-prefix=CONVERTED \
// RUN:   --implicit-check-not=linalg. --implicit-check-not=tensor.empty
// RUN: acc-opt %s --convert-linalg-to-acc --acc-fuse | FileCheck %s --implicit-check-not=acc.guard

// CONVERTED: acc.map
// CONVERTED: acc.fold %{{.*}} init(%arg2)

// Three ops of linalg become one pass over the data, with no check in it.
// CHECK: acc.alloc [] {{.*}}tensor<f32>
// CHECK: acc.kernel.fold
// CHECK: arith.mulf
// CHECK-NOT: acc.alloc
func.func @dot(%a: tensor<?xf32>, %b: tensor<?xf32>, %zero: f32) -> tensor<f32> {
  %axis = arith.constant 0 : index
  %n = tensor.dim %a, %axis : tensor<?xf32>
  %vector = tensor.empty(%n) : tensor<?xf32>
  %products = linalg.map { arith.mulf } ins(%a, %b : tensor<?xf32>, tensor<?xf32>)
    outs(%vector : tensor<?xf32>)
  %scalar = tensor.empty() : tensor<f32>
  %init = linalg.fill ins(%zero : f32) outs(%scalar : tensor<f32>) -> tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%products : tensor<?xf32>) outs(%init : tensor<f32>)
    dimensions = [0]
  return %sum : tensor<f32>
}
