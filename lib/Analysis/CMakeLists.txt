acc_add_mlir_library(AccAnalysis
  Access.cpp
  Bounds.cpp
  Operator.cpp
  Shifts.cpp
  LINK AccIR)
