// A matrix product and a ReLU, in upstream's ops alone.

func.func @layer(%x: tensor<2x3xf32>, %w: tensor<3x2xf32>) -> tensor<2x2xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %product = linalg.matmul ins(%x, %w : tensor<2x3xf32>, tensor<3x2xf32>)
    outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
  %relu = arith.maximumf %product, %zeros : tensor<2x2xf32>
  return %relu : tensor<2x2xf32>
}
