// How an error in one element travels, and when there must be none.

!vector = tensor<?xi32>
!indices = tensor<?xindex>

// CALL: [7, -7], [2, 2] -> [3, -3]
// CALL: [7, -7], [2, 0] -> division_error()
// CALL: [0] * 5000, [0] * 5000 -> division_error()
// CALL: [8], [2] -> [4]
func.func @divide(%xs: !vector, %ys: !vector) -> !vector {
  %r = acc.map %xs, %ys : !vector, !vector -> !vector (%x: i32, %y: i32) {
    %q = arith.divsi %x, %y : i32 // FAILS
    acc.yield %q : i32
  }
  return %r : !vector
}

// CALL: [10, 5, 0, 0] -> [10, 20, 0, 0], [11, 21, 1, 1]
// ALSO: checked=False
func.func @guarded_divisions(%ds: !vector) -> (!vector, !vector) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %hundred = arith.constant 100 : i32
  %r:2 = acc.map %ds : !vector -> !vector, !vector (%d: i32) {
    %safe = arith.cmpi ne, %d, %zero : i32
    %first = scf.if %safe -> i32 {
      %q = arith.floordivsi %hundred, %d : i32
      scf.yield %q : i32
    } else {
      scf.yield %zero : i32
    }
    %second = scf.if %safe -> i32 {
      %q = arith.floordivsi %hundred, %d : i32
      %s = arith.addi %q, %one : i32
      scf.yield %s : i32
    } else {
      scf.yield %one : i32
    }
    acc.yield %first, %second : i32, i32
  }
  return %r#0, %r#1 : !vector, !vector
}

// CALL: 7, 4, 2 -> 6
// CALL: 7, 0, 0 -> 0
// CALL: -2**31, -1, 1 -> 0
// CALL: 7, 0, 1 -> division_error()
func.func @remainder_in_an_empty_loop(%x: i32, %y: i32, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> i32 {
    %rest = arith.remsi %x, %y : i32 // FAILS
    %s = arith.addi %sum, %rest : i32
    scf.yield %s : i32
  }
  return %total : i32
}

// CALL: [] -> []
// CALL: [1] -> division_error()
func.func @constant_zero_divisor(%xs: !vector) -> !vector {
  %zero = arith.constant 0 : i32
  %r = acc.map %xs : !vector -> !vector (%x: i32) {
    %q = arith.divui %x, %zero : i32 // FAILS
    acc.yield %q : i32
  }
  return %r : !vector
}

// Without the error, the walk off the end of the list would never stop.
// CALL: [1, 2, -1], [0, 2] -> [-1, -1]
// CALL: [1, 9, -1], [2, 0] -> index_error(9, 3)
func.func @ends_a_scalar_loop(%next: !indices, %starts: !indices) -> !indices {
  %end = arith.constant -1 : index
  %r = acc.map %starts : !indices -> !indices (%start: index) {
    %last = scf.while (%i = %start) : (index) -> index {
      %more = arith.cmpi ne, %i, %end : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%i: index):
      %j = acc.index %next[%i] : !indices // FAILS
      scf.yield %j : index
    }
    acc.yield %last : index
  }
  return %r : !indices
}

// CALL: [1, 0], [0, 1], 3 -> [1, 0]
// CALL: [1, 9], [0, 1], 2**60 -> index_error(9, 2)
func.func @ends_an_array_loop(%next: !indices, %starts: !indices, %steps: index) -> !indices {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %step = %c0 to %steps step %c1 iter_args(%at = %starts) -> !indices {
    %moved = acc.map %at : !indices -> !indices (%i: index) {
      %j = acc.index %next[%i] : !indices // FAILS
      acc.yield %j : index
    }
    scf.yield %moved : !indices
  }
  return %r : !indices
}

// The failing thread still joins its barriers and publishes its totals.
// CALL: [1] * 20000 -> list(range(1, 20001)), 20000
// CALL: [0] + [1] * 19999 -> division_error()
// CALL: [1] * 9000 + [0] + [1] * 30000 -> division_error()
// CALL: [1, 1] -> [1, 2], 2
func.func @inside_collectives(%ds: !vector) -> (!vector, tensor<i32>) {
  %one = arith.constant 1 : i32
  %ones = acc.map %ds : !vector -> !vector (%d: i32) {
    %q = arith.divsi %one, %d : i32 // FAILS
    acc.yield %q : i32
  }
  %sums = acc.scan left %ones : !vector -> !vector (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  %sum = acc.fold %ones : !vector -> tensor<i32> (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %sums, %sum : !vector, tensor<i32>
}

// The first error is reported, not the bad size that a failed kernel's result could cause.
// CALL: [2, 0], [0] -> [0]
// CALL: [2, 0], [5] -> index_error(5, 2)
func.func @first_error_wins(%sizes: !indices, %at: !indices) -> !indices {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %picked = acc.map %at : !indices -> !indices (%i: index) {
    %size = acc.index %sizes[%i] : !indices // FAILS
    acc.yield %size : index
  }
  %stored = acc.compute %picked : !indices
  %size = acc.index %stored[%c0] : !indices
  %n = arith.subi %size, %c1 : index
  %r = acc.generate [%n] -> !indices (%i: index) {
    acc.yield %i : index
  }
  return %r : !indices
}
