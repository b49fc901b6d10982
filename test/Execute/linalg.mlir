// Programs in upstream's dialects, which are imported.

!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>
!reals = tensor<?xf32>
!table = tensor<?x?xf32>

#each = affine_map<(i) -> (i)>
#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#along = affine_map<(i, j) -> (j)>
#window = affine_map<(i, j) -> (i + j)>

// Front ends leave these behind.
ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
memref.global "private" @state : memref<i64> = dense<0>

//===----------------------------------------------------------------------===//
// Structured ops
//===----------------------------------------------------------------------===//

// CALL: [[1, 2, 3], [4, 5, 6]], [[1, 0], [0, 1], [1, 1]], [[100, 0], [0, 0]] -> [[104, 5], [10, 11]]
// CALL: [[1] * 70] * 3, [[2] * 40] * 70, [[1] * 40] * 3 -> [[141] * 40] * 3
// CALL: empty(2, 0), empty(0, 1), [[7], [8]] -> [[7], [8]]
// CALL: [[1, 2]], [[1]] * 3, [[0]] -> size_error(2, 3)
// ALSO: fuse=False
func.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %r = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix // FAILS
  return %r : !matrix
}

// CALL: [[[100, -100]], [[1, 2]]], [[[100], [-100]], [[3], [4]]] -> [[[20000]], [[11]]]
func.func @widening_batch(%a: tensor<2x1x?xi8>, %b: tensor<2x?x1xi8>) -> tensor<2x1x1xi32> {
  %zeros = arith.constant dense<0> : tensor<2x1x1xi32>
  %r = linalg.batch_matmul ins(%a, %b : tensor<2x1x?xi8>, tensor<2x?x1xi8>)
    outs(%zeros : tensor<2x1x1xi32>) -> tensor<2x1x1xi32>
  return %r : tensor<2x1x1xi32>
}

// CALL: [[1, 2], [3, 4]], [10, 1] -> [22, 35], 255
func.func @matvec_and_dot(%a: !matrix, %x: !vector) -> (!vector, tensor<i32>) {
  %y = linalg.matvec ins(%a, %x : !matrix, !vector) outs(%x : !vector) -> !vector
  %zero = arith.constant dense<0> : tensor<i32>
  %r = linalg.dot ins(%x, %y : !vector, !vector) outs(%zero : tensor<i32>) -> tensor<i32>
  return %y, %r : !vector, tensor<i32>
}

// CALL: [1, 2, 3, 4], [10, 1], [0, 0, 100] -> [12, 23, 134]
// CALL: [1], [], [5, 6] -> [5, 6]
// CALL: [1, 2, 3], [10, 1], [0, 0, 0] -> index_error(3)
func.func @convolution(%xs: !vector, %weights: !vector, %init: !vector) -> !vector {
  %r = linalg.conv_1d ins(%xs, %weights : !vector, !vector) outs(%init : !vector) -> !vector // FAILS
  return %r : !vector
}

// CALL: [[[[5 * i + j for j in range(5)] for i in range(3)]]], [[[[1, 0], [0, 100]]], [[[0, 1], [0, 0]]]]
//   -> [[[[1100, 1302]], [[1, 3]]]]
func.func @strided_and_dilated(%image: tensor<1x1x3x5xi32>, %filters: tensor<2x1x2x2xi32>)
    -> tensor<1x2x1x2xi32> {
  %zeros = arith.constant dense<0> : tensor<1x2x1x2xi32>
  %r = linalg.conv_2d_nchw_fchw {strides = dense<[1, 2]> : tensor<2xi64>,
                                 dilations = dense<[2, 1]> : tensor<2xi64>}
    ins(%image, %filters : tensor<1x1x3x5xi32>, tensor<2x1x2x2xi32>)
    outs(%zeros : tensor<1x2x1x2xi32>) -> tensor<1x2x1x2xi32>
  return %r : tensor<1x2x1x2xi32>
}

// CALL: [[[[1, 5, -3, -4], [2, 0, -9, -2]]]] -> [[[[5, -2]]]]
// CALL: [[[[1, nan, 0, 0], [2, 0, inf, 0]]]] -> [[[[nan, inf]]]]
func.func @pooling(%image: tensor<1x1x2x4xf32>) -> tensor<1x1x1x2xf32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<1x1x1x2xf32>
  %window = tensor.empty() : tensor<2x2xf32>
  %r = linalg.pooling_nchw_max {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
    ins(%image, %window : tensor<1x1x2x4xf32>, tensor<2x2xf32>)
    outs(%lowest : tensor<1x1x1x2xf32>) -> tensor<1x1x1x2xf32>
  return %r : tensor<1x1x1x2xf32>
}

