// CALL: 2, 3 -> [[0, 1, 2], [10, 11, 12]]
// CALL: 0, 3 -> empty(0, 3)
// CALL: 2, -3 -> size_error(-3)
// CALL: 2**25, 2**24 -> size_error()
// CALL: 2**32, 2**32 -> size_error()
// CALL: 0, 2**49 -> size_error()
// CALL: 2, 0 -> [[], []]
// ALSO: checked=False
func.func @matrix(%n: index, %m: index) -> tensor<?x?xindex> {
  %ten = arith.constant 10 : index
  %r = acc.generate [%n, %m] -> tensor<?x?xindex> (%i: index, %j: index) { // FAILS
    %tens = arith.muli %i, %ten : index
    %x = arith.addi %tens, %j : index
    acc.yield %x : index
  }
  return %r : tensor<?x?xindex>
}

// CALL: 2.5 -> 2.5
func.func @unit(%x: f64) -> tensor<f64> {
  %r = acc.generate [] -> tensor<f64> () {
    acc.yield %x : f64
  }
  return %r : tensor<f64>
}

// CALL: -> [0, 1, 2], [0.0, 1.0, 2.0], [false, true, false]
func.func @static_tuple() -> (tensor<3xi8>, tensor<3xf16>, tensor<3xi1>) {
  %r:3 = acc.generate [3] -> tensor<3xi8>, tensor<3xf16>, tensor<3xi1> (%i: index) {
    %byte = arith.index_cast %i : index to i8
    %half = arith.sitofp %byte : i8 to f16
    %odd = arith.trunci %byte : i8 to i1
    acc.yield %byte, %half, %odd : i8, f16, i1
  }
  return %r#0, %r#1, %r#2 : tensor<3xi8>, tensor<3xf16>, tensor<3xi1>
}

// CALL: 2 -> [[[[[[[[0, 1]]]], [[[[2, 3]]]]]]], [[[[[[[4, 5]]]], [[[[6, 7]]]]]]]]
func.func @highest_rank(%n: index) -> tensor<?x1x1x?x1x1x1x?xindex> {
  %r = acc.generate [%n, 1, 1, %n, 1, 1, 1, %n] -> tensor<?x1x1x?x1x1x1x?xindex>
    (%a: index, %b: index, %c: index, %d: index,
     %e: index, %f: index, %g: index, %h: index) {
      %x = affine.linearize_index [%a, %d, %h] by (%n, %n, %n) : index
      acc.yield %x : index
    }
  return %r : tensor<?x1x1x?x1x1x1x?xindex>
}

// CALL: [[1, 2, 3], [4, 5, 6]] -> [1, 4, 2, 5, 3, 6]
// CALL: empty(0, 3) -> []
// CALL: empty(3, 0) -> []
func.func @column_major(%xs: tensor<?x?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %xs, %c0 : tensor<?x?xi32>
  %columns = tensor.dim %xs, %c1 : tensor<?x?xi32>
  %size = arith.muli %rows, %columns : index
  %r = acc.generate [%size] -> tensor<?xi32> (%k: index) {
    %height = tensor.dim %xs, %c0 : tensor<?x?xi32>
    %j, %i = affine.delinearize_index %k into (%columns, %height) : index, index
    %x = acc.index %xs[%i, %j] : tensor<?x?xi32>
    acc.yield %x : i32
  }
  return %r : tensor<?xi32>
}

// A bad size is reported even though fusion never stores the array.
// CALL: 4 -> 6
// CALL: -1 -> size_error(-1)
// ALSO: fuse=False
func.func @fused_away(%n: index) -> tensor<index> {
  %zero = arith.constant 0 : index
  %iota = acc.generate [%n] -> tensor<?xindex> (%i: index) { // FAILS
    acc.yield %i : index
  }
  %r = acc.fold %iota init(%zero) : tensor<?xindex> -> tensor<index> (%a: index, %b: index) {
    %s = arith.addi %a, %b : index
    acc.yield %s : index
  }
  return %r : tensor<index>
}
