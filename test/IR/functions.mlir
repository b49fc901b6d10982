// RUN: acc-opt %s | acc-opt | FileCheck %s
// RUN: acc-opt %s --mlir-print-op-generic | acc-opt | FileCheck %s
// RUN: acc-opt %s --emit-bytecode | acc-opt | FileCheck %s

// CHECK-LABEL: func @vjp
// CHECK: acc.vjp %arg0 cotangents(%arg0 : tensor<?xf32>) : tensor<?xf32> -> tensor<?xf32>, i32, tensor<?xf32> (%{{.*}}: tensor<?xf32>) {
// CHECK: acc.stop_gradient %{{.*}} : tensor<?xf32>
func.func @vjp(%xs: tensor<?xf32>, %n: i32) {
  %r:3 = acc.vjp %xs cotangents(%xs : tensor<?xf32>)
    : tensor<?xf32> -> tensor<?xf32>, i32, tensor<?xf32> (%a: tensor<?xf32>) {
      %b = acc.stop_gradient %a : tensor<?xf32>
      acc.yield %b, %n : tensor<?xf32>, i32
    }
  return
}

// CHECK-LABEL: func @jvp
// CHECK: acc.jvp %arg0 tangents(%arg0 : f64) : f64 -> i32, f64, f64 (%{{.*}}: f64) {
func.func @jvp(%x: f64, %n: i32) {
  %r:3 = acc.jvp %x tangents(%x : f64) : f64 -> i32, f64, f64 (%a: f64) {
    acc.yield %n, %a : i32, f64
  }
  return
}

// CHECK-LABEL: func @custom_vjp
// CHECK: acc.custom_vjp %arg0 of(%arg1, %arg1 : f32, f32) : f32 -> f32 (%{{.*}}: f32) {
func.func @custom_vjp(%y: f32, %x: f32) {
  %r = acc.custom_vjp %y of(%x, %x : f32, f32) : f32 -> f32 (%g: f32) {
    acc.yield %g, %g : f32, f32
  }
  return
}

// CHECK-LABEL: func @vmap
// CHECK: acc.vmap %arg0, %arg1 : tensor<?x3xf32>, tensor<?xi1> -> tensor<?xi1>, tensor<?x3xf32> (%{{.*}}: tensor<3xf32>, %{{.*}}: i1) {
func.func @vmap(%rows: tensor<?x3xf32>, %flags: tensor<?xi1>) {
  %r:2 = acc.vmap %rows, %flags : tensor<?x3xf32>, tensor<?xi1> -> tensor<?xi1>, tensor<?x3xf32>
    (%row: tensor<3xf32>, %flag: i1) {
      acc.yield %flag, %row : i1, tensor<3xf32>
    }
  return
}
