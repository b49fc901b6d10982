// RUN: acc-opt %s --emit-bytecode -o %t.now
// RUN: acc-opt %t.now | FileCheck %s

// Section 7 holds a dialect's version. As varints, 3 is 1 and 5 is 2.
// RUN: %{python} -c "import sys; sys.stdout.buffer.write( \
// RUN:   sys.stdin.buffer.read().replace(bytes([7, 3, 3]), bytes([7, 3, 5]), 1))" < %t.now > %t.later
// RUN: not acc-opt %t.later 2>&1 | FileCheck %s --check-prefix=LATER

// CHECK: acc.signum
// LATER: has version 2 of the acc dialect, but this build reads up to version 1
func.func @main(%x: f32) -> f32 {
  %sign = acc.signum %x : f32
  return %sign : f32
}
