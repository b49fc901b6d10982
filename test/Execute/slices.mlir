!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>

// CALL: [10, 11, 12, 13, 14], 1, 3, 1 -> [11, 12, 13]
// CALL: [10, 11, 12, 13, 14], 0, 3, 2 -> [10, 12, 14]
// CALL: [10, 11, 12, 13, 14], 4, 5, -1 -> [14, 13, 12, 11, 10]
// CALL: [10, 11, 12, 13, 14], 3, 2, -3 -> [13, 10]
// CALL: [10, 11], 1, 3, 0 -> [11, 11, 11]
// CALL: [10, 11], 1, 1, -2**63 -> [11]
// CALL: [10, 11], 7, 0, 1 -> []
// CALL: [], -1, 0, -1 -> []
// CALL: [10, 11], 2, 1, 1 -> index_error(2, 2)
// CALL: [10, 11], -1, 2, 1 -> index_error(-1, 2)
// CALL: [10, 11], 2, 2, -1 -> index_error(2, 2)
// CALL: [10, 11, 12], 1, 2, 2 -> index_error(3, 3)
// CALL: [10, 11, 12], 1, 2, -2 -> index_error(-1, 3)
// CALL: [10, 11], 2**63 - 1, 2, 1 -> index_error(2**63 - 1, 2)
// CALL: [10, 11], -2**63, 2, -1 -> index_error(-2**63, 2)
// CALL: [10, 11], 0, 5, 2**62 -> index_error(5, 2**62)
// CALL: [10, 11], 0, 3, -2**63 -> index_error(3, -2**63)
// CALL: [10, 11], 0, -1, 1 -> size_error(-1)
// CALL: [10, 11], 0, 2**49, 0 -> size_error(2**49)
// ALSO: checked=False
func.func @extract(%xs: !vector, %start: index, %size: index, %stride: index) -> !vector {
  %r = tensor.extract_slice %xs[%start] [%size] [%stride] : !vector to !vector // FAILS
  return %r : !vector
}

// CALL: [[1, 2, 3], [4, 5, 6]], 1 -> [5, 2]
// CALL: [[1, 2, 3], [4, 5, 6]], 3 -> index_error(3, 3)
// CALL: empty(0, 3), 2 -> []
// CALL: empty(0, 3), 3 -> index_error(3, 3)
func.func @column_upwards(%m: !matrix, %column: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %m, %c0 : !matrix
  %last = arith.subi %rows, %c1 : index
  %r = tensor.extract_slice %m[%last, %column] [%rows, 1] [-1, 1] : !matrix to !vector // FAILS
  return %r : !vector
}

// Upstream would fold the two slices into one, which is in bounds.
// CALL: [1, 2, 3, 4], 3 -> [2, 3]
// CALL: [1, 2, 3, 4], 2 -> index_error(2, 2)
func.func @slice_of_a_slice(%xs: !vector, %size: index) -> tensor<2xi32> {
  %front = tensor.extract_slice %xs[0] [%size] [1] : !vector to !vector
  %r = tensor.extract_slice %front[1] [2] [1] : !vector to tensor<2xi32> // FAILS
  return %r : tensor<2xi32>
}

// CALL: [1, 2], 1 -> [1, 2]
// CALL: [1, 2], 2 -> index_error(2, 2)
func.func @unused_slice(%xs: !vector, %at: index) -> !vector {
  %r = tensor.extract_slice %xs[%at] [1] [1] : !vector to tensor<i32> // FAILS
  return %xs : !vector
}

// CALL: [1, 2, 3, 4], [8, 9], 1, 2, 1 -> [1, 8, 9, 4]
// CALL: [1, 2, 3, 4], [8, 9], 3, 2, -3 -> [9, 2, 3, 8]
// CALL: [1, 2], [9], 1, 1, 0 -> [1, 9]
// CALL: [1, 2], [], 5, 0, 1 -> [1, 2]
// CALL: [], [], 0, 0, 1 -> []
// CALL: [1, 2, 3], [8, 9], 2, 2, 1 -> index_error(3, 3)
// CALL: [1, 2, 3], [8, 9], 0, 3, 1 -> size_error(2, 3)
// CALL: [1, 2, 3], [8, 9], 0, 2, 0 -> size_error(2, 0)
func.func @insert(%xs: !vector, %new: !vector, %start: index, %size: index, %stride: index) -> !vector {
  %r = tensor.insert_slice %new into %xs[%start] [%size] [%stride] : !vector into !vector // FAILS
  return %r : !vector
}