// CALL: [[1000, 1000], [0, 1]] -> near([[0.5, 0.5], [0.26894142, 0.73105858]])
// CALL: empty(0, 2) -> empty(0, 2)
func.func @softmax(%xs: !table) -> !table {
  %r = linalg.softmax dimension(1) ins(%xs : !table) outs(%xs : !table) -> !table
  return %r : !table
}

// CALL: [[1, 2, 3], [4, 5, 6]], [[10], [20]] -> [[16], [35]]
// CALL: [[-0.0]], [[-0.0]] -> [[-0.0]]
// CALL: empty(1, 0), [[-0.0]] -> [[-0.0]]
func.func @kept_axis(%xs: !table, %init: tensor<?x1xf32>) -> tensor<?x1xf32> {
  %r = linalg.generic {indexing_maps = [#both, affine_map<(i, j) -> (i, 0)>],
                       iterator_types = ["parallel", "reduction"]}
      ins(%xs : !table) outs(%init : tensor<?x1xf32>) {
  ^body(%x: f32, %total: f32):
    %sum = arith.addf %x, %total : f32
    linalg.yield %sum : f32
  } -> tensor<?x1xf32>
  return %r : tensor<?x1xf32>
}

// The first of equal values wins.
// CALL: [[1, 7, 7], [3, 2, 3]] -> [7, 3], [1, 0]
// CALL: [[k % 900 for k in range(2000)], [-inf] * 2000] -> [899, -inf], [899, -1]
// CALL: empty(2, 0) -> [-inf, -inf], [-1, -1]
func.func @value_and_index(%xs: tensor<2x?xf32>) -> (tensor<2xf32>, tensor<2xi64>) {
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %nowhere = arith.constant dense<-1> : tensor<2xi64>
  %r:2 = linalg.generic {indexing_maps = [#both, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%xs : tensor<2x?xf32>) outs(%lowest, %nowhere : tensor<2xf32>, tensor<2xi64>) {
  ^body(%x: f32, %best: f32, %place: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %larger = arith.maximumf %x, %best : f32
    %wins = arith.cmpf ogt, %x, %best : f32
    %winner = arith.select %wins, %here, %place : i64
    linalg.yield %larger, %winner : f32, i64
  } -> (tensor<2xf32>, tensor<2xi64>)
  return %r#0, %r#1 : tensor<2xf32>, tensor<2xi64>
}

// CALL: [1, 2, 4] -> 4 - (2 - 1)
// CALL: range(1, 3001) -> 1500
func.func @not_associative(%xs: !vector) -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %r = linalg.reduce ins(%xs : !vector) outs(%zero : tensor<i32>) dimensions = [0]
    (%x: i32, %total: i32) {
      %difference = arith.subi %x, %total : i32
      linalg.yield %difference : i32
    }
  return %r : tensor<i32>
}

// CALL: [[1, 2], [3, 4]], [[9, 8], [7, 6]] -> [[1, 8], [7, 4]]
// CALL: [[1, 2]], [[9]] -> size_error(1, 2)
func.func @diagonal(%xs: !matrix, %init: !matrix) -> !matrix {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i, i)>], // FAILS
                       iterator_types = ["parallel"]}
      ins(%xs : !matrix) outs(%init : !matrix) {
  ^body(%x: i32, %old: i32):
    linalg.yield %x : i32
  } -> !matrix
  return %r : !matrix
}

