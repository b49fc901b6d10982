# cmake -B build -DCMAKE_PREFIX_PATH=<where acc is installed> && cmake --build build

cmake_minimum_required(VERSION 3.18)
project(embedding LANGUAGES C CXX)

find_package(acc REQUIRED)

add_executable(peaks peaks.c)
target_link_libraries(peaks PRIVATE acc::acc)

add_executable(stream stream.cpp)
target_compile_features(stream PRIVATE cxx_std_17)
target_link_libraries(stream PRIVATE acc::acc)
