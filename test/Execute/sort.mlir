!floats = tensor<?xf32>
!vector = tensor<?xi32>
!cube = tensor<?x?x?xi8>

// A row of up to 64 elements takes one algorithm, and a longer one another.
// CALL: [nan, 0.0, 2.5, -0.0, -inf, inf, -1.0] -> [-inf, -1.0, 0.0, -0.0, 2.5, inf, nan]
// CALL: [-nan, 0.0, -0.0, -1.0, inf] * 13 -> [-1.0] * 13 + [0.0, -0.0] * 13 + [inf] * 13 + [nan] * 13
// CALL: [i * 1237 % 2500 - 900.5 for i in range(2500)] -> [i - 900.5 for i in range(2500)]
// CALL: [] -> []
func.func @floats(%xs: !floats) -> !floats {
  %r = acc.sort %xs by [ascending] : !floats -> !floats
  return %r : !floats
}

// CALL: [1.0, nan, 2.0, 1.0], [0, 1, 2, 3] -> [1, 2, 0, 3]
// CALL: [1.0, nan] * 40, list(range(80)) -> [*range(1, 80, 2), *range(0, 80, 2)]
// CALL: [1.0], [1, 2] -> size_error(1, 2)
func.func @descending_is_stable(%keys: tensor<?xf16>, %values: !vector) -> !vector {
  %r:2 = acc.sort %keys, %values by [descending] : tensor<?xf16>, !vector -> tensor<?xf16>, !vector // FAILS
  return %r#1 : !vector
}

// CALL: [true, false, true, false], [1, 2, -1, 3] -> [false, false, true, true], [3, 2, -1, 1]
// CALL: [true, false, true, false] * 20, [1, 2, -1, 3] * 20
//   -> [false] * 40 + [true] * 40, [3] * 20 + [2] * 20 + [-1] * 20 + [1] * 20
func.func @two_keys(%major: tensor<?xi1>, %minor: tensor<?xindex>) -> (tensor<?xi1>, tensor<?xindex>) {
  %r:2 = acc.sort %major, %minor by [ascending, descending unsigned]
    : tensor<?xi1>, tensor<?xindex> -> tensor<?xi1>, tensor<?xindex>
  return %r#0, %r#1 : tensor<?xi1>, tensor<?xindex>
}

// CALL: [[[3, -1], [-2, 5]], [[0, 1], [0, 0]]] -> [[[-2, -1], [3, 5]], [[0, 0], [0, 1]]]
// CALL: [[[50 - i, i - k] for i in range(99)] for k in (0, 7)]
//   -> [[[i - 48, i - k] for i in range(99)] for k in (0, 7)]
// CALL: empty(0, 70, 2) -> empty(0, 70, 2)
// ALSO: fuse=False
func.func @middle_axis(%xs: !cube) -> !cube {
  %r = acc.sort %xs by [ascending] {axis = 1} : !cube -> !cube
  return %r : !cube
}

// CALL: [[3, 1, 2], [0, -5, 0]] -> [[1, 2, 3], [-5, 0, 0]]
// CALL: [[3, 1], [0, -5]] -> size_error(2, 3)
func.func @static_extents(%xs: tensor<2x?xi8>) -> tensor<?x3xi8> {
  %r = acc.sort %xs by [ascending] : tensor<2x?xi8> -> tensor<?x3xi8> // FAILS
  return %r : tensor<?x3xi8>
}

// CALL: [2.0, nan, 5.0, 2.0], [0, 1, 2, 3], 3 -> [nan, 5.0, 2.0], [1, 2, 0]
// CALL: [2.0, 5.0], [0, 1], 0 -> [], []
// CALL: [2.0, 5.0], [0, 1], 1 -> [5.0], [1]
// CALL: [2.0, 5.0], [0, 1], 2 -> [5.0, 2.0], [1, 0]
// CALL: [], [], 0 -> [], []
// CALL: [i % 1000 / 2 for i in range(9000)], list(range(9000)), 10
//   -> [499.5] * 9 + [499.0], [*range(999, 9000, 1000), 998]
// CALL: [2.0, 5.0], [0, 1], 3 -> size_error(3, 2)
// CALL: [2.0, 5.0], [0, 1], -1 -> size_error(-1, 2)
func.func @first(%keys: !floats, %values: !vector, %count: index) -> (!floats, !vector) {
  %r:2 = acc.sort %keys, %values by [descending] first(%count) : !floats, !vector -> !floats, !vector // FAILS
  return %r#0, %r#1 : !floats, !vector
}

// CALL: [[3, 1], [0, 5], [2, -4]] -> [[0, -4], [2, 1]]
// CALL: [[i * 37 % 900, -i] for i in range(900)] -> [[0, -899], [1, -898]]
// CALL: [[3, 1]] -> size_error(2, 1)
// ALSO: fuse=False
func.func @first_of_columns(%xs: tensor<?x2xi32>) -> tensor<2x2xi32> {
  %two = arith.constant 2 : index
  %r = acc.sort %xs by [ascending] first(%two) {axis = 0} : tensor<?x2xi32> -> tensor<2x2xi32> // FAILS
  return %r : tensor<2x2xi32>
}
