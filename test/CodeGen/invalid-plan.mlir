// RUN: acc-opt %s --split-input-file --verify-diagnostics --convert-acc-to-cpu

func.func @no_plan(%xs: tensor<1xf32>, %n: index) -> tensor<1xf32> {
  // expected-error @below {{has no variant for some extents}}
  %ys = acc.kernel [%n] into(%xs : tensor<1xf32>) (%i: index, %out: !acc.out<f32>) {
    acc.yield
  }
  return %ys : tensor<1xf32>
}

// -----

func.func @other_target(%xs: tensor<1xf32>, %n: index) -> tensor<1xf32> {
  %ys = acc.kernel [%n] into(%xs : tensor<1xf32>) (%i: index, %out: !acc.out<f32>) {
    // expected-error @below {{names no skeleton of this target that has such parameters}}
    acc.variant "map" {threads = 256} as @code
    acc.yield
  }
  return %ys : tensor<1xf32>
}

// -----

func.func @late(%xs: tensor<1xf32>, %n: index) -> tensor<1xf32> {
  %ys = acc.kernel [%n] into(%xs : tensor<1xf32>) (%i: index, %out: !acc.out<f32>) {
    %zero = arith.constant 0.0 : f32
    // expected-error @below {{must stand at the start of its kernel}}
    acc.variant "rows" {} as @code
    acc.yield
  }
  return %ys : tensor<1xf32>
}

// -----

// expected-error @below {{with an extent or -1 for each axis}}
func.func @contradiction(%xs: tensor<2x?xf32> {acc.extents = array<i64: 3, -1>}) {
  return
}
