// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// How far each cell lies from the mean of its neighbours.

!matrix = tensor<?x?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?x?xf32>)
func.func @main(%grid: !matrix) -> !matrix {
  %quarter = arith.constant 0.25 : f32
  %means = acc.stencil %grid boundary(clamp) : !matrix -> !matrix (%w: !acc.window<f32>) {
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
  %differences = acc.map %means, %grid : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  %edges = acc.map %differences : !matrix -> !matrix (%x: f32) {
    %y = math.absf %x : f32
    acc.yield %y : f32
  }
  return %edges : !matrix
}
