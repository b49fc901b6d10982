acc_add_mlir_library(AccAnalysis
  Access.cpp
  Associativity.cpp
  Bounds.cpp
  Interpreter.cpp
  Lifetime.cpp
  Operator.cpp
  Shifts.cpp
  LINK AccIR)
