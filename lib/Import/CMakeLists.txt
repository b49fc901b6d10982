acc_add_mlir_library(AccImport
  Bodies.cpp
  Calls.cpp
  ComplexMath.cpp
  Idioms.cpp
  Import.cpp
  Importer.cpp
  Islands.cpp
  Outline.cpp
  Scalars.cpp
  Signs.cpp
  SplitComplex.cpp
  Structured.cpp
  Tensors.cpp
  LINK AccTransforms)
