// RUN: acc-opt %s --allow-unregistered-dialect --acc-fuse --verify-diagnostics

func.func @main(%a: tensor<?xf32>) -> tensor<?xf32> {
  %b = acc.map %a : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
    // expected-error @below {{'host.magic' is not supported}}
    %y = "host.magic"(%x) : (f32) -> f32
    acc.yield %y : f32
  }
  return %b : tensor<?xf32>
}
