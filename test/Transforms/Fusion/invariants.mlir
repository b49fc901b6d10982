// RUN: acc-opt %s --acc-fuse | FileCheck %s --implicit-check-not='acc.kernel ['

// An array that does not change leaves its loop, under a test that the loop runs.

!scalar = tensor<f32>
!vector = tensor<?xf32>

// CHECK-LABEL: func @counted
// CHECK: scf.if
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel.scan
// CHECK: scf.for
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: acc.kernel.scan
// CHECK: return
func.func @counted(%start: !vector, %ys: !vector, %steps: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !vector {
    %sums = acc.scan left %ys : !vector -> !vector (%l: f32, %r: f32) {
      %s = arith.addf %l, %r : f32
      acc.yield %s : f32
    }
    %next = acc.map %xs, %sums : !vector, !vector -> !vector (%x: f32, %y: f32) {
      %z = arith.addf %x, %y : f32
      acc.yield %z : f32
    }
    scf.yield %next : !vector
  }
  return %end : !vector
}

// CHECK-LABEL: func @open
// CHECK: scf.if
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel.scan
// CHECK: scf.while
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: acc.kernel.scan
// CHECK: return
func.func @open(%start: !vector, %ys: !vector, %steps: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end:2 = scf.while (%xs = %start, %left = %steps) : (!vector, index) -> (!vector, index) {
    %more = arith.cmpi sgt, %left, %c0 : index
    scf.condition(%more) %xs, %left : !vector, index
  } do {
  ^bb0(%xs: !vector, %left: index):
    %sums = acc.scan left %ys : !vector -> !vector (%l: f32, %r: f32) {
      %s = arith.addf %l, %r : f32
      acc.yield %s : f32
    }
    %next = acc.map %xs, %sums : !vector, !vector -> !vector (%x: f32, %y: f32) {
      %z = arith.addf %x, %y : f32
      acc.yield %z : f32
    }
    %half = arith.shrui %left, %c1 : index
    scf.yield %next, %half : !vector, index
  }
  return %end#0 : !vector
}

// A fold is not taken back into the loop by its reader.
// CHECK-LABEL: func @fold
// CHECK: scf.if
// CHECK: acc.kernel [{{.*}} : tensor<f32>)
// CHECK: acc.kernel.fold
// CHECK: scf.for
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: acc.kernel.fold
// CHECK: return
func.func @fold(%start: !vector, %ys: !vector, %steps: index) -> !vector {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !vector {
    %sum = acc.fold %ys init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
      %s = arith.addf %l, %r : f32
      acc.yield %s : f32
    }
    %next = acc.map %xs : !vector -> !vector (%x: f32) {
      %y = acc.index %sum[] : !scalar
      %z = arith.addf %x, %y : f32
      acc.yield %z : f32
    }
    scf.yield %next : !vector
  }
  return %end : !vector
}

// CHECK-LABEL: func @depends_on_the_counter
// CHECK: scf.for
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel.scan
func.func @depends_on_the_counter(%start: !vector, %ys: !vector, %steps: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%xs = %start) -> !vector {
    %integer = arith.index_cast %step : index to i32
    %time = arith.sitofp %integer : i32 to f32
    %scaled = acc.map %ys : !vector -> !vector (%x: f32) {
      %y = arith.mulf %x, %time : f32
      acc.yield %y : f32
    }
    %sums = acc.scan left %scaled : !vector -> !vector (%l: f32, %r: f32) {
      %s = arith.addf %l, %r : f32
      acc.yield %s : f32
    }
    %next = acc.map %xs, %sums : !vector, !vector -> !vector (%x: f32, %y: f32) {
      %z = arith.addf %x, %y : f32
      acc.yield %z : f32
    }
    scf.yield %next : !vector
  }
  return %end : !vector
}
