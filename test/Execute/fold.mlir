!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>
!cube = tensor<?x?x?xi32>

// CALL: [1, 2, 3], 10 -> 16
// CALL: [], 10 -> 10
func.func @sum(%xs: !vector, %z: i32) -> tensor<i32> {
  %r = acc.fold %xs init(%z) : !vector -> tensor<i32> (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : tensor<i32>
}

// CALL: [1, 2, 3] -> 6
// CALL: [] -> size_error()
// CALL: [4] -> 4
// ALSO: checked=False
func.func @sum1(%xs: !vector) -> tensor<i32> {
  %r = acc.fold %xs : !vector -> tensor<i32> (%a: i32, %b: i32) { // FAILS
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %r : tensor<i32>
}

// CALL: [[1, 2, 3], [4, 5, 6]] -> [13, 22], [12, 14, 16]
// CALL: empty(0, 1) -> [], [7]
// CALL: empty(3, 0) -> [7, 7, 7], []
// CALL: empty(0, 0) -> [], []
func.func @rows_and_columns(%xs: !matrix) -> (!vector, !vector) {
  %z = arith.constant 7 : i32
  %rows = acc.fold %xs init(%z) : !matrix -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  %columns = acc.fold %xs init(%z) {axis = 0} : !matrix -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %rows, %columns : !vector, !vector
}

// With no rows, no row is empty.
// CALL: [[1, 5], [4, 2]] -> [5, 4]
// CALL: empty(3, 0) -> size_error()
// CALL: empty(0, 1) -> []
// CALL: empty(0, 0) -> []
func.func @row_maxima(%xs: !matrix) -> !vector {
  %r = acc.fold %xs : !matrix -> !vector (%a: i32, %b: i32) { // FAILS
    %m = arith.maxsi %a, %b : i32
    acc.yield %m : i32
  }
  return %r : !vector
}

// CALL: [[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]]
//    -> [[1, 2], [7, 8]], [[5, 6], [11, 12]]
func.func @first_and_last(%xs: !cube) -> (!matrix, !matrix) {
  %first = acc.fold %xs {axis = 1} : !cube -> !matrix (%a: i32, %b: i32) {
    acc.yield %a : i32
  }
  %last = acc.fold %xs {axis = 1} : !cube -> !matrix (%a: i32, %b: i32) {
    acc.yield %b : i32
  }
  return %first, %last : !matrix, !matrix
}

// CALL: [2, 3, 5], [1, 1, 2] -> 30, 22
// CALL: [2, 3, 5], [1, 1] -> size_error(3, 2)
func.func @compose_affine(%as: !vector, %bs: !vector) -> (tensor<i32>, tensor<i32>) {
  %r:2 = acc.fold %as, %bs : !vector, !vector -> tensor<i32>, tensor<i32> // FAILS
    (%a: i32, %b: i32, %c: i32, %d: i32) {
      %ac = arith.muli %a, %c : i32
      %cb = arith.muli %c, %b : i32
      %e = arith.addi %cb, %d : i32
      acc.yield %ac, %e : i32, i32
    }
  return %r#0, %r#1 : tensor<i32>, tensor<i32>
}

// CALL: [3, 9, 2, 9] -> 1
// CALL: [1] * 700 + [5] * 3000 -> 700
// ALSO: fuse=False
func.func @first_argmax(%xs: tensor<?xf32>) -> tensor<index> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %xs, %c0 : tensor<?xf32>
  %iota = acc.generate [%n] -> tensor<?xindex> (%i: index) {
    acc.yield %i : index
  }
  %r:2 = acc.fold %xs, %iota : tensor<?xf32>, tensor<?xindex> -> tensor<f32>, tensor<index>
    (%x: f32, %i: index, %y: f32, %j: index) {
      %better = arith.cmpf ogt, %y, %x : f32
      %value = arith.select %better, %y, %x : f32
      %at = arith.select %better, %j, %i : index
      acc.yield %value, %at : f32, index
    }
  return %r#1 : tensor<index>
}

// CALL: [nan, 3, 7] -> nan, 7
// CALL: [3, nan, 7] -> nan, 7
// CALL: [3, 7, nan] -> nan, 7
// CALL: [3] * 999 + [nan] + [7] * 999 -> nan, 7
// CALL: [nan, nan] -> nan, nan
// CALL: [-inf] -> -inf, -inf
// ALSO: fast_math=True
func.func @maximum_of_nan(%xs: tensor<?xf32>) -> (tensor<f32>, tensor<f32>) {
  %kept = acc.fold %xs : tensor<?xf32> -> tensor<f32> (%a: f32, %b: f32) {
    %m = arith.maximumf %a, %b : f32
    acc.yield %m : f32
  }
  %dropped = acc.fold %xs : tensor<?xf32> -> tensor<f32> (%a: f32, %b: f32) {
    %m = arith.maxnumf %a, %b : f32
    acc.yield %m : f32
  }
  return %kept, %dropped : tensor<f32>, tensor<f32>
}

// Padding with +0.0 would lose the sign.
// CALL: [-0.0] -> -0.0
// CALL: [-0.0] * 333 -> -0.0
func.func @negative_zeros(%xs: tensor<?xf64>) -> tensor<f64> {
  %r = acc.fold %xs : tensor<?xf64> -> tensor<f64> (%a: f64, %b: f64) {
    %s = arith.addf %a, %b : f64
    acc.yield %s : f64
  }
  return %r : tensor<f64>
}

// The sums wrap, overflow and saturate in the element type.
// CALL: [100, 100, 100], [60000, 60000, 1], [false, true, false] -> 44, inf, true
// CALL: [1, 2], [1, 2], [false, false] -> 3, 3, false
func.func @narrow_sums(%is: tensor<?xi8>, %fs: tensor<?xf16>, %ps: tensor<?xi1>)
    -> (tensor<i8>, tensor<f16>, tensor<i1>) {
  %r:3 = acc.fold %is, %fs, %ps : tensor<?xi8>, tensor<?xf16>, tensor<?xi1>
      -> tensor<i8>, tensor<f16>, tensor<i1>
    (%i: i8, %f: f16, %p: i1, %j: i8, %g: f16, %q: i1) {
      %k = arith.addi %i, %j : i8
      %h = arith.addf %f, %g : f16
      %any = arith.ori %p, %q : i1
      acc.yield %k, %h, %any : i8, f16, i1
    }
  return %r#0, %r#1, %r#2 : tensor<i8>, tensor<f16>, tensor<i1>
}

// CALL: [84, 36, 120] * 300 -> 12
func.func @promised_commutative(%xs: !vector) -> tensor<i32> {
  %zero = arith.constant 0 : i32
  %r = acc.fold %xs {commutative} : !vector -> tensor<i32> (%x: i32, %y: i32) {
    %gcd:2 = scf.while (%a = %x, %b = %y) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ne, %b, %zero : i32
      scf.condition(%more) %a, %b : i32, i32
    } do {
    ^bb0(%a: i32, %b: i32):
      %rest = arith.remui %a, %b : i32
      scf.yield %b, %rest : i32, i32
    }
    acc.yield %gcd#0 : i32
  }
  return %r : tensor<i32>
}

