!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>

// CALL: [1, 2, 3], [10, 20, 30], 2 -> [12, 24, 36]
// CALL: [1, 2, 3], [10, 20, 30, 40], 2 -> size_error(3, 4)
// CALL: [], [10], 2 -> size_error(0, 1)
// CALL: [], [], 2 -> []
// ALSO: checked=False
func.func @axpy(%xs: !vector, %ys: !vector, %a: i32) -> !vector {
  %r = acc.map %xs, %ys : !vector, !vector -> !vector (%x: i32, %y: i32) { // FAILS
    %p = arith.muli %a, %x : i32
    %s = arith.addi %p, %y : i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// Equal sizes are not enough, and an unused field still has to fit.
// CALL: [[1, 2, 3], [4, 5, 6]], [[0, 0], [0, 0], [0, 0]] -> size_error(2, 3)
// CALL: [[1, 2]], [[0, 0]] -> [[1, 2]]
func.func @first(%xs: !matrix, %ys: !matrix) -> !matrix {
  %r = acc.map %xs, %ys : !matrix, !matrix -> !matrix (%x: i32, %y: i32) { // FAILS
    acc.yield %x : i32
  }
  return %r : !matrix
}

// CALL: 3 -> 9
func.func @rank_zero(%xs: tensor<i32>) -> tensor<i32> {
  %r = acc.map %xs : tensor<i32> -> tensor<i32> (%x: i32) {
    %p = arith.muli %x, %x : i32
    acc.yield %p : i32
  }
  return %r : tensor<i32>
}

// CALL: [true, false, true], [1.5, 2.5, -3], [200, 7, 255]
//    -> [false, true, false], [1.5, -2.5, -3], [200, 7, 255]
func.func @mixed_widths(%ps: tensor<?xi1>, %xs: tensor<?xbf16>, %us: tensor<?xi8> {acc.unsigned})
    -> (tensor<?xi1>, tensor<?xbf16>, tensor<?xi64>) {
  %true = arith.constant true
  %r:3 = acc.map %ps, %xs, %us : tensor<?xi1>, tensor<?xbf16>, tensor<?xi8>
      -> tensor<?xi1>, tensor<?xbf16>, tensor<?xi64> (%p: i1, %x: bf16, %u: i8) {
    %not = arith.xori %p, %true : i1
    %negated = arith.negf %x : bf16
    %signed = arith.select %p, %x, %negated : bf16
    %wide = arith.extui %u : i8 to i64
    acc.yield %not, %signed, %wide : i1, bf16, i64
  }
  return %r#0, %r#1, %r#2 : tensor<?xi1>, tensor<?xbf16>, tensor<?xi64>
}

// CALL: [1, 2, 3], [4, 5, 6] -> [5, 7, 9]
// CALL: [1, 2, 3], [4, 5] -> size_error(3, 2)
func.func @static_meets_dynamic(%xs: tensor<3xi32>, %ys: !vector) -> tensor<3xi32> {
  %r = acc.map %xs, %ys : tensor<3xi32>, !vector -> tensor<3xi32> (%x: i32, %y: i32) { // FAILS
    %s = arith.addi %x, %y : i32
    acc.yield %s : i32
  }
  return %r : tensor<3xi32>
}

// CALL: [[1, 2, 3], [4, 5, 6]], [[10], [20]] -> [[11], [24]]
// CALL: [[1, 2, 3]], [[10, 20], [30, 40]] -> [[11, 22]]
// CALL: [[1, 2], [3, 4]], [[10, 20], [30, 40]] -> [[11, 22], [33, 44]]
// CALL: [[1, 2, 3]], empty(0, 2) -> empty(0, 2)
func.func @zip_with(%xs: !matrix, %ys: !matrix) -> !matrix {
  %r = acc.zip_with %xs, %ys : !matrix, !matrix -> !matrix (%x: i32, %y: i32) {
    %s = arith.addi %x, %y : i32
    acc.yield %s : i32
  }
  return %r : !matrix
}

// The operands of a fused zip_with keep their own row lengths.
// CALL: [[1, 2, 3], [4, 5, 6], [7, 8, 9]], [[1, 10], [100, 1000]] -> [41, 26600]
// ALSO: fuse=False
func.func @zip_with_fused(%xs: !matrix, %ys: !matrix) -> !vector {
  %squares = acc.map %xs : !matrix -> !matrix (%x: i32) {
    %p = arith.muli %x, %x : i32
    acc.yield %p : i32
  }
  %products = acc.zip_with %squares, %ys : !matrix, !matrix -> !matrix (%x: i32, %y: i32) {
    %p = arith.muli %x, %y : i32
    acc.yield %p : i32
  }
  %r = acc.fold %products : !matrix -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2], [3, 4] -> [3, 8], [3, 4]
// CALL: [], [] -> [], []
func.func @compute(%xs: !vector, %ys: !vector) -> (!vector, !vector) {
  %products = acc.map %xs, %ys : !vector, !vector -> !vector (%x: i32, %y: i32) {
    %p = arith.muli %x, %y : i32
    acc.yield %p : i32
  }
  %a, %b = acc.compute %products, %ys : !vector, !vector
  return %a, %b : !vector, !vector
}
