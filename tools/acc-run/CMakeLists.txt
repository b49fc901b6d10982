add_executable(acc-run
  acc-run.cpp
  Bench.cpp
  Inputs.cpp
  Literal.cpp
  Npy.cpp
  Options.cpp
  Outputs.cpp
  Support.cpp)
target_link_libraries(acc-run PRIVATE acc AccValues)
install(TARGETS acc-run RUNTIME DESTINATION bin)
