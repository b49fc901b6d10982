// RUN: acc-opt %s --split-input-file --verify-diagnostics

func.func @integers(%n: i32) {
  // expected-error @below {{can differentiate only floats, not 'i32'}}
  %r:2 = acc.vjp %n cotangents(%n : i32) : i32 -> i32, i32 (%a: i32) {
    acc.yield %a : i32
  }
  return
}

// -----

func.func @argument(%x: f32) {
  // expected-error @below {{expects a function that takes ('f32')}}
  %r:2 = acc.vjp %x cotangents(%x : f32) : f32 -> f32, f32 (%a: f64) {
    acc.yield %x : f32
  }
  return
}

// -----

func.func @cotangent(%x: f32, %g: f64) {
  // expected-error @below {{expects cotangents of the types ('f32'), not ('f64')}}
  %r:2 = acc.vjp %x cotangents(%g : f64) : f32 -> f32, f32 (%a: f32) {
    acc.yield %a : f32
  }
  return
}

// -----

func.func @too_many_cotangents(%x: f32) {
  // expected-error @below {{expects cotangents of the types ('f32'), not ('f32', 'f32')}}
  %r:2 = acc.vjp %x cotangents(%x, %x : f32, f32) : f32 -> f32, f32 (%a: f32) {
    acc.yield %a : f32
  }
  return
}

// -----

func.func @tangent(%x: f32, %t: f64) {
  // expected-error @below {{expects tangents of the types ('f32'), not ('f64')}}
  %r:2 = acc.jvp %x tangents(%t : f64) : f32 -> f32, f32 (%a: f32) {
    acc.yield %a : f32
  }
  return
}

// -----

func.func @missing_result(%x: f32) {
  // expected-error @below {{expects results of the types ('f32', 'f32'), not ('f32')}}
  %r = acc.jvp %x tangents(%x : f32) : f32 -> f32 (%a: f32) {
    acc.yield %a : f32
  }
  return
}

// -----

func.func @rule(%y: f32, %x: f64) {
  // expected-error @below {{expects cotangents of the types ('f64'), not ('f32')}}
  %r = acc.custom_vjp %y of(%x : f64) : f32 -> f32 (%g: f32) {
    acc.yield %g : f32
  }
  return
}

// -----

func.func @no_axis(%x: tensor<f32>) {
  // expected-error @below {{expects arrays of rank 1 or more}}
  %r = acc.vmap %x : tensor<f32> -> tensor<?xf32> (%a: f32) {
    acc.yield %a : f32
  }
  return
}

// -----

func.func @slice(%x: tensor<?x?xf32>) {
  // expected-error @below {{expects arguments of the types ('tensor<?xf32>'), not ('f32')}}
  %r = acc.vmap %x : tensor<?x?xf32> -> tensor<?xf32> (%a: f32) {
    acc.yield %a : f32
  }
  return
}

// -----

func.func @stack(%x: tensor<?xf32>) {
  // expected-error @below {{expects results of the types ('tensor<?xf32>'), not ('f32')}}
  %r = acc.vmap %x : tensor<?xf32> -> f32 (%a: f32) {
    acc.yield %a : f32
  }
  return
}
