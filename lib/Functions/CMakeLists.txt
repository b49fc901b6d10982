file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
acc_add_mlir_library(AccFunctions ${sources} LINK AccImport)
