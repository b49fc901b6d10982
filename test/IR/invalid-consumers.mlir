// RUN: acc-opt %s --split-input-file --verify-diagnostics

func.func @misspelt_axis(%a: tensor<?xf32>) {
  // expected-error @below {{has no attribute 'axes'}}
  %0 = acc.scan left %a {axes = 0} : tensor<?xf32> -> tensor<?xf32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @rank_zero(%a: tensor<f32>) {
  // expected-error @below {{expects arrays of rank 1 or more}}
  %0 = acc.fold %a : tensor<f32> -> tensor<f32> (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @init_count(%a: tensor<?xf32>, %z: f32) {
  // expected-error @below {{expects an init for each of the 1 arrays, but has 2}}
  %0 = acc.fold %a init(%z, %z) : tensor<?xf32> -> tensor<f32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @init_type(%a: tensor<?xf32>, %z: i32) {
  // expected-error @below {{expects an init of type ('f32')}}
  %0 = "acc.fold"(%a, %z) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^entry(%l: f32, %r: f32):
    acc.yield %l : f32
  }) : (tensor<?xf32>, i32) -> tensor<f32>
  return
}

// -----

func.func @combiner_arguments(%a: tensor<?xf32>) {
  // expected-error @below {{expects its combiner to take ('f32', 'f32'), but it takes ('f32')}}
  %0 = acc.fold %a : tensor<?xf32> -> tensor<f32> (%x: f32) { acc.yield %x : f32 }
  return
}

// -----

func.func @negative_axis(%a: tensor<?xf32>) {
  // expected-error @below {{expects an axis from 0 to 0, but has -1}}
  %0 = acc.fold %a {axis = -1} : tensor<?xf32> -> tensor<f32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @init_lengthens_scan(%a: tensor<3xf32>, %z: f32) {
  // expected-error @below {{expects a result like 'tensor<4xf32>'}}
  %0 = acc.scan left %a init(%z) : tensor<3xf32> -> tensor<3xf32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @exclusive_without_init(%a: tensor<?xf32>) {
  // expected-error @below {{needs an init to be exclusive}}
  %0:2 = acc.scan left exclusive %a : tensor<?xf32> -> tensor<?xf32>, tensor<f32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @exclusive_without_total(%a: tensor<?xf32>, %z: f32) {
  // expected-error @below {{expects the scanned fields and then their totals, 2 results, but has 1}}
  %0 = acc.scan left exclusive %a init(%z) : tensor<?xf32> -> tensor<?xf32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @float_segments(%a: tensor<?xf32>) {
  // expected-error @below {{expects segments as a vector of integers}}
  %0 = acc.fold_seg %a lengths(%a : tensor<?xf32>) : tensor<?xf32> -> tensor<?xf32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @inclusive_segments_with_init(%a: tensor<?xf32>, %s: tensor<?xi32>, %z: f32) {
  // expected-error @below {{takes an init if it is exclusive, and only then}}
  %0 = acc.scan_seg left %a init(%z) lengths(%s : tensor<?xi32>) : tensor<?xf32> -> tensor<?xf32>
    (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @destination_type(%a: tensor<?xf32>, %d: tensor<?xi32>, %keep: i1) {
  // expected-error @below {{expects destinations with elements of type ('f32')}}
  %0 = acc.permute %a into(%d : tensor<?xi32>) : tensor<?xf32> -> tensor<?xi32>
    target (%i: index) { acc.yield %keep, %i : i1, index }
  return
}

// -----

func.func @target_without_keep(%a: tensor<?xf32>) {
  %0 = acc.permute %a into(%a : tensor<?xf32>) : tensor<?xf32> -> tensor<?xf32> target (%i: index) {
    // expected-error @below {{is expected to give ('i1', 'index'), but gives ('index')}}
    acc.yield %i : index
  }
  return
}

// -----

func.func @filter_of_matrix(%a: tensor<?x?xi1>) {
  // expected-error @below {{expects vectors, but has rank 2}}
  %0 = acc.filter %a : tensor<?x?xi1> -> tensor<?xi1> (%x: i1) { acc.yield %x : i1 }
  return
}

// -----

func.func @no_segments(%a: tensor<?xf32>) {
  // expected-error @below {{expects one operand for its segments}}
  %0 = "acc.fold_seg"(%a) <{operandSegmentSizes = array<i32: 1, 0, 0>}> ({
  ^entry(%l: f32, %r: f32):
    acc.yield %l : f32
  }) : (tensor<?xf32>) -> tensor<?xf32>
  return
}
