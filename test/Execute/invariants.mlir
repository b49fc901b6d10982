// An array that does not change leaves its loop, and fails only if the loop runs.

!vector = tensor<?xi32>

// CALL: [1, 2], [6, 8], [3, 2], 3 -> [7, 20]
// CALL: [1, 2], [6, 8], [3, 0], 0 -> [1, 2]
// CALL: [1, 2], [6, 8], [3], -1 -> [1, 2]
// CALL: [1, 2], [6, 8], [3, 0], 1 -> division_error()
// ALSO: fuse=False
func.func @counted(%start: !vector, %as: !vector, %bs: !vector, %steps: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !vector {
    %next = func.call @add_quotients(%xs, %as, %bs) : (!vector, !vector, !vector) -> !vector
    scf.yield %next : !vector
  }
  return %end : !vector
}

// CALL: [1, 2], [6, 8], [3, 2], 7 -> [7, 20]
// CALL: [1, 2], [6, 8], [3, 0], 1 -> [1, 2]
// CALL: [1, 2], [6, 8], [3], 1 -> [1, 2]
// CALL: [1, 2], [6, 8], [3, 0], 2 -> division_error()
// ALSO: fuse=False
func.func @open(%start: !vector, %as: !vector, %bs: !vector, %limit: i32) -> !vector {
  %c0 = arith.constant 0 : index
  %end = scf.while (%xs = %start) : (!vector) -> !vector {
    %first = acc.index %xs[%c0] : !vector
    %more = arith.cmpi slt, %first, %limit : i32
    scf.condition(%more) %xs : !vector
  } do {
  ^bb0(%xs: !vector):
    %next = func.call @add_quotients(%xs, %as, %bs) : (!vector, !vector, !vector) -> !vector
    scf.yield %next : !vector
  }
  return %end : !vector
}

func.func private @add_quotients(%xs: !vector, %as: !vector, %bs: !vector) -> !vector {
  %qs = acc.map %as, %bs : !vector, !vector -> !vector (%a: i32, %b: i32) {
    %q = arith.divsi %a, %b : i32 // FAILS
    acc.yield %q : i32
  }
  %sums = acc.scan left %qs : !vector -> !vector (%l: i32, %r: i32) {
    %s = arith.addi %l, %r : i32
    acc.yield %s : i32
  }
  %next = acc.map %xs, %sums : !vector, !vector -> !vector (%x: i32, %y: i32) {
    %s = arith.addi %x, %y : i32
    acc.yield %s : i32
  }
  return %next : !vector
}

// CALL: [1, 2], [6, 8], 2 -> [8, 6]
// CALL: [1, 2], [6, 8, 3], 0 -> [1, 2]
// CALL: [1, 2], [6, 8, 3], 1 -> size_error(3, 2)
// ALSO: fuse=False
func.func @size_check(%start: !vector, %ys: !vector, %steps: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %start, %c0 : !vector
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !vector {
    %fitted = acc.reshape %ys [%n] : !vector -> !vector // FAILS
    %next = acc.stencil %fitted boundary(wrap) : !vector -> !vector (%w: !acc.window<i32>) {
      %y = acc.tap %w[1] : i32
      acc.yield %y : i32
    }
    scf.yield %next : !vector
  }
  return %end : !vector
}
