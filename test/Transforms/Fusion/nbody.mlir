// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// The acceleration of each body by all others. Nothing is stored for a pair of bodies.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>)
func.func @main(%xs: !vector, %ys: !vector, %zs: !vector, %masses: !vector)
    -> (!vector, !vector, !vector) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %softening = arith.constant 0.01 : f32
  %n = tensor.dim %xs, %c0 : !vector
  %own_x = acc.replicate %xs [all, %n] : !vector -> !matrix
  %other_x = acc.replicate %xs [%n, all] : !vector -> !matrix
  %dx = acc.zip_with %other_x, %own_x : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  %own_y = acc.replicate %ys [all, %n] : !vector -> !matrix
  %other_y = acc.replicate %ys [%n, all] : !vector -> !matrix
  %dy = acc.zip_with %other_y, %own_y : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  %own_z = acc.replicate %zs [all, %n] : !vector -> !matrix
  %other_z = acc.replicate %zs [%n, all] : !vector -> !matrix
  %dz = acc.zip_with %other_z, %own_z : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  %other_mass = acc.replicate %masses [%n, all] : !vector -> !matrix
  %pulls = acc.zip_with %dx, %dy, %dz, %other_mass : !matrix, !matrix, !matrix, !matrix -> !matrix
    (%x: f32, %y: f32, %z: f32, %mass: f32) {
      %xx = arith.mulf %x, %x : f32
      %yy = arith.mulf %y, %y : f32
      %zz = arith.mulf %z, %z : f32
      %planar = arith.addf %xx, %yy : f32
      %square = arith.addf %planar, %zz : f32
      %soft = arith.addf %square, %softening : f32
      %inverse = math.rsqrt %soft : f32
      %inverse2 = arith.mulf %inverse, %inverse : f32
      %inverse3 = arith.mulf %inverse2, %inverse : f32
      %pull = arith.mulf %mass, %inverse3 : f32
      acc.yield %pull : f32
    }
  %fx = acc.zip_with %dx, %pulls : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %ax = acc.fold %fx init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %fy = acc.zip_with %dy, %pulls : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %ay = acc.fold %fy init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %fz = acc.zip_with %dz, %pulls : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %az = acc.fold %fz init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %ax, %ay, %az : !vector, !vector, !vector
}
