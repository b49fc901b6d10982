// RUN: not acc-opt %s --split-input-file 2>&1 | FileCheck %s --implicit-check-not="the form is"

func.func @outer(%xs: tensor<?xf32>) {
  // CHECK: :[[@LINE+2]]:{{.*}} error: expected ':'
  // CHECK-NEXT: the form is: acc.map %arrays : types -> types (%x: type, ...) { ... }
  %r = acc.map %xs tensor<?xf32>
}

// -----

// Only the innermost op gives its form.
func.func @inner(%xs: tensor<?xf32>) {
  %r = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    // CHECK: :[[@LINE+2]]:{{.*}} error: expected '['
    // CHECK-NEXT: the form is: acc.index %array[indices] : type
    %y = acc.index %xs : tensor<?xf32>
  }
}

// -----

func.func @upstream_op_in_a_region(%xs: tensor<?xf32>) {
  %r = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    // CHECK: :[[@LINE+1]]:{{.*}} error: expected ':'
    %y = arith.negf %x f32
  }
}

// -----

func.func @upstream_op_afterwards(%xs: tensor<f32>) {
  %x = acc.index %xs[] : tensor<f32>
  // CHECK: :[[@LINE+1]]:{{.*}} error: expected ':'
  %y = arith.negf %x f32
}

// -----

func.func @between_regions(%xs: tensor<?xf32>, %true: i1) {
  %r = acc.permute %xs into(%xs : tensor<?xf32>) : tensor<?xf32> -> tensor<?xf32>
    target (%i: index) {
      acc.yield %true, %i : i1, index
    // CHECK: :[[@LINE+2]]:{{.*}} error: expected '('
    // CHECK-NEXT: the form is: acc.permute %arrays into(
    } combine [
}
