!vector = tensor<?xi32>

// CALL: [5, 1, 7, 2, 9], 4 -> [5, 7, 9], 3
// CALL: [5, 1], 9 -> [], 0
// CALL: [5, 1], 0 -> [5, 1], 2
// CALL: [], 0 -> [], 0
func.func @above(%xs: !vector, %limit: i32) -> (!vector, index) {
  %c0 = arith.constant 0 : index
  %r = acc.filter %xs : !vector -> !vector (%x: i32) {
    %keep = arith.cmpi sgt, %x, %limit : i32
    acc.yield %keep : i1
  }
  %n = tensor.dim %r, %c0 : !vector
  return %r, %n : !vector, index
}

// CALL: [true, false, true], [0.5, 1.5, 2.5] -> [0.5, 2.5]
// CALL: [true, false], [0.5, 1.5, 2.5] -> size_error(2, 3)
func.func @by_a_mask(%mask: tensor<?xi1>, %xs: tensor<?xf64>) -> tensor<?xf64> {
  %r:2 = acc.filter %mask, %xs : tensor<?xi1>, tensor<?xf64> // FAILS
      -> tensor<?xi1>, tensor<?xf64> (%keep: i1, %x: f64) {
    acc.yield %keep : i1
  }
  return %r#1 : tensor<?xf64>
}

// The consumer never sees an element that was dropped.
// CALL: [0, 2, 0, 3] -> [30, 20]
// CALL: [0] * 1000 -> []
// ALSO: fuse=False
func.func @guards_its_consumer(%ds: !vector) -> !vector {
  %zero = arith.constant 0 : i32
  %sixty = arith.constant 60 : i32
  %safe = acc.filter %ds : !vector -> !vector (%d: i32) {
    %keep = arith.cmpi ne, %d, %zero : i32
    acc.yield %keep : i1
  }
  %r = acc.map %safe : !vector -> !vector (%d: i32) {
    %q = arith.divsi %sixty, %d : i32
    acc.yield %q : i32
  }
  return %r : !vector
}

// CALL: [false, true], [1, 0, 1] -> [1, 1]
// CALL: [false, true], [1] * 900 + [4] -> index_error(4, 2)
func.func @error_in_the_predicate(%table: tensor<?xi1>, %at: tensor<?xindex>) -> tensor<?xindex> {
  %r = acc.filter %at : tensor<?xindex> -> tensor<?xindex> (%i: index) {
    %keep = acc.index %table[%i] : tensor<?xi1> // FAILS
    acc.yield %keep : i1
  }
  return %r : tensor<?xindex>
}
