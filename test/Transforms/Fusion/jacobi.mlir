// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A counted loop over a stencil takes several steps in each pass.

!matrix = tensor<?x?xf32>

// CHECK: scf.for {{.*}} step %c8
// CHECK: acc.kernel [{{.*}} : tensor<?x?xf32>)
// CHECK-COUNT-32: acc.shift

// What is left takes four, and then one.
// CHECK: scf.for {{.*}} step %c4
// CHECK: acc.kernel [{{.*}} : tensor<?x?xf32>)
// CHECK: scf.for {{.*}} step %c1
// CHECK: acc.kernel [{{.*}} : tensor<?x?xf32>)
func.func @main(%start: !matrix, %steps: index) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %quarter = arith.constant 0.25 : f32
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%grid = %start) -> !matrix {
    %next = acc.stencil %grid boundary(clamp) : !matrix -> !matrix (%w: !acc.window<f32>) {
      %t0 = acc.tap %w[-1, 0] : f32
      %t1 = acc.tap %w[1, 0] : f32
      %t2 = acc.tap %w[0, -1] : f32
      %t3 = acc.tap %w[0, 1] : f32
      %s1 = arith.addf %t0, %t1 : f32
      %s2 = arith.addf %s1, %t2 : f32
      %s3 = arith.addf %s2, %t3 : f32
      %mean = arith.mulf %s3, %quarter : f32
      acc.yield %mean : f32
    }
    scf.yield %next : !matrix
  }
  return %end : !matrix
}
