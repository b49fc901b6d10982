// Scales a vector to length 1, in ops of acc, of linalg and of the host.
// It prints the old length and the new elements: 5, 0.6 and 0.8.

func.func @normalize(%xs: tensor<?xf32>, %cell: memref<f32>) -> tensor<?xf32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %dot = linalg.dot ins(%xs, %xs : tensor<?xf32>, tensor<?xf32>)
    outs(%zero : tensor<f32>) -> tensor<f32>
  %square = tensor.extract %dot[] : tensor<f32>
  %length = math.sqrt %square : f32
  %unit = acc.map %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    %scaled = arith.divf %x, %length : f32
    acc.yield %scaled : f32
  }
  memref.store %length, %cell[] : memref<f32>
  return %unit : tensor<?xf32>
}

func.func @main() {
  %sides = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %xs = tensor.cast %sides : tensor<2xf32> to tensor<?xf32>
  %cell = memref.alloca() : memref<f32>
  %unit = call @normalize(%xs, %cell) : (tensor<?xf32>, memref<f32>) -> tensor<?xf32>

  %length = memref.load %cell[] : memref<f32>
  vector.print %length : f32
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %count = tensor.dim %unit, %first : tensor<?xf32>
  scf.for %i = %first to %count step %step {
    %x = tensor.extract %unit[%i] : tensor<?xf32>
    vector.print %x : f32
  }
  return
}