// A fold feeds a map that feeds a fold, along the same rows.
// CALL: [[0, 0], [1000, 1001]] -> near([[0.5, 0.5], [0.26894142, 0.73105858]])
// ALSO: fuse=False
func.func @softmax(%xs: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %xs, %c1 : tensor<?x?xf32>
  %maxima = acc.fold %xs : tensor<?x?xf32> -> tensor<?xf32> (%a: f32, %b: f32) {
    %m = arith.maximumf %a, %b : f32
    acc.yield %m : f32
  }
  %shifts = acc.replicate %maxima [all, %n] : tensor<?xf32> -> tensor<?x?xf32>
  %weights = acc.map %xs, %shifts : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
    (%x: f32, %shift: f32) {
      %d = arith.subf %x, %shift : f32
      %e = math.exp %d : f32
      acc.yield %e : f32
    }
  %sums = acc.fold %weights : tensor<?x?xf32> -> tensor<?xf32> (%a: f32, %b: f32) {
    %s = arith.addf %a, %b : f32
    acc.yield %s : f32
  }
  %totals = acc.replicate %sums [all, %n] : tensor<?xf32> -> tensor<?x?xf32>
  %r = acc.map %weights, %totals : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
    (%weight: f32, %total: f32) {
      %q = arith.divf %weight, %total : f32
      acc.yield %q : f32
    }
  return %r : tensor<?x?xf32>
}

// LLVM cannot take the least of a short vector of f16.
// CALL: [[[3.0, 1.0], [2.0, 5.0]]], [[[4.0, 6.0], [9.0, 8.0]]] -> [[1.0, 2.0]], [[4.0, 7.0]]
func.func @least_halves(%xs: tensor<?x?x?xf64>, %ys: tensor<?x?x?xf16>)
    -> (tensor<?x?xf64>, tensor<?x?xf16>) {
  %wide = arith.constant 7.0 : f64
  %half = arith.constant 7.0 : f16
  %r, %s = acc.fold %xs, %ys init(%wide, %half)
    : tensor<?x?x?xf64>, tensor<?x?x?xf16> -> tensor<?x?xf64>, tensor<?x?xf16>
    (%a: f64, %b: f16, %c: f64, %d: f16) {
      %x = arith.minnumf %a, %c : f64
      %y = arith.minnumf %b, %d : f16
      acc.yield %x, %y : f64, f16
    }
  return %r, %s : tensor<?x?xf64>, tensor<?x?xf16>
}
