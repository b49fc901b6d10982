!vector = tensor<?xi32>
!matrix = tensor<?x?xi32>

// CALL: [[1, 2, 3], [4, 5, 6]], 1, 2 -> 6
// CALL: [[1, 2, 3], [4, 5, 6]], 0, 4 -> index_error(4, 3)
// CALL: [[1, 2, 3], [4, 5, 6]], -1, 0 -> index_error(-1, 2)
// CALL: [[1, 2, 3], [4, 5, 6]], 0, 0 -> 1
func.func @on_the_host(%xs: !matrix, %i: index, %j: index) -> i32 {
  %x = acc.index %xs[%i, %j] : !matrix // FAILS
  return %x : i32
}

// CALL: [[1, 2, 3], [4, 5, 6]], 4 -> 5
// CALL: [[1, 2, 3], [4, 5, 6]], 7 -> index_error(7, 6)
// CALL: empty(2, 0), 0 -> index_error(0)
func.func @linear_on_the_host(%xs: !matrix, %i: index) -> i32 {
  %x = acc.linear_index %xs[%i] : !matrix // FAILS
  return %x : i32
}

// CALL: [[1, 2, 3], [4, 5, 6]], [5, 0, 3] -> [-6, -1, -4]
// CALL: [[1, 2, 3], [4, 5, 6]], [5, 9] -> index_error(9, 6)
// CALL: empty(2, 0), [0] -> index_error(0)
// ALSO: fuse=False
func.func @linear_in_a_region(%xs: !matrix, %at: tensor<?xindex>) -> !vector {
  %zero = arith.constant 0 : i32
  %negated = acc.map %xs : !matrix -> !matrix (%x: i32) {
    %y = arith.subi %zero, %x : i32
    acc.yield %y : i32
  }
  %r = acc.map %at : tensor<?xindex> -> !vector (%i: index) {
    %x = acc.linear_index %negated[%i] : !matrix // FAILS
    acc.yield %x : i32
  }
  return %r : !vector
}

// CALL: [10, 20], [1, 0] -> [20, 10]
// CALL: [10, 20], [1, 5] -> index_error(5, 2)
func.func @extract(%xs: !vector, %at: tensor<?xindex>) -> !vector {
  %r = acc.map %at : tensor<?xindex> -> !vector (%i: index) {
    %x = tensor.extract %xs[%i] : !vector // FAILS
    acc.yield %x : i32
  }
  return %r : !vector
}

// CALL: [false, true], [1, -2], [1.5, -2.5], [0.5, 3] -> true, -2, -2.5, 3
func.func @narrow_elements(%a: tensor<?xi1>, %b: tensor<?xi8>, %c: tensor<?xf16>,
                           %d: tensor<?xbf16>) -> (i1, i8, f16, bf16) {
  %c1 = arith.constant 1 : index
  %w = acc.index %a[%c1] : tensor<?xi1>
  %x = acc.index %b[%c1] : tensor<?xi8>
  %y = acc.index %c[%c1] : tensor<?xf16>
  %z = tensor.extract %d[%c1] : tensor<?xbf16>
  return %w, %x, %y, %z : i1, i8, f16, bf16
}

// Two guarded reads of one element must not become one unguarded read.
// CALL: [10, 20] -> [10, 20, 0, 0], [11, 21, 1, 1]
// ALSO: checked=False
func.func @guarded_reads(%b: !vector) -> (!vector, !vector) {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r:2 = acc.generate [4] -> !vector, !vector (%i: index) {
    %inside = arith.cmpi slt, %i, %c2 : index
    %first = scf.if %inside -> i32 {
      %x = acc.index %b[%i] : !vector
      scf.yield %x : i32
    } else {
      scf.yield %zero : i32
    }
    %second = scf.if %inside -> i32 {
      %x = tensor.extract %b[%i] : !vector
      %y = arith.addi %x, %one : i32
      scf.yield %y : i32
    } else {
      scf.yield %one : i32
    }
    acc.yield %first, %second : i32, i32
  }
  return %r#0, %r#1 : !vector, !vector
}

// A read that is the same for every element happens only if there is an element.
// CALL: [10, 20], 1, 2 -> [20, 20]
// CALL: [10, 20], 5, 0 -> []
// CALL: [], 0, 0 -> []
// CALL: [10, 20], 5, 1 -> index_error(5, 2)
func.func @invariant_read(%xs: !vector, %k: index, %n: index) -> !vector {
  %r = acc.generate [%n] -> !vector (%i: index) {
    %x = tensor.extract %xs[%k] : !vector // FAILS
    acc.yield %x : i32
  }
  return %r : !vector
}

// CALL: [10, 20], 1, [0, 3] -> [0, 60]
// CALL: [10, 20], 2**40, [0, 0] -> [0, 0]
// CALL: [10, 20], 5, [0, 1] -> index_error(5, 2)
func.func @read_in_an_empty_loop(%xs: !vector, %k: index, %trips: tensor<?xindex>) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %r = acc.map %trips : tensor<?xindex> -> !vector (%n: index) {
    %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> i32 {
      %x = tensor.extract %xs[%k] : !vector // FAILS
      %s = arith.addi %sum, %x : i32
      scf.yield %s : i32
    }
    acc.yield %total : i32
  }
  return %r : !vector
}
