// max(matrix * vector, 0). The product is the routine "sgemv" if the host has
// registered one, as main.c does, and otherwise @product.

!matrix = tensor<?x?xf32>
!vector = tensor<?xf32>

func.func private @product(%matrix: !matrix, %vector: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %matrix, %c0 : !matrix
  %repeated = acc.replicate %vector [%rows, all] : !vector -> !matrix
  %terms = acc.map %matrix, %repeated : !matrix, !matrix -> !matrix
    (%a: f32, %x: f32) {
      %p = arith.mulf %a, %x : f32
      acc.yield %p : f32
    }
  %sums = acc.fold %terms init(%zero) : !matrix -> !vector
    (%a: f32, %b: f32) {
      %s = arith.addf %a, %b : f32
      acc.yield %s : f32
    }
  return %sums : !vector
}

func.func @main(%matrix: !matrix, %vector: !vector) -> !vector {
  %zero = arith.constant 0.0 : f32
  %product = acc.foreign "sgemv" fallback(@product) %matrix, %vector
    : !matrix, !vector -> !vector
  %rectified = acc.map %product : !vector -> !vector
    (%y: f32) {
      %m = arith.maximumf %y, %zero : f32
      acc.yield %m : f32
    }
  return %rectified : !vector
}
