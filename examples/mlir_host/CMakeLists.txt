# cmake -B build -DCMAKE_PREFIX_PATH=<where acc is installed> && cmake --build build

cmake_minimum_required(VERSION 3.20)
project(mlir_host LANGUAGES C CXX)

find_package(AccDialect REQUIRED)
find_package(acc REQUIRED)

add_executable(host-opt host-opt.cpp)
target_link_libraries(host-opt PRIVATE AccDialect::AccDialect MLIR LLVM)

add_executable(run-module run-module.cpp)
target_link_libraries(run-module PRIVATE AccDialect::AccDialect acc::acc MLIR LLVM)

add_executable(fuse-from-c fuse-from-c.c)
target_link_libraries(fuse-from-c PRIVATE AccDialect::AccDialect MLIRCAPIFunc MLIRCAPIIR MLIR LLVM)
