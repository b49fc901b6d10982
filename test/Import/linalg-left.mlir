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

func.func @effect(%a: tensor<?xf32>, %cell: memref<f32>) {
  // expected-remark @below {{its body has 'memref.store'}}
  %0 = linalg.map ins(%a : tensor<?xf32>) outs(%a : tensor<?xf32>) (%x: f32, %old: f32) {
    memref.store %x, %cell[] : memref<f32>
    linalg.yield %x : f32
  }
  return
}

func.func @crossed_totals(%a: tensor<?xf32>, %sum: tensor<f32>) -> tensor<?xf32> {
  // expected-remark @below {{a result depends on another that has other indices}}
  %0:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
                         iterator_types = ["reduction"]}
      outs(%a, %sum : tensor<?xf32>, tensor<f32>) {
  ^body(%x: f32, %total: f32):
    %next = arith.addf %x, %total : f32
    linalg.yield %next, %next : f32, f32
  } -> (tensor<?xf32>, tensor<f32>)
  return %0#0 : tensor<?xf32>
}

func.func @no_scatter(%a: tensor<?xf32>) -> tensor<?xf32> {
  // expected-remark @below {{it computes the index of a result, and is no scatter}}
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i floordiv 2)>],
                       iterator_types = ["reduction"]}
      ins(%a : tensor<?xf32>) outs(%a : tensor<?xf32>) {
  ^body(%x: f32, %total: f32):
    %square = arith.mulf %total, %total : f32
    linalg.yield %square : f32
  } -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
