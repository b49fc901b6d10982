// Calls, constants, and what an entry function may take and return.

!vector = tensor<?xi32>

// CALL: [1, 2], 5 -> [1, 2], [1, 2], 5
func.func @returns_its_arguments(%xs: !vector, %x: i32) -> (!vector, !vector, i32) {
  return %xs, %xs, %x : !vector, !vector, i32
}

// CALL: true, -3, 65535, 2**64 - 1, -2**40, 1.5, -2.5, 0.1, -0.0
//    -> -0.0, 0.1, -2.5, 1.5, -2**40, 2**64 - 1, 65535, -3, true
func.func @scalars(%a: i1, %b: i8, %c: i16 {acc.unsigned}, %d: i64 {acc.unsigned}, %e: index,
                   %f: f16, %g: bf16, %h: f32, %i: f64)
    -> (f64, f32, bf16, f16, index, i64 {acc.unsigned}, i16 {acc.unsigned}, i8, i1) {
  return %i, %h, %g, %f, %e, %d, %c, %b, %a : f64, f32, bf16, f16, index, i64, i16, i8, i1
}

// CALL: true, -3, 1.5, -2.5, 0.1 -> [true], [-3], [1.5], [-2.5], [0.1]
func.func @captured_scalars(%a: i1, %b: i8, %c: f16, %d: bf16, %e: f64)
    -> (tensor<1xi1>, tensor<1xi8>, tensor<1xf16>, tensor<1xbf16>, tensor<1xf64>) {
  %r:5 = acc.generate [1]
      -> tensor<1xi1>, tensor<1xi8>, tensor<1xf16>, tensor<1xbf16>, tensor<1xf64> (%i: index) {
    acc.yield %a, %b, %c, %d, %e : i1, i8, f16, bf16, f64
  }
  return %r#0, %r#1, %r#2, %r#3, %r#4
    : tensor<1xi1>, tensor<1xi8>, tensor<1xf16>, tensor<1xbf16>, tensor<1xf64>
}

// CALL: -> [[1, 2], [3, 4]], [true, false, true], [-0.0, -0.0], 2.5, [], [7, -1]
func.func @constants() -> (tensor<2x2xi16>, tensor<3xi1>, tensor<2xf32>, tensor<bf16>,
                           tensor<0xi32>, tensor<2xindex>) {
  %matrix = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi16>
  %flags = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %splat = arith.constant dense<-0.0> : tensor<2xf32>
  %single = arith.constant dense<2.5> : tensor<bf16>
  %none = arith.constant dense<> : tensor<0xi32>
  %indices = arith.constant dense<[7, -1]> : tensor<2xindex>
  return %matrix, %flags, %splat, %single, %none, %indices
    : tensor<2x2xi16>, tensor<3xi1>, tensor<2xf32>, tensor<bf16>, tensor<0xi32>, tensor<2xindex>
}

// CALL: [2, 0] -> [30, 10]
// CALL: [4] -> index_error(4, 3)
func.func @constant_table(%at: tensor<?xindex>) -> !vector {
  %r = acc.map %at : tensor<?xindex> -> !vector (%i: index) {
    %table = arith.constant dense<[10, 20, 30]> : tensor<3xi32>
    %x = tensor.extract %table[%i] : tensor<3xi32> // FAILS
    acc.yield %x : i32
  }
  return %r : !vector
}

// The second call would see what the first one added.
// CALL: [1, 1] -> [11, 21]
// CALL: [1, 1] -> [11, 21]
func.func @constants_never_change(%xs: !vector) -> tensor<2xi32> {
  %into = arith.constant dense<[10, 20]> : tensor<2xi32>
  %r = acc.permute %xs into(%into : tensor<2xi32>) : !vector -> tensor<2xi32>
    target (%i: index) {
      %keep = arith.constant true
      acc.yield %keep, %i : i1, index
    } combine (%new: i32, %old: i32) {
      %s = arith.addi %new, %old : i32
      acc.yield %s : i32
    }
  return %r : tensor<2xi32>
}

// One scalar function serves the host and a kernel. An error points into it.
// CALL: [7, 9], 14, 4 -> [3, 4], 2
// CALL: [7, 9], 12, 4 -> division_error()
// CALL: [7, 9], 14, 0 -> division_error()
func.func @nested_calls(%xs: !vector, %a: i32, %b: i32) -> (!vector, i32) {
  %q, %divisor = func.call @quot_rem(%a, %b) : (i32, i32) -> (i32, i32)
  %r = func.call @divide_all(%xs, %divisor) : (!vector, i32) -> !vector
  return %r, %divisor : !vector, i32
}

func.func private @divide_all(%xs: !vector, %d: i32) -> !vector {
  %r = acc.map %xs : !vector -> !vector (%x: i32) {
    %q, %rest = func.call @quot_rem(%x, %d) : (i32, i32) -> (i32, i32)
    acc.yield %q : i32
  }
  return %r : !vector
}

func.func private @quot_rem(%a: i32, %b: i32) -> (i32, i32) {
  %q = arith.divsi %a, %b : i32 // FAILS
  %whole = arith.muli %q, %b : i32
  %rest = arith.subi %a, %whole : i32
  return %q, %rest : i32, i32
}
