// RUN: acc-opt %s --acc-plan | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: acc-opt %s --acc-plan=target=cpu | FileCheck %s --check-prefixes=CHECK,CPU

// The plan can be read back, and is all that the back ends need.
// RUN: acc-opt %s --acc-plan=target=cpu | acc-opt --convert-acc-to-cpu -o /dev/null
// RUN: acc-opt %s --acc-plan | acc-opt --convert-acc-to-gpu=host-only -o /dev/null

// Each skeleton of each target is offered for a kernel that it is meant for.

!vector = tensor<?xf32>
!matrix = tensor<?x?xf32>
!cube = tensor<?x?x?xf32>

func.func private @add(%a: f32, %b: f32) -> f32 {
  %sum = arith.addf %a, %b : f32
  return %sum : f32
}

// CHECK-LABEL: func.func @map
// CHECK: acc.kernel
// GPU-NEXT: acc.variant "map" {threads = 256 : i64, width = 4 : i64} as @acc_map_0
// CPU-NEXT: acc.variant "rows" {} as @acc_map_0
// CHECK-NEXT: acc.read
func.func @map(%xs: !vector) -> !vector {
  %ys = acc.map %xs : !vector -> !vector (%x: f32) {
    %y = arith.negf %x : f32
    acc.yield %y : f32
  }
  return %ys : !vector
}

// CHECK-LABEL: func.func @transpose
// GPU: acc.variant "transposing-tile" {narrow, {{.*}} width = 4 : i64} if
// GPU-COUNT-3: acc.variant "transposing-tile" {narrow, {{.*}}} if
// GPU-NEXT: acc.variant "map" {narrow, {{.*}}} if
// GPU-NEXT: acc.variant "map" {runs = {{.*}}} as
// CPU: acc.variant "transposing-tile" {} if
// CPU-NEXT: acc.variant "short-lines" {} if
// CPU-NEXT: acc.variant "rows" {} as
func.func @transpose(%xs: !matrix) -> !matrix {
  %ys = acc.transpose %xs [1, 0] : !matrix -> !matrix
  return %ys : !matrix
}

