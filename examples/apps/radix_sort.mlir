// Sorts unsigned integers by splitting on each bit in turn, from the lowest.
//
//   acc-run radix_sort.mlir --input=[170,45,75,90,2,802,24,66]

func.func @main(%keys: tensor<?xi32> {acc.unsigned}) -> (tensor<?xi32> {acc.unsigned}) {
  %lowest = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %step = arith.constant 1 : i32
  %sorted = scf.for %bit = %lowest to %width step %step
      iter_args(%so_far = %keys) -> tensor<?xi32> : i32 {
    %next = func.call @split(%so_far, %bit) : (tensor<?xi32>, i32) -> tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  return %sorted : tensor<?xi32>
}

// Puts the keys that have this bit after those that lack it. Both kinds keep their order.
func.func private @split(%keys: tensor<?xi32>, %bit: i32) -> tensor<?xi32> {
  %zero = arith.constant 0 : index
  %n = tensor.dim %keys, %zero : tensor<?xi32>

  %ones = acc.map %keys : tensor<?xi32> -> tensor<?xindex> (%key: i32) {
    %shifted = arith.shrui %key, %bit : i32
    %is_set = arith.trunci %shifted : i32 to i1
    %one = arith.index_castui %is_set : i1 to index
    acc.yield %one : index
  }

  // The scan gives this total too, but a permute that waited for it could not join its kernel.
  %all_ones = acc.fold %ones init(%zero) : tensor<?xindex> -> tensor<index>
    (%a: index, %b: index) {
      %sum = arith.addi %a, %b : index
      acc.yield %sum : index
    }
  %ones_before, %total = acc.scan left exclusive %ones init(%zero)
    : tensor<?xindex> -> tensor<?xindex>, tensor<index>
    (%a: index, %b: index) {
      %sum = arith.addi %a, %b : index
      acc.yield %sum : index
    }

  %blank = acc.generate [%n] -> tensor<?xi32> (%i: index) {
    %nothing = arith.constant 0 : i32
    acc.yield %nothing : i32
  }
  %split = acc.permute %keys into(%blank : tensor<?xi32>) {unique} : tensor<?xi32> -> tensor<?xi32>
    target (%i: index) {
      %one = acc.index %ones[%i] : tensor<?xindex>
      %before = acc.index %ones_before[%i] : tensor<?xindex>
      %count = acc.index %all_ones[] : tensor<index>
      %among_zeros = arith.subi %i, %before : index
      %all_zeros = arith.subi %n, %count : index
      %among_ones = arith.addi %all_zeros, %before : index
      %is_zero = arith.cmpi eq, %one, %zero : index
      %place = arith.select %is_zero, %among_zeros, %among_ones : index
      %keep = arith.constant true
      acc.yield %keep, %place : i1, index
    }
  return %split : tensor<?xi32>
}
