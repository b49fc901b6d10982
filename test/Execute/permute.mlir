!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>
!indices = tensor<?xindex>

// CALL: [1, 2, 3, 4], [2, 0, 2, 2], [10, 20, 30] -> [12, 20, 38]
// CALL: [1, 2], [0, 5], [10, 20, 30] -> index_error(5, 3)
// CALL: [1, 2], [0, -1], [10, 20, 30] -> index_error(-1, 3)
// CALL: [1], [0], [] -> index_error(0)
// CALL: [], [], [10, 20] -> [10, 20]
// CALL: [], [], [] -> []
func.func @scatter_add(%xs: !vector, %at: !indices, %into: !vector) -> !vector {
  %r = acc.permute %xs into(%into : !vector) : !vector -> !vector // FAILS
    target (%i: index) {
      %keep = arith.constant true
      %j = acc.index %at[%i] : !indices
      acc.yield %keep, %j : i1, index
    } combine (%new: i32, %old: i32) {
      %s = arith.addi %new, %old : i32
      acc.yield %s : i32
    }
  return %r : !vector
}

// The index of a dropped element is not checked.
// CALL: [1, 2, 3], [2, -99, 0], [10, 20, 30] -> [3, 20, 1]
// CALL: [1], [-1], [] -> []
// ALSO: checked=False
func.func @overwrite_unique(%xs: !vector, %at: !indices, %into: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %r = acc.permute %xs into(%into : !vector) {unique} : !vector -> !vector
    target (%i: index) {
      %j = acc.index %at[%i] : !indices
      %keep = arith.cmpi sge, %j, %c0 : index
      acc.yield %keep, %j : i1, index
    }
  return %r : !vector
}

// With no collisions the order of the combiner's arguments shows.
// CALL: [1, 2], [[10, 20], [30, 40]] -> [[9, 20], [30, 38]]
// CALL: [1, 2, 3], [[1, 2], [3, 4], [5, 6], [7, 8]] -> index_error(2)
func.func @onto_the_diagonal(%xs: !vector, %into: !matrix) -> !matrix {
  %r = acc.permute %xs into(%into : !matrix) {unique} : !vector -> !matrix // FAILS
    target (%i: index) {
      %keep = arith.constant true
      acc.yield %keep, %i, %i : i1, index, index
    } combine (%new: i32, %old: i32) {
      %d = arith.subi %old, %new : i32
      acc.yield %d : i32
    }
  return %r : !matrix
}

// CALL: [[1, 2, 3], [4, 5, 6]], 100 -> 121
func.func @into_rank_zero(%xs: !matrix, %into: tensor<i32>) -> tensor<i32> {
  %r = acc.permute %xs into(%into : tensor<i32>) : !matrix -> tensor<i32>
    target (%i: index, %j: index) {
      %keep = arith.constant true
      acc.yield %keep : i1
    } combine (%new: i32, %old: i32) {
      %s = arith.addi %new, %old : i32
      acc.yield %s : i32
    }
  return %r : tensor<i32>
}

// The values and the target function both read the array that is being updated.
// CALL: [0, 1, 2, -1] -> [1, 4, 7, 6]
// CALL: list(range(2999)) + [-1] -> list(range(1, 8998, 3)) + [5998]
// ALSO: fuse=False
func.func @into_its_own_source(%input: !indices) -> !indices {
  %c1 = arith.constant 1 : index
  %next = acc.map %input : !indices -> !indices (%x: index) {
    %y = arith.addi %x, %c1 : index
    acc.yield %y : index
  }
  %xs = acc.compute %next : !indices
  %doubled = acc.map %xs : !indices -> !indices (%x: index) {
    %y = arith.addi %x, %x : index
    acc.yield %y : index
  }
  %r = acc.permute %doubled into(%xs : !indices) : !indices -> !indices
    target (%i: index) {
      %keep = arith.constant true
      %j = acc.index %xs[%i] : !indices
      acc.yield %keep, %j : i1, index
    } combine (%new: index, %old: index) {
      %s = arith.addi %new, %old : index
      acc.yield %s : index
    }
  return %r : !indices
}

// One stored array starts both fields, and is returned as well.
// CALL: [1, 2], [10, 20] -> [13, 20], [20, 20], [10, 20]
func.func @shared_defaults(%xs: !vector, %input: !vector) -> (!vector, !vector, !vector) {
  %into = acc.compute %input : !vector
  %r:2 = acc.permute %xs, %xs into(%into, %into : !vector, !vector)
    : !vector, !vector -> !vector, !vector
    target (%i: index) {
      %keep = arith.constant true
      %first = arith.constant 0 : index
      acc.yield %keep, %first : i1, index
    } combine (%a: i32, %b: i32, %sum: i32, %product: i32) {
      %s = arith.addi %a, %sum : i32
      %p = arith.muli %b, %product : i32
      acc.yield %s, %p : i32, i32
    }
  return %r#0, %r#1, %into : !vector, !vector, !vector
}

// A bin that nothing reaches keeps its sign, as does a sum of negative zeros.
// CALL: [-0.0, 1.5], [-0.0, 0.5, -0.0] -> [-0.0, 2, -0.0]
func.func @negative_zeros(%xs: tensor<?xf32>, %into: tensor<?xf32>) -> tensor<?xf32> {
  %r = acc.permute %xs into(%into : tensor<?xf32>) : tensor<?xf32> -> tensor<?xf32>
    target (%i: index) {
      %keep = arith.constant true
      acc.yield %keep, %i : i1, index
    } combine (%new: f32, %old: f32) {
      %s = arith.addf %new, %old : f32
      acc.yield %s : f32
    }
  return %r : tensor<?xf32>
}

// A failed check in the combiner leaves no lock held.
// CALL: [2, 3, 4], [1], [0] -> [24], [9]
// CALL: [1] * 500 + [0] + [1] * 500, [1], [0] -> division_error()
func.func @error_in_the_combiner(%xs: !indices, %products: !indices, %sums: !indices)
    -> (!indices, !indices) {
  %r:2 = acc.permute %xs, %xs into(%products, %sums : !indices, !indices)
    : !indices, !indices -> !indices, !indices
    target (%i: index) {
      %keep = arith.constant true
      %first = arith.constant 0 : index
      acc.yield %keep, %first : i1, index
    } combine (%a: index, %b: index, %product: index, %sum: index) {
      %p = arith.muli %a, %product : index
      %s = arith.addi %b, %sum : index
      %scaled = arith.muli %s, %p : index
      %same = arith.divsi %scaled, %p : index // FAILS
      acc.yield %p, %same : index, index
    }
  return %r#0, %r#1 : !indices, !indices
}
