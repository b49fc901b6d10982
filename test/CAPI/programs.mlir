// The functions that the test programs in this directory call.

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

func.func @dot(%xs: !ints, %ys: !ints) -> tensor<i32> {
  %zero = arith.constant 0 : i32
  %products = acc.map %xs, %ys : !ints, !ints -> !ints (%x: i32, %y: i32) {
    %p = arith.muli %x, %y : i32
    acc.yield %p : i32
  }
  %dot = acc.fold %products init(%zero) : !ints -> tensor<i32> (%a: i32, %b: i32) {
    %s = arith.addi %a, %b : i32
    acc.yield %s : i32
  }
  return %dot : tensor<i32>
}

// Composes the maps x -> a x + b, whose order matters.
func.func @compose(%as: !ints, %bs: !ints) -> !ints {
  %one = arith.constant 1 : i32
  %gains, %offsets, %gain, %offset = acc.scan left exclusive %as, %bs init(%one, %one)
    : !ints, !ints -> !ints, !ints, tensor<i32>, tensor<i32>
    (%a1: i32, %b1: i32, %a2: i32, %b2: i32) {
      %a = arith.muli %a1, %a2 : i32
      %carried = arith.muli %b1, %a2 : i32
      %b = arith.addi %carried, %b2 : i32
      acc.yield %a, %b : i32, i32
    }
  return %offsets : !ints
}

func.func @differences(%xs: !ints, %ys: !ints) -> tensor<i32> {
  %flags = acc.map %xs, %ys : !ints, !ints -> !ints (%x: i32, %y: i32) {
    %differ = arith.cmpi ne, %x, %y : i32
    %flag = arith.extui %differ : i1 to i32
    acc.yield %flag : i32
  }
  %count = func.call @dot(%flags, %flags) : (!ints, !ints) -> tensor<i32>
  return %count : tensor<i32>
}

// Loops whose steps are a stencil; a fold and a map; the same with a wait for
// the fold; and a map that uses the counter.

!grid = tensor<?x?xf32>

func.func @relax(%start: !grid, %steps: index) -> !grid {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %quarter = arith.constant 0.25 : f32
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%grid = %start) -> !grid {
    %next = acc.stencil %grid boundary(clamp) : !grid -> !grid (%w: !acc.window<f32>) {
      %north = acc.tap %w[-1, 0] : f32
      %south = acc.tap %w[1, 0] : f32
      %west = acc.tap %w[0, -1] : f32
      %east = acc.tap %w[0, 1] : f32
      %column = arith.addf %north, %south : f32
      %row = arith.addf %west, %east : f32
      %sum = arith.addf %column, %row : f32
      %mean = arith.mulf %sum, %quarter : f32
      acc.yield %mean : f32
    }
    scf.yield %next : !grid
  }
  return %end : !grid
}

func.func @stir(%start: !ints, %steps: index) -> !ints {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %odd = arith.constant 12345 : i32
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !ints {
    %norm = func.call @dot(%xs, %xs) : (!ints, !ints) -> tensor<i32>
    %next = acc.map %xs : !ints -> !ints (%x: i32) {
      %n = acc.index %norm[] : tensor<i32>
      %scaled = arith.muli %x, %odd : i32
      %y = arith.xori %scaled, %n : i32
      acc.yield %y : i32
    }
    scf.yield %next : !ints
  }
  return %end : !ints
}

func.func @stir_by_host(%start: !ints, %steps: index) -> !ints {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %odd = arith.constant 12345 : i32
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !ints {
    %norm = func.call @dot(%xs, %xs) : (!ints, !ints) -> tensor<i32>
    %n = acc.index %norm[] : tensor<i32>
    %is_odd = arith.cmpi eq, %n, %odd : i32
    %next = scf.if %is_odd -> !ints {
      scf.yield %xs : !ints
    } else {
      %ys = func.call @increment(%xs) : (!ints) -> !ints
      scf.yield %ys : !ints
    }
    scf.yield %next : !ints
  }
  return %end : !ints
}

func.func @hash_steps(%start: !ints, %steps: index) -> !ints {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %odd = arith.constant 12345 : i32
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !ints {
    %n = arith.index_cast %step : index to i32
    %next = acc.map %xs : !ints -> !ints (%x: i32) {
      %scaled = arith.muli %x, %odd : i32
      %y = arith.xori %scaled, %n : i32
      acc.yield %y : i32
    }
    scf.yield %next : !ints
  }
  return %end : !ints
}

// Counts each element down by two, which never ends if it is odd.
func.func @count_down(%xs: !ints) -> !ints {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  %ends = acc.map %xs : !ints -> !ints (%x: i32) {
    %end = scf.while (%n = %x) : (i32) -> i32 {
      %goes_on = arith.cmpi ne, %n, %zero : i32
      scf.condition(%goes_on) %n : i32
    } do {
    ^body(%n: i32):
      %next = arith.subi %n, %two : i32
      scf.yield %next : i32
    }
    acc.yield %end : i32
  }
  return %ends : !ints
}

func.func @increment_matrix(%xs: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %one = arith.constant 1 : i32
  %ys = acc.map %xs : tensor<?x?xi32> -> tensor<?x?xi32> (%x: i32) {
    %y = arith.addi %x, %one : i32
    acc.yield %y : i32
  }
  return %ys : tensor<?x?xi32>
}

func.func @last_element(%xs: tensor<2x2x2x2xi32>) -> i32 {
  %x = acc.index %xs[1, 1, 1, 1] : tensor<2x2x2x2xi32>
  return %x : i32
}
