// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A binomial blur of radius 2, along rows and then along columns.

!matrix = tensor<?x?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?x?xf32>)
func.func @main(%image: !matrix) -> !matrix {
  %far = arith.constant 0.0625 : f32
  %near = arith.constant 0.25 : f32
  %centre = arith.constant 0.375 : f32
  %across = acc.stencil %image boundary(clamp) : !matrix -> !matrix (%w: !acc.window<f32>) {
    %t0 = acc.tap %w[0, -2] : f32
    %t1 = acc.tap %w[0, -1] : f32
    %t2 = acc.tap %w[0, 0] : f32
    %t3 = acc.tap %w[0, 1] : f32
    %t4 = acc.tap %w[0, 2] : f32
    %p0 = arith.mulf %t0, %far : f32
    %p1 = arith.mulf %t1, %near : f32
    %p2 = arith.mulf %t2, %centre : f32
    %p3 = arith.mulf %t3, %near : f32
    %p4 = arith.mulf %t4, %far : f32
    %s1 = arith.addf %p0, %p1 : f32
    %s2 = arith.addf %s1, %p2 : f32
    %s3 = arith.addf %s2, %p3 : f32
    %s4 = arith.addf %s3, %p4 : f32
    acc.yield %s4 : f32
  }
  %blurred = acc.stencil %across boundary(clamp) : !matrix -> !matrix (%w: !acc.window<f32>) {
    %t0 = acc.tap %w[-2, 0] : f32
    %t1 = acc.tap %w[-1, 0] : f32
    %t2 = acc.tap %w[0, 0] : f32
    %t3 = acc.tap %w[1, 0] : f32
    %t4 = acc.tap %w[2, 0] : f32
    %p0 = arith.mulf %t0, %far : f32
    %p1 = arith.mulf %t1, %near : f32
    %p2 = arith.mulf %t2, %centre : f32
    %p3 = arith.mulf %t3, %near : f32
    %p4 = arith.mulf %t4, %far : f32
    %s1 = arith.addf %p0, %p1 : f32
    %s2 = arith.addf %s1, %p2 : f32
    %s3 = arith.addf %s2, %p3 : f32
    %s4 = arith.addf %s3, %p4 : f32
    acc.yield %s4 : f32
  }
  return %blurred : !matrix
}
