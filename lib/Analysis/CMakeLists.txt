acc_add_mlir_library(AccAnalysis
  Access.cpp
  AccessPattern.cpp
  Associativity.cpp
  Bounds.cpp
  Constants.cpp
  Contraction.cpp
  Interpreter.cpp
  Lifetime.cpp
  Operator.cpp
  Sharing.cpp
  Shifts.cpp
  Strides.cpp
  LINK AccIR)
