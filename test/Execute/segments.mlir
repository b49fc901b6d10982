!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>

// CALL: [1, 2, 3, 4], [1, 0, 2], 10 -> [11, 10, 15]
// CALL: [1, 2, 3, 4, 5], [0, 3, 0, 0, 2, 0], 0 -> [0, 6, 0, 0, 9, 0]
// CALL: [1, 2, 3, 4, 5], [3, -1, 2], 0 -> size_error(-1)
// CALL: [1, 2, 3, 4, 5], [3, 4], 0 -> size_error(5)
// CALL: [1, 2, 3], [2**31 - 1, 2**31 - 1, 3], 0 -> size_error(3)
// CALL: [], [0, 0], 10 -> [10, 10]
// CALL: [1, 2], [], 10 -> []
func.func @fold_lengths(%xs: !vector, %lengths: !vector, %z: i32) -> !vector {
  %r = acc.fold_seg %xs init(%z) lengths(%lengths : !vector) : !vector -> !vector // FAILS
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// CALL: [1, 2, 3, 4, 5], [0, 2, 2, 5] -> [13, 10, 22]
// CALL: [1, 2, 3, 4, 5], [1, 3, 4] -> [15, 14]
// CALL: [1, 2, 3, 4, 5], [0, 4, 2, 5] -> size_error(2)
// CALL: [1, 2, 3, 4, 5], [0, 9] -> size_error(9)
// CALL: [1, 2, 3, 4, 5], [-1, 2] -> size_error(-1)
// CALL: [1, 2, 3, 4, 5], [9] -> size_error(9)
// CALL: [1, 2, 3, 4, 5], [] -> size_error()
// CALL: [1, 2, 3, 4, 5], [5] -> []
func.func @fold_offsets(%xs: !vector, %offsets: tensor<?xindex>) -> !vector {
  %z = arith.constant 10 : i32
  %r = acc.fold_seg %xs init(%z) offsets(%offsets : tensor<?xindex>) : !vector -> !vector // FAILS
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// The last lengths add up to 1 if the sum is allowed to wrap.
// CALL: [[1, 2, 3], [4, 5, 6]], [2, 1] -> [[3, 3], [9, 6]]
// CALL: [[1, 2, 3], [4, 5, 6]], [2, 0, 1] -> size_error()
// CALL: empty(0, 3), [2, 1] -> empty(0, 2)
// CALL: [[1, 2, 3]], [2**63 - 1, 2**63 - 1, 3] -> size_error()
func.func @fold1_rows(%xs: !matrix, %lengths: tensor<?xi64>) -> !matrix {
  %r = acc.fold_seg %xs lengths(%lengths : tensor<?xi64>) : !matrix -> !matrix // FAILS
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !matrix
}

// CALL: [1] * 455, [200, 255] -> [200, 255]
// ALSO: checked=False
func.func @unsigned_lengths(%xs: !vector, %lengths: tensor<?xi8> {acc.unsigned}) -> !vector {
  %r = acc.fold_seg %xs lengths(%lengths : tensor<?xi8>) {unsigned} : !vector -> !vector
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// CALL: [1] * 300, [100, 100, 100] -> [100, 100, 100]
// CALL: [1] * 300, [-56] -> size_error(-56)
func.func @signed_lengths(%xs: !vector, %lengths: tensor<?xi8>) -> !vector {
  %r = acc.fold_seg %xs lengths(%lengths : tensor<?xi8>) : !vector -> !vector // FAILS
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// The gather and the product fuse into the fold.
// CALL: [0, 2, 2, 3], [0, 2, 1], [1, 2, 3], [10, 20, 30] -> [70, 0, 60]
// CALL: [0, 2, 2, 3], [0, 8, 1], [1, 2, 3], [10, 20, 30] -> index_error(8, 3)
// ALSO: fuse=False
func.func @sparse_matrix_times_vector(%rows: tensor<?xi16>, %columns: tensor<?xindex>,
                                      %values: !vector, %xs: !vector) -> !vector {
  %zero = arith.constant 0 : i32
  %products = acc.map %columns, %values : tensor<?xindex>, !vector -> !vector
    (%column: index, %value: i32) {
      %x = acc.index %xs[%column] : !vector // FAILS
      %p = arith.muli %value, %x : i32
      acc.yield %p : i32
    }
  %r = acc.fold_seg %products init(%zero) offsets(%rows : tensor<?xi16>) : !vector -> !vector
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// CALL: [1, 2, 3, 4, 5], [0, 3, 0, 0, 2, 0] -> [1, 3, 6, 4, 9]
// CALL: [1, 2, 3, 4, 5], [3, 1] -> size_error(4, 5)
// CALL: [1, 2, 3, 4, 5], [3, 4] -> size_error(5)
// CALL: [1, 2, 3, 4, 5], [3, -1, 3] -> size_error(-1)
// CALL: [1], [] -> size_error()
// CALL: [], [] -> []
// CALL: [], [0] -> []
func.func @scan_lengths(%xs: !vector, %lengths: !vector) -> !vector {
  %r = acc.scan_seg left %xs lengths(%lengths : !vector) : !vector -> !vector // FAILS
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// CALL: [1, 2, 3, 4, 5], [0, 3, 3, 5] -> [10, 11, 13, 10, 14]
// CALL: [1, 2, 3, 4, 5], [2, 5] -> size_error(2)
// CALL: [1, 2, 3, 4, 5], [0, 4] -> size_error(4, 5)
// CALL: [1, 2, 3, 4, 5], [0, 4, 3, 5] -> size_error(4, 3)
// CALL: [1, 2, 3, 4, 5], [0] -> size_error(0, 5)
// CALL: [1, 2, 3, 4, 5], [5] -> size_error(5)
// CALL: [], [0] -> []
func.func @scan_exclusive_offsets(%xs: !vector, %offsets: !vector) -> !vector {
  %z = arith.constant 10 : i32
  %r = acc.scan_seg left exclusive %xs init(%z) offsets(%offsets : !vector) // FAILS
    : !vector -> !vector (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// CALL: [[1, 2, 3], [4, 5, 6]], [2, 1] -> [[3, 2, 3], [9, 5, 6]]
func.func @scan_right_rows(%xs: !matrix, %lengths: !vector) -> !matrix {
  %r = acc.scan_seg right %xs lengths(%lengths : !vector) : !matrix -> !matrix
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  return %r : !matrix
}
