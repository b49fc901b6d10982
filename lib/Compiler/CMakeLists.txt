# As much as another MLIR compiler needs.
acc_add_mlir_library(AccPipelines
  Dialects.cpp
  Pipelines.cpp
  LINK AccConversion AccEmbedding AccTransforms)

acc_add_mlir_library(AccCompiler
  Build.cpp
  Cache.cpp
  CodeGen.cpp
  Compiler.cpp
  Explain.cpp
  Export/ExportMain.cpp
  Export/Header.cpp
  Export/Object.cpp
  Foreign.cpp
  HostCode.cpp
  Jit.cpp
  Nesting.cpp
  OptMain.cpp
  Ptx.cpp
  Source.cpp
  VectorMath.cpp
  LINK AccPipelines AccRuntime $<TARGET_NAME_IF_EXISTS:AccSimulator>)

set_source_files_properties(Foreign.cpp PROPERTIES
  COMPILE_DEFINITIONS ACC_LIBDEVICE="${ACC_LIBDEVICE}"
  OBJECT_DEPENDS ${ACC_LIBDEVICE})
