// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// The nearest centre to each point. No distance is stored.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>
!cube = tensor<?x?x?xf32>
!indices = tensor<?xindex>
!grid = tensor<?x?xindex>

// CHECK: acc.kernel [{{.*}} : tensor<?xindex>)
func.func @main(%points: !matrix, %centres: !matrix) -> !indices {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %infinity = arith.constant 0x7F800000 : f32
  %n = tensor.dim %points, %c0 : !matrix
  %k = tensor.dim %centres, %c0 : !matrix
  %each_point = acc.replicate %points [all, %k, all] : !matrix -> !cube
  %each_centre = acc.replicate %centres [%n, all, all] : !matrix -> !cube
  %differences = acc.map %each_point, %each_centre : !cube, !cube -> !cube (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  %squares = acc.map %differences : !cube -> !cube (%x: f32) {
    %y = arith.mulf %x, %x : f32
    acc.yield %y : f32
  }
  %distances = acc.fold %squares init(%zero) : !cube -> !matrix (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %labels = acc.generate [%n, %k] -> !grid (%i: index, %j: index) {
    acc.yield %j : index
  }
  %nearest:2 = acc.fold %distances, %labels init(%infinity, %c0)
    : !matrix, !grid -> !vector, !indices
    (%x: f32, %i: index, %y: f32, %j: index) {
      %better = arith.cmpf olt, %y, %x : f32
      %value = arith.select %better, %y, %x : f32
      %place = arith.select %better, %j, %i : index
      acc.yield %value, %place : f32, index
    }
  return %nearest#1 : !indices
}
