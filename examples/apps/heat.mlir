// The heat equation in a block with cold walls. It runs in rounds of 50 steps, until a round moves
// the temperature by at most %tolerance of its peak, and gives the temperature and the steps.
//
//   acc-run heat.mlir --input=random:32x32x32 --input=0.001 --input=100000 --output=heat.npy

!block = tensor<?x?x?xf32>

func.func @main(%source: !block, %tolerance: f32, %most_steps: index) -> (!block, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %round = arith.constant 50 : index
  %zero = arith.constant 0.0 : f32
  %true = arith.constant true
  %cold = acc.map %source : !block -> !block (%unused: f32) {
    acc.yield %zero : f32
  }

  // Loops pass arrays on without copying them, and the host reads one flag in each round.
  %last:2 = scf.while (%u = %cold, %steps = %c0, %is_moving = %true)
      : (!block, index, i1) -> (!block, index) {
    %has_time = arith.cmpi slt, %steps, %most_steps : index
    %goes_on = arith.andi %is_moving, %has_time : i1
    scf.condition(%goes_on) %u, %steps : !block, index
  } do {
  ^advance(%old: !block, %steps: index):
    %new = scf.for %turn = %c0 to %round step %c1 iter_args(%u = %old) -> !block {
      %next = func.call @step(%u, %source) : (!block, !block) -> !block
      scf.yield %next : !block
    }
    %total = arith.addi %steps, %round : index
    %is_moving = func.call @differ(%old, %new, %tolerance) : (!block, !block, f32) -> i1
    scf.yield %new, %total, %is_moving : !block, index, i1
  }
  return %last#0, %last#1 : !block, index
}

// u + rate (laplacian(u) + source). The map fuses into the stencil.
func.func private @step(%u: !block, %source: !block) -> !block {
  %wall = arith.constant 0.0 : f32
  %rate = arith.constant 0.16 : f32
  %minus_six = arith.constant -6.0 : f32
  %laplacian = acc.stencil %u boundary(constant(%wall)) : !block -> !block (%w: !acc.window<f32>) {
    %here = acc.tap %w[0, 0, 0] : f32
    %below = acc.tap %w[-1, 0, 0] : f32
    %above = acc.tap %w[1, 0, 0] : f32
    %north = acc.tap %w[0, -1, 0] : f32
    %south = acc.tap %w[0, 1, 0] : f32
    %west = acc.tap %w[0, 0, -1] : f32
    %east = acc.tap %w[0, 0, 1] : f32
    %z = arith.addf %below, %above : f32
    %y = arith.addf %north, %south : f32
    %x = arith.addf %west, %east : f32
    %zy = arith.addf %z, %y : f32
    %around = arith.addf %zy, %x : f32
    %inflow = math.fma %minus_six, %here, %around : f32
    acc.yield %inflow : f32
  }
  %next = acc.map %u, %laplacian, %source : !block, !block, !block -> !block
    (%here: f32, %inflow: f32, %heating: f32) {
      %gain = arith.addf %inflow, %heating : f32
      %warmer = math.fma %rate, %gain, %here : f32
      acc.yield %warmer : f32
    }
  return %next : !block
}

// Whether max |new - old| > tolerance max |new|. One fold of pairs finds both in one read.
func.func private @differ(%old: !block, %new: !block, %tolerance: f32) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %sizes:2 = acc.map %old, %new : !block, !block -> !block, !block (%before: f32, %after: f32) {
    %difference = arith.subf %after, %before : f32
    %change = math.absf %difference : f32
    %height = math.absf %after : f32
    acc.yield %change, %height : f32, f32
  }
  %planes = tensor.dim %new, %c0 : !block
  %rows = tensor.dim %new, %c1 : !block
  %columns = tensor.dim %new, %c2 : !block
  %all_rows = arith.muli %planes, %rows : index
  %cells = arith.muli %all_rows, %columns : index
  %flat:2 = acc.reshape %sizes#0, %sizes#1 [%cells] : !block, !block -> tensor<?xf32>, tensor<?xf32>
  %most:2 = acc.fold %flat#0, %flat#1 init(%zero, %zero)
    : tensor<?xf32>, tensor<?xf32> -> tensor<f32>, tensor<f32>
    (%change0: f32, %height0: f32, %change1: f32, %height1: f32) {
      %change = arith.maximumf %change0, %change1 : f32
      %height = arith.maximumf %height0, %height1 : f32
      acc.yield %change, %height : f32, f32
    }
  %change = acc.index %most#0[] : tensor<f32>
  %peak = acc.index %most#1[] : tensor<f32>
  %allowed = arith.mulf %tolerance, %peak : f32
  %differ = arith.cmpf ogt, %change, %allowed : f32
  return %differ : i1
}
