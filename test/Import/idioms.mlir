// RUN: acc-opt %s --acc-import | FileCheck %s --implicit-check-not=linalg.

!vector = tensor<?xf32>

#windows = {
  indexing_maps = [affine_map<(i, j, k) -> (i, j + k)>, affine_map<(i, j, k) -> (k)>,
                   affine_map<(i, j, k) -> (i, j)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}

// CHECK-LABEL: func.func @extent_in_an_i32
// CHECK: %[[N:.*]] = tensor.dim
// CHECK: acc.assert {{.*}} "the extent {0} does not fit an i32"(%[[N]])
// CHECK: acc.generate [%[[N]]]
func.func @extent_in_an_i32(%xs: !vector, %x: f32) -> !vector {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %xs, %c0 : !vector
  %narrow = arith.index_cast %n : index to i32
  %listed = tensor.from_elements %narrow : tensor<1xi32>
  %read = tensor.extract %listed[%c0] : tensor<1xi32>
  %again = arith.index_cast %read : i32 to index
  %r = tensor.splat %x[%again] : !vector
  return %r : !vector
}

// CHECK-LABEL: func.func @extents_in_i64s
// CHECK: %[[SAME:.*]] = arith.cmpi eq, %arg0, %arg1 : index
// CHECK: acc.assert %[[SAME]]
// CHECK: acc.generate [%arg0]
func.func @extents_in_i64s(%n: index, %m: index, %x: f32) -> !vector {
  %wide_n = arith.index_cast %n : index to i64
  %wide_m = arith.index_cast %m : index to i64
  %same = arith.cmpi eq, %wide_n, %wide_m : i64
  cf.assert %same, "mismatched size"
  %again = arith.index_cast %wide_n : i64 to index
  %r = tensor.splat %x[%again] : !vector
  return %r : !vector
}

// An index that is no extent may be meant to wrap.
// CHECK-LABEL: func.func @wrapped_index
// CHECK: %[[AGAIN:.*]] = arith.index_cast %{{.*}} : i32 to index
// CHECK: acc.generate [%[[AGAIN]]]
func.func @wrapped_index(%n: index, %x: f32) -> !vector {
  %narrow = arith.index_cast %n : index to i32
  %again = arith.index_cast %narrow : i32 to index
  %r = tensor.splat %x[%again] : !vector
  return %r : !vector
}

// CHECK-LABEL: func.func @broadcast_if_one
// CHECK-NOT: scf.if
// CHECK: %[[R:.*]] = acc.broadcast %arg0
// CHECK-NEXT: return %[[R]]
func.func @broadcast_if_one(%xs: !vector, %wanted: index) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %xs, %c0 : !vector
  %is_one = arith.cmpi eq, %n, %c1 : index
  %r = scf.if %is_one -> !vector {
    %empty = tensor.empty(%wanted) : !vector
    %copies = linalg.generic {indexing_maps = [affine_map<(i) -> (0)>, affine_map<(i) -> (i)>],
                              iterator_types = ["parallel"]}
        ins(%xs : !vector) outs(%empty : !vector) {
    ^body(%x: f32, %old: f32):
      linalg.yield %x : f32
    } -> !vector
    scf.yield %copies : !vector
  } else {
    scf.yield %xs : !vector
  }
  return %r : !vector
}

// CHECK-LABEL: func.func @joined_slices
// CHECK: %[[R:.*]] = tensor.concat dim(1) %arg0, %arg1
// CHECK-NEXT: return %[[R]]
func.func @joined_slices(%a: tensor<4x8xf32>, %b: tensor<4x3xf32>) -> tensor<4x11xf32> {
  %0 = tensor.empty() : tensor<4x11xf32>
  %1 = tensor.insert_slice %a into %0[0, 0] [4, 8] [1, 1] : tensor<4x8xf32> into tensor<4x11xf32>
  %2 = tensor.insert_slice %b into %1[0, 8] [4, 3] [1, 1] : tensor<4x3xf32> into tensor<4x11xf32>
  return %2 : tensor<4x11xf32>
}

// CHECK-LABEL: func.func @overlapping_slices
// CHECK-NOT: tensor.concat
// CHECK: return
func.func @overlapping_slices(%a: tensor<8xf32>, %b: tensor<3xf32>) -> tensor<10xf32> {
  %0 = tensor.empty() : tensor<10xf32>
  %1 = tensor.insert_slice %a into %0[0] [8] [1] : tensor<8xf32> into tensor<10xf32>
  %2 = tensor.insert_slice %b into %1[7] [3] [1] : tensor<3xf32> into tensor<10xf32>
  return %2 : tensor<10xf32>
}

// CHECK-LABEL: func.func @running_sums
// CHECK: acc.scan left %arg0
// CHECK-NOT: acc.fold
func.func @running_sums(%xs: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %padding = arith.constant 0.0 : f32
  %padded = tensor.pad %xs low[0, 3] high[0, 0] {
  ^body(%i: index, %j: index):
    tensor.yield %padding : f32
  } : tensor<2x4xf32> to tensor<2x7xf32>
  %window = tensor.empty() : tensor<4xf32>
  %init = tensor.splat %padding : tensor<2x4xf32>
  %r = linalg.generic #windows
      ins(%padded, %window : tensor<2x7xf32>, tensor<4xf32>) outs(%init : tensor<2x4xf32>) {
  ^body(%x: f32, %unused: f32, %total: f32):
    %next = arith.addf %total, %x : f32
    linalg.yield %next : f32
  } -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @maxima_from_the_right
// CHECK: acc.scan right %arg0
// CHECK-NOT: acc.fold
func.func @maxima_from_the_right(%xs: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %padding = arith.constant 0xFF800000 : f32
  %padded = tensor.pad %xs low[0, 0] high[0, 3] {
  ^body(%i: index, %j: index):
    tensor.yield %padding : f32
  } : tensor<2x4xf32> to tensor<2x7xf32>
  %window = tensor.empty() : tensor<4xf32>
  %init = tensor.splat %padding : tensor<2x4xf32>
  %r = linalg.generic #windows
      ins(%padded, %window : tensor<2x7xf32>, tensor<4xf32>) outs(%init : tensor<2x4xf32>) {
  ^body(%x: f32, %unused: f32, %total: f32):
    %next = arith.maximumf %total, %x : f32
    linalg.yield %next : f32
  } -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}

// CHECK-LABEL: func.func @padding_that_counts
// CHECK-NOT: acc.scan
// CHECK: acc.fold
func.func @padding_that_counts(%xs: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %padding = arith.constant 0.0 : f32
  %padded = tensor.pad %xs low[0, 3] high[0, 0] {
  ^body(%i: index, %j: index):
    tensor.yield %padding : f32
  } : tensor<2x4xf32> to tensor<2x7xf32>
  %window = tensor.empty() : tensor<4xf32>
  %init = tensor.splat %padding : tensor<2x4xf32>
  %r = linalg.generic #windows
      ins(%padded, %window : tensor<2x7xf32>, tensor<4xf32>) outs(%init : tensor<2x4xf32>) {
  ^body(%x: f32, %unused: f32, %total: f32):
    %next = arith.maximumf %total, %x : f32
    linalg.yield %next : f32
  } -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}
