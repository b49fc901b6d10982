// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A step of radix sort: keys whose bit is clear go first, in order. One kernel fills the
// destination, and one scans and scatters.

!ints = tensor<?xi32>

// CHECK: acc.kernel [{{.*}} : tensor<?xi32>)
// CHECK: acc.kernel [{{.*}} : tensor<?xi32>)
// CHECK: acc.kernel.scan
// CHECK: acc.update
func.func @main(%keys: !ints, %bit: i32) -> !ints {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %n = tensor.dim %keys, %c0 : !ints
  %clear = acc.map %keys : !ints -> !ints (%key: i32) {
    %shifted = arith.shrui %key, %bit : i32
    %set = arith.andi %shifted, %one : i32
    %flag = arith.xori %set, %one : i32
    acc.yield %flag : i32
  }
  %count = acc.fold %clear init(%zero) : !ints -> tensor<i32> (%l: i32, %r: i32) {
    %s = arith.addi %l, %r : i32
    acc.yield %s : i32
  }
  %before, %total = acc.scan left exclusive %clear init(%zero) : !ints -> !ints, tensor<i32>
    (%l: i32, %r: i32) {
      %s = arith.addi %l, %r : i32
      acc.yield %s : i32
    }
  %places = acc.generate [%n] -> !ints (%i: index) {
    %flag = acc.index %clear[%i] : !ints
    %low = acc.index %before[%i] : !ints
    %middle = acc.index %count[] : tensor<i32>
    %own = arith.index_cast %i : index to i32
    %rank = arith.subi %own, %low : i32
    %high = arith.addi %middle, %rank : i32
    %is_low = arith.cmpi eq, %flag, %one : i32
    %place = arith.select %is_low, %low, %high : i32
    acc.yield %place : i32
  }
  %zeros = acc.generate [%n] -> !ints (%i: index) {
    acc.yield %zero : i32
  }
  %split = acc.permute %keys into(%zeros : !ints) {unique} : !ints -> !ints
    target (%i: index) {
      %place = acc.index %places[%i] : !ints
      %j = arith.index_cast %place : i32 to index
      acc.yield %true, %j : i1, index
    }
  return %split : !ints
}
