// RUN: acc-opt %s --split-input-file --verify-diagnostics

func.func @assert_in_kernel(%holds: i1, %z: f32) {
  %0 = acc.delay [] -> tensor<f32> () {
    // expected-error @below {{cannot stand in a kernel or a delayed array}}
    acc.assert %holds else size "no"
    acc.yield %z : f32
  }
  return
}

// -----

func.func @stage_on_host(%n: index) {
  // expected-error @below {{must stand in a kernel or a delayed array}}
  acc.kernel.map [%n] (%i: index) { acc.yield }
  return
}

// -----

func.func @kernel_result(%a: tensor<?xf32>) {
  // expected-error @below {{expects a result of the type of each destination}}
  "acc.kernel"(%a) <{operandSegmentSizes = array<i32: 0, 1>}> ({
  ^entry(%out: !acc.out<f32>):
    acc.yield
  }) : (tensor<?xf32>) -> ()
  return
}

// -----

func.func @kernel_without_handle(%a: tensor<?xf32>) {
  // expected-error @below {{expects its body to take ('!acc.out<f32>')}}
  %0 = acc.kernel [] into(%a : tensor<?xf32>) () { acc.yield }
  return
}

// -----

func.func @fold_init(%n: index, %z: f32) {
  %0 = acc.delay [] -> tensor<f32> () {
    // expected-error @below {{expects an init of type ('f32')}}
    %1 = acc.kernel.fold [%n] init(%n : index) -> f32
      read (%i: index) { acc.yield %z : f32 }
      combine (%l: f32, %r: f32) { acc.yield %l : f32 }
    acc.yield %z : f32
  }
  return
}

// -----

func.func @scan_init(%n: index, %z: f32) {
  %0 = acc.delay [] -> tensor<f32> () {
    // expected-error @below {{expects an init of type ('f32')}}
    %1 = acc.kernel.scan [%n] init(%n : index) -> index
      read (%i: index) { acc.yield %z : f32 }
      combine (%l: f32, %r: f32) { acc.yield %l : f32 }
      write (%i: index, %before: f32, %after: f32) { acc.yield }
    acc.yield %z : f32
  }
  return
}

// -----

func.func @scan_total_without_init(%n: index, %z: f32) {
  %0 = acc.delay [] -> tensor<f32> () {
    // expected-error @below {{expects a result for each init}}
    %1 = acc.kernel.scan [%n] -> f32
      read (%i: index) { acc.yield %z : f32 }
      combine (%l: f32, %r: f32) { acc.yield %l : f32 }
      write (%i: index, %before: f32, %after: f32) { acc.yield }
    acc.yield %z : f32
  }
  return
}

// -----

func.func @delinearize_results(%n: index) {
  // expected-error @below {{expects a result for each extent}}
  %0 = acc.delinearize %n by [%n, %n] : index
  return
}

// -----

func.func @update_type(%out: !acc.out<i32>, %z: f32, %n: index, %keep: i1) {
  // expected-error @below {{expects a destination of the type of each value}}
  acc.update %z into %out[%n] if %keep : f32 into !acc.out<i32>
  return
}

// -----

func.func @three_values(%holds: i1, %n: index) {
  // expected-error @below {{can report at most 2 values}}
  acc.assert %holds else size "no"(%n, %n, %n)
  return
}

// -----

func.func @alloc_extents() {
  // expected-error @below {{expects an extent for each axis}}
  %0 = acc.alloc [] : tensor<?xf32>
  return
}

// -----

func.func @shift_along_no_axis(%a: tensor<?xindex>, %n: index) {
  %b = acc.kernel [%n] into(%a : tensor<?xindex>) (%i: index, %out: !acc.out<index>) {
    // expected-error @+1 {{expects an axis of a kernel that has at most 3}}
    %j = acc.shift clamp %i by 1 along 1 : index
    acc.yield
  }
  return
}

// -----

func.func @shift_too_far(%a: tensor<?xindex>, %n: index) {
  %b = acc.kernel [%n] into(%a : tensor<?xindex>) (%i: index, %out: !acc.out<index>) {
    // expected-error @+1 {{from -8 to 8}}
    %j = acc.shift clamp %i by 9 along 0 : index
    acc.yield
  }
  return
}

// -----

func.func @shift_beside_a_stage(%a: tensor<?xindex>, %n: index) {
  // expected-error @+1 {{cannot have both shifts and stages}}
  %b = acc.kernel [%n] into(%a : tensor<?xindex>) (%i: index, %out: !acc.out<index>) {
    %j = acc.shift clamp %i by 1 along 0 : index
    acc.kernel.map [%n] (%k: index) { acc.yield }
    acc.yield
  }
  return
}

// -----

func.func @segments_of_a_length_from_inside(%a: tensor<?xindex>, %n: index) {
  %b = acc.kernel [%n] into(%a : tensor<?xindex>) (%i: index, %out: !acc.out<index>) {
    // expected-error @+1 {{expects operands from outside its kernel}}
    acc.kernel.segments %n in [%i]
      read (%j: index) { acc.yield %j : index }
      combine (%l: index, %r: index) { acc.yield %r : index }
      write (%segment: index, %exists: i1, %total: index) { acc.yield }
      boundary (%number: index) { acc.yield %number : index }
    acc.yield
  }
  return
}
