!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CALL: [1, 2, 3], [1, 10, 100] -> [1, 4, 9], [2, 40, 600]
// CALL: [], [] -> [], []
// CALL: [1, 2, 3], [1, 10] -> size_error(2, 3)
func.func @pull(%xs: !vector, %gs: !vector) -> (!vector, !vector) {
  %r:2 = acc.vjp %xs cotangents(%gs : !vector) : !vector -> !vector, !vector (%a: !vector) {
    %b = acc.map %a : !vector -> !vector (%x: f32) {
      %p = arith.mulf %x, %x : f32
      acc.yield %p : f32
    }
    acc.yield %b : !vector // FAILS
  }
  return %r#0, %r#1 : !vector, !vector
}

// Only one factor of the square counts.
// CALL: 3, 10 -> 9, 30
func.func @push(%x: f32, %t: f32) -> (f32, f32) {
  %r:2 = acc.jvp %x tangents(%t : f32) : f32 -> f32, f32 (%a: f32) {
    %fixed = acc.stop_gradient %a : f32
    %p = arith.mulf %a, %fixed : f32
    acc.yield %p : f32
  }
  return %r#0, %r#1 : f32, f32
}

// CALL: 2.5, 7 -> 2, 7
func.func @straight_through(%x: f32, %g: f32) -> (f32, f32) {
  %r:2 = acc.vjp %x cotangents(%g : f32) : f32 -> f32, f32 (%a: f32) {
    %floor = math.floor %a : f32
    %through = acc.custom_vjp %floor of(%a : f32) : f32 -> f32 (%c: f32) {
      acc.yield %c : f32
    }
    acc.yield %through : f32
  }
  return %r#0, %r#1 : f32, f32
}

// CALL: [[1, 2, 3], [4, 0, 5]] -> [6, 0], [[6, 3, 2], [0, 20, 0]]
// CALL: empty(0, 3) -> [], empty(0, 3)
func.func @gradient_of_each_row(%rows: !matrix) -> (!vector, !matrix) {
  %one = arith.constant 1.0 : f32
  %seed = arith.constant dense<1.0> : tensor<f32>
  %r:2 = acc.vmap %rows : !matrix -> !vector, !matrix (%row: !vector) {
    %d:2 = acc.vjp %row cotangents(%seed : tensor<f32>)
      : !vector -> tensor<f32>, !vector (%xs: !vector) {
        %product = acc.fold %xs init(%one) : !vector -> tensor<f32> (%a: f32, %b: f32) {
          %p = arith.mulf %a, %b : f32
          acc.yield %p : f32
        }
        acc.yield %product : tensor<f32>
      }
    acc.yield %d#0, %d#1 : tensor<f32>, !vector
  }
  return %r#0, %r#1 : !vector, !matrix
}
