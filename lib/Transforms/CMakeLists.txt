acc_add_mlir_library(AccTransforms
  AssignBuffers.cpp
  CheckSupported.cpp
  Delay/Consumers.cpp
  Delay/DelayArrays.cpp
  Delay/Delayer.cpp
  Delay/Producers.cpp
  Delay/Segments.cpp
  Delay/Stencil.cpp
  FlattenKernels.cpp
  Fusion/FuseArrays.cpp
  GuardScalars.cpp
  InlineCalls.cpp
  Simplify.cpp
  SinkScalars.cpp
  LINK AccAnalysis)
