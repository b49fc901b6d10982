// RUN: acc-opt %s --split-input-file --verify-diagnostics

func.func @unknown_mode(%a: tensor<?xf32>, %c: f32) {
  // expected-error @below {{expected clamp, mirror or wrap}}
  %0 = acc.stencil %a boundary(reflect) : tensor<?xf32> -> tensor<?xf32>
    (%w: !acc.window<f32>) { acc.yield %c : f32 }
  return
}

// -----

func.func @boundary_count(%a: tensor<?xf32>, %c: f32) {
  // expected-error @below {{expects one boundary, or one for each of the 1 arrays, but has 2}}
  %0 = acc.stencil %a boundary(clamp, wrap) : tensor<?xf32> -> tensor<?xf32>
    (%w: !acc.window<f32>) { acc.yield %c : f32 }
  return
}

// -----

func.func @mode_count(%a: tensor<?xf32>, %c: f32) {
  // expected-error @below {{expects one boundary mode, or one for each of the 1 axes, but has 2}}
  %0 = acc.stencil %a boundary([clamp, wrap]) : tensor<?xf32> -> tensor<?xf32>
    (%w: !acc.window<f32>) { acc.yield %c : f32 }
  return
}

// -----

func.func @undefined_capture(%a: tensor<?xf32>, %c: f32) {
  // expected-error @below {{use of undefined value %x}}
  %0 = acc.stencil %a boundary(function(@f, %x)) : tensor<?xf32> -> tensor<?xf32>
    (%w: !acc.window<f32>) { acc.yield %c : f32 }
  return
}

// -----

func.func @boundary_function(%a: tensor<?xf32>, %c: f32) {
  // expected-error @below {{expects @f to be a function of type '(index, f32) -> f32'}}
  %0 = acc.stencil %a boundary(function(@f, %c)) : tensor<?xf32> -> tensor<?xf32>
    (%w: !acc.window<f32>) { acc.yield %c : f32 }
  return
}

// -----

func.func @constant_without_value(%a: tensor<?xf32>, %c: f32) {
  // expected-error @below {{expects a boundary constant of type 'f32'}}
  %0 = "acc.stencil"(%a) <{boundaries = ["constant"], boundarySizes = array<i32: 0>,
    operandSegmentSizes = array<i32: 1, 0>}> ({
  ^entry(%w: !acc.window<f32>):
    acc.yield %c : f32
  }) : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @mode_is_no_name(%a: tensor<?xf32>, %c: f32) {
  // expected-error @below {{has the malformed boundary}}
  %0 = "acc.stencil"(%a) <{boundaries = [["clamp", 7]], boundarySizes = array<i32: 0>,
    operandSegmentSizes = array<i32: 1, 0>}> ({
  ^entry(%w: !acc.window<f32>):
    acc.yield %c : f32
  }) : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @mode_with_value(%a: tensor<?xf32>, %c: f32) {
  // expected-error @below {{has the malformed boundary}}
  %0 = "acc.stencil"(%a, %c) <{boundaries = ["clamp"], boundarySizes = array<i32: 1>,
    operandSegmentSizes = array<i32: 1, 1>}> ({
  ^entry(%w: !acc.window<f32>):
    acc.yield %c : f32
  }) : (tensor<?xf32>, f32) -> tensor<?xf32>
  return
}

// -----

func.func @escaping_window(%a: tensor<?xf32>, %c: f32) {
  %0 = acc.stencil %a boundary(clamp) : tensor<?xf32> -> tensor<?xf32> (%w: !acc.window<f32>) {
    // expected-error @below {{uses a window, which only acc.tap can}}
    %1 = builtin.unrealized_conversion_cast %w : !acc.window<f32> to f32
    acc.yield %c : f32
  }
  return
}

// -----

func.func @tap_outside(%w: !acc.window<f32>) {
  // expected-error @below {{expects a window of the enclosing stencil}}
  %0 = acc.tap %w[0] : f32
  return
}

// -----

func.func @offset_count(%a: tensor<?xf32>, %c: f32) {
  %0 = acc.stencil %a boundary(clamp) : tensor<?xf32> -> tensor<?xf32> (%w: !acc.window<f32>) {
    // expected-error @below {{expects 1 offsets, but has 2}}
    %1 = acc.tap %w[0, 0] : f32
    acc.yield %c : f32
  }
  return
}

// -----

func.func @far_offset(%a: tensor<?xf32>, %c: f32) {
  %0 = acc.stencil %a boundary(clamp) : tensor<?xf32> -> tensor<?xf32> (%w: !acc.window<f32>) {
    // expected-error @below {{has the offset 281474976710657, beyond 2^48}}
    %1 = acc.tap %w[281474976710657] : f32
    acc.yield %c : f32
  }
  return
}
