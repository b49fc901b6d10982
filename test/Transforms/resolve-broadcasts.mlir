// RUN: acc-opt %s --acc-fuse | FileCheck %s --implicit-check-not=acc.stretch --implicit-check-not=acc.broadcast --implicit-check-not=acc.guard

!vector = tensor<?xi32>

// Adds two vectors as NumPy does.
func.func private @add(%xs: !vector, %ys: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %xs, %c0 : !vector
  %n = tensor.dim %ys, %c0 : !vector
  %length = acc.broadcast_extent %m, %n
  %left = acc.broadcast %xs [%length] : !vector -> !vector
  %right = acc.broadcast %ys [%length] : !vector -> !vector
  %sums = acc.map %left, %right : !vector, !vector -> !vector (%x: i32, %y: i32) {
    %sum = arith.addi %x, %y : i32
    acc.yield %sum : i32
  }
  return %sums : !vector
}

// One test serves both meetings, and the first version is the plain program.
// CHECK-LABEL: func @arguments
// CHECK: scf.if
// CHECK-NOT: scf.if
// CHECK: acc.kernel [%{{.*}}] into{{.*}} (%[[I:[^:]*]]: index
// CHECK-DAG: acc.read %arg0[%[[I]]]
// CHECK-DAG: acc.read %arg1[%[[I]]]
// CHECK-DAG: acc.read %arg2[%[[I]]]
// CHECK-NOT: acc.kernel
// CHECK: } else {
// CHECK: acc.kernel
// CHECK: %[[AT:.*]] = arith.muli
// CHECK: arith.muli %[[AT]]
// CHECK-NOT: acc.kernel
// CHECK: return
func.func @arguments(%a: !vector, %b: !vector, %c: !vector) -> !vector {
  %ab = call @add(%a, %b) : (!vector, !vector) -> !vector
  %r = call @add(%ab, %c) : (!vector, !vector) -> !vector
  return %r : !vector
}

// CHECK-LABEL: func @same_extent
// CHECK-NOT: {{scf.if|acc.assert|arith.muli}}
// CHECK: return
func.func @same_extent(%a: !vector) -> !vector {
  %twice = call @add(%a, %a) : (!vector, !vector) -> !vector
  %r = call @add(%twice, %a) : (!vector, !vector) -> !vector
  return %r : !vector
}

// CHECK-LABEL: func @static_one
// CHECK-NOT: {{scf.if|arith.muli}}
// CHECK: acc.read %arg0[%c0]
// CHECK-NOT: arith.muli
// CHECK: return
func.func @static_one(%one: tensor<1xi32>, %b: !vector) -> !vector {
  %a = tensor.cast %one : tensor<1xi32> to !vector
  %r = call @add(%a, %b) : (!vector, !vector) -> !vector
  return %r : !vector
}

// CHECK-LABEL: func @known_equal
// CHECK-NOT: {{scf.if|arith.muli}}
// CHECK: return
func.func @known_equal(%a: !vector {acc.extents = array<i64: 8>},
                       %b: !vector {acc.extents = array<i64: 8>}) -> !vector {
  %r = call @add(%a, %b) : (!vector, !vector) -> !vector
  return %r : !vector
}

// CHECK-LABEL: func @known_to_stretch
// CHECK-NOT: scf.if
// CHECK: arith.muli
// CHECK-NOT: acc.kernel
// CHECK: return
func.func @known_to_stretch(%a: !vector {acc.extents = array<i64: 8>},
                            %b: !vector {acc.extents = array<i64: 1>}) -> !vector {
  %r = call @add(%a, %b) : (!vector, !vector) -> !vector
  return %r : !vector
}

// The test stands outside the loop, whose array keeps its extent.
// CHECK-LABEL: func @carried
// CHECK: scf.if
// CHECK: scf.while
// CHECK-NOT: arith.muli
// CHECK: acc.kernel
// CHECK-NOT: arith.muli
// CHECK: scf.while
// CHECK: arith.muli
func.func @carried(%first: !vector, %step: !vector, %again: i1) -> !vector {
  %r = scf.while (%xs = %first) : (!vector) -> !vector {
    scf.condition(%again) %xs : !vector
  } do {
  ^bb0(%xs: !vector):
    %next = func.call @add(%xs, %step) : (!vector, !vector) -> !vector
    scf.yield %next : !vector
  }
  return %r : !vector
}

// Nothing can be said on entry of an array that grows.
// CHECK-LABEL: func @growing
// CHECK: scf.for
// CHECK-NOT: scf.for
// CHECK: return
func.func @growing(%first: !vector, %step: !vector, %turns: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %turns step %c1 iter_args(%xs = %first) -> !vector {
    %sums = func.call @add(%xs, %step) : (!vector, !vector) -> !vector
    %next = tensor.concat dim(0) %sums, %sums : (!vector, !vector) -> !vector
    scf.yield %next : !vector
  }
  return %r : !vector
}

// CHECK-LABEL: func @depends_on_data
// CHECK: acc.kernel.scan
// CHECK-NOT: acc.kernel.scan
// CHECK: arith.muli
// CHECK-NOT: acc.kernel.scan
// CHECK: return
func.func @depends_on_data(%a: !vector, %b: !vector) -> !vector {
  %kept = acc.filter %a : !vector -> !vector (%x: i32) {
    %keep = arith.trunci %x : i32 to i1
    acc.yield %keep : i1
  }
  %r = call @add(%kept, %b) : (!vector, !vector) -> !vector
  return %r : !vector
}

// An extent of at most 1 would hardly ever pass the test, so it may stretch in
// the first version too.
// CHECK-LABEL: func @meant_to_stretch
// CHECK: acc.kernel [%{{.*}}] into{{.*}} (%[[I:[^:]*]]: index
// CHECK-DAG: acc.read %arg0[%[[I]]]
// CHECK-DAG: arith.muli %[[I]]
// CHECK: } else {
func.func @meant_to_stretch(%a: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : !vector
  %size = arith.minsi %n, %c1 : index
  %first = tensor.extract_slice %a[0] [%size] [1] : !vector to !vector
  %r = call @add(%a, %first) : (!vector, !vector) -> !vector
  return %r : !vector
}
