!floats = tensor<?xf32>
!doubles = tensor<?xf64>

func.func private @hypotf(f32, f32) -> f32
func.func private @tgamma(f64) -> f64
func.func private @ldexp(f64, i32) -> f64

// The C library's names resolve to libm on the host and to libdevice in a GPU kernel.
// CALL: [3, 5], 4 -> near([5, 6.4031242]), near(5.6568542)
func.func @single_precision(%xs: !floats, %y: f32) -> (!floats, f32) {
  %r = acc.map %xs : !floats -> !floats (%x: f32) {
    %h = func.call @hypotf(%x, %y) : (f32, f32) -> f32
    acc.yield %h : f32
  }
  %diagonal = func.call @hypotf(%y, %y) : (f32, f32) -> f32
  return %r, %diagonal : !floats, f32
}

// CALL: [5, 0.5], 3 -> near([192, 14.179630807])
func.func @double_precision(%xs: !doubles, %exponent: i32) -> !doubles {
  %r = acc.map %xs : !doubles -> !doubles (%x: f64) {
    %gamma = func.call @tgamma(%x) : (f64) -> f64
    %scaled = func.call @ldexp(%gamma, %exponent) : (f64, i32) -> f64
    acc.yield %scaled : f64
  }
  return %r : !doubles
}

func.func private @scale(%xs: !floats, %factor: f32) -> !floats {
  %r = acc.map %xs : !floats -> !floats (%x: f32) {
    %p = arith.mulf %x, %factor : f32
    acc.yield %p : f32
  }
  return %r : !floats
}

// No routine is registered under this name.
// CALL: [1, 2], 3 -> [9, 18]
// CALL: [], 3 -> []
func.func @fallback(%xs: !floats, %factor: f32) -> !floats {
  %once = acc.foreign "scale" fallback(@scale) %xs, %factor : !floats, f32 -> !floats
  %twice = acc.foreign "scale" fallback(@scale) %once, %factor : !floats, f32 -> !floats
  return %twice : !floats
}

func.func private @first_two(%xs: !floats) -> !floats {
  %r = acc.reshape %xs [2] : !floats -> !floats
  return %r : !floats
}

// The call is dead, but the fallback's size check is not.
// CALL: [1, 2] -> [1, 2]
func.func @unused_routine(%xs: !floats) -> !floats {
  %unused = acc.foreign "first_two" fallback(@first_two) %xs : !floats -> !floats
  return %xs : !floats
}
