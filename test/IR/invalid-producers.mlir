// RUN: acc-opt %s --split-input-file --verify-diagnostics

func.func @array_op_in_a_delayed_array(%a: tensor<?xf32>, %x: f32) {
  %0 = acc.delay [] -> tensor<f32> () {
    // expected-error @below {{cannot stand in a kernel or a delayed array}}
    %1 = acc.compute %a : tensor<?xf32>
    acc.yield %x : f32
  }
  return
}

// -----

func.func @rank_nine(%a: tensor<1x1x1x1x1x1x1x1x1xf32>) {
  // expected-error @below {{array of rank 0 to 8}}
  %0 = acc.compute %a : tensor<1x1x1x1x1x1x1x1x1xf32>
  return
}

// -----

func.func @odd_element(%a: tensor<?xi7>) {
  // expected-error @below {{array of rank 0 to 8}}
  %0 = acc.compute %a : tensor<?xi7>
  return
}

// -----

func.func @no_arrays() {
  // expected-error @below {{expects at least one array}}
  "acc.compute"() : () -> ()
  return
}

// -----

func.func @ranks_differ(%a: tensor<?xf32>, %b: tensor<f32>) {
  // expected-error @below {{expects each array to have the same rank}}
  %0 = acc.zip_with %a, %b : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @extents_differ(%a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{expects each array to have the same extents, but has 2 and 3}}
  %0 = acc.map %a, %b : tensor<2xf32>, tensor<3xf32> -> tensor<?xf32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @result_count(%a: tensor<?xf32>) {
  // expected-error @below {{expects 1 results, but has 2}}
  %0:2 = acc.reshape %a [2] : tensor<?xf32> -> tensor<2xf32>, tensor<2xf32>
  return
}

// -----

func.func @result_shape(%a: tensor<2xf32>) {
  // expected-error @below {{expects a result like 'tensor<2xf32>', but has 'tensor<3xf32>'}}
  %0 = acc.map %a : tensor<2xf32> -> tensor<3xf32> (%x: f32) { acc.yield %x : f32 }
  return
}

// -----

func.func @body_arguments(%a: tensor<?xf32>) {
  // expected-error @below {{expects its body to take ('f32'), but it takes ('f32', 'f32')}}
  %0 = acc.map %a : tensor<?xf32> -> tensor<?xf32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @body_terminator(%a: tensor<?xf32>) {
  // expected-error @below {{expects its body to end with acc.yield}}
  %0 = acc.map %a : tensor<?xf32> -> tensor<?xf32> (%x: f32) { llvm.unreachable }
  return
}

// -----

func.func @yielded_type(%a: tensor<?xf32>) {
  %0 = acc.map %a : tensor<?xf32> -> tensor<?xi32> (%x: f32) {
    // expected-error @below {{is expected to give ('i32'), but gives ('f32')}}
    acc.yield %x : f32
  }
  return
}

// -----

func.func @stray_yield() {
  scf.execute_region {
    // expected-error @below {{can only end a region of an op of its own dialect}}
    acc.yield
  }
  return
}

// -----

func.func @negative_literal(%a: tensor<?xf32>) {
  // expected-error @below {{an extent or index cannot be negative, but this is -1}}
  %0 = acc.reshape %a [-1] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @negative_entry(%a: tensor<?xf32>) {
  // expected-error @below {{has the negative entry -1}}
  %0 = "acc.index"(%a) <{list = array<i64: -1>}> : (tensor<?xf32>) -> f32
  return
}

// -----

func.func @value_without_entry(%a: tensor<?xf32>, %i: index) {
  // expected-error @below {{expects a value for each dynamic entry}}
  %0 = "acc.index"(%a, %i) <{list = array<i64: 0>}> : (tensor<?xf32>, index) -> f32
  return
}

// -----

func.func @misplaced_all(%a: tensor<?xf32>) {
  // expected-error @below {{does not take 'all'}}
  %0 = acc.reshape %a [all] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @replicate_drops_axis(%a: tensor<?xf32>) {
  // expected-error @below {{expects 'all' once for each of the source's 1 axes}}
  %0 = acc.replicate %a [2] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @slice_entries(%a: tensor<?xf32>) {
  // expected-error @below {{expects an entry for each of the source's 1 axes, but has 2}}
  %0 = acc.slice %a [all, 0] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @backpermute_index(%a: tensor<?xf32>) {
  %0 = acc.backpermute %a [2] : tensor<?xf32> -> tensor<?xf32> (%i: index) {
    // expected-error @below {{is expected to give ('index'), but gives ('index', 'index')}}
    acc.yield %i, %i : index, index
  }
  return
}

// -----

func.func @compute_changes_type(%a: tensor<?xf32>) {
  // expected-error @below {{expects its results to have the types of its operands}}
  %0 = "acc.compute"(%a) : (tensor<?xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @index_count(%a: tensor<?xf32>) {
  // expected-error @below {{expects 1 indices, but has 2}}
  %0 = acc.index %a[0, 0] : tensor<?xf32>
  return
}

// -----

func.func @missing_fallback() {
  // expected-error @below {{expects its fallback @nowhere to be a function with a body}}
  %0 = acc.foreign "f" fallback(@nowhere) -> tensor<f32>
  return
}

// -----

func.func @fallback_type() {
  // expected-error @below {{expects a fallback of type '() -> tensor<f32>', but it has '() -> ()'}}
  %0 = acc.foreign "f" fallback(@fallback_type) -> tensor<f32>
  return
}

// -----

func.func @empty_trace() {
  // expected-error @below {{expects at least one array}}
  "acc.trace"() <{label = "x"}> : () -> ()
  return
}

// -----

// expected-error @below {{there is the bare 'acc.unsigned'}}
func.func private @misspelt_mark(i32 {acc.unsinged})
