// The length of a vector, in ops of acc, of linalg and of the host. It takes one kernel.

func.func @store_length(%xs: tensor<?xf32>, %cell: memref<f32>) {
  %squares = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    %square = arith.mulf %x, %x : f32
    acc.yield %square : f32
  }
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%squares : tensor<?xf32>) outs(%zero : tensor<f32>)
    dimensions = [0]
  %total = tensor.extract %sum[] : tensor<f32>
  %length = math.sqrt %total : f32
  memref.store %length, %cell[] : memref<f32>
  return
}
