!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>
!cube = tensor<?x?x?xi32>

// CALL: [10, 20, 30], [2, 0, 0, 1] -> [30, 10, 10, 20]
// CALL: [10, 20, 30], [0, 7] -> index_error(7, 3)
// CALL: [10, 20, 30], [-1] -> index_error(-1, 3)
// CALL: [10, 20, 30], [2**32] -> index_error(2**32, 3)
// CALL: [], [0] -> index_error(0)
// CALL: [], [] -> []
func.func @gather(%xs: !vector, %at: tensor<?xindex>) -> !vector {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %at, %c0 : tensor<?xindex>
  %r = acc.backpermute %xs [%n] : !vector -> !vector (%i: index) { // FAILS
    %j = acc.index %at[%i] : tensor<?xindex>
    acc.yield %j : index
  }
  return %r : !vector
}

// CALL: [[1, 2, 3], [4, 5, 6]], [[0.5, 1, 2], [3, 4, 5]]
//    -> [[1, 4], [2, 5], [3, 6]], [[0.5, 3], [1, 4], [2, 5]]
// CALL: empty(0, 2), empty(0, 2) -> [[], []], [[], []]
// ALSO: checked=False
func.func @transpose(%xs: !matrix, %ys: tensor<?x?xf64>) -> (!matrix, tensor<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %xs, %c0 : !matrix
  %m = tensor.dim %xs, %c1 : !matrix
  %r:2 = acc.backpermute %xs, %ys [%m, %n] : !matrix, tensor<?x?xf64>
      -> !matrix, tensor<?x?xf64> (%i: index, %j: index) {
    acc.yield %j, %i : index, index
  }
  return %r#0, %r#1 : !matrix, tensor<?x?xf64>
}

// Each axis is checked, not only the linear offset.
// CALL: [[1, 2], [3, 4], [5, 6]], 2 -> [1, 4]
// CALL: [[1, 2], [3, 4], [5, 6], [7, 8]], 3 -> index_error(2)
// CALL: [[1, 2]], -4 -> size_error(-4)
func.func @diagonal(%xs: !matrix, %n: index) -> !vector {
  %r = acc.backpermute %xs [%n] : !matrix -> !vector (%i: index) { // FAILS
    acc.yield %i, %i : index, index
  }
  return %r : !vector
}

// An index is checked against an array that is never stored.
// CALL: 3, 3 -> [0, 1, 2]
// CALL: 3, 4 -> index_error(3)
// ALSO: fuse=False
func.func @past_a_delayed_array(%n: index, %m: index) -> tensor<?xindex> {
  %iota = acc.generate [%n] -> tensor<?xindex> (%i: index) {
    acc.yield %i : index
  }
  %r = acc.backpermute %iota [%m] : tensor<?xindex> -> tensor<?xindex> (%i: index) { // FAILS
    acc.yield %i : index
  }
  return %r : tensor<?xindex>
}

// CALL: [1, 2], 2 -> [[1, 2], [1, 2]], [[1, 1, 1], [2, 2, 2]]
// CALL: [1, 2], 0 -> empty(0, 2), [[1, 1, 1], [2, 2, 2]]
// CALL: [1, 2], -2 -> size_error(-2)
// CALL: [], 1 -> [[]], empty(0, 3)
func.func @replicate(%xs: !vector, %n: index) -> (!matrix, tensor<?x3xi32>) {
  %rows = acc.replicate %xs [%n, all] : !vector -> !matrix // FAILS
  %columns = acc.replicate %xs [all, 3] : !vector -> tensor<?x3xi32>
  return %rows, %columns : !matrix, tensor<?x3xi32>
}

// CALL: 7, true -> [[7], [7]], [[true], [true]]
func.func @replicate_a_pair(%x: tensor<i32>, %p: tensor<i1>) -> (!matrix, tensor<?x?xi1>) {
  %r:2 = acc.replicate %x, %p [2, 1] : tensor<i32>, tensor<i1> -> !matrix, tensor<?x?xi1>
  return %r#0, %r#1 : !matrix, tensor<?x?xi1>
}

// CALL: [[1, 2, 3], [4, 5, 6]], 1 -> [2, 5]
// CALL: [[1, 2, 3], [4, 5, 6]], 4 -> index_error(4, 3)
// CALL: [[1, 2, 3], [4, 5, 6]], -1 -> index_error(-1, 3)
// CALL: empty(0, 3), 2 -> []
func.func @column(%xs: !matrix, %j: index) -> !vector {
  %r = acc.slice %xs [all, %j] : !matrix -> !vector // FAILS
  return %r : !vector
}

// CALL: [[[1, 2], [3, 4]], [[5, 6], [7, 8]]], [[[0, 0], [0, 0]], [[9, 0], [8, 0]]]
//    -> [5, 7], [9, 8], 4
func.func @slices(%xs: !cube, %ys: !cube) -> (!vector, !vector, tensor<i32>) {
  %r:2 = acc.slice %xs, %ys [1, all, 0] : !cube, !cube -> !vector, !vector
  %point = acc.slice %xs [0, 1, 1] : !cube -> tensor<i32>
  return %r#0, %r#1, %point : !vector, !vector, tensor<i32>
}

// CALL: [[1, 2, 3], [4, 5, 6]], 3, 2 -> [[1, 2], [3, 4], [5, 6]]
// CALL: [[1, 2, 3], [4, 5, 6]], 2, 4 -> size_error(6, 8)
// CALL: [[1, 2, 3], [4, 5, 6]], -3, -2 -> size_error()
// CALL: empty(0, 3), 2**32, 2**32 -> size_error()
// CALL: empty(0, 3), 2, 0 -> [[], []]
func.func @reshape(%xs: !matrix, %n: index, %m: index) -> !matrix {
  %r = acc.reshape %xs [%n, %m] : !matrix -> !matrix // FAILS
  return %r : !matrix
}

// CALL: [5], [0.5] -> 5, 0.5
// CALL: [5, 6], [0.5, 1] -> size_error(2, 1)
func.func @reshape_to_rank_zero(%xs: !vector, %ys: tensor<?xf32>) -> (tensor<i32>, tensor<f32>) {
  %r:2 = acc.reshape %xs, %ys [] : !vector, tensor<?xf32> -> tensor<i32>, tensor<f32> // FAILS
  return %r#0, %r#1 : tensor<i32>, tensor<f32>
}

// CALL: [1, 2, 3], 3 -> [3, 4, 5]
// CALL: [1, 2, 3], 2 -> size_error(6, 4)
// ALSO: fuse=False
// ALSO: checked=False
func.func @reshape_fused(%xs: !vector, %n: index) -> !vector {
  %twice = acc.replicate %xs [2, all] : !vector -> !matrix
  %pairs = acc.reshape %twice [%n, 2] : !matrix -> !matrix // FAILS
  %r = acc.fold %pairs : !matrix -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2] -> [1, 2]
// CALL: [1, 2, 3] -> size_error(3, 2)
func.func @cast(%xs: !vector) -> tensor<2xi32> {
  %r = tensor.cast %xs : !vector to tensor<2xi32> // FAILS
  return %r : tensor<2xi32>
}
