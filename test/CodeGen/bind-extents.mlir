// RUN: acc-opt %s --acc-plan | FileCheck %s
// RUN: not acc-run %s --entry=row_sums --target=cpu --input=random:4x3 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OTHER

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// The variant is the one that the general function would take, and no other.
// CHECK-LABEL: func.func @row_sums
// CHECK-DAG: %[[ROWS:.*]] = acc.known 1000
// CHECK-DAG: %[[LENGTH:.*]] = acc.known 3
// CHECK: acc.kernel [%[[ROWS]]]
// CHECK-NEXT: acc.variant "staged-rows" {{{.*}}} as
// CHECK-NEXT: acc.kernel.fold [%[[LENGTH]]]
// OTHER: error: {{.*}}1000
func.func @row_sums(%xs: !matrix {acc.extents = array<i64: 1000, 3>}) -> !vector {
  %ys = acc.fold %xs : !matrix -> !vector (%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    acc.yield %sum : f32
  }
  return %ys : !vector
}

// Those that depend on a free axis stay.
// CHECK-LABEL: func.func @any_number_of_rows
// CHECK: acc.kernel
// CHECK-NEXT: acc.variant "team-per-row" {aligned, {{.*}} team = "block", {{.*}}} if
// CHECK: acc.variant "split-fold" {{{.*}}} as
func.func @any_number_of_rows(%xs: !matrix {acc.extents = array<i64: -1, 8192>}) -> !vector {
  %ys = acc.fold %xs : !matrix -> !vector (%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    acc.yield %sum : f32
  }
  return %ys : !vector
}

// A loop that changes an extent leaves it unknown.
// CHECK-LABEL: func.func @growing
// CHECK: scf.for {{.*}} iter_args(%[[CARRIED:.*]] = %arg0)
// CHECK: tensor.dim %[[CARRIED]]
func.func @growing(%xs: !vector {acc.extents = array<i64: 5>}, %turns: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %turn = %c0 to %turns step %c1 iter_args(%ys = %xs) -> !vector {
    %twice = tensor.concat dim(0) %ys, %ys : (!vector, !vector) -> !vector
    scf.yield %twice : !vector
  }
  return %last : !vector
}
