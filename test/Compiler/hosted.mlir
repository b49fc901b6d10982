// A host's functions, which print what their islands give. test_embedding.py has the numbers.

func.func private @show(%xs: tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %xs, %c0 : tensor<?xi32>
  vector.print %n : index
  scf.for %i = %c0 to %n step %c1 {
    %x = tensor.extract %xs[%i] : tensor<?xi32>
    vector.print %x : i32
  }
  return
}

// 1 to n, made by the host.
func.func private @count(%n: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %buffer = memref.alloc(%n) : memref<?xi32>
  scf.for %i = %c0 to %n step %c1 {
    %next = arith.addi %i, %c1 : index
    %x = arith.index_cast %next : index to i32
    memref.store %x, %buffer[%i] : memref<?xi32>
  }
  %xs = bufferization.to_tensor %buffer restrict writable : memref<?xi32> to tensor<?xi32>
  return %xs : tensor<?xi32>
}

memref.global "private" constant @table : memref<3x4xi32> =
  dense<[[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]]>

func.func @strided() {
  %zero = arith.constant 0 : i32
  %table = memref.get_global @table : memref<3x4xi32>
  %part = memref.subview %table[1, 1] [2, 2] [1, 2]
    : memref<3x4xi32> to memref<2x2xi32, strided<[4, 2], offset: 5>>
  %turned = memref.transpose %part (i, j) -> (j, i)
    : memref<2x2xi32, strided<[4, 2], offset: 5>> to memref<2x2xi32, strided<[2, 4], offset: 5>>
  %xs = bufferization.to_tensor %turned restrict
    : memref<2x2xi32, strided<[2, 4], offset: 5>> to tensor<2x2xi32>
  %sums = acc.fold %xs init(%zero) : tensor<2x2xi32> -> tensor<?xi32> (%a: i32, %b: i32) {
    %sum = arith.addi %a, %b : i32
    acc.yield %sum : i32
  }
  call @show(%sums) : (tensor<?xi32>) -> ()
  return
}

func.func private @show_totals(%n: index) {
  %xs = call @count(%n) : (index) -> tensor<?xi32>
  %totals = acc.scan left %xs : tensor<?xi32> -> tensor<?xi32> (%a: i32, %b: i32) {
    %sum = arith.addi %a, %b : i32
    acc.yield %sum : i32
  }
  call @show(%totals) : (tensor<?xi32>) -> ()
  return
}

func.func @dynamic() {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  call @show_totals(%c4) : (index) -> ()
  call @show_totals(%c2) : (index) -> ()
  return
}

func.func @empty() {
  %c0 = arith.constant 0 : index
  call @show_totals(%c0) : (index) -> ()
  return
}

// The host changes a flag between two islands, and the second's extent depends on the flags.
func.func @flags() {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %true = arith.constant true
  %three = arith.constant 3 : i32
  %xs = call @count(%c5) : (index) -> tensor<?xi32>
  %large = acc.map %xs : tensor<?xi32> -> tensor<?xi1> (%x: i32) {
    %is = arith.cmpi sgt, %x, %three : i32
    acc.yield %is : i1
  }
  %copy = bufferization.alloc_tensor() copy(%large) : tensor<?xi1>
  %wanted = tensor.insert %true into %copy[%c0] : tensor<?xi1>
  %kept = acc.filter %xs : tensor<?xi32> -> tensor<?xi32> (%x: i32) {
    %number = arith.index_cast %x : i32 to index
    %c1 = arith.constant 1 : index
    %at = arith.subi %number, %c1 : index
    %flag = tensor.extract %wanted[%at] : tensor<?xi1>
    acc.yield %flag : i1
  }
  call @show(%kept) : (tensor<?xi32>) -> ()
  return
}

func.func private @show_scalars(%n: index, %flag: i1, %small: i8, %x: f64) {
  %c1 = arith.constant 1 : index
  %flags, %smalls, %xs = acc.generate [%n] -> tensor<?xi1>, tensor<?xi8>, tensor<?xf64> (%i: index) {
    %true = arith.constant true
    %not = arith.xori %flag, %true : i1
    %twice = arith.addi %small, %small : i8
    %square = arith.mulf %x, %x : f64
    acc.yield %not, %twice, %square : i1, i8, f64
  }
  %a = tensor.extract %flags[%c1] : tensor<?xi1>
  %b = tensor.extract %smalls[%c1] : tensor<?xi8>
  %c = tensor.extract %xs[%c1] : tensor<?xf64>
  vector.print %a : i1
  vector.print %b : i8
  vector.print %c : f64
  return
}

func.func @scalars() {
  %c2 = arith.constant 2 : index
  %true = arith.constant true
  %false = arith.constant false
  %small = arith.constant -7 : i8
  %x = arith.constant 1.5 : f64
  call @show_scalars(%c2, %true, %small, %x) : (index, i1, i8, f64) -> ()
  call @show_scalars(%c2, %false, %small, %x) : (index, i1, i8, f64) -> ()
  return
}

// Each turn's result is the next one's argument, and the first argument stays as it was.
func.func @loop() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %xs = call @count(%c3) : (index) -> tensor<?xi32>
  %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %xs) -> tensor<?xi32> {
    %new = acc.scan left %old : tensor<?xi32> -> tensor<?xi32> (%a: i32, %b: i32) {
      %sum = arith.addi %a, %b : i32
      acc.yield %sum : i32
    }
    vector.print %i : index
    scf.yield %new : tensor<?xi32>
  }
  call @show(%last) : (tensor<?xi32>) -> ()
  call @show(%xs) : (tensor<?xi32>) -> ()
  return
}

func.func @out_of_bounds() {
  %c3 = arith.constant 3 : index
  %xs = call @count(%c3) : (index) -> tensor<?xi32>
  vector.print %c3 : index
  %picked = acc.map %xs : tensor<?xi32> -> tensor<?xi32> (%x: i32) {
    %at = arith.index_cast %x : i32 to index
    %y = tensor.extract %xs[%at] : tensor<?xi32>
    acc.yield %y : i32
  }
  call @show(%picked) : (tensor<?xi32>) -> ()
  return
}