// The old elements are read, wherever the new ones go.
// CALL: [[1, 2], [3, 4], [5, 6]] -> [[1, 2], [2, 1], [1, 2]]
// CALL: [[1, 2]] -> [[1, 2]]
// ALSO: fuse=False
func.func @rows_in_a_loop(%m: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %m, %c0 : !matrix
  %columns = tensor.dim %m, %c1 : !matrix
  %last = arith.subi %columns, %c1 : index
  %r = scf.for %i = %c1 to %rows step %c1 iter_args(%old = %m) -> !matrix {
    %above = arith.subi %i, %c1 : index
    %row = tensor.extract_slice %old[%above, %last] [1, %columns] [1, -1] : !matrix to !vector
    %new = tensor.insert_slice %row into %old[%i, 0] [1, %columns] [1, 1] : !vector into !matrix
    scf.yield %new : !matrix
  }
  return %r : !matrix
}

// CALL: [1, 2, 3, 4] -> [1, 1, 2, 3]
// CALL: list(range(5000)) -> [0, *range(4999)]
func.func @overlapping(%xs: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %own = acc.scan left %xs : !vector -> !vector (%a: i32, %b: i32) { acc.yield %b : i32 }
  %n = tensor.dim %xs, %c0 : !vector
  %size = arith.subi %n, %c1 : index
  %front = tensor.extract_slice %own[0] [%size] [1] : !vector to !vector
  %r = tensor.insert_slice %front into %own[1] [%size] [1] : !vector into !vector
  return %r : !vector
}

// CALL: [[1], [2]], [[3, 4], [5, 6]] -> [[1, 3, 4, 1], [2, 5, 6, 2]]
// CALL: empty(2, 0), [[3], [4]] -> [[3], [4]]
// CALL: empty(0, 2), empty(0, 3) -> empty(0, 7)
// CALL: [[1], [2]], [[3, 4]] -> size_error(2, 1)
func.func @concat(%a: !matrix, %b: !matrix) -> !matrix {
  %r = tensor.concat dim(1) %a, %b, %a : (!matrix, !matrix, !matrix) -> !matrix // FAILS
  return %r : !matrix
}

// CALL: [1], [2, 3] -> [1, 2, 3]
// CALL: [1], [2] -> size_error(2, 3)
func.func @concat_to_a_static_type(%a: !vector, %b: !vector) -> tensor<3xi32> {
  %r = tensor.concat dim(0) %a, %b : (!vector, !vector) -> tensor<3xi32> // FAILS
  return %r : tensor<3xi32>
}

// The region runs only for the padding: inside, it would divide by zero.
// CALL: [[7, 8]], 1 -> [[-12, -12, -12], [7, 8, 12], [12, 12, 12]]
// CALL: empty(0, 1), 1 -> [[-12, -12], [12, 12]]
// CALL: [[7]], -1 -> size_error(-1)
func.func @pad(%m: !matrix, %before: index) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %twelve = arith.constant 12 : i32
  %rows = tensor.dim %m, %c0 : !matrix
  %columns = tensor.dim %m, %c1 : !matrix
  %end = arith.addi %before, %rows : index
  %r = tensor.pad %m low[%before, 0] high[1, 1] { // FAILS
  ^bb0(%i: index, %j: index):
    %isAbove = arith.cmpi slt, %i, %before : index
    %isBelow = arith.cmpi sge, %i, %end : index
    %isRight = arith.cmpi sge, %j, %columns : index
    %isAfter = arith.ori %isBelow, %isRight : i1
    %minus = arith.extsi %isAbove : i1 to i32
    %plus = arith.extui %isAfter : i1 to i32
    %sign = arith.ori %minus, %plus : i32
    %x = arith.divsi %twelve, %sign : i32
    tensor.yield %x : i32
  } : !matrix to !matrix
  return %r : !matrix
}

// CALL: [[[1, 2, 3]], [[4, 5, 6]]], [[[0.5] * 3], [[1.5] * 3]]
//   -> [[[1], [4]], [[2], [5]], [[3], [6]]], [[[0.5], [1.5]]] * 3
// CALL: empty(2, 0, 3), empty(2, 0, 3) -> empty(3, 2, 0), empty(3, 2, 0)
// CALL: empty(2, 0, 3), empty(2, 0, 4) -> size_error(3, 4)
func.func @transpose(%a: tensor<?x?x?xi32>, %b: tensor<?x?x?xf32>) -> (tensor<?x?x?xi32>, tensor<?x?x?xf32>) {
  %r:2 = acc.transpose %a, %b [2, 0, 1] // FAILS
    : tensor<?x?x?xi32>, tensor<?x?x?xf32> -> tensor<?x?x?xi32>, tensor<?x?x?xf32>
  return %r#0, %r#1 : tensor<?x?x?xi32>, tensor<?x?x?xf32>
}
