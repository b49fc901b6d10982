# cmake -B build -DCMAKE_PREFIX_PATH=<where acc is installed> && cmake --build build

cmake_minimum_required(VERSION 3.20)
project(mlir_host LANGUAGES C CXX)

find_package(AccDialect REQUIRED)

add_executable(host-opt host-opt.cpp)
target_link_libraries(host-opt PRIVATE AccDialect::AccDialect MLIR LLVM)
