!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>

// CALL: 3, 3 -> 3
// CALL: 1, 3 -> 3
// CALL: 3, 1 -> 3
// CALL: 1, 0 -> 0
// CALL: 2, 3 -> size_error(2, 3)
// CALL: 0, 3 -> size_error(0, 3)
// CALL: -2, -2 -> size_error(-2)
func.func @extent(%m: index, %n: index) -> index {
  %r = acc.broadcast_extent %m, %n // FAILS
  return %r : index
}

// CALL: 3 -> 3
// CALL: 1 -> 3
// CALL: 2 -> size_error(2, 3)
func.func @constant_extent(%m: index) -> index {
  %c3 = arith.constant 3 : index
  %r = acc.broadcast_extent %m, %c3 // FAILS
  return %r : index
}

// CALL: [1, 2], [0.5, 1.5], 2, 2 -> [[1, 2]] * 2, [[0.5, 1.5]] * 2
// CALL: [1], [0.5], 2, 3 -> [[1] * 3] * 2, [[0.5] * 3] * 2
// CALL: [1], [0.5], 2, 0 -> empty(2, 0), empty(2, 0)
// CALL: [], [], 0, 0 -> empty(0, 0), empty(0, 0)
// CALL: [1, 2], [0.5, 1.5], 2, 1 -> size_error(2, 1)
// CALL: [], [], 2, 3 -> size_error(0, 3)
// CALL: [1], [0.5], 2, -3 -> size_error(-3)
// CALL: [1], [0.5], 2**30, 2**30 -> size_error(2**30)
// CALL: [1], [0.5, 1.5], 2, 2 -> size_error(1, 2)
func.func @pairs(%a: !vector, %b: tensor<?xf32>, %m: index, %n: index) -> (!matrix, tensor<?x?xf32>) {
  %r:2 = acc.broadcast %a, %b [%m, %n] : !vector, tensor<?xf32> -> !matrix, tensor<?x?xf32> // FAILS
  return %r#0, %r#1 : !matrix, tensor<?x?xf32>
}

// CALL: [[1], [2]] -> [[1, 1, 1], [2, 2, 2]]
// CALL: [[1]] -> [[1, 1, 1], [1, 1, 1]]
// CALL: [[1], [2], [3]] -> size_error(3, 2)
func.func @static_one(%a: tensor<?x1xi32>) -> tensor<2x3xi32> {
  %r = acc.broadcast %a [2, 3] : tensor<?x1xi32> -> tensor<2x3xi32> // FAILS
  return %r : tensor<2x3xi32>
}

// CALL: [1, 2], [10, 20], [100, 200] -> [111, 222]
// CALL: [1], [10, 20], [100] -> [111, 121]
// CALL: [1], [10], [100] -> [111]
// CALL: [1], [10], [] -> []
// CALL: [1], [10, 20], [1, 2, 3] -> size_error(2, 3)
// ALSO: fuse=False
func.func @three(%a: !vector, %b: !vector, %c: !vector) -> !vector {
  %ab = call @add(%a, %b) : (!vector, !vector) -> !vector
  %r = call @add(%ab, %c) : (!vector, !vector) -> !vector
  return %r : !vector
}

// An array may stretch in the first turn. A loop that never runs cannot fail.
// CALL: [1, 2], [10, 20], 3 -> [31, 62]
// CALL: [1], [10, 20], 3 -> [31, 61]
// CALL: [1, 2], [10], 3 -> [31, 32]
// CALL: [1], [10, 20], 0 -> [1]
// CALL: [1, 2, 3], [10, 20], 0 -> [1, 2, 3]
// CALL: [1, 2, 3], [10, 20], 1 -> size_error(3, 2)
func.func @carried(%first: !vector, %step: !vector, %turns: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %turns step %c1 iter_args(%xs = %first) -> !vector {
    %next = func.call @add(%xs, %step) : (!vector, !vector) -> !vector
    scf.yield %next : !vector
  }
  return %r : !vector
}

// The extents are equal in the first turn only.
// CALL: [1], [10], 2 -> [21, 21, 21, 21]
// CALL: [1, 2], [10, 20], 1 -> [11, 22, 11, 22]
// CALL: [1, 2], [10, 20], 2 -> size_error(4, 2)
func.func @growing(%first: !vector, %step: !vector, %turns: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %turns step %c1 iter_args(%xs = %first) -> !vector {
    %sums = func.call @add(%xs, %step) : (!vector, !vector) -> !vector
    %next = tensor.concat dim(0) %sums, %sums : (!vector, !vector) -> !vector
    scf.yield %next : !vector
  }
  return %r : !vector
}

// CALL: true, [1, 2], [3], [10, 20] -> [11, 22]
// CALL: false, [1, 2], [3], [10, 20] -> [13, 23]
// CALL: false, [1, 2], [3, 4], [10, 20] -> [13, 24]
// CALL: true, [1, 2], [3, 4, 5], [10, 20] -> [11, 22]
// CALL: false, [1, 2], [3, 4, 5], [10, 20] -> size_error(3, 2)
func.func @branch(%which: i1, %a: !vector, %b: !vector, %c: !vector) -> !vector {
  %chosen = scf.if %which -> !vector { scf.yield %a : !vector } else { scf.yield %b : !vector }
  %r = call @add(%chosen, %c) : (!vector, !vector) -> !vector
  return %r : !vector
}

// CALL: [1, -1, 2], [10, 20] -> [11, 22]
// CALL: [1, -1], [10, 20] -> [11, 21]
// CALL: [-1], [10] -> []
// CALL: [1, 2, 3], [10, 20] -> size_error(3, 2)
func.func @after_a_filter(%a: !vector, %b: !vector) -> !vector {
  %zero = arith.constant 0 : i32
  %kept = acc.filter %a : !vector -> !vector (%x: i32) {
    %keep = arith.cmpi sgt, %x, %zero : i32
    acc.yield %keep : i1
  }
  %r = call @add(%kept, %b) : (!vector, !vector) -> !vector
  return %r : !vector
}

// The test on entry must not divide by a zero that the program avoids.
// CALL: [1, 2, 3, 4], [10, 20], 2 -> [11, 22]
// CALL: [1, 2, 3, 4], [10, 20], 4 -> [11, 21]
// CALL: [1, 2, 3, 4], [10, 20], 0 -> [10, 20]
func.func @divided(%a: !vector, %b: !vector, %parts: index) -> !vector {
  %c0 = arith.constant 0 : index
  %some = arith.cmpi ne, %parts, %c0 : index
  %r = scf.if %some -> !vector {
    %n = tensor.dim %a, %c0 : !vector
    %size = arith.divsi %n, %parts : index
    %front = tensor.extract_slice %a[0] [%size] [1] : !vector to !vector
    %sums = func.call @add(%front, %b) : (!vector, !vector) -> !vector
    scf.yield %sums : !vector
  } else {
    scf.yield %b : !vector
  }
  return %r : !vector
}

// Adds two vectors as NumPy does.
func.func private @add(%xs: !vector, %ys: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %xs, %c0 : !vector
  %n = tensor.dim %ys, %c0 : !vector
  %length = acc.broadcast_extent %m, %n // FAILS
  %left = acc.broadcast %xs [%length] : !vector -> !vector
  %right = acc.broadcast %ys [%length] : !vector -> !vector
  %sums = acc.map %left, %right : !vector, !vector -> !vector (%x: i32, %y: i32) {
    %sum = arith.addi %x, %y : i32
    acc.yield %sum : i32
  }
  return %sums : !vector
}