// CALL: [1, 2], [3, 4, 5], [0, 0, 0, 0, 9] -> [3, 10, 13, 10, 9]
// CALL: [1, 2], [3, 4, 5], [0, 0, 0] -> index_error(3)
func.func @polynomial_product(%a: !vector, %b: !vector, %init: !vector) -> !vector {
  %r = linalg.generic {indexing_maps = [#row, #along, #window], // FAILS
                       iterator_types = ["reduction", "reduction"]}
      ins(%a, %b : !vector, !vector) outs(%init : !vector) {
  ^body(%x: i32, %y: i32, %total: i32):
    %product = arith.muli %x, %y : i32
    %sum = arith.addi %total, %product : i32
    linalg.yield %sum : i32
  } -> !vector
  return %r : !vector
}

//===----------------------------------------------------------------------===//
// The other ops on tensors
//===----------------------------------------------------------------------===//

// CALL: range(6), 2 -> [[0, 1, 2], [3, 4, 5]], [[[k] for k in range(6)]]
// CALL: [], 0 -> empty(0, 3), empty(1, 0, 1)
// CALL: range(6), 3 -> size_error(6, 9)
func.func @expand(%xs: !vector, %rows: index) -> (tensor<?x3xi32>, tensor<1x?x1xi32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %xs, %c0 : !vector
  %split = tensor.expand_shape %xs [[0, 1]] output_shape [%rows, 3] : !vector into tensor<?x3xi32> // FAILS
  %padded = tensor.expand_shape %xs [[0, 1, 2]] output_shape [1, %n, 1] : !vector into tensor<1x?x1xi32>
  return %split, %padded : tensor<?x3xi32>, tensor<1x?x1xi32>
}

// CALL: [[[1, 2]], [[3, 4]]], [[5]] -> [1, 2, 3, 4], [[1, 2], [3, 4]], 5
// CALL: empty(2, 1, 0), [[5]] -> [], empty(2, 0), 5
func.func @collapse(%xs: tensor<?x1x?xi32>, %one: tensor<1x1xi32>) -> (!vector, !matrix, tensor<i32>) {
  %flat = tensor.collapse_shape %xs [[0, 1, 2]] : tensor<?x1x?xi32> into !vector
  %rows = tensor.collapse_shape %xs [[0], [1, 2]] : tensor<?x1x?xi32> into !matrix
  %lone = tensor.collapse_shape %one [] : tensor<1x1xi32> into tensor<i32>
  return %flat, %rows, %lone : !vector, !matrix, tensor<i32>
}

// CALL: range(6), [3, 2] -> [[0, 1], [2, 3], [4, 5]]
// CALL: range(6), [2, 2] -> size_error(6, 4)
func.func @reshape(%xs: !vector, %shape: tensor<2xi32>) -> !matrix {
  %r = tensor.reshape %xs(%shape) : (!vector, tensor<2xi32>) -> !matrix // FAILS
  return %r : !matrix
}

// CALL: 3, 7 -> [7, 7, 7], [[7, 8], [8, 9], [9, 10]]
// CALL: 0, 7 -> [], empty(0, 2)
func.func @splat_and_generate(%n: index, %x: i32) -> (!vector, tensor<?x2xi32>) {
  %same = tensor.splat %x[%n] : !vector
  %made = tensor.generate %n {
  ^body(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    %offset = arith.index_cast %sum : index to i32
    %y = arith.addi %x, %offset : i32
    tensor.yield %y : i32
  } : tensor<?x2xi32>
  return %same, %made : !vector, tensor<?x2xi32>
}

// CALL: 1, 2, 3 -> [[1, 2, 3], [3, 1, 1]], 2
func.func @from_elements(%a: i32, %b: i32, %c: i32) -> (tensor<2x3xi32>, tensor<i32>) {
  %six = tensor.from_elements %a, %b, %c, %c, %a, %a : tensor<2x3xi32>
  %one = tensor.from_elements %b : tensor<i32>
  return %six, %one : tensor<2x3xi32>, tensor<i32>
}

// CALL: [[1, 2], [3, 4]], 1, 0, 9 -> [[1, 2], [9, 4]], [[1, 2], [3, 4]]
// CALL: [[1, 2], [3, 4]], 0, 5, 9 -> index_error(5, 2)
func.func @insert(%xs: !matrix, %i: index, %j: index, %x: i32) -> (!matrix, !matrix) {
  %r = tensor.insert %x into %xs[%i, %j] : !matrix // FAILS
  return %r, %xs : !matrix, !matrix
}

// CALL: [1.0, -0.0] -> [0x3F800000, -2**31]
func.func @bitcast(%xs: !reals) -> !vector {
  %r = tensor.bitcast %xs : !reals to !vector
  return %r : !vector
}

// CALL: [4, 9], [5, 1], true -> [2, 1], [4, 9]
// CALL: [4], [5], false -> [2], [5]
// CALL: [4, 9], [5, 1, 0], true -> size_error(2, 3)
func.func @arithmetic(%xs: !reals, %ys: !reals, %first: i1) -> (!vector, !reals) {
  %roots = math.sqrt %xs : !reals
  %less = arith.cmpf olt, %roots, %ys : !reals // FAILS
  %least = arith.select %less, %roots, %ys : tensor<?xi1>, !reals
  %whole = arith.fptosi %least : !reals to !vector
  %either = arith.select %first, %xs, %ys : !reals
  return %whole, %either : !vector, !reals
}

// CALL: -> [1.0, -2.0], [true, false, true], [255, 1]
func.func @resources() -> (tensor<2xf32>, tensor<3xi1>, tensor<2xui8>) {
  %weights = arith.constant dense_resource<weights> : tensor<2xf32>
  %mask = arith.constant dense_resource<mask> : tensor<3xi1>
  %bytes = arith.constant dense_resource<bytes> : tensor<2xui8>
  return %weights, %mask, %bytes : tensor<2xf32>, tensor<3xi1>, tensor<2xui8>
}

// CALL: [255, 128, 3] -> [127, 64, 1]
func.func @unsigned(%xs: tensor<?xui8>) -> tensor<?xui8> {
  %bits = builtin.unrealized_conversion_cast %xs : tensor<?xui8> to tensor<?xi8>
  %halves = linalg.map ins(%bits : tensor<?xi8>) outs(%bits : tensor<?xi8>) (%x: i8, %old: i8) {
    %one = arith.constant 1 : i8
    %half = arith.shrui %x, %one : i8
    linalg.yield %half : i8
  }
  %r = builtin.unrealized_conversion_cast %halves : tensor<?xi8> to tensor<?xui8>
  return %r : tensor<?xui8>
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

// CALL: -7, 2 -> -14 + 64, -3, -4, true, -7
// CALL: 7, 0 -> division_error()
func.func @index_dialect(%a: index, %b: index) -> (index, index, index, i1, i32) {
  %width = index.sizeof
  %product = index.mul %a, %b
  %sum = index.add %product, %width
  %up = index.ceildivs %a, %b // FAILS
  %down = arith.subi %up, %b : index
  %one = index.constant 1
  %next = index.add %down, %one
  %less = index.cmp slt(%a, %b)
  %narrow = index.casts %a : index to i32
  return %sum, %up, %next, %less, %narrow : index, index, index, i1, i32
}

// CALL: 7, 1 -> 2 + 10 * 1 + 100 * 3, 2, 7
// CALL: -7, 9 -> -3 + 10 * 2 + 100 * -2, -7, 18
func.func @affine(%i: index, %n: index) -> (index, index, index) {
  %digits = affine.apply affine_map<(i) -> (i floordiv 3 + (i mod 3) * 10 + (i ceildiv 3) * 100)>(%i)
  %least = affine.min affine_map<(i)[n] -> (i, n * 2, 5)>(%i)[%n]
  %most = affine.max affine_map<(i)[n] -> (i, n * 2, 5)>(%i)[%n]
  return %digits, %least, %most : index, index, index
}

// CALL: [1], true -> [1]
// CALL: [1], false -> size_error(42)
func.func @assert_on_the_host(%xs: !vector, %holds: i1) -> !vector {
  cf.assert %holds, "rule 42 is broken" // FAILS
  return %xs : !vector
}

// CALL: [10, 20], [1, 0, 1] -> [20, 10, 20]
// CALL: [10, 20], [1, 2, 1] -> index_error()
func.func @assert_in_a_body(%table: !vector, %keys: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %table, %c0 : !vector
  %r = linalg.map ins(%keys : !vector) outs(%keys : !vector) (%key: i32, %old: i32) {
    %i = arith.index_cast %key : i32 to index
    %within = arith.cmpi slt, %i, %n : index
    cf.assert %within, "a key is out of bounds" // FAILS
    %x = tensor.extract %table[%i] : !vector
    linalg.yield %x : i32
  }
  return %r : !vector
}

//===----------------------------------------------------------------------===//
// Idioms
//===----------------------------------------------------------------------===//

// CALL: empty(3, 0) -> empty(3, 0)
// CALL: empty(2**31 - 1, 0) -> empty(2**31 - 1, 0)
func.func @extent_in_an_i32(%xs: tensor<?x0xi32>) -> tensor<?x0xi32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %xs, %c0 : tensor<?x0xi32>
  %narrow = arith.index_cast %n : index to i32
  %listed = tensor.from_elements %narrow : tensor<1xi32>
  %read = tensor.extract %listed[%c0] : tensor<1xi32>
  %again = arith.index_cast %read : i32 to index
  %r = tensor.empty(%again) : tensor<?x0xi32>
  return %r : tensor<?x0xi32>
}

// CALL: [5], 3 -> [5, 5, 5]
// CALL: [5], 0 -> []
// CALL: [5, 6], 3 -> [5, 6]
// CALL: [], 3 -> []
func.func @broadcast_if_one(%xs: !vector, %wanted: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %xs, %c0 : !vector
  %is_one = arith.cmpi eq, %n, %c1 : index
  %r = scf.if %is_one -> !vector {
    %empty = tensor.empty(%wanted) : !vector
    %copies = linalg.generic {indexing_maps = [affine_map<(i) -> (0)>, #each], iterator_types = ["parallel"]}
        ins(%xs : !vector) outs(%empty : !vector) {
    ^body(%x: i32, %old: i32):
      linalg.yield %x : i32
    } -> !vector
    scf.yield %copies : !vector
  } else {
    scf.yield %xs : !vector
  }
  return %r : !vector
}

// This only looks like a broadcast, since it tests another array's extent.
// CALL: [5], [0], 3 -> [5, 5, 5]
// CALL: [5, 6], [0], 3 -> [5, 5, 5]
// CALL: [5], [0, 0], 3 -> [5]
func.func @repeat_if_another_is_one(%xs: !vector, %other: !vector, %wanted: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %other, %c0 : !vector
  %is_one = arith.cmpi eq, %n, %c1 : index
  %r = scf.if %is_one -> !vector {
    %empty = tensor.empty(%wanted) : !vector
    %copies = linalg.generic {indexing_maps = [affine_map<(i) -> (0)>, #each], iterator_types = ["parallel"]}
        ins(%xs : !vector) outs(%empty : !vector) {
    ^body(%x: i32, %old: i32):
      linalg.yield %x : i32
    } -> !vector
    scf.yield %copies : !vector
  } else {
    scf.yield %xs : !vector
  }
  return %r : !vector
}

// CALL: [[1, 2], [3, 4]], [[5], [6]] -> [[1, 2, 5, 5], [3, 4, 6, 6]]
func.func @joined_slices(%a: tensor<2x2xi32>, %b: tensor<2x1xi32>) -> tensor<2x4xi32> {
  %0 = tensor.empty() : tensor<2x4xi32>
  %1 = tensor.insert_slice %a into %0[0, 0] [2, 2] [1, 1] : tensor<2x2xi32> into tensor<2x4xi32>
  %2 = tensor.insert_slice %b into %1[0, 2] [2, 1] [1, 1] : tensor<2x1xi32> into tensor<2x4xi32>
  %3 = tensor.insert_slice %b into %2[0, 3] [2, 1] [1, 1] : tensor<2x1xi32> into tensor<2x4xi32>
  return %3 : tensor<2x4xi32>
}

func.func private @window_sums(%padded: tensor<7xi32>, %init: tensor<4xi32>) -> tensor<4xi32> {
  %window = tensor.empty() : tensor<4xi32>
  %r = linalg.generic {indexing_maps = [#window, #along, #row], iterator_types = ["parallel", "reduction"]}
      ins(%padded, %window : tensor<7xi32>, tensor<4xi32>) outs(%init : tensor<4xi32>) {
  ^body(%x: i32, %unused: i32, %total: i32):
    %sum = arith.addi %total, %x : i32
    linalg.yield %sum : i32
  } -> tensor<4xi32>
  return %r : tensor<4xi32>
}

// The last two are no scans: one is centred, and the other's padding counts.
// CALL: [1, 2, 4, 8], [0, 0, 0, 100] -> [1, 3, 7, 115], [15, 14, 12, 108], [7, 15, 14, 112], [4, 5, 8, 115]
func.func @running_totals(%xs: tensor<4xi32>, %init: tensor<4xi32>)
    -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %before = tensor.pad %xs low[3] high[0] {
  ^body(%i: index):
    tensor.yield %zero : i32
  } : tensor<4xi32> to tensor<7xi32>
  %after = tensor.pad %xs low[0] high[3] {
  ^body(%i: index):
    tensor.yield %zero : i32
  } : tensor<4xi32> to tensor<7xi32>
  %around = tensor.pad %xs low[1] high[2] {
  ^body(%i: index):
    tensor.yield %zero : i32
  } : tensor<4xi32> to tensor<7xi32>
  %ones = tensor.pad %xs low[3] high[0] {
  ^body(%i: index):
    tensor.yield %one : i32
  } : tensor<4xi32> to tensor<7xi32>
  %0 = call @window_sums(%before, %init) : (tensor<7xi32>, tensor<4xi32>) -> tensor<4xi32>
  %1 = call @window_sums(%after, %init) : (tensor<7xi32>, tensor<4xi32>) -> tensor<4xi32>
  %2 = call @window_sums(%around, %init) : (tensor<7xi32>, tensor<4xi32>) -> tensor<4xi32>
  %3 = call @window_sums(%ones, %init) : (tensor<7xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %0, %1, %2, %3 : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xi32>
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F000000C0",
      mask: "0x01000000010001",
      bytes: "0x01000000FF01"
    }
  }
#-}
