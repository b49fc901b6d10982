// The functions that api_test.c calls.

!ints = tensor<?xi32>

func.func @increment(%xs: !ints) -> !ints {
  %one = arith.constant 1 : i32
  %ys = acc.map %xs : !ints -> !ints (%x: i32) {
    %y = arith.addi %x, %one : i32
    acc.yield %y : i32
  }
  return %ys : !ints
}

func.func @swap(%xs: !ints, %ys: !ints) -> (!ints, !ints) {
  return %ys, %xs : !ints, !ints
}

func.func @twice(%xs: !ints) -> (!ints, !ints) {
  %ys = func.call @increment(%xs) : (!ints) -> !ints
  return %ys, %ys : !ints, !ints
}

func.func @gather(%xs: !ints, %is: !ints) -> !ints {
  %ys = acc.map %is : !ints -> !ints (%i: i32) {
    %at = arith.index_cast %i : i32 to index
    %y = acc.index %xs[%at] : !ints
    acc.yield %y : i32
  }
  return %ys : !ints
}

func.func @iota(%n: index) -> !ints {
  %ys = acc.generate [%n] -> !ints (%i: index) {
    %y = arith.index_cast %i : index to i32
    acc.yield %y : i32
  }
  return %ys : !ints
}

func.func @foreign(%xs: !ints) -> !ints {
  %ys = acc.foreign "step" fallback(@increment) %xs : !ints -> !ints
  return %ys : !ints
}
