// RUN: acc-opt %s --split-input-file --verify-diagnostics

func.func @axis_twice(%a: tensor<?x?xf32>) {
  // expected-error @below {{expects each of the source's 2 axes once, but has [0, 0]}}
  %0 = acc.transpose %a [0, 0] : tensor<?x?xf32> -> tensor<?x?xf32>
  return
}

// -----

func.func @negative_axis(%a: tensor<?x?xf32>) {
  // expected-error @below {{expects each of the source's 2 axes once}}
  %0 = acc.transpose %a [-1, 0] : tensor<?x?xf32> -> tensor<?x?xf32>
  return
}

// -----

func.func @too_few_axes(%a: tensor<?x?xf32>) {
  // expected-error @below {{expects each of the source's 2 axes once}}
  %0 = acc.transpose %a [0] : tensor<?x?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @not_transposed(%a: tensor<2x3xf32>) {
  // expected-error @below {{expects a result like 'tensor<3x2xf32>'}}
  %0 = acc.transpose %a [1, 0] : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @lower_rank(%a: tensor<?x?xf32>) {
  // expected-error @below {{cannot broadcast rank 2 to rank 1}}
  %0 = acc.broadcast %a [3] : tensor<?x?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @neither_equal_nor_one(%a: tensor<2xf32>) {
  // expected-error @below {{cannot broadcast the extent 2 to 3}}
  %0 = acc.broadcast %a [2, 3] : tensor<2xf32> -> tensor<?x?xf32>
  return
}

// -----

func.func @broadcast_all(%a: tensor<?xf32>) {
  // expected-error @below {{does not take 'all'}}
  %0 = acc.broadcast %a [all] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @stretch_without_extents(%a: tensor<?xf32>) {
  // expected-error @below {{expects an extent for each axis}}
  %0 = acc.stretch %a from [] to [] : tensor<?xf32> -> tensor<f32>
  return
}

// -----

func.func @too_few_loops(%a: tensor<?x?xf32>) {
  // expected-error @below {{expects a loop for each axis}}
  %0 = acc.contract %a [0] : tensor<?x?xf32> -> tensor<?xf32> (%x: f32) { acc.yield %x : f32 }
    combine (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @negative_loop(%a: tensor<?xf32>) {
  // expected-error @below {{has the negative loop -1}}
  %0 = acc.contract %a [-1] : tensor<?xf32> -> tensor<?xf32> (%x: f32) { acc.yield %x : f32 }
    combine (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @skipped_loop(%a: tensor<?x?xf32>) {
  // expected-error @below {{has no array with an axis for loop 1}}
  %0 = acc.contract %a [0, 9223372036854775807] : tensor<?x?xf32> -> tensor<?xf32> (%x: f32) { acc.yield %x : f32 }
    combine (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @result_without_a_loop(%a: tensor<?xf32>) {
  // expected-error @below {{has no array with an axis for loop 1}}
  %0 = acc.contract %a [0] : tensor<?xf32> -> tensor<?x?xf32> (%x: f32) { acc.yield %x : f32 }
    combine (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @unequal_loop(%a: tensor<2x3xf32>) {
  // expected-error @below {{cannot contract the extents 2 and 3}}
  %0 = acc.contract %a [0, 0] : tensor<2x3xf32> -> tensor<?xf32> (%x: f32) { acc.yield %x : f32 }
    combine (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @wrong_body(%a: tensor<?xi8>) {
  // expected-error @below {{expects its body to take ('i8')}}
  %0 = acc.contract %a [0] : tensor<?xi8> -> tensor<?xf32> (%x: f32) { acc.yield %x : f32 }
    combine (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @wrong_init(%a: tensor<?xf32>, %z: i8) {
  // expected-error @below {{expects an init of type ('f32')}}
  %0 = acc.contract %a [0] init(%z : i8) : tensor<?xf32> -> tensor<?xf32> (%x: f32) { acc.yield %x : f32 }
    combine (%l: f32, %r: f32) { acc.yield %l : f32 }
  return
}

// -----

func.func @no_key(%a: tensor<?xf32>) {
  // expected-error @below {{expects from 1 to 1 keys, but has 0}}
  %0 = acc.sort %a by [] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @too_many_keys(%a: tensor<?xf32>) {
  // expected-error @below {{expects from 1 to 1 keys, but has 2}}
  %0 = acc.sort %a by [ascending, ascending] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @misspelt_key(%a: tensor<?xf32>) {
  // expected-error @below {{expected 'ascending' or 'descending'}}
  %0 = acc.sort %a by [up] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @unsigned_floats(%a: tensor<?xf32>) {
  // expected-error @below {{cannot take a key of type 'f32' as unsigned}}
  %0 = acc.sort %a by [ascending unsigned] : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @sort_of_a_scalar(%a: tensor<f32>) {
  // expected-error @below {{expects arrays of rank 1 or more}}
  %0 = acc.sort %a by [ascending] : tensor<f32> -> tensor<f32>
  return
}

// -----

func.func @no_such_axis(%a: tensor<?xf32>) {
  // expected-error @below {{expects an axis from 0 to 0, but has -1}}
  %0 = acc.sort %a by [ascending] {axis = -1} : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

// expected-note @below {{prior use here}}
func.func @count_is_an_index(%a: tensor<?xf32>, %n: i32) {
  // expected-error @below {{expects different type than prior uses: 'index' vs 'i32'}}
  %0 = acc.sort %a by [ascending] first(%n) : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @first_shortens_one_axis(%a: tensor<5x9xf32>, %n: index) {
  // expected-error @below {{expects a result like 'tensor<5x?xf32>', but has 'tensor<2x9xf32>'}}
  %0 = acc.sort %a by [ascending] first(%n) : tensor<5x9xf32> -> tensor<2x9xf32>
  return
}

// -----

func.func @sort_has_no_operator(%a: tensor<?xf32>) {
  // expected-error @below {{has no attribute 'associative'}}
  %0 = acc.sort %a by [ascending] {associative} : tensor<?xf32> -> tensor<?xf32>
  return
}

// -----

func.func @fft_of_integers(%a: tensor<?x2xi32>) {
  // expected-error @below {{expects complex numbers along an axis}}
  %0 = acc.fft %a length(4) : tensor<?x2xi32> -> tensor<?x2xi32>
  return
}

// -----

func.func @fft_of_the_parts(%a: tensor<?x2xf32>) {
  // expected-error @below {{expects an axis from 0 to 0}}
  %0 = acc.fft %a length(2) {axis = 1} : tensor<?x2xf32> -> tensor<?x2xf32>
  return
}
