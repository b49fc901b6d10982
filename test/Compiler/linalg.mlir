// Converted and run by test_embedding.py, which has a model of each function.

func.func @transpose(%a: tensor<2x3x4xi32>) -> tensor<3x4x2xi32> {
  %empty = tensor.empty() : tensor<3x4x2xi32>
  %b = linalg.transpose ins(%a : tensor<2x3x4xi32>) outs(%empty : tensor<3x4x2xi32>)
    permutation = [1, 2, 0]
  return %b : tensor<3x4x2xi32>
}

func.func @broadcast(%a: tensor<?xi32>, %like: tensor<?x?x?xi32>) -> tensor<?x?x?xi32> {
  %b = linalg.broadcast ins(%a : tensor<?xi32>) outs(%like : tensor<?x?x?xi32>) dimensions = [0, 2]
  return %b : tensor<?x?x?xi32>
}

func.func @fill(%x: i32, %like: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %b = linalg.fill ins(%x : i32) outs(%like : tensor<?x?xi32>) -> tensor<?x?xi32>
  return %b : tensor<?x?xi32>
}

func.func @map(%a: tensor<?x?xi32>, %b: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %c = linalg.map { arith.subi } ins(%a, %b : tensor<?x?xi32>, tensor<?x?xi32>)
    outs(%a : tensor<?x?xi32>)
  return %c : tensor<?x?xi32>
}

// out[j, i] = out[j, i] * k + row[0, j] - i
func.func @generic(%row: tensor<1x?xi32>, %k: i32, %out: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %b = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (0, j)>, affine_map<(i, j) -> ()>,
                       affine_map<(i, j) -> (j, i)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%row, %k : tensor<1x?xi32>, i32) outs(%out : tensor<?x?xi32>) {
  ^body(%x: i32, %factor: i32, %old: i32):
    %i = linalg.index 0 : index
    %narrow = arith.index_cast %i : index to i32
    %scaled = arith.muli %old, %factor : i32
    %sum = arith.addi %scaled, %x : i32
    %y = arith.subi %sum, %narrow : i32
    linalg.yield %y : i32
  } -> tensor<?x?xi32>
  return %b : tensor<?x?xi32>
}

func.func @reduce_outer_axes(%a: tensor<?x?x?xi32>, %init: tensor<?xi32>) -> tensor<?xi32> {
  %b = linalg.reduce { arith.addi } ins(%a : tensor<?x?x?xi32>) outs(%init : tensor<?xi32>)
    dimensions = [0, 2]
  return %b : tensor<?xi32>
}

func.func @reduce_floats(%a: tensor<?x?xf32>, %init: tensor<?xf32>) -> tensor<?xf32> {
  %b = linalg.reduce { arith.addf } ins(%a : tensor<?x?xf32>) outs(%init : tensor<?xf32>)
    dimensions = [1]
  return %b : tensor<?xf32>
}

func.func @reduce_indices(%a: tensor<?x?xindex>, %init: tensor<?xindex>) -> tensor<?xindex> {
  %b = linalg.reduce { arith.minsi } ins(%a : tensor<?x?xindex>) outs(%init : tensor<?xindex>)
    dimensions = [0]
  return %b : tensor<?xindex>
}

// For each row, 7 + its dot product with a vector, and the greatest of 7 and its elements.
func.func @two_reductions(%a: tensor<3x?xi32>, %v: tensor<?xi32>) -> (tensor<3xi32>, tensor<3xi32>) {
  %sevens = arith.constant dense<7> : tensor<3xi32>
  %b:2 = linalg.generic {
      indexing_maps = [affine_map<(k, i) -> (i, k)>, affine_map<(k, i) -> (k)>,
                       affine_map<(k, i) -> (i)>, affine_map<(k, i) -> (i)>],
      iterator_types = ["reduction", "parallel"]}
      ins(%a, %v : tensor<3x?xi32>, tensor<?xi32>) outs(%sevens, %sevens : tensor<3xi32>, tensor<3xi32>) {
  ^body(%x: i32, %y: i32, %total: i32, %most: i32):
    %product = arith.muli %x, %y : i32
    %sum = arith.addi %total, %product : i32
    %greater = arith.maxsi %x, %most : i32
    linalg.yield %sum, %greater : i32, i32
  } -> (tensor<3xi32>, tensor<3xi32>)
  return %b#0, %b#1 : tensor<3xi32>, tensor<3xi32>
}

// The loop k occurs only in a map that also has a constant.
func.func @constant_index(%a: tensor<4x1x3xi32>, %init: tensor<4x5xi32>) -> tensor<4x5xi32> {
  %b = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, 0, k)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a : tensor<4x1x3xi32>) outs(%init : tensor<4x5xi32>) {
  ^bb0(%x: i32, %total: i32):
    %sum = arith.addi %x, %total : i32
    linalg.yield %sum : i32
  } -> tensor<4x5xi32>
  return %b : tensor<4x5xi32>
}
