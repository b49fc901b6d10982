// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// Rewrites that must not fire.

!scalar = tensor<f32>
!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>
!indices = tensor<?xindex>

// CHECK-LABEL: func @compute
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel [{{.*}} : tensor<f32>)
func.func @compute(%xs: !vector) -> !scalar {
  %zero = arith.constant 0.0 : f32
  %ys = acc.map %xs : !vector -> !vector (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  %stored = acc.compute %ys : !vector
  %sum = acc.fold %stored init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %sum : !scalar
}

// CHECK-LABEL: func @gather_from_a_scan
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel.scan
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
func.func @gather_from_a_scan(%xs: !vector, %places: !indices) -> !vector {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %places, %c0 : !indices
  %sums = acc.scan left %xs : !vector -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %ys = acc.backpermute %sums [%n] : !vector -> !vector (%i: index) {
    %j = acc.index %places[%i] : !indices
    acc.yield %j : index
  }
  return %ys : !vector
}

// CHECK-LABEL: func @gather_from_a_fold
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel.fold
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: acc.kernel.fold
// CHECK: return
func.func @gather_from_a_fold(%xs: !matrix, %places: !indices) -> !vector {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %places, %c0 : !indices
  %sums = acc.fold %xs init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %ys = acc.backpermute %sums [%n] : !vector -> !vector (%i: index) {
    %j = acc.index %places[%i] : !indices
    acc.yield %j : index
  }
  return %ys : !vector
}

// CHECK-LABEL: func @stencil_of_a_scan
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel.scan
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
func.func @stencil_of_a_scan(%xs: !vector) -> !vector {
  %sums = acc.scan left %xs : !vector -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %ys = acc.stencil %sums boundary(clamp) : !vector -> !vector (%w: !acc.window<f32>) {
    %t0 = acc.tap %w[-1] : f32
    %t1 = acc.tap %w[1] : f32
    %s1 = arith.addf %t0, %t1 : f32
    acc.yield %s1 : f32
  }
  return %ys : !vector
}

// CHECK-LABEL: func @folds_along_different_axes
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
func.func @folds_along_different_axes(%xs: !matrix) -> (!vector, !vector) {
  %zero = arith.constant 0.0 : f32
  %rows = acc.fold %xs init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %columns = acc.fold %xs init(%zero) {axis = 0} : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %rows, %columns : !vector, !vector
}

// CHECK-LABEL: func @folds_of_unrelated_lengths
// CHECK: acc.kernel [{{.*}} : tensor<f32>)
// CHECK: acc.kernel [{{.*}} : tensor<f32>)
func.func @folds_of_unrelated_lengths(%xs: !vector, %ys: !vector) -> (!scalar, !scalar) {
  %zero = arith.constant 0.0 : f32
  %first = acc.fold %xs init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %second = acc.fold %ys init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %first, %second : !scalar, !scalar
}

// CHECK-LABEL: func @fold_of_a_permute
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.update
// CHECK: acc.kernel [{{.*}} : tensor<f32>)
func.func @fold_of_a_permute(%xs: !vector, %places: !indices, %start: !vector) -> !scalar {
  %zero = arith.constant 0.0 : f32
  %true = arith.constant true
  %moved = acc.permute %xs into(%start : !vector) {unique} : !vector -> !vector
    target (%i: index) {
      %j = acc.index %places[%i] : !indices
      acc.yield %true, %j : i1, index
    }
  %sum = acc.fold %moved init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %sum : !scalar
}

// A cell may depend on one that is far outside its tile.
// CHECK-LABEL: func @loop_that_also_gathers
// CHECK: scf.for {{.*}} step %c1 
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: acc.local
// CHECK: return
func.func @loop_that_also_gathers(%start: !vector, %places: !indices, %steps: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !vector {
    %n = tensor.dim %places, %c0 : !indices
    %near = acc.stencil %xs boundary(clamp) : !vector -> !vector (%w: !acc.window<f32>) {
      %t0 = acc.tap %w[-1] : f32
      %t1 = acc.tap %w[1] : f32
      %s1 = arith.addf %t0, %t1 : f32
      acc.yield %s1 : f32
    }
    %far = acc.backpermute %xs [%n] : !vector -> !vector (%i: index) {
      %j = acc.index %places[%i] : !indices
      acc.yield %j : index
    }
    %next = acc.map %near, %far : !vector, !vector -> !vector (%x: f32, %y: f32) {
      %z = arith.addf %x, %y : f32
      acc.yield %z : f32
    }
    scf.yield %next : !vector
  }
  return %end : !vector
}
