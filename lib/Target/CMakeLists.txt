acc_add_mlir_library(AccTarget
  TargetInfo.cpp
  LINK AccIR)
