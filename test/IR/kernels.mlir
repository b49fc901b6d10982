// RUN: acc-opt %s | acc-opt | FileCheck %s
// RUN: acc-opt %s --mlir-print-op-generic | acc-opt | FileCheck %s
// RUN: acc-opt %s --emit-bytecode | acc-opt | FileCheck %s

// CHECK-LABEL: func @delay
// CHECK: acc.delay [%arg1, %arg1] -> tensor<?x?xf32> (%[[I:.*]]: index, %[[J:.*]]: index) {
// CHECK-NEXT: %[[OFFSET:.*]] = acc.linearize [%[[I]], %[[J]]] by [%arg1, %arg1]
// CHECK-NEXT: acc.delinearize %[[OFFSET]] by [%arg1, %arg1] : index, index
// CHECK-NEXT: acc.read %arg0[%[[OFFSET]]] {once} : tensor<?xf32>
func.func @delay(%a: tensor<?xf32>, %n: index) {
  %square = acc.delay [%n, %n] -> tensor<?x?xf32> (%i: index, %j: index) {
    %offset = acc.linearize [%i, %j] by [%n, %n]
    %index:2 = acc.delinearize %offset by [%n, %n] : index, index
    %x = acc.read %a[%offset] {once} : tensor<?xf32>
    acc.yield %x : f32
  }
  return
}

// CHECK-LABEL: func @stages
// CHECK: acc.kernel [%arg1] into(%arg0 : tensor<?xf32>) (%[[ROW:.*]]: index, %[[OUT:.*]]: !acc.out<f32>) {
// CHECK: %[[TOTAL:.*]] = acc.kernel.fold [%arg1] init(%arg2 : f32) {commutative} -> f32 read (
// CHECK: } combine (
// CHECK: acc.kernel.scan [%arg1] init(%[[TOTAL]] : f32) -> f32 read (
// CHECK: } combine (
// CHECK: } write (%[[I:.*]]: index, %{{.*}}: f32, %[[AFTER:.*]]: f32, %{{.*}}: i1) {
// CHECK-NEXT: acc.write %[[AFTER]], %[[OUT]][%[[I]]] : f32
// CHECK: acc.kernel.map [%arg1] (%{{.*}}: index) {
// CHECK-NEXT: acc.update %arg2 into %[[OUT]][%[[ROW]]] if %arg3 : f32 into !acc.out<f32> combine (
func.func @stages(%a: tensor<?xf32>, %n: index, %z: f32, %flag: i1) {
  %b = acc.kernel [%n] into(%a : tensor<?xf32>) (%row: index, %out: !acc.out<f32>) {
    %total = acc.kernel.fold [%n] init(%z : f32) {commutative} -> f32
      read (%i: index) { acc.yield %z : f32 }
      combine (%l: f32, %r: f32) { acc.yield %l : f32 }
    %last = acc.kernel.scan [%n] init(%total : f32) -> f32
      read (%i: index) { acc.yield %z, %flag : f32, i1 }
      combine (%l: f32, %r: f32) { acc.yield %l : f32 }
      write (%i: index, %before: f32, %after: f32, %passed: i1) {
        acc.write %after, %out[%i] : f32
        acc.yield
      }
    acc.kernel.map [%n] (%i: index) {
      acc.update %z into %out[%row] if %flag : f32 into !acc.out<f32>
        combine (%new: f32, %old: f32) { acc.yield %new : f32 }
      acc.yield
    }
    acc.yield
  }
  return
}

