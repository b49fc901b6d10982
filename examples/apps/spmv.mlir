// A sparse matrix times a vector. Row i holds the entries from offsets[i] to offsets[i + 1].
//
//   acc-run spmv.mlir --input=[0,2,2,3] --input=[0,2,1] --input=[1,2,3] --input=[10,20,30]
//
// gives [70.0, 0.0, 60.0]. The products are never stored, and a long row costs no more than
// several short ones.

func.func @main(%offsets: tensor<?xi32>, %columns: tensor<?xi32>, %values: tensor<?xf32>,
                %x: tensor<?xf32>) -> tensor<?xf32> {
  %products = acc.map %columns, %values : tensor<?xi32>, tensor<?xf32> -> tensor<?xf32>
    (%column: i32, %value: f32) {
      %j = arith.index_cast %column : i32 to index
      %factor = acc.index %x[%j] : tensor<?xf32>
      %product = arith.mulf %value, %factor : f32
      acc.yield %product : f32
    }

  // An empty row gives the initial value.
  %zero = arith.constant 0.0 : f32
  %y = acc.fold_seg %products init(%zero) offsets(%offsets : tensor<?xi32>)
    : tensor<?xf32> -> tensor<?xf32>
    (%a: f32, %b: f32) {
      %sum = arith.addf %a, %b : f32
      acc.yield %sum : f32
    }
  return %y : tensor<?xf32>
}
