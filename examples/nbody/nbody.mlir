// One step of n bodies under gravity. Positions and velocities are n x 3.
//
// The n x n x 3 pulls between pairs are never stored: they fuse into the fold that sums them.

func.func @main(%positions: tensor<?x3xf32>, %velocities: tensor<?x3xf32>, %masses: tensor<?xf32>,
                %dt: f32) -> (tensor<?x3xf32>, tensor<?x3xf32>) {
  %first_axis = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %positions, %first_axis : tensor<?x3xf32>

  %x = acc.slice %positions [all, 0] : tensor<?x3xf32> -> tensor<?xf32>
  %y = acc.slice %positions [all, 1] : tensor<?x3xf32> -> tensor<?xf32>
  %z = acc.slice %positions [all, 2] : tensor<?x3xf32> -> tensor<?xf32>
  %own:3 = acc.replicate %x, %y, %z [all, %n]
    : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
    -> tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>
  %other:4 = acc.replicate %x, %y, %z, %masses [%n, all]
    : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
    -> tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>

  %pulls:3 = acc.map %own#0, %own#1, %own#2, %other#0, %other#1, %other#2, %other#3
    : tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>,
      tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>
    -> tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>
    (%x0: f32, %y0: f32, %z0: f32, %x1: f32, %y1: f32, %z1: f32, %mass: f32) {
      %dx = arith.subf %x1, %x0 : f32
      %dy = arith.subf %y1, %y0 : f32
      %dz = arith.subf %z1, %z0 : f32
      %scale = func.call @pull_over_distance(%dx, %dy, %dz, %mass) : (f32, f32, f32, f32) -> f32
      %ax = arith.mulf %dx, %scale : f32
      %ay = arith.mulf %dy, %scale : f32
      %az = arith.mulf %dz, %scale : f32
      acc.yield %ax, %ay, %az : f32, f32, f32
    }
  %sums:3 = acc.fold %pulls#0, %pulls#1, %pulls#2 init(%zero, %zero, %zero)
    : tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>
    -> tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
    (%x0: f32, %y0: f32, %z0: f32, %x1: f32, %y1: f32, %z1: f32) {
      %sx = arith.addf %x0, %x1 : f32
      %sy = arith.addf %y0, %y1 : f32
      %sz = arith.addf %z0, %z1 : f32
      acc.yield %sx, %sy, %sz : f32, f32, f32
    }
  %accelerations = acc.generate [%n, 3] -> tensor<?x3xf32> (%i: index, %axis: index) {
    %one = arith.constant 1 : index
    %ax = acc.index %sums#0[%i] : tensor<?xf32>
    %ay = acc.index %sums#1[%i] : tensor<?xf32>
    %az = acc.index %sums#2[%i] : tensor<?xf32>
    %is_x = arith.cmpi ult, %axis, %one : index
    %is_y = arith.cmpi eq, %axis, %one : index
    %rest = arith.select %is_y, %ay, %az : f32
    %a = arith.select %is_x, %ax, %rest : f32
    acc.yield %a : f32
  }

  %next:2 = acc.map %positions, %velocities, %accelerations
    : tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32> -> tensor<?x3xf32>, tensor<?x3xf32>
    (%p: f32, %v: f32, %a: f32) {
      %kicked = math.fma %a, %dt, %v : f32
      %drifted = math.fma %kicked, %dt, %p : f32
      acc.yield %drifted, %kicked : f32, f32
    }
  return %next#0, %next#1 : tensor<?x3xf32>, tensor<?x3xf32>
}

// mass / r^3, softened so that a body's pull on itself is zero.
func.func private @pull_over_distance(%dx: f32, %dy: f32, %dz: f32, %mass: f32) -> f32 {
  %softening = arith.constant 0.01 : f32
  %x = math.fma %dx, %dx, %softening : f32
  %xy = math.fma %dy, %dy, %x : f32
  %squared = math.fma %dz, %dz, %xy : f32
  %r = math.sqrt %squared : f32
  %cubed = arith.mulf %r, %squared : f32
  %scale = arith.divf %mass, %cubed : f32
  return %scale : f32
}
