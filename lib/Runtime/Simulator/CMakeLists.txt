if(NOT ACC_ENABLE_SIMULATOR)
  return()
endif()

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(AccSimulator STATIC
  Fiber.cpp
  Grid.cpp
  GuardedMemory.cpp
  Intrinsics.cpp
  Simulator.cpp)
target_compile_definitions(AccSimulator PUBLIC ACC_ENABLE_SIMULATOR)
target_link_libraries(AccSimulator PUBLIC AccRuntime PRIVATE Boost::context)

add_executable(acc-sim-test ${PROJECT_SOURCE_DIR}/test/Simulator/acc-sim-test.cpp)
target_link_libraries(acc-sim-test PRIVATE AccSimulator)
