// RUN: acc-opt %s --acc-fuse=contract | FileCheck %s

// CHECK-LABEL: func @only_added
// CHECK: arith.mulf {{.*}} fastmath<contract>
// CHECK: arith.addf {{.*}} fastmath<contract>
func.func @only_added(%xs: tensor<?xf32>, %a: f32, %b: f32) -> tensor<?xf32> {
  %scaled = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    %p = arith.mulf %a, %x : f32
    acc.yield %p : f32
  }
  %moved = acc.map %scaled : tensor<?xf32> -> tensor<?xf32> (%p: f32) {
    %s = arith.addf %p, %b : f32
    acc.yield %s : f32
  }
  return %moved : tensor<?xf32>
}

// CHECK-LABEL: func @also_stored
// CHECK: arith.mulf %{{[a-z0-9]+}}, %{{[a-z0-9]+}} : f32
func.func @also_stored(%xs: tensor<?xf32>, %a: f32, %b: f32)
    -> (tensor<?xf32>, tensor<?xf32>) {
  %scaled, %moved = acc.map %xs : tensor<?xf32> -> tensor<?xf32>, tensor<?xf32> (%x: f32) {
    %p = arith.mulf %a, %x : f32
    %s = arith.addf %p, %b : f32
    acc.yield %p, %s : f32, f32
  }
  return %scaled, %moved : tensor<?xf32>, tensor<?xf32>
}
