// RUN: acc-opt %s --resolve-ranked-shaped-type-result-dims --cse | FileCheck %s --implicit-check-not=acc.assert

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK-LABEL: func @generate(
// CHECK: return %arg2, %c3 :
func.func @generate(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index, index) {
  %r = acc.generate [%n, 3] -> !matrix (%i: index, %j: index) { acc.yield %zero : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !matrix
  %c1 = arith.constant 1 : index
  %d1 = tensor.dim %r, %c1 : !matrix
  return %d0, %d1 : index, index
}

// CHECK-LABEL: func @map(
// CHECK-DAG: %[[ROWS:.*]] = tensor.dim %arg0, %c0
// CHECK-DAG: %[[COLUMNS:.*]] = tensor.dim %arg0, %c1
// CHECK: return %[[ROWS]], %[[COLUMNS]] :
func.func @map(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index, index) {
  %r = acc.map %m, %m : !matrix, !matrix -> !matrix (%x: f32, %y: f32) { acc.yield %x : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !matrix
  %c1 = arith.constant 1 : index
  %d1 = tensor.dim %r, %c1 : !matrix
  return %d0, %d1 : index, index
}

// CHECK-LABEL: func @zip_with(
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg1, %c0
// CHECK-DAG: %[[LEAST:.*]] = arith.minsi %[[LENGTH]], %arg2
// CHECK: return %[[LEAST]] :
func.func @zip_with(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %w = acc.reshape %m [%n] : !matrix -> !vector
  %r = acc.zip_with %v, %w : !vector, !vector -> !vector (%x: f32, %y: f32) { acc.yield %x : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @backpermute(
// CHECK: return %arg2 :
func.func @backpermute(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %r = acc.backpermute %v [%n] : !vector -> !vector (%i: index) { acc.yield %i : index }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @replicate(
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg1, %c0
// CHECK: return %[[LENGTH]], %arg2 :
func.func @replicate(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index, index) {
  %r = acc.replicate %v [all, %n] : !vector -> !matrix
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !matrix
  %c1 = arith.constant 1 : index
  %d1 = tensor.dim %r, %c1 : !matrix
  return %d0, %d1 : index, index
}

// CHECK-LABEL: func @slice(
// CHECK-DAG: %[[COLUMNS:.*]] = tensor.dim %arg0, %c1
// CHECK: return %[[COLUMNS]] :
func.func @slice(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %r = acc.slice %m [%n, all] : !matrix -> !vector
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @stencil(
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg1, %c0
// CHECK: return %[[LENGTH]] :
func.func @stencil(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %s = acc.stencil %v boundary(clamp) : !vector -> !vector (%w: !acc.window<f32>) { acc.yield %zero : f32 }
  %r = acc.compute %s : !vector
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @fold(
// CHECK-DAG: %[[COLUMNS:.*]] = tensor.dim %arg0, %c1
// CHECK: return %[[COLUMNS]] :
func.func @fold(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %r = acc.fold %m {axis = 0} : !matrix -> !vector (%x: f32, %y: f32) { acc.yield %x : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @scan(
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg1, %c0
// CHECK-DAG: %[[LONGER:.*]] = arith.addi %[[LENGTH]], %c1
// CHECK: return %[[LONGER]] :
func.func @scan(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %r = acc.scan left %v init(%zero) : !vector -> !vector (%x: f32, %y: f32) { acc.yield %x : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @totals(
// CHECK-DAG: %[[ROWS:.*]] = tensor.dim %arg0, %c0
// CHECK: return %[[ROWS]] :
func.func @totals(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %s, %r = acc.scan left exclusive %m init(%zero) : !matrix -> !matrix, !vector (%x: f32, %y: f32) { acc.yield %x : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @fold_seg(
// CHECK-DAG: %[[ROWS:.*]] = tensor.dim %arg0, %c0
// CHECK-DAG: %[[COUNT:.*]] = arith.subi %arg2, %c1
// CHECK: return %[[ROWS]], %[[COUNT]] :
func.func @fold_seg(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index, index) {
  %s = acc.generate [%n] -> tensor<?xindex> (%i: index) { acc.yield %i : index }
  %r = acc.fold_seg %m offsets(%s : tensor<?xindex>) : !matrix -> !matrix (%x: f32, %y: f32) { acc.yield %x : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !matrix
  %c1 = arith.constant 1 : index
  %d1 = tensor.dim %r, %c1 : !matrix
  return %d0, %d1 : index, index
}

// CHECK-LABEL: func @scan_seg(
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg1, %c0
// CHECK: return %[[LENGTH]] :
func.func @scan_seg(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %s = arith.constant dense<1> : tensor<4xi8>
  %r = acc.scan_seg left %v lengths(%s : tensor<4xi8>) : !vector -> !vector (%x: f32, %y: f32) { acc.yield %x : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @permute(
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg1, %c0
// CHECK: return %[[LENGTH]] :
func.func @permute(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %r = acc.permute %m into(%v : !vector) : !matrix -> !vector target (%i: index, %j: index) {
    %keep = arith.constant true
    acc.yield %keep, %i : i1, index
  }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// CHECK-LABEL: func @transpose(
// CHECK-DAG: %[[ROWS:.*]] = tensor.dim %arg0, %c0
// CHECK-DAG: %[[COLUMNS:.*]] = tensor.dim %arg0, %c1
// CHECK: return %[[COLUMNS]], %[[ROWS]] :
func.func @transpose(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index, index) {
  %r = acc.transpose %m [1, 0] : !matrix -> !matrix
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !matrix
  %c1 = arith.constant 1 : index
  %d1 = tensor.dim %r, %c1 : !matrix
  return %d0, %d1 : index, index
}

// CHECK-LABEL: func @broadcast(
// CHECK: return %c4, %arg2 :
func.func @broadcast(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index, index) {
  %r = acc.broadcast %v [4, %n] : !vector -> !matrix
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !matrix
  %c1 = arith.constant 1 : index
  %d1 = tensor.dim %r, %c1 : !matrix
  return %d0, %d1 : index, index
}

// CHECK-LABEL: func @contract(
// CHECK-DAG: %[[COLUMNS:.*]] = tensor.dim %arg0, %c1
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg1, %c0
// CHECK: return %[[LENGTH]], %[[COLUMNS]] :
func.func @contract(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index, index) {
  %r = acc.contract %m [2, 1], %v [0] : !matrix, !vector -> !matrix
    (%x: f32, %y: f32) { acc.yield %x : f32 } combine (%x: f32, %y: f32) { acc.yield %x : f32 }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !matrix
  %c1 = arith.constant 1 : index
  %d1 = tensor.dim %r, %c1 : !matrix
  return %d0, %d1 : index, index
}

// CHECK-LABEL: func @sort(
// CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg1, %c0
// CHECK: return %[[LENGTH]] :
func.func @sort(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %r = acc.sort %v by [ascending] : !vector -> !vector
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}

// Its extent depends on the data.
// CHECK-LABEL: func @filter(
// CHECK-DAG: %[[KEPT:.*]] = acc.filter
// CHECK-DAG: %[[COUNT:.*]] = tensor.dim %[[KEPT]]
// CHECK: return %[[COUNT]] :
func.func @filter(%m: !matrix, %v: !vector, %n: index, %zero: f32) -> (index) {
  %r = acc.filter %v : !vector -> !vector (%x: f32) {
    %keep = arith.cmpf ogt, %x, %zero : f32
    acc.yield %keep : i1
  }
  %c0 = arith.constant 0 : index
  %d0 = tensor.dim %r, %c0 : !vector
  return %d0 : index
}
