# cmake -B build -DCMAKE_PREFIX_PATH=<where acc is installed> && cmake --build build

cmake_minimum_required(VERSION 3.18)
project(nbody LANGUAGES CXX)

find_package(acc REQUIRED)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
else()
  set_source_files_properties(main.cu PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -xc++)
endif()

add_executable(nbody main.cu)
acc_export(nbody nbody nbody.mlir --chip=sm_75)
target_link_libraries(nbody PRIVATE acc::acc-runtime)
