// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// A sparse matrix in CSR form times a vector.

!vector = tensor<?xf32>
!ints = tensor<?xi32>

// CHECK: acc.kernel [{{.*}} : tensor<?xf32>)
func.func @main(%offsets: !ints, %columns: !ints, %values: !vector, %xs: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %count = tensor.dim %columns, %c0 : !ints
  %gathered = acc.backpermute %xs [%count] : !vector -> !vector (%i: index) {
    %column = acc.index %columns[%i] : !ints
    %j = arith.index_cast %column : i32 to index
    acc.yield %j : index
  }
  %products = acc.map %values, %gathered : !vector, !vector -> !vector (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %ys = acc.fold_seg %products init(%zero) offsets(%offsets : !ints) : !vector -> !vector
    (%l: f32, %r: f32) {
      %s = arith.addf %l, %r : f32
      acc.yield %s : f32
    }
  return %ys : !vector
}
