// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// The sum, the sum of squares, the minimum and the place of the maximum, in one pass.

!scalar = tensor<f32>
!vector = tensor<?xf32>
!indices = tensor<?xindex>

// CHECK: acc.kernel [] into({{[^?]*}})
func.func @main(%xs: !vector) -> (!scalar, !scalar, !scalar, tensor<index>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %infinity = arith.constant 0x7F800000 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %n = tensor.dim %xs, %c0 : !vector
  %sum = acc.fold %xs init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %squares = acc.map %xs : !vector -> !vector (%x: f32) {
    %y = arith.mulf %x, %x : f32
    acc.yield %y : f32
  }
  %energy = acc.fold %squares init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %min = acc.fold %xs init(%infinity) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.minnumf %l, %r : f32
    acc.yield %s : f32
  }
  %places = acc.generate [%n] -> !indices (%i: index) {
    acc.yield %i : index
  }
  %max:2 = acc.fold %xs, %places init(%lowest, %c0) : !vector, !indices -> !scalar, tensor<index>
    (%x: f32, %i: index, %y: f32, %j: index) {
      %better = arith.cmpf ogt, %y, %x : f32
      %value = arith.select %better, %y, %x : f32
      %place = arith.select %better, %j, %i : index
      acc.yield %value, %place : f32, index
    }
  return %sum, %energy, %min, %max#1 : !scalar, !scalar, !scalar, tensor<index>
}
