// RUN: acc-opt %s --convert-linalg-to-acc --verify-diagnostics | FileCheck %s

// CHECK-NOT: acc.

func.func @buffer(%x: f32, %a: memref<?xf32>) {
  // expected-remark @below {{'linalg.fill' is not converted to acc, as it does not work on tensors}}
  linalg.fill ins(%x : f32) outs(%a : memref<?xf32>)
  return
}

func.func @odd_element(%x: i4, %a: tensor<?xi4>) {
  // expected-remark @below {{acc has no arrays of its types}}
  %0 = linalg.fill ins(%x : i4) outs(%a : tensor<?xi4>) -> tensor<?xi4>
  return
}

func.func @matmul(%a: tensor<?x?xf32>) {
  // expected-remark @below {{a contraction is better left to a library}}
  %0 = linalg.matmul ins(%a, %a : tensor<?x?xf32>, tensor<?x?xf32>)
    outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
  return
}

func.func @convolution(%a: tensor<?xf32>) {
  // expected-remark @below {{it computes its indices}}
  %0 = linalg.conv_1d ins(%a, %a : tensor<?xf32>, tensor<?xf32>)
    outs(%a : tensor<?xf32>) -> tensor<?xf32>
  return
}

func.func @effect(%a: tensor<?xf32>, %cell: memref<f32>) {
  // expected-remark @below {{its body is not pure scalar code}}
  %0 = linalg.map ins(%a : tensor<?xf32>) outs(%a : tensor<?xf32>) (%x: f32, %old: f32) {
    memref.store %x, %cell[] : memref<f32>
    linalg.yield %x : f32
  }
  return
}

func.func @last_write_wins(%a: tensor<?xf32>, %out: tensor<f32>) {
  // expected-remark @below {{its results are not indexed by just its parallel loops}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
                       iterator_types = ["parallel"]}
      ins(%a : tensor<?xf32>) outs(%out : tensor<f32>) {
  ^body(%x: f32, %old: f32):
    linalg.yield %x : f32
  } -> tensor<f32>
  return
}

func.func @not_associative(%a: tensor<?xf32>, %init: tensor<f32>) {
  // expected-remark @below {{it does not reduce each result with one associative op}}
  %0 = linalg.reduce { arith.subf } ins(%a : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
  return
}

func.func @total_used_twice(%a: tensor<?xf32>, %init: tensor<f32>) {
  // expected-remark @below {{it does not reduce each result with one associative op}}
  %0 = linalg.reduce ins(%a : tensor<?xf32>) outs(%init : tensor<f32>) dimensions = [0]
    (%x: f32, %total: f32) {
      %product = arith.mulf %x, %total : f32
      %sum = arith.addf %product, %total : f32
      linalg.yield %sum : f32
    }
  return
}
