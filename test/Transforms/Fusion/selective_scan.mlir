// RUN: acc-opt %s --acc-fuse | %{check-fast-path}

// Mamba's selective scan: h[t] = exp(delta[t] a) h[t-1] + delta[t] b[t] u[t], and y[t] is the sum
// of c[t] h[t] over the state. %u and %delta are batch x channels x length, %a is channels x state,
// and %b and %c are batch x state x length. Nothing of rank 4 is stored.

!matrix = tensor<?x?xf32>
!cube = tensor<?x?x?xf32>
!states = tensor<?x?x?x?xf32>

// CHECK: acc.kernel [{{.*}} : tensor<?x?x?xf32>)
func.func @main(%u: !cube, %delta: !cube, %a: !matrix, %b: !cube, %c: !cube) -> !cube {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %batch = tensor.dim %u, %c0 : !cube
  %channels = tensor.dim %u, %c1 : !cube
  %length = tensor.dim %u, %c2 : !cube
  %state = tensor.dim %a, %c1 : !matrix
  %each_u = acc.replicate %u [all, all, %state, all] : !cube -> !states
  %each_delta = acc.replicate %delta [all, all, %state, all] : !cube -> !states
  %each_a = acc.replicate %a [%batch, all, all, %length] : !matrix -> !states
  %each_b = acc.replicate %b [all, %channels, all, all] : !cube -> !states
  %each_c = acc.replicate %c [all, %channels, all, all] : !cube -> !states
  %rates = acc.map %each_delta, %each_a : !states, !states -> !states (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %decays = acc.map %rates : !states -> !states (%x: f32) {
    %y = math.exp %x : f32
    acc.yield %y : f32
  }
  %steps = acc.map %each_delta, %each_u : !states, !states -> !states (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %inputs = acc.map %steps, %each_b : !states, !states -> !states (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %products, %hs = acc.scan left %decays, %inputs : !states, !states -> !states, !states
    (%p: f32, %h: f32, %decay: f32, %input: f32) {
      %product = arith.mulf %p, %decay : f32
      %kept = arith.mulf %h, %decay : f32
      %next = arith.addf %kept, %input : f32
      acc.yield %product, %next : f32, f32
    }
  %outputs = acc.map %hs, %each_c : !states, !states -> !states (%x: f32, %y: f32) {
    %z = arith.mulf %x, %y : f32
    acc.yield %z : f32
  }
  %ys = acc.fold %outputs init(%zero) {axis = 2} : !states -> !cube (%l: f32, %r: f32) {
    %s = arith.addf %l, %r : f32
    acc.yield %s : f32
  }
  return %ys : !cube
}
