// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A Jacobi step, and the sum of the squares of what it changed.

!scalar = tensor<f32>
!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK: acc.kernel [] into(%{{[0-9]+}}, %{{[0-9]+}} :
func.func @main(%grid: !matrix) -> (!matrix, !scalar) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %quarter = arith.constant 0.25 : f32
  %rows = tensor.dim %grid, %c0 : !matrix
  %columns = tensor.dim %grid, %c1 : !matrix
  %count = arith.muli %rows, %columns : index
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
  %changes = acc.map %next, %grid : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  %squares = acc.map %changes : !matrix -> !matrix (%x: f32) {
    %y = arith.mulf %x, %x : f32
    acc.yield %y : f32
  }
  %flat = acc.reshape %squares [%count] : !matrix -> !vector
  %residual = acc.fold %flat init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %next, %residual : !matrix, !scalar
}
