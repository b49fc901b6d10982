// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// Gives each row a mean of 0 and a variance of 1, then scales and shifts each column.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?x?xf32>)
func.func @main(%xs: !matrix, %gains: !vector, %biases: !vector) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %rows = tensor.dim %xs, %c0 : !matrix
  %n = tensor.dim %xs, %c1 : !matrix
  %integer = arith.index_cast %n : index to i64
  %count = arith.sitofp %integer : i64 to f32
  %sums = acc.fold %xs init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %means = acc.map %sums : !vector -> !vector (%x: f32) {
    %y = arith.divf %x, %count : f32
    acc.yield %y : f32
  }
  %each_mean = acc.replicate %means [all, %n] : !vector -> !matrix
  %centred = acc.map %xs, %each_mean : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.subf %x, %y : f32
    acc.yield %z : f32
  }
  %squares = acc.map %centred : !matrix -> !matrix (%x: f32) {
    %y = arith.mulf %x, %x : f32
    acc.yield %y : f32
  }
  %energies = acc.fold %squares init(%zero) : !matrix -> !vector (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  %variances = acc.map %energies : !vector -> !vector (%x: f32) {
    %y = arith.divf %x, %count : f32
    acc.yield %y : f32
  }
  %padded = acc.map %variances : !vector -> !vector (%x: f32) {
    %y = arith.addf %x, %epsilon : f32
    acc.yield %y : f32
  }
  %scales = acc.map %padded : !vector -> !vector (%x: f32) {
    %y = math.rsqrt %x : f32
    acc.yield %y : f32
  }
  %each_scale = acc.replicate %scales [all, %n] : !vector -> !matrix
  %normal = acc.map %centred, %each_scale : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %each_gain = acc.replicate %gains [%rows, all] : !vector -> !matrix
  %scaled = acc.map %normal, %each_gain : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %each_bias = acc.replicate %biases [%rows, all] : !vector -> !matrix
  %ys = acc.map %scaled, %each_bias : !matrix, !matrix -> !matrix (%x: f32, %y: f32) {
    %z = arith.addf %x, %y : f32
    acc.yield %z : f32
  }
  return %ys : !matrix
}
