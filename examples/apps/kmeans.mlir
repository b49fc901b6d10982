// Lloyd's algorithm for k-means. Points are n x d, and centres k x d.
//
//   acc-run kmeans.mlir --input=[[0,0],[0,2],[8,0],[8,4]] --input=[[1,1],[2,2]] --input=5

!matrix = tensor<?x?xf32>
!cube = tensor<?x?x?xf32>
!labels = tensor<?xindex>

func.func @main(%points: !matrix, %start: !matrix, %rounds: index) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %round = %c0 to %rounds step %c1 iter_args(%centres = %start) -> !matrix {
    %labels = func.call @nearest(%points, %centres) : (!matrix, !matrix) -> !labels
    %moved = func.call @means(%points, %labels, %centres) : (!matrix, !labels, !matrix) -> !matrix
    scf.yield %moved : !matrix
  }
  return %last : !matrix
}

// The nearest centre to each point. The n x k x d differences fuse into the folds.
func.func private @nearest(%points: !matrix, %centres: !matrix) -> !labels {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %points, %c0 : !matrix
  %k = tensor.dim %centres, %c0 : !matrix
  %each_point = acc.replicate %points [all, %k, all] : !matrix -> !cube
  %each_centre = acc.replicate %centres [%n, all, all] : !matrix -> !cube
  %squares = acc.map %each_point, %each_centre : !cube, !cube -> !cube (%p: f32, %c: f32) {
    %difference = arith.subf %p, %c : f32
    %square = arith.mulf %difference, %difference : f32
    acc.yield %square : f32
  }
  %distances = acc.fold %squares init(%zero) : !cube -> !matrix (%a: f32, %b: f32) {
    %sum = arith.addf %a, %b : f32
    acc.yield %sum : f32
  }

  // An argmin is a fold of pairs. Operands keep their order, so the first of equals wins.
  %candidates = acc.generate [%n, %k] -> tensor<?x?xindex> (%point: index, %centre: index) {
    acc.yield %centre : index
  }
  %least, %labels = acc.fold %distances, %candidates
    : !matrix, tensor<?x?xindex> -> tensor<?xf32>, !labels
    (%a: f32, %first: index, %b: f32, %second: index) {
      %is_nearer = arith.cmpf olt, %b, %a : f32
      %distance = arith.select %is_nearer, %b, %a : f32
      %centre = arith.select %is_nearer, %second, %first : index
      acc.yield %distance, %centre : f32, index
    }
  return %labels : !labels
}

// The mean of each centre's points. A centre that has none stays where it is.
func.func private @means(%points: !matrix, %labels: !labels, %centres: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %keep = arith.constant true
  %k = tensor.dim %centres, %c0 : !matrix
  %d = tensor.dim %centres, %c1 : !matrix

  // Each coordinate is added to its centre's row...
  %zeros = acc.generate [%k, %d] -> !matrix (%centre: index, %axis: index) {
    acc.yield %zero : f32
  }
  %sums = acc.permute %points into(%zeros : !matrix) : !matrix -> !matrix
    target (%point: index, %axis: index) {
      %centre = acc.index %labels[%point] : !labels
      acc.yield %keep, %centre, %axis : i1, index, index
    } combine (%new: f32, %old: f32) {
      %sum = arith.addf %new, %old : f32
      acc.yield %sum : f32
    }

  // ...and each point adds 1 to its centre's count.
  %nobody = acc.generate [%k] -> tensor<?xi32> (%centre: index) {
    acc.yield %none : i32
  }
  %ones = acc.map %labels : !labels -> tensor<?xi32> (%centre: index) {
    acc.yield %one : i32
  }
  %counts = acc.permute %ones into(%nobody : tensor<?xi32>) : tensor<?xi32> -> tensor<?xi32>
    target (%point: index) {
      %centre = acc.index %labels[%point] : !labels
      acc.yield %keep, %centre : i1, index
    } combine (%new: i32, %old: i32) {
      %sum = arith.addi %new, %old : i32
      acc.yield %sum : i32
    }

  %each_count = acc.replicate %counts [all, %d] : tensor<?xi32> -> tensor<?x?xi32>
  %means = acc.map %sums, %each_count, %centres : !matrix, tensor<?x?xi32>, !matrix -> !matrix
    (%sum: f32, %count: i32, %old: f32) {
      %is_empty = arith.cmpi eq, %count, %none : i32
      %divisor = arith.uitofp %count : i32 to f32
      %mean = arith.divf %sum, %divisor : f32
      %new = arith.select %is_empty, %old, %mean : f32
      acc.yield %new : f32
    }
  return %means : !matrix
}
