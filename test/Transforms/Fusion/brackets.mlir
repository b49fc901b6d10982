// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// The deepest nesting of round brackets in a string. No depth is stored.

!ints = tensor<?xi32>
!text = tensor<?xi8>

// CHECK: acc.kernel [{{.*}} : tensor<i32>)
func.func @main(%text: !text) -> tensor<i32> {
  %zero = arith.constant 0 : i32
  %open = arith.constant 40 : i8
  %close = arith.constant 41 : i8
  %steps = acc.map %text : !text -> !ints (%letter: i8) {
    %opens = arith.cmpi eq, %letter, %open : i8
    %closes = arith.cmpi eq, %letter, %close : i8
    %up = arith.extui %opens : i1 to i32
    %down = arith.extui %closes : i1 to i32
    %step = arith.subi %up, %down : i32
    acc.yield %step : i32
  }
  %depths = acc.scan left %steps : !ints -> !ints (%l: i32, %r: i32) {
    %s = arith.addi %l, %r : i32
    acc.yield %s : i32
  }
  %deepest = acc.fold %depths init(%zero) : !ints -> tensor<i32> (%l: i32, %r: i32) {
    %s = arith.maxsi %l, %r : i32
    acc.yield %s : i32
  }
  return %deepest : tensor<i32>
}
