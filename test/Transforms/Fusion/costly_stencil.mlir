// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A costly map is stored, since a wide stencil reads each element nine times.

!vector = tensor<?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: math.sin
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: math.sin
func.func @main(%xs: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %costly = acc.map %xs : !vector -> !vector (%x: f32) {
    %last = scf.for %k = %c0 to %c16 step %c1 iter_args(%y = %x) -> f32 {
      %next = math.sin %y : f32
      scf.yield %next : f32
    }
    acc.yield %last : f32
  }
  %sums = acc.stencil %costly boundary(clamp) : !vector -> !vector (%w: !acc.window<f32>) {
    %t0 = acc.tap %w[-4] : f32
    %t1 = acc.tap %w[-3] : f32
    %t2 = acc.tap %w[-2] : f32
    %t3 = acc.tap %w[-1] : f32
    %t4 = acc.tap %w[0] : f32
    %t5 = acc.tap %w[1] : f32
    %t6 = acc.tap %w[2] : f32
    %t7 = acc.tap %w[3] : f32
    %t8 = acc.tap %w[4] : f32
    %s1 = arith.addf %t0, %t1 : f32
    %s2 = arith.addf %s1, %t2 : f32
    %s3 = arith.addf %s2, %t3 : f32
    %s4 = arith.addf %s3, %t4 : f32
    %s5 = arith.addf %s4, %t5 : f32
    %s6 = arith.addf %s5, %t6 : f32
    %s7 = arith.addf %s6, %t7 : f32
    %s8 = arith.addf %s7, %t8 : f32
    acc.yield %s8 : f32
  }
  return %sums : !vector
}
