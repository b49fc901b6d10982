acc_add_mlir_library(AccAnalysis
  Access.cpp
  Bounds.cpp
  Operator.cpp
  LINK AccIR)
