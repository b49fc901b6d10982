# As much as another MLIR compiler needs.
acc_add_mlir_library(AccPipelines
  DialectHandle.cpp
  Dialects.cpp
  Pipelines.cpp
  LINK AccCodeGen AccFunctions AccImport AccTransforms)

acc_add_mlir_library(AccCompiler
  Build.cpp
  Cache.cpp
  Compiler.cpp
  Explain.cpp
  Export/ExportMain.cpp
  Export/Header.cpp
  Export/Object.cpp
  Native/CodeGen.cpp
  Native/EmitPtx.cpp
  Native/Foreign.cpp
  Native/HostCode.cpp
  Native/Jit.cpp
  Native/MultiplyAdd.cpp
  Native/Ptx.cpp
  Native/VectorMath.cpp
  Nesting.cpp
  OptMain.cpp
  Source.cpp
  LINK AccPipelines AccRuntime $<TARGET_NAME_IF_EXISTS:AccSimulator>)

set_source_files_properties(Native/Foreign.cpp PROPERTIES
  COMPILE_DEFINITIONS ACC_LIBDEVICE="${ACC_LIBDEVICE}"
  OBJECT_DEPENDS ${ACC_LIBDEVICE})
