acc_add_mlir_library(AccImport
  Islands.cpp
  LinalgToAcc.cpp
  Outline.cpp
  LINK AccTransforms)
