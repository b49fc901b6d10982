// The Mandelbrot set: for each pixel c, how often z becomes z^2 + c before it leaves the disc of
// radius 2. Every element runs a loop of its own length.
//
//   acc-run mandelbrot.mlir --input=8 --input=-2 --input=1.25 --input=0.3125 --input=99

func.func @main(%size: index, %left: f32, %top: f32, %pixel: f32, %depth: i32) -> tensor<?x?xi32> {
  %counts = acc.generate [%size, %size] -> tensor<?x?xi32> (%row: index, %column: index) {
    %across = func.call @distance(%column, %pixel) : (index, f32) -> f32
    %down = func.call @distance(%row, %pixel) : (index, f32) -> f32
    %a = arith.addf %left, %across : f32
    %b = arith.subf %top, %down : f32
    %count = func.call @escape_time(%a, %b, %depth) : (f32, f32, i32) -> i32
    acc.yield %count : i32
  }
  return %counts : tensor<?x?xi32>
}

func.func private @distance(%pixels: index, %pixel: f32) -> f32 {
  %integer = arith.index_cast %pixels : index to i32
  %float = arith.sitofp %integer : i32 to f32
  %distance = arith.mulf %float, %pixel : f32
  return %distance : f32
}

// c is a + bi, and z is x + yi.
func.func private @escape_time(%a: f32, %b: f32, %depth: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %four = arith.constant 4.0 : f32
  %last:3 = scf.while (%x = %a, %y = %b, %count = %zero) : (f32, f32, i32) -> (f32, f32, i32) {
    %yy = arith.mulf %y, %y : f32
    %norm = math.fma %x, %x, %yy : f32
    %is_inside = arith.cmpf ole, %norm, %four : f32
    %has_time = arith.cmpi slt, %count, %depth : i32
    %goes_on = arith.andi %is_inside, %has_time : i1
    scf.condition(%goes_on) %x, %y, %count : f32, f32, i32
  } do {
  ^step(%x: f32, %y: f32, %count: i32):
    %yy = arith.mulf %y, %y : f32
    %rest = arith.subf %a, %yy : f32
    %next_x = math.fma %x, %x, %rest : f32
    %twice_x = arith.addf %x, %x : f32
    %next_y = math.fma %twice_x, %y, %b : f32
    %next_count = arith.addi %count, %one : i32
    scf.yield %next_x, %next_y, %next_count : f32, f32, i32
  }
  return %last#2 : i32
}