// The last two axes move together, so no read crosses the writes.
// CHECK-LABEL: func.func @outer_transpose
// CHECK-NOT: transposing-tile
// CHECK: acc.delinearize %{{.*}} : index, index, index{{$}}
func.func @outer_transpose(%xs: tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32> {
  %ys = acc.transpose %xs [1, 0, 2, 3] : tensor<?x?x?x?xf32> -> tensor<?x?x?x?xf32>
  return %ys : tensor<?x?x?x?xf32>
}

// CHECK-LABEL: func.func @stencil
// GPU: acc.variant "window" {{{.*}}} as
// CPU: acc.variant "stencil-tiles" {} as
func.func @stencil(%xs: !matrix) -> !matrix {
  %ys = acc.stencil %xs boundary(clamp) : !matrix -> !matrix (%w: !acc.window<f32>) {
    %above = acc.tap %w[-1, 0] : f32
    %left = acc.tap %w[0, -1] : f32
    %y = arith.addf %above, %left : f32
    acc.yield %y : f32
  }
  return %ys : !matrix
}

// CHECK-LABEL: func.func @histogram
// GPU: acc.query shared_bytes
// GPU: acc.variant "private-tables" {aligned, entries = 12288 : i64, {{.*}}} if
// GPU: acc.variant "private-tables" {aligned, alone, entries = 57344 : i64, {{.*}}} if
// GPU: acc.variant "private-tables" {alone, entries = {{.*}}, slots = {{.*}}} if
// GPU: acc.variant "private-tables" {slots = {{.*}}} if
// GPU-NEXT: acc.variant "map" {{{.*}}} as
// CPU: acc.query processors
// CPU: acc.variant "private-tables" {} if
// CPU-NEXT: acc.variant "rows" {} as
func.func @histogram(%sums: !vector, %keys: tensor<?xi32>, %xs: !vector) -> !vector {
  %ys = acc.permute %xs into(%sums : !vector) : !vector -> !vector
    target (%i: index) {
      %true = arith.constant true
      %key = acc.index %keys[%i] : tensor<?xi32>
      %place = arith.index_cast %key : i32 to index
      acc.yield %true, %place : i1, index
    } combine (%a: f32, %b: f32) {
      %sum = func.call @add(%a, %b) : (f32, f32) -> f32
      acc.yield %sum : f32
    }
  return %ys : !vector
}

// CHECK-LABEL: func.func @segments
// CHECK: acc.variant "merge-path" {{{.*}}} as
func.func @segments(%xs: !vector, %offsets: tensor<?xindex>) -> !vector {
  %ys = acc.fold_seg %xs offsets(%offsets : tensor<?xindex>) : !vector -> !vector
    (%a: f32, %b: f32) {
      %sum = func.call @add(%a, %b) : (f32, f32) -> f32
      acc.yield %sum : f32
    }
  return %ys : !vector
}

// One row of unknown length gets no variant for short ones.
// CHECK-LABEL: func.func @sum
// GPU: acc.is_aligned %arg0
// GPU: acc.kernel
// GPU-NEXT: acc.variant "split-fold" {aligned, {{.*}}} if
// GPU-NEXT: acc.variant "split-fold" {{{.*}}} as
// CPU: acc.variant "chunks" {} if
func.func @sum(%xs: !vector) -> tensor<f32> {
  %y = acc.fold %xs : !vector -> tensor<f32> (%a: f32, %b: f32) {
    %sum = func.call @add(%a, %b) : (f32, f32) -> f32
    acc.yield %sum : f32
  }
  return %y : tensor<f32>
}

// CHECK-LABEL: func.func @row_sums
// CHECK: acc.kernel
// GPU-NEXT: acc.variant "staged-rows" {capacity = {{[0-9]+}} : i64, threads
// GPU-NEXT: acc.variant "staged-rows" {capacity = {{[0-9]+}} : i64, teams,
// GPU: acc.variant "team-per-row" {{.*}} team = "lanes"
// GPU: acc.variant "team-per-row" {{.*}} team = "warp"
// GPU: acc.variant "team-per-row" {{.*}} team = "block"
// GPU: acc.variant "split-fold" {runs = {{.*}}} as
// CPU-NEXT: acc.variant "chunks" {} if
// CPU-NEXT: acc.variant "unrolled-rows" {} if
// CPU-NEXT: acc.variant "interleaved-rows" {} if
// CPU-NEXT: acc.variant "rows" {} as
func.func @row_sums(%xs: !matrix) -> !vector {
  %ys = acc.fold %xs : !matrix -> !vector (%a: f32, %b: f32) {
    %sum = func.call @add(%a, %b) : (f32, f32) -> f32
    acc.yield %sum : f32
  }
  return %ys : !vector
}

// Static extents leave just the variant that runs.
// CHECK-LABEL: func.func @static_row_sums
// CHECK: acc.kernel
// GPU-NEXT: acc.variant "staged-rows" {{{.*}}} as
// CPU-NEXT: acc.variant "rows" {} as
// CHECK-NOT: acc.variant
func.func @static_row_sums(%xs: tensor<1000x3xf32>) -> !vector {
  %ys = acc.fold %xs : tensor<1000x3xf32> -> !vector (%a: f32, %b: f32) {
    %sum = func.call @add(%a, %b) : (f32, f32) -> f32
    acc.yield %sum : f32
  }
  return %ys : !vector
}

// CHECK-LABEL: func.func @column_sums
// CHECK: acc.kernel
// GPU-NEXT: acc.variant "vector-columns"
// GPU-NEXT: acc.variant "staged-columns"
// GPU-NEXT: acc.variant "team-per-row" {{.*}} team = "thread"
// GPU-NEXT: acc.variant "split-fold" {columns = 128 : i64,
// GPU-NEXT: acc.variant "split-fold" {columns = 32 : i64,
// GPU-NEXT: acc.variant "split-fold" {columns = 0 : i64,
// CPU-NEXT: acc.variant "chunks" {} if
// CPU-NEXT: acc.variant "columns" {} as
func.func @column_sums(%xs: !matrix) -> !vector {
  %ys = acc.fold %xs {axis = 0} : !matrix -> !vector (%a: f32, %b: f32) {
    %sum = func.call @add(%a, %b) : (f32, f32) -> f32
    acc.yield %sum : f32
  }
  return %ys : !vector
}

// CHECK-LABEL: func.func @middle_sums
// CHECK: acc.kernel
// GPU-NEXT: acc.variant "vector-columns"
// GPU-NEXT: acc.variant "staged-columns"
// GPU-NEXT: acc.variant "team-per-row" {{.*}} team = "thread"
// GPU-NEXT: acc.variant "split-fold" {columns = 128 : i64,
// GPU-NEXT: acc.variant "split-fold" {columns = 32 : i64,
// GPU-NEXT: acc.variant "split-fold" {columns = 0 : i64,
// CPU-NEXT: acc.variant "chunks" {} if
// CPU-NEXT: acc.variant "short-lines" {} if
// CPU-NEXT: acc.variant "columns" {} as
func.func @middle_sums(%xs: !cube) -> !matrix {
  %ys = acc.fold %xs {axis = 1} : !cube -> !matrix (%a: f32, %b: f32) {
    %sum = func.call @add(%a, %b) : (f32, f32) -> f32
    acc.yield %sum : f32
  }
  return %ys : !matrix
}

// CHECK-LABEL: func.func @prefix_sums
// GPU: acc.variant "split-scan" {aligned, by = "shuffles",
// CPU: acc.variant "chunks" {} if
func.func @prefix_sums(%xs: !vector) -> !vector {
  %ys = acc.scan left %xs : !vector -> !vector (%a: f32, %b: f32) {
    %sum = func.call @add(%a, %b) : (f32, f32) -> f32
    acc.yield %sum : f32
  }
  return %ys : !vector
}

// CHECK-LABEL: func.func @column_prefix_sums
// GPU: acc.variant "staged-columns"
// GPU-NEXT: acc.variant "staged-tiles" {columns = 32 : i64,
// GPU-NEXT: acc.variant "team-per-row" {{.*}} team = "thread"
// GPU-NEXT: acc.variant "split-scan" {by = "shuffles", columns = 32 : i64,
// CPU: acc.variant "columns" {} as
func.func @column_prefix_sums(%xs: !matrix) -> !matrix {
  %ys = acc.scan left %xs {axis = 0} : !matrix -> !matrix (%a: f32, %b: f32) {
    %sum = func.call @add(%a, %b) : (f32, f32) -> f32
    acc.yield %sum : f32
  }
  return %ys : !matrix
}

// CHECK-LABEL: func.func @count
// GPU: acc.variant "split-scan" {by = "ballots",
func.func @count(%flags: tensor<?xi1>) -> tensor<?xi32> {
  %ones = acc.map %flags : tensor<?xi1> -> tensor<?xi32> (%flag: i1) {
    %one = arith.extui %flag : i1 to i32
    acc.yield %one : i32
  }
  %ys = acc.scan left %ones : tensor<?xi32> -> tensor<?xi32> (%a: i32, %b: i32) {
    %sum = arith.addi %a, %b : i32
    acc.yield %sum : i32
  }
  return %ys : tensor<?xi32>
}

// CHECK-LABEL: func.func @filter
// GPU: acc.variant "split-scan" {by = "compaction",
func.func @filter(%xs: !vector, %bound: f32) -> !vector {
  %ys = acc.filter %xs : !vector -> !vector (%x: f32) {
    %keep = arith.cmpf olt, %x, %bound : f32
    acc.yield %keep : i1
  }
  return %ys : !vector
}
