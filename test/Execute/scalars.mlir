// Scalar control flow, logic and float modes. test_scalars.py has the table of primitives.

!flags = tensor<?xi1>
!vector = tensor<?xi32>
!floats = tensor<?xf32>

// CALL: [false, false, true, true], [false, true, false, true]
//    -> [false, false, false, true], [false, true, true, true], [false, true, true, false],
//       [true, false, false, true], [false, true, false, false]
func.func @logic(%ps: !flags, %qs: !flags) -> (!flags, !flags, !flags, !flags, !flags) {
  %r:5 = acc.map %ps, %qs : !flags, !flags -> !flags, !flags, !flags, !flags, !flags
    (%p: i1, %q: i1) {
      %and = arith.andi %p, %q : i1
      %or = arith.ori %p, %q : i1
      %xor = arith.xori %p, %q : i1
      %equal = arith.cmpi eq, %p, %q : i1
      %less = arith.cmpi ult, %p, %q : i1
      acc.yield %and, %or, %xor, %equal, %less : i1, i1, i1, i1, i1
    }
  return %r#0, %r#1, %r#2, %r#3, %r#4 : !flags, !flags, !flags, !flags, !flags
}

// Neighbouring elements loop for different lengths of time.
// CALL: [1, 6, 27, 2] -> [0, 8, 111, 1]
func.func @collatz_steps(%xs: !vector) -> !vector {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %r = acc.map %xs : !vector -> !vector (%start: i32) {
    %end:2 = scf.while (%x = %start, %steps = %zero) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ne, %x, %one : i32
      scf.condition(%more) %x, %steps : i32, i32
    } do {
    ^bb0(%x: i32, %steps: i32):
      %odd = arith.trunci %x : i32 to i1
      %y = scf.if %odd -> i32 {
        %tripled = arith.muli %x, %three : i32
        %up = arith.addi %tripled, %one : i32
        scf.yield %up : i32
      } else {
        %down = arith.shrui %x, %one : i32
        scf.yield %down : i32
      }
      %next = arith.addi %steps, %one : i32
      scf.yield %y, %next : i32, i32
    }
    acc.yield %end#1 : i32
  }
  return %r : !vector
}

// CALL: [1, 3, 20] -> [45, 18, 0]
// CALL: [1, 0] -> size_error(0)
// CALL: [-2] -> size_error(-2)
func.func @loop_steps(%steps: !vector) -> !vector {
  %zero = arith.constant 0 : i32
  %ten = arith.constant 10 : i32
  %r = acc.map %steps : !vector -> !vector (%step: i32) {
    %total = scf.for %i = %zero to %ten step %step iter_args(%sum = %zero) -> i32 : i32 { // FAILS
      %s = arith.addi %sum, %i : i32
      scf.yield %s : i32
    }
    acc.yield %total : i32
  }
  return %r : !vector
}

// x² is 1 + 2^-11 + 2^-24, whose last term only a fused multiply-add keeps.
// CALL: [1 + 2**-12], -1 - 2**-11 -> [0.0], [2**-24]
func.func @no_contraction(%xs: !floats, %c: f32) -> (!floats, !floats) {
  %r:2 = acc.map %xs : !floats -> !floats, !floats (%x: f32) {
    %square = arith.mulf %x, %x : f32
    %rounded_twice = arith.addf %square, %c : f32
    %rounded_once = math.fma %x, %x, %c : f32
    acc.yield %rounded_twice, %rounded_once : f32, f32
  }
  return %r#0, %r#1 : !floats, !floats
}

// CALL: [1, 4, 0, inf, nan, -1]
//    -> near([1, 0.25, inf, 0, nan, -1]), near([0, 1.3862944, -inf, inf, nan, nan]),
//       [0, 0, 0, nan, nan, 0], [false, false, false, false, true, false]
// ALSO: contract=True
// ALSO: fast_math=True
func.func @nan_and_infinity_survive(%xs: !floats) -> (!floats, !floats, !floats, !flags) {
  %one = arith.constant 1.0 : f32
  %r:4 = acc.map %xs : !floats -> !floats, !floats, !floats, !flags (%x: f32) {
    %reciprocal = arith.divf %one, %x : f32
    %logarithm = math.log %x : f32
    %difference = arith.subf %x, %x : f32
    %unordered = arith.cmpf une, %x, %x : f32
    acc.yield %reciprocal, %logarithm, %difference, %unordered : f32, f32, f32, i1
  }
  return %r#0, %r#1, %r#2, %r#3 : !floats, !floats, !floats, !flags
}

// CALL: [7, 23, -1] -> [7, 7, -1]
func.func @remainder_between_half_types(%xs: tensor<?xf16>) -> tensor<?xbf16> {
  %sixteen = arith.constant 16.0 : f32
  %r = acc.map %xs : tensor<?xf16> -> tensor<?xbf16> (%x: f16) {
    %wide = arith.extf %x : f16 to f32
    %rest = arith.remf %wide, %sixteen : f32
    %narrow = arith.truncf %rest : f32 to bf16
    acc.yield %narrow : bf16
  }
  return %r : tensor<?xbf16>
}

// CALL: list(range(3, 103)), list(range(100, 0, -1)) -> 3, 1
func.func @least_of_mixed_widths(%xs: tensor<?xf64>, %ys: tensor<?xbf16>) -> (tensor<f64>, tensor<bf16>) {
  %r:2 = acc.fold %xs, %ys : tensor<?xf64>, tensor<?xbf16> -> tensor<f64>, tensor<bf16>
    (%a: f64, %b: bf16, %c: f64, %d: bf16) {
      %x = arith.minnumf %a, %c : f64
      %y = arith.minnumf %b, %d : bf16
      acc.yield %x, %y : f64, bf16
    }
  return %r#0, %r#1 : tensor<f64>, tensor<bf16>
}
