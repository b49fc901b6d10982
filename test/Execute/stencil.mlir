!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>

func.func private @sum3(%a: i32, %b: i32, %c: i32) -> i32 {
  %ab = arith.addi %a, %b : i32
  %abc = arith.addi %ab, %c : i32
  return %abc : i32
}

// CALL: [1, 2, 3] -> [4, 6, 8]
// CALL: [5] -> [15]
// CALL: [] -> []
func.func @clamp(%xs: !vector) -> !vector {
  %r = acc.stencil %xs boundary(clamp) : !vector -> !vector (%w: !acc.window<i32>) {
    %a = acc.tap %w[-1] : i32
    %b = acc.tap %w[0] : i32
    %c = acc.tap %w[1] : i32
    %s = func.call @sum3(%a, %b, %c) : (i32, i32, i32) -> i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2, 3] -> [5, 6, 7]
// CALL: [5] -> [15]
// CALL: [] -> []
func.func @mirror(%xs: !vector) -> !vector {
  %r = acc.stencil %xs boundary(mirror) : !vector -> !vector (%w: !acc.window<i32>) {
    %a = acc.tap %w[-1] : i32
    %b = acc.tap %w[0] : i32
    %c = acc.tap %w[1] : i32
    %s = func.call @sum3(%a, %b, %c) : (i32, i32, i32) -> i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2, 3] -> [6, 6, 6]
// CALL: [5] -> [15]
// CALL: [] -> []
func.func @wrap(%xs: !vector) -> !vector {
  %r = acc.stencil %xs boundary(wrap) : !vector -> !vector (%w: !acc.window<i32>) {
    %a = acc.tap %w[-1] : i32
    %b = acc.tap %w[0] : i32
    %c = acc.tap %w[1] : i32
    %s = func.call @sum3(%a, %b, %c) : (i32, i32, i32) -> i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2, 3], 0 -> [3, 6, 5]
// CALL: [1], 100 -> [201]
func.func @constant(%xs: !vector, %outside: i32) -> !vector {
  %r = acc.stencil %xs boundary(constant(%outside)) : !vector -> !vector (%w: !acc.window<i32>) {
    %a = acc.tap %w[-1] : i32
    %b = acc.tap %w[0] : i32
    %c = acc.tap %w[1] : i32
    %s = func.call @sum3(%a, %b, %c) : (i32, i32, i32) -> i32
    acc.yield %s : i32
  }
  return %r : !vector
}

func.func private @ramp(%i: index, %slope: i32) -> i32 {
  %x = arith.index_cast %i : index to i32
  %y = arith.muli %x, %slope : i32
  return %y : i32
}

// CALL: [1, 2, 3], 100 -> [-97, 6, 305]
func.func @function(%xs: !vector, %slope: i32) -> !vector {
  %r = acc.stencil %xs boundary(function(@ramp, %slope)) : !vector -> !vector (%w: !acc.window<i32>) {
    %a = acc.tap %w[-1] : i32
    %b = acc.tap %w[0] : i32
    %c = acc.tap %w[1] : i32
    %s = func.call @sum3(%a, %b, %c) : (i32, i32, i32) -> i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// The function runs only outside the array, where it reads another one.
// CALL: [1, 2, 3], [40, 50] -> [3, 40, 50]
// CALL: [1, 2, 3, 4, 5, 6], [40] -> index_error(1)
func.func @function_of_arrays(%xs: !vector, %rest: !vector) -> !vector {
  %r = acc.stencil %xs boundary(function(@continued, %xs, %rest)) : !vector -> !vector
    (%w: !acc.window<i32>) {
      %x = acc.tap %w[2] : i32
      acc.yield %x : i32
    }
  return %r : !vector
}

func.func private @continued(%i: index, %xs: !vector, %rest: !vector) -> i32 {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %xs, %c0 : !vector
  %j = arith.subi %i, %n : index
  %x = acc.index %rest[%j] : !vector // FAILS
  return %x : i32
}

// CALL: [[1, 2, 3], [4, 5, 6]] -> [[5, 6, 6], [2, 3, 3]]
// CALL: empty(2, 0) -> [[], []]
func.func @a_mode_for_each_axis(%xs: !matrix) -> !matrix {
  %r = acc.stencil %xs boundary([wrap, clamp]) : !matrix -> !matrix (%w: !acc.window<i32>) {
    %x = acc.tap %w[-1, 1] : i32
    acc.yield %x : i32
  }
  return %r : !matrix
}

// The result has the intersection's shape, but each input keeps its own edges.
// CALL: [[1, 2, 3], [4, 5, 6]], [[0.5, 1.5], [2.5, 3.5], [4.5, 5.5]]
//    -> [[5, 6], [5, 6]], [[5.5, 4.5], [1.5, 0.5]]
func.func @two_inputs(%xs: !matrix, %ys: tensor<?x?xf32>) -> (!matrix, tensor<?x?xf32>) {
  %r:2 = acc.stencil %xs, %ys boundary(clamp, [wrap, mirror])
    : !matrix, tensor<?x?xf32> -> !matrix, tensor<?x?xf32>
    (%v: !acc.window<i32>, %w: !acc.window<f32>) {
      %x = acc.tap %v[1, 1] : i32
      %y = acc.tap %w[-1, 1] : f32
      acc.yield %x, %y : i32, f32
    }
  return %r#0, %r#1 : !matrix, tensor<?x?xf32>
}

// CALL: [1, 2], [10, 20, 30] -> [32, 11]
func.func @one_boundary_for_two_inputs(%xs: !vector, %ys: !vector) -> !vector {
  %r = acc.stencil %xs, %ys boundary(wrap) : !vector, !vector -> !vector
    (%v: !acc.window<i32>, %w: !acc.window<i32>) {
      %x = acc.tap %v[1] : i32
      %y = acc.tap %w[-1] : i32
      %s = arith.addi %x, %y : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// The boundary stands for the producer's result. The producer never sees it, nor the halo.
// CALL: [1, 2, 3] -> [30, 20, 0]
// CALL: [1, 0, 3] -> division_error()
// ALSO: fuse=False
func.func @halo_of_a_producer(%ds: !vector) -> !vector {
  %zero = arith.constant 0 : i32
  %sixty = arith.constant 60 : i32
  %quotients = acc.map %ds : !vector -> !vector (%d: i32) {
    %q = arith.divsi %sixty, %d : i32 // FAILS
    acc.yield %q : i32
  }
  %r = acc.stencil %quotients boundary(constant(%zero)) : !vector -> !vector
    (%w: !acc.window<i32>) {
      %x = acc.tap %w[1] : i32
      acc.yield %x : i32
    }
  return %r : !vector
}

// Shifting out and back clamps twice, so it is not the identity.
// CALL: [1, 2, 3, 4] -> [2, 2, 3, 4]
// ALSO: fuse=False
func.func @stencil_of_a_stencil(%xs: !vector) -> !vector {
  %left = acc.stencil %xs boundary(clamp) : !vector -> !vector (%w: !acc.window<i32>) {
    %x = acc.tap %w[1] : i32
    acc.yield %x : i32
  }
  %r = acc.stencil %left boundary(clamp) : !vector -> !vector (%w: !acc.window<i32>) {
    %x = acc.tap %w[-1] : i32
    acc.yield %x : i32
  }
  return %r : !vector
}
