// RUN: acc-opt %s --allow-unregistered-dialect --acc-fuse | FileCheck %s

// What has nothing to do with acc is neither guarded, folded, inlined nor erased.
// CHECK-LABEL: func private @the_hosts_own
// CHECK-NEXT: arith.constant 0
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: arith.addi %{{.*}} overflow<nsw>
// CHECK-NEXT: call @the_hosts_own
// CHECK-NEXT: cf.br
func.func private @the_hosts_own(%x: i128) {
  %zero = arith.constant 0 : i128
  %q = arith.divsi %x, %zero : i128
  %same = arith.addi %q, %zero overflow<nsw> : i128
  call @the_hosts_own(%same) : (i128) -> ()
  cf.br ^end
^end:
  return
}

// CHECK-LABEL: func private @unused
// CHECK-NEXT: arith.divsi
func.func private @unused(%x: i32) -> i32 {
  %q = arith.divsi %x, %x : i32
  return %q : i32
}

// CHECK: memref.global "private" @table
memref.global "private" @table : memref<4xf32>

// CHECK-LABEL: func @fuses_past_the_host
// CHECK-NEXT: %[[A:.*]] = "host.load"
// CHECK-NEXT: arith.divsi %arg1, %arg1
// CHECK-NEXT: "host.log"
// CHECK: %[[SUM:.*]] = acc.kernel []
// CHECK: acc.read %[[A]]
// CHECK-NEXT: math.exp
// CHECK-NOT: acc.kernel [
// CHECK: "host.store"(%[[SUM]])
func.func @fuses_past_the_host(%zero: f32, %n: i32) {
  %a = "host.load"() : () -> tensor<?xf32>
  %b = acc.map %a : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    %e = func.call @scalar_function(%x) : (f32) -> f32
    acc.yield %e : f32
  }
  %q = arith.divsi %n, %n : i32
  "host.log"(%q) : (i32) -> ()
  %sum = acc.fold %b init(%zero) : tensor<?xf32> -> tensor<f32> (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  "host.store"(%sum) : (tensor<f32>) -> ()
  return
}

func.func private @scalar_function(%x: f32) -> f32 {
  %e = math.exp %x : f32
  return %e : f32
}

// CHECK-LABEL: func private @the_host_needs_an_array
// CHECK: "host.repeat"
// CHECK: %[[FIRST:.*]] = acc.kernel
// CHECK: %[[CHANGED:.*]] = "host.change"(%[[FIRST]])
// CHECK: acc.kernel
// CHECK: acc.read %[[CHANGED]]
func.func private @the_host_needs_an_array(%a: tensor<?xf32>, %n: index) {
  "host.repeat"() ({
    %rows = acc.replicate %a [%n, all] : tensor<?xf32> -> tensor<?x?xf32>
    %changed = "host.change"(%rows) : (tensor<?x?xf32>) -> tensor<?x?xf32>
    %row = acc.slice %changed [all, 0] : tensor<?x?xf32> -> tensor<?xf32>
    "host.yield"(%row) : (tensor<?xf32>) -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: func @effects_keep_their_order
// CHECK-NEXT: acc.trace "first"
// CHECK-NEXT: "host.log"
// CHECK-NEXT: acc.trace "last"
func.func @effects_keep_their_order(%a: tensor<?xf32>) {
  acc.trace "first" %a : tensor<?xf32>
  "host.log"() : () -> ()
  acc.trace "last" %a : tensor<?xf32>
  return
}

// CHECK-LABEL: func @extents_prove_checks
// CHECK-NOT: acc.guard
// CHECK: return
func.func @extents_prove_checks() -> tensor<?xf32> {
  %a = "host.load"() : () -> tensor<?xf32>
  %axis = arith.constant 0 : index
  %n = tensor.dim %a, %axis : tensor<?xf32>
  %b = acc.backpermute %a [%n] : tensor<?xf32> -> tensor<?xf32> (%i: index) { acc.yield %i : index }
  return %b : tensor<?xf32>
}

// CHECK-NOT: module
