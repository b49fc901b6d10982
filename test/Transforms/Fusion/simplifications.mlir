// RUN: acc-opt %s --acc-fuse | FileCheck %s --implicit-check-not='acc.kernel ['

// What cancels, is unused or is repeated costs nothing.

!scalar = tensor<f32>
!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK-LABEL: func @reverse_of_reverse
// CHECK: acc.kernel [%{{.*}}] {{.*}} (%[[I:[a-z0-9]+]]: index
// CHECK-NEXT: acc.read %arg0[%[[I]]]
// CHECK-NEXT: math.exp
func.func @reverse_of_reverse(%xs: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %xs, %c0 : !vector
  %last = arith.subi %n, %c1 : index
  %once = acc.backpermute %xs [%n] : !vector -> !vector (%i: index) {
    %j = arith.subi %last, %i : index
    acc.yield %j : index
  }
  %twice = acc.backpermute %once [%n] : !vector -> !vector (%i: index) {
    %j = arith.subi %last, %i : index
    acc.yield %j : index
  }
  %ys = acc.map %twice : !vector -> !vector (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  return %ys : !vector
}

// CHECK-LABEL: func @transpose_of_transpose
// CHECK: acc.kernel [%[[M:.*]], %[[N:.*]]] into({{.*}}) (%[[I:.*]]: index, %[[J:.*]]: index,
// CHECK-NEXT: %[[AT:.*]] = acc.linearize [%[[I]], %[[J]]] by [%[[M]], %[[N]]]
// CHECK-NEXT: acc.read %arg0[%[[AT]]]
// CHECK-NEXT: math.exp
func.func @transpose_of_transpose(%xs: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %xs, %c0 : !matrix
  %n = tensor.dim %xs, %c1 : !matrix
  %once = acc.backpermute %xs [%n, %m] : !matrix -> !matrix (%i: index, %j: index) {
    acc.yield %j, %i : index, index
  }
  %twice = acc.backpermute %once [%m, %n] : !matrix -> !matrix (%i: index, %j: index) {
    acc.yield %j, %i : index, index
  }
  %ys = acc.map %twice : !matrix -> !matrix (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  return %ys : !matrix
}

// CHECK-LABEL: func @unused_field_of_a_map
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: math.cos
// CHECK: return
func.func @unused_field_of_a_map(%xs: !vector) -> !vector {
  %both:2 = acc.map %xs : !vector -> !vector, !vector (%x: f32) {
    %sine = math.sin %x : f32
    %cosine = math.cos %x : f32
    acc.yield %sine, %cosine : f32, f32
  }
  return %both#0 : !vector
}

// CHECK-LABEL: func @unused_field_of_a_fold
// CHECK: acc.kernel [{{.*}} : tensor<f32>)
// CHECK-NOT: {{acc.read %arg1|arith.mulf}}
// CHECK: return
func.func @unused_field_of_a_fold(%xs: !vector, %ys: !vector) -> !scalar {
  %both:2 = acc.fold %xs, %ys : !vector, !vector -> !scalar, !scalar
    (%a: f32, %b: f32, %c: f32, %d: f32) {
      %sum = arith.addf %a, %c : f32
      %product = arith.mulf %b, %d : f32
      acc.yield %sum, %product : f32, f32
    }
  return %both#0 : !scalar
}

// CHECK-LABEL: func @unused_field_of_a_scan
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK-NOT: {{acc.read %arg1|arith.mulf}}
// CHECK: return
func.func @unused_field_of_a_scan(%xs: !vector, %ys: !vector) -> !vector {
  %both:2 = acc.scan left %xs, %ys : !vector, !vector -> !vector, !vector
    (%a: f32, %b: f32, %c: f32, %d: f32) {
      %sum = arith.addf %a, %c : f32
      %product = arith.mulf %b, %d : f32
      acc.yield %sum, %product : f32, f32
    }
  return %both#0 : !vector
}

// CHECK-LABEL: func @equal_maps
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: math.exp
// CHECK-NOT: math.exp
// CHECK: return
func.func @equal_maps(%xs: !vector) -> !vector {
  %first = acc.map %xs : !vector -> !vector (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  %second = acc.map %xs : !vector -> !vector (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  %ys = acc.map %first, %second : !vector, !vector -> !vector (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  return %ys : !vector
}

// CHECK-LABEL: func @equal_folds
// CHECK: acc.kernel [{{.*}} : tensor<f32>)
// CHECK: arith.addf
// CHECK-NOT: arith.addf
// CHECK: return
func.func @equal_folds(%xs: !vector) -> !scalar {
  %zero = arith.constant 0.0 : f32
  %first = acc.fold %xs init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %second = acc.fold %xs init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %product = acc.map %first, %second : !scalar, !scalar -> !scalar (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  return %product : !scalar
}

// CHECK-LABEL: func @equal_scans
// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
// CHECK: acc.kernel.scan
// CHECK-NOT: acc.kernel.scan
// CHECK: return
func.func @equal_scans(%xs: !vector) -> !vector {
  %first = acc.scan left %xs : !vector -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %second = acc.scan left %xs : !vector -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %ys = acc.map %first, %second : !vector, !vector -> !vector (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  return %ys : !vector
}

func.func private @exponentials(%xs: !vector) -> !vector {
  %ys = acc.map %xs : !vector -> !vector (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  return %ys : !vector
}

// CHECK-LABEL: func @call
// CHECK: acc.kernel [{{.*}} : tensor<f32>)
// CHECK: math.exp
func.func @call(%xs: !vector) -> !scalar {
  %zero = arith.constant 0.0 : f32
  %ys = func.call @exponentials(%xs) : (!vector) -> !vector
  %sum = acc.fold %ys init(%zero) : !vector -> !scalar (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %sum : !scalar
}
