# Finds MLIR, and defines how our libraries build against it.

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# The narrow set of headers that nearly every file needs, compiled once.
add_library(AccPrecompiled OBJECT ${PROJECT_SOURCE_DIR}/cmake/Precompiled.cpp)
target_include_directories(AccPrecompiled SYSTEM PUBLIC ${MLIR_INCLUDE_DIRS})
target_precompile_headers(AccPrecompiled PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/IR/PatternMatch.h>
  <mlir/Pass/Pass.h>)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Lets ccache reuse what was compiled against an equal precompiled header.
  target_compile_options(AccPrecompiled PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
endif()

# acc_add_mlir_library(<name> <source>... [LINK <library>...])
#
# A static library that uses MLIR. It does not link MLIR: libacc.so takes the
# static archives, and a host compiler brings its own.
function(acc_add_mlir_library name)
  cmake_parse_arguments(ARG "" "" LINK ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_include_directories(${name} SYSTEM PRIVATE ${MLIR_INCLUDE_DIRS})
  target_precompile_headers(${name} REUSE_FROM AccPrecompiled)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  add_dependencies(${name} AccIncGen)
endfunction()

# MLIR's CMake targets depend on the shared libLLVM, so name the archives
# directly. The linker takes only the members that are used.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(JOIN archives "," archives)
find_library(ACC_ZLIB libz.a REQUIRED)
find_library(ACC_ZSTD libzstd.a REQUIRED)
add_library(AccStaticMlir INTERFACE)
target_link_libraries(AccStaticMlir INTERFACE
  "$<LINK_GROUP:RESCAN,${archives}>" ${ACC_ZLIB} ${ACC_ZSTD})
