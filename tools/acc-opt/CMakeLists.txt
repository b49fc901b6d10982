add_executable(acc-opt acc-opt.cpp)
target_link_libraries(acc-opt PRIVATE acc)
install(TARGETS acc-opt RUNTIME DESTINATION bin)
