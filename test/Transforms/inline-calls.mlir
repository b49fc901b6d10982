// RUN: acc-opt %s --acc-inline-calls --split-input-file --verify-diagnostics | FileCheck %s

// Nothing is folded: the division by zero must reach the guards.
// CHECK-LABEL: func @two_levels
// CHECK: %[[ZERO:.*]] = arith.constant 0
// CHECK-NEXT: %[[Q:.*]] = arith.divsi %[[ZERO]], %[[ZERO]]
// CHECK-NEXT: return %[[Q]]
// CHECK-NOT: func private
func.func @two_levels() -> i32 {
  %zero = arith.constant 0 : i32
  %q = call @outer(%zero) : (i32) -> i32
  return %q : i32
}
func.func private @outer(%x: i32) -> i32 {
  %q = call @inner(%x) : (i32) -> i32
  return %q : i32
}
func.func private @inner(%x: i32) -> i32 {
  %q = arith.divsi %x, %x : i32
  return %q : i32
}

// -----

// CHECK-LABEL: func @declaration_stays
// CHECK: call @cbrtf
// CHECK: func private @cbrtf
func.func @declaration_stays(%x: f32) -> f32 {
  %y = call @cbrtf(%x) : (f32) -> f32
  return %y : f32
}
func.func private @cbrtf(f32) -> f32

// -----

// CHECK-LABEL: func @foreign
// CHECK: %[[HAS:.*]] = acc.has_routine "copy"
// CHECK: scf.if %[[HAS]]
// CHECK-NEXT: acc.call_routine "copy"(%arg0)
// CHECK: else
// CHECK-NEXT: acc.compute %arg0
func.func @foreign(%a: tensor<?xf32>) -> tensor<?xf32> {
  %b = acc.foreign "copy" fallback(@copy) %a : tensor<?xf32> -> tensor<?xf32>
  return %b : tensor<?xf32>
}
func.func private @copy(%a: tensor<?xf32>) -> tensor<?xf32> {
  %b = acc.compute %a : tensor<?xf32>
  return %b : tensor<?xf32>
}

// -----

func.func @recursion() {
  // expected-error @below {{recursion is not supported, and this calls 'recursion' from within itself}}
  call @recursion() : () -> ()
  return
}

// -----

// expected-error @below {{a function must have a single block}}
func.func @branches() {
  cf.br ^end
^end:
  return
}

// -----

func.func @collective_in_boundary(%a: tensor<?xf32>, %c: f32) {
  %b = acc.stencil %a boundary(function(@edge, %a)) : tensor<?xf32> -> tensor<?xf32>
    (%w: !acc.window<f32>) { acc.yield %c : f32 }
  return
}
func.func private @edge(%i: index, %a: tensor<?xf32>) -> f32 {
  // expected-error @below {{a boundary function cannot work on whole arrays}}
  %b = acc.compute %a : tensor<?xf32>
  %x = acc.index %b[0] : tensor<?xf32>
  return %x : f32
}
