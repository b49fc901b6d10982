!vector = tensor<?xi32>

func.func private @add(%xs: !vector, %ys: !vector) -> !vector {
  %r = acc.map %xs, %ys : !vector, !vector -> !vector (%x: i32, %y: i32) {
    %s = arith.addi %x, %y : i32
    acc.yield %s : i32
  }
  return %r : !vector
}

// Only the branch that is taken checks its sizes.
// CALL: true, [1, 2], [10, 20] -> [10, 40]
// CALL: false, [1, 2], [10, 20, 30] -> [10, 20, 30]
// CALL: true, [1, 2], [10, 20, 30] -> size_error(2, 3)
func.func @if(%multiply: i1, %xs: !vector, %ys: !vector) -> !vector {
  %r = scf.if %multiply -> !vector {
    %products = acc.map %xs, %ys : !vector, !vector -> !vector (%x: i32, %y: i32) { // FAILS
      %p = arith.muli %x, %y : i32
      acc.yield %p : i32
    }
    scf.yield %products : !vector
  } else {
    scf.yield %ys : !vector
  }
  return %r : !vector
}

// CALL: true, [1, 2], [10] -> [4, 8]
// CALL: false, [1, 2], [10] -> [20]
func.func @select(%first: i1, %xs: !vector, %ys: !vector) -> !vector {
  %doubled = func.call @add(%xs, %xs) : (!vector, !vector) -> !vector
  %picked = arith.select %first, %doubled, %ys : !vector
  %r = func.call @add(%picked, %picked) : (!vector, !vector) -> !vector
  return %r : !vector
}

// CALL: [1, 2], 0, 3, 1 -> [8, 16]
// CALL: [1, 2], -3, 4, 3 -> [8, 16]
// CALL: [1, 2], 5, 2, 1 -> [1, 2]
// CALL: [1, 2], 0, 3, 0 -> size_error(0)
// CALL: [1, 2], 0, 3, -1 -> size_error(-1)
func.func @for(%xs: !vector, %from: index, %to: index, %step: index) -> !vector {
  %r = scf.for %i = %from to %to step %step iter_args(%ys = %xs) -> !vector { // FAILS
    %doubled = func.call @add(%ys, %ys) : (!vector, !vector) -> !vector
    scf.yield %doubled : !vector
  }
  return %r : !vector
}

// CALL: [0, 2], [1, 1], 10 -> [55, 123], [89, 199]
// CALL: [0, 2], [1, 1], 1 -> [1, 1], [1, 3]
// CALL: [0, 2], [1, 1], 0 -> [0, 2], [1, 1]
func.func @rotate_two_arrays(%first: !vector, %second: !vector, %n: index) -> (!vector, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %first, %b = %second)
      -> (!vector, !vector) {
    %c = func.call @add(%a, %b) : (!vector, !vector) -> !vector
    scf.yield %b, %c : !vector, !vector
  }
  return %r#0, %r#1 : !vector, !vector
}

// An array that starts the loop, is read in it and outlives it is never overwritten.
// CALL: [1, 2], 3 -> [20, 40], [2, 4]
func.func @nested_loops(%input: !vector, %n: index) -> (!vector, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %xs = func.call @add(%input, %input) : (!vector, !vector) -> !vector
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %xs) -> !vector {
    %inner = scf.for %j = %c0 to %n step %c1 iter_args(%ys = %outer) -> !vector {
      %sums = func.call @add(%ys, %xs) : (!vector, !vector) -> !vector
      scf.yield %sums : !vector
    }
    scf.yield %inner : !vector
  }
  return %r, %xs : !vector, !vector
}

// A dead array that is read at other indices is not updated in place.
// CALL: list(range(3000)), 3 -> list(range(3, 3000)) + [0, 1, 2]
func.func @shift_in_a_loop(%xs: !vector, %n: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%ys = %xs) -> !vector {
    %shifted = acc.stencil %ys boundary(wrap) : !vector -> !vector (%w: !acc.window<i32>) {
      %y = acc.tap %w[1] : i32
      acc.yield %y : i32
    }
    scf.yield %shifted : !vector
  }
  return %r : !vector
}

// CALL: [1, 1], 2 -> [0, 0, 1, 3]
// CALL: [], 3 -> [0, 0, 0]
func.func @growing(%xs: !vector, %n: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%ys = %xs) -> !vector {
    %longer = acc.scan left %ys init(%zero) : !vector -> !vector (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
    scf.yield %longer : !vector
  }
  return %r : !vector
}

// The sieve of Eratosthenes: the candidates shrink until there are none.
// CALL: list(range(2, 30)) -> 10, 29
// CALL: [] -> 0, 0
func.func @shrinking(%xs: !vector) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r:3 = scf.while (%candidates = %xs, %count = %zero, %last = %zero)
      : (!vector, i32, i32) -> (!vector, i32, i32) {
    %n = tensor.dim %candidates, %c0 : !vector
    %more = arith.cmpi sgt, %n, %c0 : index
    scf.condition(%more) %candidates, %count, %last : !vector, i32, i32
  } do {
  ^bb0(%candidates: !vector, %count: i32, %last: i32):
    %prime = acc.index %candidates[%c0] : !vector
    %rest = acc.filter %candidates : !vector -> !vector (%x: i32) {
      %remainder = arith.remui %x, %prime : i32
      %keep = arith.cmpi ne, %remainder, %zero : i32
      acc.yield %keep : i1
    }
    %next = arith.addi %count, %one : i32
    scf.yield %rest, %next, %prime : !vector, i32, i32
  }
  return %r#1, %r#2 : i32, i32
}

// The condition comes from a kernel, and passes on an array of its own.
// CALL: [1, 2], 20 -> [8, 16], 24
// CALL: [1, 2], 0 -> [1, 2], 3
func.func @double_until(%xs: !vector, %limit: i32) -> (!vector, tensor<i32>) {
  %r:2 = scf.while (%ys = %xs) : (!vector) -> (!vector, tensor<i32>) {
    %total = acc.fold %ys : !vector -> tensor<i32> (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
    %sum = acc.index %total[] : tensor<i32>
    %more = arith.cmpi slt, %sum, %limit : i32
    scf.condition(%more) %ys, %total : !vector, tensor<i32>
  } do {
  ^bb0(%ys: !vector, %total: tensor<i32>):
    %doubled = func.call @add(%ys, %ys) : (!vector, !vector) -> !vector
    scf.yield %doubled : !vector
  }
  return %r#0, %r#1 : !vector, tensor<i32>
}
