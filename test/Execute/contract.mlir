!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>

// CALL: [[1, 2, 3], [4, 5, 6]], [[1, 0], [0, 1], [1, 1]] -> [[4, 5], [10, 11]]
// CALL: [[1] * 700] * 3, [[2] * 40] * 700 -> [[1400] * 40] * 3
// CALL: empty(2, 0), empty(0, 1) -> [[0], [0]]
// CALL: empty(0, 1), [[1, 2]] -> empty(0, 2)
// CALL: [[1, 2]], [[1, 2]] -> size_error(2, 1)
// CALL: empty(2**30, 0), empty(0, 2**30) -> size_error(2**30)
// ALSO: fuse=False
func.func @product(%a: !matrix, %b: !matrix) -> !matrix {
  %zero = arith.constant 0 : i32
  %r = acc.contract %a [0, 2], %b [2, 1] init(%zero : i32) : !matrix, !matrix -> !matrix // FAILS
    (%x: i32, %y: i32) {
      %p = arith.muli %x, %y : i32
      acc.yield %p : i32
    } combine (%l: i32, %r: i32) {
      %s = arith.addi %l, %r : i32
      acc.yield %s : i32
    }
  return %r : !matrix
}

// For each point, the distance to the nearest centre, and which that is.
// CALL: [0.0, 4.0, 9.0], [1.0, 7.0, 1.0] -> [1.0, 3.0, 2.0], [0, 0, 1]
// CALL: [], [] -> [], []
// CALL: [1.0], [] -> size_error()
func.func @nearest(%points: tensor<?xf32>, %centres: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xindex>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %centres, %c0 : tensor<?xf32>
  %numbers = acc.generate [%n] -> tensor<?xindex> (%i: index) { acc.yield %i : index }
  %r:2 = acc.contract %points [0], %centres [1], %numbers [1] // FAILS
    : tensor<?xf32>, tensor<?xf32>, tensor<?xindex> -> tensor<?xf32>, tensor<?xindex>
    (%p: f32, %c: f32, %i: index) {
      %d = arith.subf %p, %c : f32
      %distance = math.absf %d : f32
      acc.yield %distance, %i : f32, index
    } combine (%a: f32, %i: index, %b: f32, %j: index) {
      %first = arith.cmpf ole, %a, %b : f32
      %least = arith.select %first, %a, %b : f32
      %which = arith.select %first, %i, %j : index
      acc.yield %least, %which : f32, index
    }
  return %r#0, %r#1 : tensor<?xf32>, tensor<?xindex>
}

// One loop along two axes is a diagonal. With no loop to fold, `init` still enters.
// CALL: [[1, 2], [3, 4]], 10 -> [110, 140]
// CALL: [[1, 2]], 10 -> size_error(1, 2)
func.func @diagonal(%m: !matrix, %scale: tensor<i32>) -> !vector {
  %hundred = arith.constant 100 : i32
  %r = acc.contract %m [0, 0], %scale [] init(%hundred : i32) : !matrix, tensor<i32> -> !vector // FAILS
    (%x: i32, %y: i32) {
      %p = arith.muli %x, %y : i32
      acc.yield %p : i32
    } combine (%l: i32, %r: i32) {
      %s = arith.addi %l, %r : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// The operator is not associative, and sees the loops in row-major order.
// CALL: [[1, 2], [3, 4], [5, 6]] -> 135246
// CALL: [[0] * 3000 + [1], [0] * 3000 + [2]] -> 12
func.func @digits(%m: tensor<?x?xi8>) -> tensor<i32> {
  %ten = arith.constant 10 : i32
  %r = acc.contract %m [1, 0] : tensor<?x?xi8> -> tensor<i32> (%x: i8) {
      %wide = arith.extsi %x : i8 to i32
      acc.yield %wide : i32
    } combine (%number: i32, %digit: i32) {
      %tens = arith.muli %number, %ten : i32
      %s = arith.addi %tens, %digit : i32
      acc.yield %s : i32
    }
  return %r : tensor<i32>
}
