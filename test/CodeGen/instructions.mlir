// RUN: acc-run %s --entry=transpose --emit=ptx | FileCheck %s --check-prefix=TRANSPOSE
// RUN: acc-run %s --entry=stencil --emit=ptx | FileCheck %s --check-prefix=STENCIL
// RUN: acc-run %s --entry=filter --emit=ptx | FileCheck %s --check-prefix=FILTER
// RUN: acc-run %s --entry=scatter --emit=ptx | FileCheck %s --check-prefix=SCATTER
// RUN: acc-run %s --entry=low_bits --emit=ptx | FileCheck %s --check-prefix=BITS

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>

// A tile goes through shared memory. Thin matrices multiply instead of dividing.
// TRANSPOSE: st.shared
// TRANSPOSE: bar.sync
// TRANSPOSE: ld.shared.v4
// TRANSPOSE-COUNT-4: .entry
// TRANSPOSE-NOT: {{div|rem}}.
// TRANSPOSE: .entry
func.func @transpose(%xs: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %xs, %c0 : !matrix
  %m = tensor.dim %xs, %c1 : !matrix
  %ys = acc.backpermute %xs [%m, %n] : !matrix -> !matrix (%i: index, %j: index) {
    acc.yield %j, %i : index, index
  }
  return %ys : !matrix
}

// A window loads wide, and trades its sides by shuffles.
// STENCIL-NOT: .shared
// STENCIL-DAG: ld.global.nc.v{{2.b64|4.b32}}
// STENCIL-DAG: shfl.sync.up
func.func @stencil(%xs: !matrix) -> !matrix {
  %ys = acc.stencil %xs boundary(clamp) : !matrix -> !matrix (%w: !acc.window<f32>) {
    %above = acc.tap %w[-1, 0] : f32
    %left = acc.tap %w[0, -1] : f32
    %y = arith.addf %above, %left : f32
    acc.yield %y : f32
  }
  return %ys : !matrix
}

// FILTER-DAG: prefetch.global.L2
// FILTER-DAG: vote.sync.ballot
// FILTER-DAG: popc.b32
func.func @filter(%xs: !vector, %bound: f32) -> !vector {
  %ys = acc.filter %xs : !vector -> !vector (%x: f32) {
    %keep = arith.cmpf olt, %x, %bound : f32
    acc.yield %keep : i1
  }
  return %ys : !vector
}

// Equal keys are combined within a warp, and the atomics want no reply.
// SCATTER-NOT: atom.global.add
// SCATTER-DAG: match.any
// SCATTER-DAG: atom.shared.add.f32
// SCATTER-DAG: red.relaxed.gpu.global.add.f32
// SCATTER-NOT: atom.global.add
func.func @scatter(%sums: !vector, %keys: tensor<?xindex>, %xs: !vector) -> !vector {
  %ys = acc.permute %xs into(%sums : !vector) : !vector -> !vector
    target (%i: index) {
      %true = arith.constant true
      %key = acc.index %keys[%i] : tensor<?xindex>
      acc.yield %true, %key : i1, index
    }
    combine (%new: f32, %old: f32) {
      %sum = arith.addf %new, %old : f32
      acc.yield %sum : f32
    }
  return %ys : !vector
}

// Stored straight from the sum's register, ptxas would convert them.
// BITS: add.rn.f64 [[SUM:%rd[0-9]+]],
// BITS: mov.b64 {{%rd[0-9]+}}, [[SUM]];
// BITS-NOT: st.global.b32 {{.*}}, [[SUM]];
func.func @low_bits(%xs: tensor<f64>) -> tensor<i32> {
  %ys = acc.map %xs : tensor<f64> -> tensor<i32> (%x: f64) {
    %sum = arith.addf %x, %x : f64
    %bits = arith.bitcast %sum : f64 to i64
    %low = arith.trunci %bits : i64 to i32
    acc.yield %low : i32
  }
  return %ys : tensor<i32>
}
