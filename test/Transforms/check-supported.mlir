// RUN: acc-opt %s --acc-inline-calls --acc-check-supported --split-input-file --verify-diagnostics

func.func @other_op() {
  // expected-error @below {{'tensor.empty' is not supported}}
  %0 = tensor.empty() : tensor<4xf32>
  return
}

// -----

// expected-error @below {{has the unsupported type 'i128'}}
func.func @wide_integer(%x: i128) {
  return
}

// -----

func.func @reference_count(%a: tensor<?xf32>) {
  // expected-error @below {{is placed by the compiler, and cannot be an input}}
  acc.release %a : tensor<?xf32>
  return
}

// -----

func.func @rounding_mode(%x: f64) {
  // expected-error @below {{is supported only without a rounding mode}}
  %0 = arith.truncf %x downward : f64 to f32
  return
}

// -----

func.func @arithmetic_on_arrays(%a: tensor<?xf32>) {
  // expected-error @below {{works on scalars only; apply it with acc.map}}
  %0 = arith.negf %a : tensor<?xf32>
  return
}

// -----

func.func @sparse_constant() {
  // expected-error @below {{must give an array as dense}}
  %0 = arith.constant sparse<[[0]], [1.0]> : tensor<4xf32>
  return
}

// -----

// expected-error @below {{a function with no body must take scalars and return one}}
func.func private @array_declaration(tensor<?xf32>) -> f32

// -----

func.func @dynamic_axis(%a: tensor<?xf32>, %axis: index) {
  // expected-error @below {{expects a constant axis below the rank, 1}}
  %0 = tensor.dim %a, %axis : tensor<?xf32>
  return
}

// -----

func.func @array_in_a_delayed_array(%a: tensor<?xi1>, %x: i1) {
  %0 = acc.delay [] -> tensor<i1> () {
    // expected-error @below {{cannot give an array inside a scalar function}}
    %1 = arith.select %x, %a, %a : tensor<?xi1>
    acc.yield %x : i1
  }
  return
}

// -----

func.func @through_a_call(%a: tensor<?xf32>, %x: f32) {
  %0 = acc.delay [] -> tensor<f32> () {
    func.call @store(%a) : (tensor<?xf32>) -> ()
    acc.yield %x : f32
  }
  return
}
func.func private @store(%a: tensor<?xf32>) {
  // expected-error @below {{cannot stand in a kernel or a delayed array}}
  %0 = acc.compute %a : tensor<?xf32>
  return
}
