add_executable(acc-run
  acc-run.cpp
  Bench.cpp
  Devices.cpp
  Inputs.cpp
  Literal.cpp
  Npy.cpp
  Options.cpp
  Outputs.cpp
  Streaming.cpp
  Support.cpp)
target_link_libraries(acc-run PRIVATE acc AccValues)
install(TARGETS acc-run RUNTIME DESTINATION bin)
