// RUN: acc-opt %s --acc-import --split-input-file --verify-diagnostics

// Every op in the way is listed, and none of those between them.
func.func @several(%x: f32, %a: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @below {{'memref.alloc'}}
  %cell = memref.alloc() : memref<f32>
  %roots = math.sqrt %a : tensor<?xf32>
  // expected-error @below {{is not supported, as it does not work on tensors}}
  linalg.fill ins(%x : f32) outs(%cell : memref<f32>)
  // expected-error @below {{is not supported, as its body has 'memref.load'}}
  %r = linalg.map ins(%roots : tensor<?xf32>) outs(%a : tensor<?xf32>) (%root: f32, %old: f32) {
    %y = memref.load %cell[] : memref<f32>
    linalg.yield %y : f32
  }
  return %r : tensor<?xf32>
}

// -----

func.func @odd_element(%x: f16) {
  // expected-error @below {{not supported on these complex numbers}}
  %z = complex.create %x, %x : complex<f16>
  return
}

// -----

func.func @nested(%a: tensor<?xf32>, %zero: tensor<f32>) -> tensor<?xf32> {
  %r = acc.map %a : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    // expected-error @below {{is not supported, as it stands in a scalar function}}
    %sum = linalg.reduce { arith.addf } ins(%a : tensor<?xf32>) outs(%zero : tensor<f32>) dimensions = [0]
    %y = tensor.extract %sum[] : tensor<f32>
    acc.yield %y : f32
  }
  return %r : tensor<?xf32>
}

// -----

func.func @resources() -> (tensor<2xf32>, tensor<2xf32>) {
  // expected-error @below {{the file lacks its resource}}
  %missing = arith.constant dense_resource<missing> : tensor<2xf32>
  // expected-error @below {{or has one of another size}}
  %short = arith.constant dense_resource<short> : tensor<2xf32>
  return %missing, %short : tensor<2xf32>, tensor<2xf32>
}

{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}
