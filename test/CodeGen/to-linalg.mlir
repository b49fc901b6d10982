// RUN: acc-opt %s --acc-to-linalg --split-input-file --verify-diagnostics --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=acc. --implicit-check-not=tensor.extract

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK-LABEL: func.func @map
// CHECK: cf.assert
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel"]} ins(%arg0, %arg1 :
// CHECK: arith.subf
func.func @map(%xs: !vector, %ys: !vector) -> !vector {
  %r = acc.map %xs, %ys : !vector, !vector -> !vector (%x: f32, %y: f32) {
    %difference = arith.subf %x, %y : f32
    acc.yield %difference : f32
  }
  return %r : !vector
}

// CHECK-LABEL: func.func @transpose
// CHECK: linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d0, d1)>]
// CHECK-SAME: ins(%arg0 :
func.func @transpose(%xs: !matrix) -> !matrix {
  %r = acc.transpose %xs [1, 0] : !matrix -> !matrix
  return %r : !matrix
}

// CHECK-LABEL: func.func @fold
// CHECK: %[[INIT:.*]] = linalg.fill ins(%arg1 :
// CHECK: linalg.generic {{.*}} ["parallel", "reduction"]} ins(%arg0 : {{.*}}) outs(%[[INIT]] :
// CHECK: arith.addf
func.func @fold(%xs: !matrix, %zero: f32) -> !vector {
  %r = acc.fold %xs init(%zero) : !matrix -> !vector (%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    acc.yield %sum : f32
  }
  return %r : !vector
}

// CHECK-LABEL: func.func @contract
// CHECK: linalg.generic
// CHECK-SAME: (d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>
// CHECK-SAME: ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 :
// CHECK: arith.mulf
// CHECK-NEXT: arith.addf
func.func @contract(%a: !matrix, %b: !matrix, %zero: f32) -> !matrix {
  %r = acc.contract %a [0, 2], %b [2, 1] init(%zero : f32) : !matrix, !matrix -> !matrix
    (%x: f32, %y: f32) {
      %product = arith.mulf %x, %y : f32
      acc.yield %product : f32
    } combine (%left: f32, %right: f32) {
      %sum = arith.addf %left, %right : f32
      acc.yield %sum : f32
    }
  return %r : !matrix
}

// -----

func.func @trace(%xs: tensor<?xf32>) {
  // expected-error @below {{upstream has no op for 'acc.trace'}}
  acc.trace "xs" %xs : tensor<?xf32>
  return
}
