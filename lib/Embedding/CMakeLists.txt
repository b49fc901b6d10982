acc_add_mlir_library(AccEmbedding
  Islands.cpp
  LinalgToAcc.cpp
  Outline.cpp
  LINK AccTransforms)
