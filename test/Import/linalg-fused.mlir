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

// CONVERTED-LABEL: func.func @matmul
// CONVERTED: acc.contract %arg0 [0, 2], %arg1 [2, 1]

// The product is added to its init in the kernel that makes it.
// CHECK-LABEL: func.func @matmul
// CHECK: acc.alloc
// CHECK: acc.kernel.fold
// CHECK-NOT: acc.alloc
func.func @matmul(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>)
    outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CONVERTED-LABEL: func.func @convolution
// CONVERTED: acc.backpermute %arg0
// CONVERTED: acc.fold

// The windows are not stored.
// CHECK-LABEL: func.func @convolution
// CHECK: acc.alloc {{.*}}tensor<8xf32>
// CHECK: acc.kernel.fold
// CHECK-NOT: acc.alloc
func.func @convolution(%xs: tensor<10xf32>, %weights: tensor<3xf32>) -> tensor<8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %r = linalg.conv_1d ins(%xs, %weights : tensor<10xf32>, tensor<3xf32>)
    outs(%zeros : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}
