!vector = tensor<?xi32>

// CALL: 2 -> 2
// CALL: 1 -> size_error(1, 2)
func.func @assertion(%n: index) -> index {
  %two = arith.constant 2 : index
  %enough = arith.cmpi sge, %n, %two : index
  acc.assert %enough else size "{0} is less than {1}" (%n, %two) // FAILS
  return %n : index
}

// What a guard holds is checked like any other code.
// CALL: [1, 2, 3] -> [6, 3, 2]
// CALL: [1, 0] -> division_error()
func.func @division_in_a_guard(%xs: !vector) -> !vector {
  %six = arith.constant 6 : i32
  %r = acc.map %xs : !vector -> !vector (%x: i32) {
    %small = arith.cmpi sle, %x, %six : i32
    %q = acc.guard %small else size "too large" -> i32 {
      %quotient = arith.divsi %six, %x : i32 // FAILS
      acc.yield %quotient : i32
    }
    acc.yield %q : i32
  }
  return %r : !vector
}

// CALL: [1, 2] -> 3
// CALL: [1, 2, 3] -> size_error(3)
func.func @fold_in_a_guard(%xs: !vector) -> i32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %xs, %c0 : !vector
  %isPair = arith.cmpi eq, %n, %c2 : index
  %r = acc.guard %isPair else size "{0} elements are no pair" (%n) -> i32 { // FAILS
    %sum = acc.fold %xs : !vector -> tensor<i32> (%a: i32, %b: i32) {
      %s = arith.addi %a, %b : i32
      acc.yield %s : i32
    }
    %total = acc.index %sum[] : tensor<i32>
    acc.yield %total : i32
  }
  return %r : i32
}
