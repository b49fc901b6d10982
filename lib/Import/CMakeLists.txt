acc_add_mlir_library(AccImport
  Bodies.cpp
  Calls.cpp
  Idioms.cpp
  Import.cpp
  Importer.cpp
  Islands.cpp
  Outline.cpp
  Scalars.cpp
  Signs.cpp
  Structured.cpp
  Tensors.cpp
  LINK AccTransforms)
