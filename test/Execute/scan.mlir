!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>

// CALL: [1, 2, 3] -> [1, 3, 6]
// CALL: [] -> []
func.func @scanl1(%xs: !vector) -> !vector {
  %r = acc.scan left %xs : !vector -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2, 3], 10 -> [10, 11, 13, 16]
// CALL: [], 10 -> [10]
func.func @scanl(%xs: !vector, %z: i32) -> !vector {
  %r = acc.scan left %xs init(%z) : !vector -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2, 3], 10 -> [10, 11, 13], 16
// CALL: [], 10 -> [], 10
func.func @scanl_exclusive(%xs: !vector, %z: i32) -> (!vector, tensor<i32>) {
  %r:2 = acc.scan left exclusive %xs init(%z) : !vector -> !vector, tensor<i32> (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r#0, %r#1 : !vector, tensor<i32>
}

// CALL: [1, 2, 3] -> [6, 5, 3]
// CALL: [] -> []
func.func @scanr1(%xs: !vector) -> !vector {
  %r = acc.scan right %xs : !vector -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2, 3], 10 -> [16, 15, 13, 10]
// CALL: [], 10 -> [10]
func.func @scanr(%xs: !vector, %z: i32) -> !vector {
  %r = acc.scan right %xs init(%z) : !vector -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// CALL: [1, 2, 3], 10 -> [15, 13, 10], 16
// CALL: [], 10 -> [], 10
func.func @scanr_exclusive(%xs: !vector, %z: i32) -> (!vector, tensor<i32>) {
  %r:2 = acc.scan right exclusive %xs init(%z) : !vector -> !vector, tensor<i32> (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r#0, %r#1 : !vector, tensor<i32>
}

// Operands keep array order in a right scan.
// CALL: [2, 3, 5], [1, 1, 2] -> [30, 15, 5], [22, 7, 2]
// CALL: [2, 3, 5], [1, 1] -> size_error(3, 2)
func.func @compose_affine(%as: !vector, %bs: !vector) -> (!vector, !vector) {
  %r:2 = acc.scan right %as, %bs : !vector, !vector -> !vector, !vector // FAILS
    (%a: i32, %b: i32, %c: i32, %d: i32) {
      %ac = arith.muli %a, %c : i32
      %cb = arith.muli %c, %b : i32
      %e = arith.addi %cb, %d : i32
      acc.yield %ac, %e : i32, i32
    }
  return %r#0, %r#1 : !vector, !vector
}

// CALL: [[1, 2, 3], [4, 5, 6]] -> [[10, 10, 10], [11, 12, 13], [15, 17, 19]]
// CALL: empty(0, 2) -> [[10, 10]]
// CALL: empty(2, 0) -> empty(3, 0)
func.func @down_columns(%xs: !matrix) -> !matrix {
  %z = arith.constant 10 : i32
  %r = acc.scan left %xs init(%z) {axis = 0} : !matrix -> !matrix (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : !matrix
}

// CALL: [2**40, 1, 0] -> [0, 2**40, 2**40 + 1], 2**40 + 1
func.func @wide(%xs: tensor<?xi64>) -> (tensor<?xi64>, tensor<i64>) {
  %z = arith.constant 0 : i64
  %r:2 = acc.scan left exclusive %xs init(%z) : tensor<?xi64> -> tensor<?xi64>, tensor<i64>
    (%a: i64, %b: i64) {
      %s = arith.addi %a, %b : i64
      acc.yield %s : i64
    }
  return %r#0, %r#1 : tensor<?xi64>, tensor<i64>
}

// CALL: [[1, 2, 3], [4, 5, 6]] -> [16, 25]
// CALL: empty(2, 0) -> [10, 10]
func.func @only_the_totals(%xs: !matrix) -> !vector {
  %z = arith.constant 10 : i32
  %r:2 = acc.scan left exclusive %xs init(%z) : !matrix -> !matrix, !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r#1 : !vector
}

// A producer and a consumer on either side, which both read the input.
// CALL: [1, 2, 3] -> [0, 3, 11]
// ALSO: fuse=False
func.func @between_maps(%xs: !vector) -> !vector {
  %squares = acc.map %xs : !vector -> !vector (%x: i32) {
    %p = arith.muli %x, %x : i32
    acc.yield %p : i32
  }
  %sums = acc.scan left %squares : !vector -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  %r = acc.map %sums, %xs : !vector, !vector -> !vector (%sum: i32, %x: i32) {
    %d = arith.subi %sum, %x : i32
    acc.yield %d : i32
  }
  return %r : !vector
}

// Every element of the consumer needs the total, which exists only when the scan ends.
// CALL: [1] * 3000 -> list(range(3000, 0, -1))
func.func @consumer_of_the_total(%xs: !vector) -> !vector {
  %z = arith.constant 0 : i32
  %sums, %total = acc.scan left exclusive %xs init(%z) : !vector -> !vector, tensor<i32>
    (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
  %r = acc.map %sums : !vector -> !vector (%sum: i32) {
    %all = acc.index %total[] : tensor<i32>
    %d = arith.subi %all, %sum : i32
    acc.yield %d : i32
  }
  return %r : !vector
}