// CHECK-LABEL: func @turns
// CHECK: acc.kernel.loop [%arg1] (%{{.*}}: index) {
// CHECK: acc.kernel.scan [%arg1] -> index read (%[[I:.*]]: index) {
// CHECK-NEXT: %[[J:.*]] = acc.neighbour mirror %[[I]] by -2 in %arg1
// CHECK-NEXT: acc.reload %{{.*}}[%[[J]]] : f32
// CHECK: } reduce (%{{.*}}: index, %{{.*}}: index) {
func.func @turns(%a: tensor<?xf32>, %n: index) {
  %b = acc.kernel [] into(%a : tensor<?xf32>) (%out: !acc.out<f32>) {
    acc.kernel.loop [%n] (%turn: index) {
      %last = acc.kernel.scan [%n] -> index
        read (%i: index) {
          %j = acc.neighbour mirror %i by -2 in %n
          %x = acc.reload %out[%j] : f32
          acc.yield %x : f32
        }
        combine (%l: f32, %r: f32) { acc.yield %l : f32 }
        write (%i: index, %before: f32, %after: f32) { acc.yield %i : index }
        reduce (%l: index, %r: index) { acc.yield %r : index }
      acc.yield
    }
    acc.yield
  }
  return
}

// CHECK-LABEL: func @shifts
// CHECK: acc.shift wrap %{{.*}} by -2 along 0 : f32
func.func @shifts(%a: tensor<?xf32>, %n: index) {
  %b = acc.kernel [%n] into(%a : tensor<?xf32>) (%i: index, %out: !acc.out<f32>) {
    %x = acc.read %a[%i] : tensor<?xf32>
    %y = acc.shift wrap %x by -2 along 0 : f32
    acc.write %y, %out[%i] : f32
    acc.yield
  }
  return
}

// CHECK-LABEL: func @segments
// CHECK: acc.kernel.segments %arg2 in [%arg1] read (%{{.*}}: index) {
// CHECK: } write (%{{.*}}: index, %{{.*}}: i1, %{{.*}}: index) {
// CHECK: } boundary (%{{.*}}: index) {
func.func @segments(%a: tensor<?xindex>, %n: index, %k: index) {
  %b = acc.kernel [] into(%a : tensor<?xindex>) (%out: !acc.out<index>) {
    acc.kernel.segments %k in [%n]
      read (%i: index) { acc.yield %i : index }
      combine (%l: index, %r: index) { acc.yield %r : index }
      write (%segment: index, %exists: i1, %total: index) {
        acc.write %total, %out[%segment] : index
        acc.yield
      }
      boundary (%number: index) { acc.yield %number : index }
    acc.yield
  }
  return
}

// CHECK-LABEL: func @checks
// CHECK: acc.assert %arg0 else size "{0} is not {1}"(%arg1, %arg1)
// CHECK: acc.guard %arg0 else division "by zero" -> index {
func.func @checks(%holds: i1, %n: index) {
  acc.assert %holds else size "{0} is not {1}"(%n, %n)
  %m = acc.guard %holds else division "by zero" -> index { acc.yield %n : index }
  return
}

// CHECK-LABEL: func @buffers
// CHECK: acc.retain %arg0 : tensor<?xf32>
// CHECK: %[[NEW:.*]] = acc.alloc [%arg1] reuse(%arg0 : tensor<?xf32>) {reason = "why", returned = 0 : i32} : tensor<?xi32>
// CHECK: acc.truncate %[[NEW]] to %arg1 : tensor<?xi32> -> tensor<?xi32>
// CHECK: acc.has_routine "sort"
// CHECK: acc.call_routine "sort"(%arg0, %arg1) : (tensor<?xf32>, index) -> tensor<?xf32>
// CHECK: acc.release %arg0 : tensor<?xf32>
func.func @buffers(%a: tensor<?xf32>, %n: index) {
  acc.retain %a : tensor<?xf32>
  %new = acc.alloc [%n] reuse(%a : tensor<?xf32>) {reason = "why", returned = 0 : i32} : tensor<?xi32>
  %short = acc.truncate %new to %n : tensor<?xi32> -> tensor<?xi32>
  %has = acc.has_routine "sort"
  %sorted = acc.call_routine "sort"(%a, %n) : (tensor<?xf32>, index) -> tensor<?xf32>
  acc.release %a : tensor<?xf32>
  return
}
