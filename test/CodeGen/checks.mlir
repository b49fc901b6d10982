// RUN: acc-opt %s --acc-to-gpu | FileCheck %s --check-prefix=CHECKED
// RUN: acc-opt %s --acc-to-gpu=checked=false | FileCheck %s --check-prefix=UNCHECKED
// RUN: acc-run %s --emit=ptx | FileCheck %s --check-prefix=PTX --implicit-check-not=trap

// UNCHECKED: func.func @main
// UNCHECKED-NOT: call @acc_rt_failure_record

// A thread that fails claims the record, and goes on. Integer sums are native atomics.
// PTX-DAG: atom.{{.*}}{{cas|exch}}
// PTX-DAG: {{atom|red}}.{{.*}}add.{{[us]}}32
func.func @main(%counts: tensor<?xi32>, %keys: tensor<?xindex>, %bins: tensor<?xi32>) -> tensor<?xi32> {
  %keep = arith.constant true
  // CHECKED: checks.mlir:[[@LINE+2]]:{{[0-9]+}}", "bounds", "index {0} is out of bounds
  // CHECKED: call @acc_rt_failure_record
  %sums = acc.permute %counts into(%bins : tensor<?xi32>) : tensor<?xi32> -> tensor<?xi32>
    target (%i: index) {
      %key = acc.index %keys[%i] : tensor<?xindex>
      acc.yield %keep, %key : i1, index
    } combine (%new: i32, %old: i32) {
      %s = arith.addi %new, %old : i32
      acc.yield %s : i32
    }
  return %sums : tensor<?xi32>
}
