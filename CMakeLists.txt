cmake_minimum_required(VERSION 3.25)
project(acc VERSION 0.1.0 LANGUAGES C CXX)

option(ACC_ENABLE_SIMULATOR "Build the GPU simulator that the tests use" ON)
set(ACC_DIALECT_NAME acc CACHE STRING "The dialect's name in MLIR text")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Runtime)
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)
add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(CudaFiles)
include(Mlir)
include(Portable)

include_directories(include lib)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include)

foreach(directory
    include/AccDialect
    lib/IR lib/Analysis lib/Target lib/Transforms lib/CodeGen lib/Import lib/Functions
    lib/Compiler lib/Runtime lib/Runtime/Simulator lib/CAPI
    tools/acc-export tools/acc-opt tools/acc-plugin tools/acc-run python test)
  add_subdirectory(${directory})
endforeach()
acc_link_portably(acc acc-runtime acc-export acc-opt acc-run)

include(Packages)
